//! What checked code does that the detector cannot see.

use crate::arch::THREAD;
use crate::loaded;
use crate::models;
use crate::process::lookup;
use crate::report::{self, Gap};
use crate::shared::shared;
use crate::thread::{self, Thread, unwatched};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// `CARACAL_RACE_SIGNATURE`.
const SIGNATURE: u64 = u64::from_le_bytes(*b"caracal!");
const SMALLEST_PAGE: usize = 4096;

#[repr(C)]
struct Callee {
    symbol: *const c_char,
    has_memory: u32,
    progress: AtomicU32,
}

/// A callee's progress, after a call that could not race and after one that could.
const MET: u32 = 1;
const SETTLED: u32 = 2;

/// It gives up on the first bytes of a page, unless `is_thorough`.
#[inline(always)]
fn is_signed(function: usize, is_thorough: bool) -> bool {
    (function % SMALLEST_PAGE >= 16 || is_thorough && loaded::object_at(function.wrapping_sub(16)).is_some())
        // SAFETY: the word is in the function's page, or in the code of its object.
        && unsafe { (function as *const u64).sub(2).read_unaligned() } == SIGNATURE
}

unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the program passes a string.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_race_define(mut symbols: *const c_char, mut copies: *const usize) {
    // SAFETY: an empty string ends the one list, and the other is as long.
    unwatched(|| unsafe {
        while *symbols != 0 {
            let (symbol, copy) = (CStr::from_ptr(symbols), *copies);
            (symbols, copies) = (symbols.add(symbol.count_bytes() + 1), copies.add(1));
            let in_library = || libc::dlsym(libc::RTLD_NEXT, symbol.as_ptr()).addr();
            let is_checked = |copy| is_signed(copy, true);
            if copy == 0 || is_checked(copy) || loaded::is_stub(copy) && is_checked(in_library()) {
                shared().checked_functions.insert(symbol.into());
            } else {
                shared().replaced_functions.insert(symbol.into());
            }
        }
    });
}

/// What the summary says of a call. A function that is given no memory may still have variables of its own,
/// but the standard libraries' are locked or modelled.
fn gap_of(symbol: &CStr, has_memory: bool) -> Option<Gap> {
    let is_checked = shared().checked_functions.contains(symbol);
    let name = symbol.to_string_lossy().into_owned();
    // Some with reserved names are linked statically.
    let is_standard = || name.starts_with("__") || is_standard(lookup::<()>(symbol).addr());
    let is_replaced = shared().replaced_functions.contains(symbol);
    if symbol == c"__cilkrts_get_worker_number" {
        Some(Gap::WorkerNumber)
    } else if is_checked && !is_replaced || models::knows(symbol) {
        None
    } else if is_replaced {
        Some(Gap::Replaced(name))
    } else if has_memory {
        Some(Gap::Call(name))
    } else {
        (!is_standard()).then_some(Gap::Function(name))
    }
}

fn is_standard(function: usize) -> bool {
    const LIBRARIES: [&str; 5] =
        ["libc.so", "libm.so", "libstdc++.so", "libgcc_s.so", "libopencilk"];
    loaded::object_at(function).is_some_and(|object| {
        let file = object.path.file_name().unwrap_or_default().to_string_lossy();
        LIBRARIES.iter().any(|library| file.starts_with(library))
    })
}

fn note(thread: &mut Thread, gap: Option<Gap>, pc: usize) {
    if let Some(gap) = gap {
        let site = thread.calls.site(pc);
        thread.note_once(gap, site);
    }
}

#[inline(always)]
fn is_checking() -> bool {
    // SAFETY: nothing else is called meanwhile.
    unsafe { thread::peek::<THREAD>() }.is_some_and(|thread| thread.is_checking())
}

hook!(caracal_race_call, 1, call);

extern "C" fn call(callee: &Callee, pc: usize) {
    #[cold]
    fn settle(thread: &mut Thread, callee: &Callee, pc: usize) {
        // SAFETY: the compiler has put a string there.
        let symbol = unsafe { CStr::from_ptr(callee.symbol) };
        if symbol == c"__cilkrts_get_nworkers" {
            note(thread, Some(Gap::WorkerCount), pc);
        } else if thread.is_checking() {
            note(thread, gap_of(symbol, callee.has_memory != 0), pc);
        }
        callee.progress.fetch_max(if thread.is_checking() { SETTLED } else { MET }, Relaxed);
    }
    let progress = callee.progress.load(Relaxed);
    if progress != SETTLED && (progress != MET || is_checking()) {
        thread::with(|thread| settle(thread, callee, pc));
    }
}

hook!(caracal_race_call_through, 2, call_through);

extern "C" fn call_through(function: usize, has_memory: u32, pc: usize) {
    if !is_checking() || is_signed(function, false) {
        return;
    }
    thread::with(|thread| {
        if thread.reporter.called.insert((function, has_memory != 0)) {
            let gap = match loaded::exported_at(function) {
                _ if is_signed(function, true) => None,
                Some(symbol) => gap_of(&symbol, has_memory != 0),
                // The C++ library's own virtual functions, for example.
                None if is_standard(function) || loaded::is_own(function) => None,
                None => Some(Gap::Unchecked("a function that was called through a pointer".into())),
            };
            note(thread, gap, pc);
        }
    });
}

hook!(caracal_race_unchecked, 1, unchecked);

unsafe extern "C" fn unchecked(what: *const c_char, pc: usize) {
    thread::with(|thread| {
        if thread.is_checking() && thread.reporter.met.insert(pc) {
            // SAFETY: the program passes a string.
            note(thread, Some(Gap::Unchecked(unsafe { text(what) })), pc);
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_race_never_checked(what: *const c_char) {
    // SAFETY: the program passes a string.
    unwatched(|| report::gap(Gap::Unchecked(unsafe { text(what) }), None));
}
