//! The slow paths of frames, spawns, syncs and unwinding.

use crate::abi::unwinder::UnwindContext;
use crate::abi::{Frame, WorkerBlock, layout};
use crate::arch::{self, Next};
use crate::exception::{self, Exception, Runtime};
use crate::sched::threads::pool;
use crate::sched::{Worker, entry, process};
use crate::sync::Relaxed;
use crate::tools::work_span;
use crate::unwind::{self, Personality};
use crate::{lifecycle, report};
use core::ffi::{c_int, c_void};

/// For calls that only a stolen or root frame makes.
fn worker() -> Worker {
    Worker::current().unwrap_or_else(|| {
        report::fatal(format_args!(
            "a Cilk frame has been overwritten, or is not from a release that can run here; check the \
             program with `caracal inspect` and AddressSanitizer"
        ))
    })
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cilkrts_internal_invoke_cilkified_root(frame: Frame) {
    extern "C" fn enter(frame: Frame) -> Next {
        match Worker::current() {
            Some(worker) => entry::enter(worker, frame),
            None => first_entry(frame),
        }
    }

    /// It takes as long as a hundred small tasks, which would all count as span.
    #[cold]
    #[inline(never)]
    fn first_entry(frame: Frame) -> Next {
        let mut next = None;
        let mut register_and_enter = || match lifecycle::register_thread() {
            Some(_) => next = enter(frame),
            None => WorkerBlock::enter_as_external(),
        };
        match super::work_span::caracal_rt_is_measuring.load(Relaxed) {
            true => work_span::leave_out(&mut register_and_enter),
            false => register_and_enter(),
        }
        next
    }
    arch::return_or_jump!(enter)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cilkrts_internal_exit_cilkified_root(global: *mut c_void, frame: Frame) {
    extern "C" fn leave() -> Next {
        entry::leave(worker(), None)
    }
    arch::return_or_jump!(leave)
}

/// The slow path of every pop, despite its name.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn Cilk_exception_handler(first: usize, second: usize) {
    extern "C" fn pop(first: usize, second: usize) -> Next {
        if WorkerBlock::current().is_unexpected_pop(first) {
            lifecycle::unknown_code_popped();
        }
        let (is_own_deque, exception) = WorkerBlock::current().read_pop(first, second);
        // SAFETY: programs pass null, or the exception that is unwinding the helper.
        let exception = unsafe { core::mem::transmute::<usize, Option<Exception>>(exception) };
        if is_own_deque {
            return entry::pop(worker(), exception);
        }
        entry::pop_external(lifecycle::register_thread()?, exception);
        None
    }
    arch::return_or_jump!(pop)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cilkrts_sync(frame: Frame) -> ! {
    extern "C" fn sync() -> Next {
        entry::sync(worker(), None)
    }
    arch::return_or_jump!(sync)
}

/// A frame that has been stolen is returning to its caller.
#[unsafe(no_mangle)]
extern "C" fn Cilk_set_return(_worker: *mut c_void) {
    WorkerBlock::current().return_to_caller();
}

/// Unchanged binaries call this on their way into a handler. Pads always run on their frame's home
/// stack, so there is never one to leave.
#[unsafe(no_mangle)]
extern "C" fn __cilkrts_cleanup_fiber(frame: Frame, _selector: i32) {
    frame.change_flags(layout::HAS_CAUGHT, 0);
}

/// Programs built with AddressSanitizer call this where they resume. The jump has done it for them.
#[unsafe(no_mangle)]
extern "C" fn sanitizer_finish_switch_fiber() {}

extern "C" fn take_pending(frame: Frame) -> Exception {
    entry::take_pending(worker(), frame).expect("EXCEPTION_PENDING is set with an exception")
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cilkrts_check_exception_raise(frame: Frame) {
    arch::raise_chosen!(take_pending, Exception::terminate)
}

/// An exception that has crossed a sync needs a new search in any case.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cilkrts_check_exception_resume(frame: Frame) {
    arch::raise_chosen!(take_pending, Exception::terminate)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cilk_personality_internal(
    standard: Personality,
    version: c_int,
    actions: c_int,
    class: u64,
    exception: Exception,
    context: UnwindContext,
) -> c_int {
    // SAFETY: passes the unwinder's arguments on.
    let delegate = || unsafe { standard(version, actions, class, exception, context) };
    unwind::personality(standard, delegate, actions, exception, context)
}

/// For a recompiled spawn whose deque is deep and whose credit has run out.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_earn_credit() {
    Worker::current().inspect(|&worker| entry::earn_credit(worker));
}

/// For a recompiled spawn in a handler.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_handlers() -> usize {
    Worker::current().map_or(0, |worker| exception::handlers_of(worker.exceptions().get().caught))
        as usize
}

/// For code that can name only one function of its C++ library.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_cxx_library_of(any_function_of_it: usize) {
    exception::learn_runtime(any_function_of_it);
}

/// How the C++ header and the C++ personality's library show theirs, which may export nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_cxx_library(
    get_globals: usize,
    begin_catch: usize,
    end_catch: usize,
    terminate: usize,
) {
    // SAFETY: the caller passes those functions, or nulls.
    let runtime = unsafe { Runtime::at([get_globals, begin_catch, end_catch, terminate]) };
    if runtime.is_none_or(|it| it.introduce(process::has_workers())) {
        return;
    }
    let cause = "this process has two C++ libraries, and exceptions can follow strands in only one";
    let remedy = "link all its C++ code with one shared C++ library";
    lifecycle::start();
    match pool::confine(cause) {
        true => report::line(format_args!("{cause}, so it runs on one worker; {remedy}")),
        false => report::fatal(format_args!("{cause}; {remedy}")),
    }
}
