//! Where a program's slow paths come in, and the loop that joins the steps below into a scheduler.

use super::memory::full_frame::{self, Ending, Interrupted};
use super::policy::idle::Event;
use super::policy::wake::Wake;
use super::protocol::deque::Popped;
use super::region::pinned_call::Pin;
use super::shared::{REGISTRY, SHARED, group};
use super::strand::tied::{self, Spawn};
use super::strand::{end, number, steal};
use super::threads::pool;
use super::threads::search::search;
use super::worker::{AfterSwitch, Scheduler, Worker};
use super::{region, sanitizer};
use crate::abi::Frame;
use crate::abi::layout::EXCEPTION_PENDING;
use crate::arch::{Context, Next};
use crate::exception::Exception;
use crate::os::tsan;
use crate::reducer::Views;
use crate::sync::{Relaxed, orphan, unlikely};

/// The entry call of `frame`, whose context has just been saved.
#[inline]
pub fn enter(worker: Worker, frame: Frame) -> Next {
    if SHARED.regions.is_forced_for_a_while() {
        let all = REGISTRY.all().map(|peer| (peer.pad_guard(), peer.exceptions()));
        worker.pad_guard().pass_all(all, &SHARED.regions);
    }
    // Inside a region the flag may be forced, or the deque closed while a reduce function runs.
    if unlikely(worker.region().is_some()) {
        return None;
    }
    let next = region::enter(worker, frame);
    region_opened(worker);
    next
}

/// The exit of a root frame, whose context has just been saved, or else its unwinding.
#[inline(always)]
pub fn leave(worker: Worker, unwinding: Option<Interrupted>) -> Next {
    region::leave(worker, unwinding)
        .unwrap_or_else(|hand_back| switch_to_scheduler(worker, hand_back))
}

/// The slow path of a recompiled spawn.
#[inline]
pub fn earn_credit(worker: Worker) {
    // A closed deque only seems deep, and a countdown would outlast the reduce function.
    if !worker.deque().is_closed() {
        worker.block().refill(|credit| match number::is_wanted() {
            true => (1, 0),
            false => worker.local().bucket.earn(credit, group::of(*worker)),
        });
    }
}

/// The slow path of a pop, by a child that has returned or thrown `exception`.
#[inline]
pub fn pop(worker: Worker, exception: Option<Exception>) -> Next {
    match worker.pop() {
        Err(ending) => return end_strand(worker, ending, exception),
        Ok(Popped::Closed) => {
            if worker.region().is_none() && exception.is_none() && region::open_after_pop(worker) {
                region_opened(worker);
            }
        }
        Ok(_) => answer_any_request(worker),
    }
    None
}

/// The same, by a child that was spawned while its thread was external.
pub fn pop_external(caller: Worker, exception: Option<Exception>) {
    if exception.is_none() && region::open_at_external_frame(caller) {
        region_opened(caller);
    }
}

/// The sync of a stolen frame. Either its context has just been saved, or an exception is about to
/// unwind it.
pub fn sync(worker: Worker, unwinding: Option<(Exception, Interrupted)>) -> Next {
    let (exception, at) = unwinding.unzip();
    end_strand(worker, worker.sync(at), exception)
}

/// The start of a pinned call. `None` if no frame around it can be stolen: any region that it opens
/// will end on this thread.
pub fn pin(worker: Worker, function: usize) -> Option<Pin> {
    worker.try_fiber()?;
    if worker.region().is_none() {
        // After an unannounced entry, the call's first pop would open one at an older frame.
        region::open_late(worker, worker.deque().tail()).then(|| region_opened(worker))?;
    }
    Some(Pin::new(worker, function))
}

/// The return of a pinned call's function, on another thread than made the call.
pub fn hand_back(worker: Worker, pin: &Pin, to: Context) -> Next {
    switch_to_scheduler(worker, pin.hand_back(worker, to))
}

/// A spawn in a tied scope. It may have no pop, so it answers requests itself.
pub fn plan_tied_spawn(worker: Worker, frame: Frame) -> Spawn {
    answer_any_request(worker);
    tied::plan(worker, frame)
}

