//! What checked code does that the detector cannot see.

use crate::arch::THREAD;
use crate::models;
use crate::report::{self, Gap};
use crate::shared::shared;
use crate::thread::{self, Thread, unwatched};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[repr(C)]
struct Callee {
    symbol: *const c_char,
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

hook!(caracal_race_call, 1, call);

extern "C" fn call(callee: &Callee, pc: usize) {
    #[cold]
    fn settle(thread: &mut Thread, callee: &Callee, pc: usize) {
        // SAFETY: the compiler has put a string there.
        let symbol = unsafe { CStr::from_ptr(callee.symbol) };
        let is_checked = shared().checked_functions.contains(symbol);
        if !is_checked && !models::knows(symbol) {
            let site = thread.calls.site(pc);
            thread.note_once(Gap::Call(symbol.to_string_lossy().into_owned()), site);
        }
        callee.is_settled.store(1, Relaxed);
    }
    // SAFETY: nothing else is called meanwhile.
    let is_checking =
        || unsafe { thread::peek::<THREAD>() }.is_some_and(|thread| thread.is_checking());
    if callee.is_settled.load(Relaxed) == 0 && is_checking() {
        thread::with(|thread| settle(thread, callee, pc));
    }
}

hook!(caracal_race_call_through, 1, call_through);

extern "C" fn call_through(function: usize, pc: usize) {
    thread::with(|thread| {
        if thread.is_checking()
            && !thread.is_checked_code(function)
            && thread.reporter.met.insert(function)
        {
            let site = thread.calls.site(pc);
            // A function that is not exported is in a checked library, or is the C++ library's own.
            if let Some(symbol) = crate::loaded::exported_at(function)
                && !shared().checked_functions.contains(&*symbol)
                && !models::knows(&symbol)
            {
                thread.note_once(Gap::Call(symbol.to_string_lossy().into_owned()), site);
            }
        }
    });
}

hook!(caracal_race_unchecked, 1, unchecked);

unsafe extern "C" fn unchecked(what: *const c_char, pc: usize) {
    thread::with(|thread| {
        if thread.is_checking() && thread.reporter.met.insert(pc) {
            let site = thread.calls.site(pc);
            // SAFETY: the program passes a string.
            thread.note_once(Gap::Unchecked(unsafe { text(what) }), site);
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_race_never_checked(what: *const c_char) {
    // SAFETY: the program passes a string.
    unwatched(|| report::gap(Gap::Unchecked(unsafe { text(what) }), None));
}
