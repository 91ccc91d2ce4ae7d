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
    is_settled: AtomicU32,
}

unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the program passes a string.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_race_define(mut symbols: *const c_char) {
    // SAFETY: an empty string ends the list.
    unwatched(|| unsafe {
        while *symbols != 0 {
            let symbol = CStr::from_ptr(symbols);
            symbols = symbols.add(symbol.count_bytes() + 1);
            shared().checked_functions.insert(symbol.into());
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
    if is_checked || models::knows(symbol) {
        None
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
        note(thread, gap_of(symbol, callee.has_memory != 0), pc);
        callee.is_settled.store(1, Relaxed);
    }
    if callee.is_settled.load(Relaxed) == 0 && is_checking() {
        thread::with(|thread| settle(thread, callee, pc));
    }
}

hook!(caracal_race_call_through, 2, call_through);

extern "C" fn call_through(function: usize, has_memory: u32, pc: usize) {
    // SAFETY: the word is in the function's page, or in the code of its object.
    let is_signed = || unsafe { (function as *const u64).sub(2).read_unaligned() } == SIGNATURE;
    if !is_checking() || function % SMALLEST_PAGE >= 16 && is_signed() {
        return;
    }
    thread::with(|thread| {
        if thread.reporter.called.insert((function, has_memory != 0)) {
            let gap = match loaded::exported_at(function) {
                _ if loaded::object_at(function.wrapping_sub(16)).is_some() && is_signed() => None,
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
