//! Between strands: carries out what the idle policy decides, until there is something to run.

use crate::arch::Next;
use crate::log::Activity;
use crate::sched::policy::idle::{Decision, Event, Idle, Release};
use crate::sched::policy::wake::Wake;
use crate::sched::region;
use crate::sched::region::pinned_call;
use crate::sched::shared::{REGISTRY, SHARED, group};
use crate::sched::strand::{adoption, end, number, offer, pinned_frame, steal};
use crate::sched::worker::Worker;

/// Gives the jump to a stolen strand, or to the end of a caller's region. There is nothing to return
/// to here, so `None` means that the worker is to retire. One that begins with `Event::Counted` has been counted as idle and as a searcher.
#[inline]
pub fn search(worker: Worker, mut event: Event) -> Next {
    let group = group::of(*worker);
    // Taking a pinned frame back may change this.
    let is_isolated = worker.is_isolated();
    let mut idle = Idle::new(is_isolated, &worker.local().recent_work);
    worker.log().begin(Activity::Searching);
    let mut has_looked = false;
    let jump = loop {
        adoption::expect_children(worker);
        let decision = idle.on(event, group);
        // A mailbox stays open only over the pause between two looks.
        let is_looking = matches!(decision, Decision::Look(_));
        let has_just_looked = core::mem::replace(&mut has_looked, is_looking);
        if !(is_looking || has_just_looked && matches!(decision, Decision::Pause(_)))
            && let Some(offered) = offer::close(worker)
        {
            break Some(offered);
        }
        event = match decision {
            Decision::Look(attempts) => match look(worker, attempts) {
                None if !(worker.is_retiring() && idle.is_counted()) => Event::FoundNothing,
                found => break found,
            },
            Decision::Pause(pauses) => {
                (0..pauses).for_each(|_| core::hint::spin_loop());
                Event::Waited
            }
            // A poller that leaves its looks out must still notice that it is to retire.
            _ if worker.is_retiring() && idle.is_counted() => break None,
            decision => carry_out(worker, decision),
        };
    };
    let jump = jump.or_else(|| offer::close(worker)).or_else(|| adoption::close(worker));
    worker.inbox().leave();
    if idle.is_counted() {
        stop_being_idle(worker, &idle, is_isolated);
    }
    // A caller whose region has ended is in none.
    if let Some(region) = jump.and(worker.region()) {
        if group.wake_history.stole(group) == Wake::Now {
            group.sleep.end_timed_park();
        }
        group::wake_neighbours(*worker);
        if !worker.is_isolated() {
            worker.local().signal_mask.adopt(&region.signal_mask);
        }
        number::take_if_eager(worker);
    }
    jump
}

#[inline]
fn look(worker: Worker, attempts: u32) -> Next {
    if worker.own_region().latch.take() {
        if let Some(resumption) = pinned_frame::take_back(worker) {
            return end::resume_pinned(worker, resumption);
        }
        return pinned_call::take_back(worker)
            .or_else(|| region::come_back(worker, worker.scheduler_stack()));
    }
    adoption::look(worker).or_else(|| offer::poll(worker)).or_else(|| steal::look(worker, attempts))
}

fn stop_being_idle(worker: Worker, idle: &Idle, is_isolated: bool) {
    let group = group::of(*worker);
    worker.local().recent_work.begin_work(group);
    if idle.is_poller() {
        group.sleep.stop_polling();
    }
    group.remove_idle(is_isolated, idle.has_parked() && group.wake_history.should_fan_out(group));
}

fn carry_out(worker: Worker, decision: Decision) -> Event {
    let group = group::of(*worker);
    let sleep = &group.sleep;
    match decision {
        Decision::Look(_) | Decision::Pause(_) | Decision::Yield => {
            std::thread::yield_now();
            Event::Waited
        }
        Decision::CountAsIdle => {
            group.add_idle(worker.is_isolated());
            if !worker.is_isolated() {
                worker.set_region(None);
                worker.local().spares.trim_when_idle();
            }
            Event::Counted
        }
        Decision::TryToPoll => Event::IsPoller(sleep.try_start_polling()),
        Decision::StopPolling => {
            sleep.stop_polling();
            Event::IsPoller(false)
        }
        Decision::Park { keep_searcher, release } => {
            prepare_to_park(worker, release);
            let has_parked = sleep.park(keep_searcher, || SHARED.regions.any());
            if has_parked { woken(worker) } else { Event::WasLast }
        }
        Decision::ParkFor { limit, request_call, release } => {
            prepare_to_park(worker, release);
            let plan = || {
                let victims = REGISTRY.all().filter(|&victim| steal::may_rob(worker, victim));
                victims
                    .take_while(|_| request_call)
                    .for_each(|victim| victim.stealer().request_call());
                limit
            };
            let was_woken = match worker.is_isolated() {
                true => worker.own_region().latch.park_for(plan()),
                false => sleep.park_for(plan),
            };
            if was_woken { woken(worker) } else { Event::Waited }
        }
    }
}

fn prepare_to_park(worker: Worker, release: Release) {
    if !worker.is_isolated() {
        worker.local().signal_mask.block_all(&SHARED.mask_epoch);
    }
    if release >= Release::Spares {
        worker.local().spares.share();
    }
    match release {
        Release::Global => SHARED.spares.free(),
        Release::GlobalIfDue => SHARED.spares.free_if_due(),
        Release::Nothing | Release::Spares => {}
    }
    worker.log().begin(Activity::Asleep);
}

fn woken(worker: Worker) -> Event {
    worker.log().begin(Activity::Searching);
    Event::Woken
}