/// The same spawn, once it has a taker and has pushed its frame. The child is to begin at `to`.
pub fn hand_over(worker: Worker, to: Context) -> Next {
    switch_to_scheduler(worker, tied::leave_child(worker, to))
}

/// The exception of the sync that has just resumed `frame`.
pub fn take_pending(worker: Worker, frame: Frame) -> Option<Exception> {
    frame.change_flags(0, EXCEPTION_PENDING);
    worker.local().pending.take()
}

/// What `look` finds in the views of the strands that are serially before the running one, the latest
/// first. Each step waits for a stolen frame's earlier children.
pub fn search_earlier_views<R>(
    worker: Worker,
    look: impl Fn(Views) -> Option<R> + Copy,
) -> impl Iterator<Item = R> {
    full_frame::with_homes(worker.fiber()).filter_map(move |it| it.strand.with_earlier_views(look))
}

pub(super) fn end_strand(worker: Worker, ending: Ending, exception: Option<Exception>) -> Next {
    tsan::get().inspect(|&tsan| sanitizer::ending(tsan, worker, ending.frame()));
    switch_to_scheduler(worker, AfterSwitch::Arrive(end::finish(worker, ending, exception)))
}

#[inline]
pub(super) fn switch_to_scheduler(worker: Worker, after_switch: AfterSwitch) -> Next {
    if let (AfterSwitch::HandBack(to), Some(tsan)) = (&after_switch, tsan::get()) {
        sanitizer::handing_back(tsan, worker, to);
    }
    worker.pad_guard().pass(&SHARED.regions);
    worker.local().deferred_wake.cancel();
    worker.local().signal_mask.note_steal();
    worker.switch_to_scheduler::<BetweenStrands>(after_switch)
}

struct BetweenStrands;

impl Scheduler for BetweenStrands {
    #[inline]
    fn run(worker: Worker, after_switch: AfterSwitch) -> Next {
        match after_switch {
            AfterSwitch::Arrive(finished) => {
                if let Some(resumed) = end::arrive(worker, finished) {
                    return Some(resumed);
                }
            }
            AfterSwitch::HandBack(region) => region.latch.set(),
            AfterSwitch::HandOver => return tied::hand_over(worker),
        }
        number::give_back(worker);
        if orphan::is_set() {
            orphan::give_up();
        }
        search(worker, Event::Began).or_else(|| pool::retire(worker))
    }
}

/// Sees to it that somebody is searching. Makes no system call if somebody is.
#[inline(always)]
fn region_opened(caller: Worker) {
    #[inline(never)]
    fn find_a_searcher(caller: Worker) {
        pool::ensure_started();
        let (local, mask) = (caller.local(), &caller.own_region().signal_mask);
        let group = group::of(*caller);
        let has_woken =
            group.sleep.region_opened(|| local.signal_mask.publish(mask, &SHARED.mask_epoch));
        match group.wake_history.region_opened(has_woken, &local.deferred_wake, group) {
            Wake::No => {}
            Wake::Now => group.sleep.end_timed_park(),
            Wake::Later => caller.stealer().request_call(),
        }
    }

    if SHARED.config.size.load(Relaxed) > 1 {
        find_a_searcher(caller);
    }
}

/// For a loop, between two chunks.
#[inline]
pub(super) fn answer_any_request(worker: Worker) {
    if worker.deque().is_call_requested() {
        answer_request(worker);
    }
}

/// The program is spawning, and its caller, a worker in a timed park, one that wants a number or a thief that
/// declined has asked to know.
fn answer_request(worker: Worker) {
    number::give_way(worker);
    if worker.was_declined().load(Relaxed) {
        worker.was_declined().store(false, Relaxed);
        return steal::offer_again(worker);
    }
    let group = group::of(*worker);
    let wake = group.wake_history.popped(&worker.local().deferred_wake, group);
    if wake == Wake::Later {
        return;
    }
    worker.deque().clear_request();
    if wake == Wake::Now {
        group.sleep.end_timed_park();
    }
    group::wake_neighbours(*worker);
    worker.region().inspect(|region| region.latch.end_timed_park());
}
