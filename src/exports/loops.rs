//! The two calls of a recompiled loop. `include/caracal/detail/loop.h` says what they do.

use crate::arch;
use crate::exception::Exception;
use crate::sched::loops::{Body, alone, shared};
use core::ffi::c_void;

/// What `arch::return_or_raise` takes.
#[repr(C)]
struct Returned(u64, Option<Exception>);

impl<T: Into<u64>> From<Result<T, Exception>> for Returned {
    fn from(result: Result<T, Exception>) -> Returned {
        result.map_or_else(|thrown| Returned(0, Some(thrown)), |it| Returned(it.into(), None))
    }
}

#[unsafe(naked)]
unsafe extern "C" fn raise(exception: Exception) {
    extern "C" fn itself(exception: Exception) -> Exception {
        exception
    }
    arch::raise_chosen!(itself, Exception::terminate)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn caracal_rt_run_if_short(_: usize, _: *const c_void, _: u64, _: u64) -> u64 {
    extern "C" fn run(function: usize, pack: *const c_void, from: u64, to: u64) -> Returned {
        // SAFETY: the program's own function and argument.
        alone::run(unsafe { Body::new(function, pack) }, from, to.wrapping_sub(from)).into()
    }
    arch::return_or_raise!(run, raise)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn caracal_rt_share(_: usize, _: *const c_void, _: u64, _: u64, _: u64) -> bool {
    extern "C" fn run(
        function: usize,
        pack: *const c_void,
        from: u64,
        to: u64,
        grain: u64,
        fp: usize,
    ) -> Returned {
        // SAFETY: the program's own function and argument.
        let body = unsafe { Body::new(function, pack) };
        shared::run(body, from, to.wrapping_sub(from), grain, fp).into()
    }
    arch::return_or_raise!(run, raise)
}
