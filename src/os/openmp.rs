//! An OpenMP library that is told to bind its threads binds the main thread too, and gcc's does so as it
//! is loaded. That thread's mask then says nothing of the processors that the program has been given.

use super::thread;
use crate::abi::{Library, objects};
use core::ffi::c_int;
use core::mem::transmute;
use std::env::var_os;

pub fn is_told_to_bind() -> bool {
    match var_os("OMP_PROC_BIND") {
        Some(policy) => !policy.eq_ignore_ascii_case("false"),
        None => ["OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"]
            .map(var_os)
            .iter()
            .any(Option::is_some),
    }
}

/// The processors of a loaded library's places, which it took from the mask that it found. LLVM's binds
/// nothing until its first use, and must not be made to by this question.
pub fn processors() -> Option<Vec<c_int>> {
    let mut base = None;
    objects::for_each(|object| {
        let is = |name: &str| object.path().to_string_lossy().contains(name);
        if is("/libgomp") || (is("/libomp") || is("/libiomp")) && !thread::is_single_threaded() {
            base.get_or_insert(object.base());
        }
    });
    let library = Library::holding(base?)?;
    // SAFETY: these are their signatures in omp.h, and the last writes as many as the second says.
    unsafe {
        let places: Option<extern "C" fn() -> c_int> =
            transmute(library.symbol(c"omp_get_num_places"));
        let size: Option<extern "C" fn(c_int) -> c_int> =
            transmute(library.symbol(c"omp_get_place_num_procs"));
        let list: Option<extern "C" fn(c_int, *mut c_int)> =
            transmute(library.symbol(c"omp_get_place_proc_ids"));
        let mut all = Vec::new();
        for place in 0..places?() {
            let mut processors = vec![0; size?(place) as usize];
            list?(place, processors.as_mut_ptr());
            all.extend(processors);
        }
        Some(all)
    }
}
