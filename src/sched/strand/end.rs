//! How a strand ends, and how a frame goes on once all of its strands have.
//!
//! A child that finds its parent stolen and a continuation that reaches its sync do the same: leave
//! their outcome in the join, move to the scheduler's stack, and arrive.

use super::{adoption, pinned_frame};
use crate::abi::layout::{EXCEPTION_PENDING, UNSYNCHED};
use crate::arch::{self, CallSite, Context, FloatMode, Jump, Next};
use crate::exception::{self, Change, Exception, State};
use crate::log::{Activity, Count};
use crate::os::tsan;
use crate::reducer::Views;
use crate::sched::memory::full_frame::{Ending, Finished, Home, Interrupted, Outcome, Resumption};
use crate::sched::memory::lineage::are_frames_pinned;
use crate::sched::sanitizer;
use crate::sched::worker::Worker;
use crate::sync::Relaxed;
use core::mem::offset_of;

/// `exception` is what the strand has thrown.
pub fn finish(worker: Worker, ending: Ending, exception: Option<Exception>) -> Finished {
    let own = take_outcome(worker, exception, ending.is_at_home());
    ending.finish(own, |left, right| merge(worker, left, right))
}

/// For the owner of a slice, which goes on in place with the outcome of the rest. Gives the serially first exception.
#[inline(never)]
pub fn absorb(worker: Worker, exception: Option<Exception>, rest: Outcome) -> Option<Exception> {
    let whole = merge(worker, take_outcome(worker, exception, true), rest);
    worker.exceptions().set(whole.handlers.into_state().with(whole.exception));
    worker.deque().open(worker.deque().tail());
    whole.exception
}

#[inline(always)]
fn take_outcome(worker: Worker, exception: Option<Exception>, is_at_home: bool) -> Outcome {
    // Merging calls the program. If that spawns, nothing may be stolen from under these frames.
    worker.deque().close();
    let state = worker.exceptions().get().without(exception);
    // The chain of caught exceptions goes to the join, where another worker may change it.
    worker.exceptions().set(State::default());
    let handlers = match is_at_home {
        true => Change::first(state),
        false => worker.fiber().strand.exceptions.inherited.end(state),
    };
    Outcome { views: Views::of(worker.block()), exception, handlers }
}

/// Leaves the result's views installed.
#[inline]
fn merge(worker: Worker, left: Outcome, right: Outcome) -> Outcome {
    let (block, thread) = (worker.block(), worker.exceptions());
    // Exceptions' destructors may use reducers.
    worker.reducers().merge(left.views, right.views).install(block);
    if let (Some(_), Some(later)) = (left.exception, right.exception) {
        later.discard(thread);
    }
    let handlers = left.handlers.then(right.handlers, thread);
    Outcome { views: Views::of(block), exception: left.exception.or(right.exception), handlers }
}

/// Counts a strand out, from the scheduler's stack. Resumes the frame if that strand was the last.
#[inline]
pub fn arrive(worker: Worker, finished: Finished) -> Next {
    match are_frames_pinned() {
        true => arrive_pinned(worker, finished),
        false => count_out(worker, finished),
    }
}

#[inline(never)]
fn arrive_pinned(worker: Worker, finished: Finished) -> Next {
    pinned_frame::pin_if_leaving(worker, &finished);
    let next = adoption::before_arrival(worker, &finished);
    // While one of its children has yet to begin, no strand is a frame's last.
    let resumed = count_out(worker, finished).inspect(|_| worker.inbox().leave());
    resumed.or_else(|| adoption::begin(worker, next?))
}

#[inline(always)]
fn count_out(worker: Worker, finished: Finished) -> Next {
    let is_sync = finished.is_sync();
    let resumption = finished.arrive(|fiber| worker.local().spares.put_fiber(fiber));
    if is_sync && resumption.is_none() {
        worker.log().count(Count::SuspendedSyncs);
    }
    let resumption = resumption?;
    match resumption.pin {
        None => resume(worker, resumption),
        Some(pin) => resume_pinned(worker, pinned_frame::pass_to_owner(worker, pin, resumption)?),
    }
}

/// Keeps a second copy of `resume` off the usual path.
#[inline(never)]
pub fn resume_pinned(worker: Worker, resumption: Resumption) -> Next {
    resume(worker, resumption)
}

#[inline(always)]
fn resume(worker: Worker, resumption: Resumption) -> Next {
    let Resumption { home, outcome, float, interrupted, spare, .. } = resumption;
    let (Home { frame, fiber, slot, .. }, sp, exception) = (home, home.sp(), outcome.exception);
    arch::prefetch_stack(frame.address());
    debug_assert!(interrupted.is_none() || exception.is_some());
    if let Some(spare) = spare {
        worker.local().spares.put_full_frame(spare);
    }
    worker.log().begin_at(Activity::Resumed, || frame.place());

    frame.change_flags(0, UNSYNCHED | EXCEPTION_PENDING);
    worker.exceptions().set(outcome.handlers.into_state().with(exception));
    worker.block().extension().store(frame.extension(), Relaxed);
    outcome.views.install(worker.block());
    worker.attach(fiber, slot);
    worker.block().resume_frame(&fiber.header, frame);
    worker.deque().open(slot);

    let jump = match (interrupted, exception) {
        (Some(at), Some(exception)) => raise_again(worker, at, exception.address(), float),
        _ => {
            if exception.is_some() {
                frame.change_flags(EXCEPTION_PENDING, 0);
            }
            worker.local().pending.set(exception);
            Jump { to: Context { sp, ..frame.context() }, float, argument: frame.address() }
        }
    };
    tsan::get().inspect(|&tsan| sanitizer::resumed(tsan, worker, frame));
    worker.jump(worker.scheduler_stack(), &fiber.stack, jump)
}

/// The jump that raises `exception` afresh, as if the interrupted call had thrown it.
pub fn raise_again(worker: Worker, at: Interrupted, exception: usize, float: FloatMode) -> Jump {
    let held = &worker.local().interrupted;
    held.set(Interrupted { site: CallSite { exception, ..at.site }, ..at });
    let site = held.as_ptr() as usize + offset_of!(Interrupted, site);
    Jump { to: exception::raise_from_site(at.sp), float, argument: site }
}
