//! `cilk_api.h`, `caracal/runtime.h`, and what Cilksan and Cilkscale import.

use crate::abi::choice;
use crate::abi::vars::__cilkrts_nproc;
use crate::lifecycle::{self, AT_EXIT, AT_INIT};
use crate::sched::region;
use crate::sched::strand::number;
use crate::sched::threads::pool;
use crate::sched::{Worker, process};
use crate::settings::{self, MAX_WORKERS};
use crate::sync::Relaxed;
use core::ffi::{c_char, c_int, c_uint};

type Callback = Option<unsafe extern "C" fn()>;

fn status(succeeded: bool) -> c_int {
    if succeeded { 0 } else { -1 }
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_is_initialized() -> c_int {
    lifecycle::is_started().into()
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_atinit(callback: Callback) -> c_int {
    status(!lifecycle::is_started() && callback.is_some_and(|callback| AT_INIT.add(callback)))
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_atexit(callback: Callback) -> c_int {
    status(callback.is_some_and(|callback| AT_EXIT.add(callback)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn __cilkrts_get_nworkers() -> c_uint {
    lifecycle::start();
    __cilkrts_nproc.load(Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_get_worker_number() -> c_uint {
    #[cold]
    fn register_if_unannounced() -> Option<Worker> {
        let may_be = lifecycle::tests_entry_flag() && process::has_had_a_region();
        may_be.then(lifecycle::register_thread).flatten()
    }

    Worker::current().or_else(register_if_unannounced).map_or(0, number::ask)
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_running_on_workers() -> c_int {
    let is_in_region = match choice::regions_are_per_thread() {
        true => Worker::current().is_some_and(|worker| worker.region().is_some()),
        false => process::is_any_region_open(),
    };
    (is_in_region || region::is_in_short_loop()).into()
}

/// Lowers the number of workers that run, and leaves the number that programs are told.
#[unsafe(no_mangle)]
extern "C" fn __cilkrts_internal_set_nworkers(workers: c_uint) {
    lifecycle::start();
    pool::resize(workers.clamp(1, process::published_workers()), false);
}

#[unsafe(no_mangle)]
extern "C" fn caracal_set_nworkers(workers: c_uint) -> c_int {
    lifecycle::start();
    let workers = if workers == 0 { settings::default_workers() } else { workers };
    if workers > MAX_WORKERS {
        libc::EINVAL
    } else if pool::resize(workers, true) {
        0
    } else {
        libc::EBUSY
    }
}

#[unsafe(no_mangle)]
extern "C" fn caracal_version() -> *const c_char {
    lifecycle::VERSION.as_ptr().cast()
}

/// For `caracal/detail/arrays.h`, in a strand. Two addresses that are both off its fiber pass for the same.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_is_same_stack(first: usize, second: usize) -> bool {
    Worker::current().is_none_or(|worker| {
        let stack = worker.fiber().stack.bounds().clone();
        stack.contains(&first) == stack.contains(&second)
    })
}

/// For a mistake that the headers find at run time.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_fatal(message: *const c_char) -> ! {
    // SAFETY: the headers pass a literal.
    let message = unsafe { core::ffi::CStr::from_ptr(message) };
    crate::report::fatal(format_args!("{}", message.to_string_lossy()))
}

// OpenCilk's constructor and destructor go by these names. When an original with another SONAME is
// loaded beside us, these take their place and it stays inert.

#[unsafe(no_mangle)]
extern "C" fn __default_cilkrts_startup() {
    lifecycle::start();
}

#[unsafe(no_mangle)]
extern "C" fn __default_cilkrts_shutdown() {
    lifecycle::shut_down();
}
