//! Calls the program's function that runs a loop's iterations.

use crate::abi::unwinder::*;
use crate::exception::Exception;
use crate::{arch, report};
use core::ffi::{c_int, c_void};

#[derive(Clone, Copy)]
pub struct Body {
    pub(super) function: usize,
    pub(super) pack: *const c_void,
}

impl Body {
    /// # Safety
    /// `function` is a `void (const void *, uint64_t, uint64_t)`. It may be called with `pack` and any part of
    /// the loop, on any thread, until the loop has ended.
    pub unsafe fn new(function: usize, pack: *const c_void) -> Body {
        Body { function, pack }
    }

    /// Runs that many iterations. An exception ends them, and is given back still in flight.
    #[inline]
    pub(super) fn run(self, first: u64, count: u64) -> Option<Exception> {
        // SAFETY: the contract of `new`.
        unsafe { call(self.pack, first, first.wrapping_add(count), self.function) }
    }
}

/// The search for a handler passes through, so a program that has none ends where it threw.
#[unsafe(naked)]
unsafe extern "C" fn call(_: *const c_void, from: u64, to: u64, _: usize) -> Option<Exception> {
    extern "C" fn personality(
        _: c_int,
        actions: c_int,
        _: u64,
        exception: Exception,
        context: UnwindContext,
    ) -> c_int {
        if actions & SEARCH_PHASE != 0 {
            return CONTINUE_UNWIND;
        } else if actions & FORCE_UNWIND != 0 {
            report::fatal(format_args!(
                "an iteration has ended its thread, and its loop cannot finish; call pthread_exit \
                 and pthread_cancel only outside Cilk code"
            ));
        }
        // SAFETY: that is where the macro returns what is in register 0.
        unsafe {
            _Unwind_SetGR(context, 0, exception.address());
            _Unwind_SetIP(context, _Unwind_GetIP(context) + arch::TO_CATCH);
        }
        INSTALL_CONTEXT
    }
    arch::call_and_catch!(personality)
}
