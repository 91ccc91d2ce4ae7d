//! *Tied* scopes, whose own statements never leave the thread that entered them.
//!
//! A compiler that knows nothing of Cilk keeps a thread-local's address across a spawn, so a thief would
//! use its victim's variable. In a program that has such code, the child moves and the continuation stays.
//!
//! 1. A spawn finds a place for its child, and pushes its frame where no thief can see it.
//! 2. Its worker leaves the child, which has not begun, and steals the continuation from itself.
//! 3. Another worker runs the child on the old fiber, and finds the parent stolen at the pop. That is in `adoption.rs`.
//!
//! From there on the frame is like any other stolen one, and it is pinned to its thread.
//!
//! **A continuation may wait for its child, as it may serially.** So a child is left only where it is sure to be
//! run. One place is the inbox of an idle worker. The other is the frame's *backlog*, but only while an earlier
//! child has a worker, which takes the next when it ends. That fails only if the continuation waits with a lock that
//! the earlier child needs, and no worker is idle. A spawn that has neither place is a plain call, and its
//! continuation waits even if a worker becomes idle.

use super::adoption::{SWAPS, has_backlogs};
use super::steal;
use crate::abi::Frame;
use crate::arch::{Context, Next};
use crate::os::tsan;
use crate::sched::policy::hiding::COUNTDOWN;
use crate::sched::protocol::inbox::Purpose;
use crate::sched::sanitizer;
use crate::sched::shared::{REGISTRY, SHARED, group};
use crate::sched::worker::handing::{Child, Destination, Reach};
use crate::sched::worker::{AfterSwitch, Peer, Worker};
use crate::settings;
use crate::sync::{Relaxed, SeqCst, fence};

/// A backlog has this many children for each worker, which keeps them busy while the frame's own thread runs a
/// long one. Each takes a fiber.
const BACKLOG: u32 = 8;

/// How a spawn goes on. `include/caracal/detail/tied.h` has the same values.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Spawn {
    Plain = 0,
    /// As if scopes were not tied. `CARACAL_SPAWN=eager` promises that a child may wait for its continuation.
    Exposed = 1,
    HandedOver = 2,
}

/// Step 1.
pub fn plan(worker: Worker, frame: Frame) -> Spawn {
    let (deque, config) = (worker.deque(), &SHARED.config);
    if config.size.load(Relaxed) > 1 && !deque.is_closed() {
        // The spawns that follow need not ask, until some worker opens its inbox.
        if !config.hiding.is_forbidden() {
            worker.block().refill(|credit| (credit, COUNTDOWN));
        }
        fence(SeqCst);
        if !deque.is_empty() {
            // Idle workers will take the older work first.
            if REGISTRY.all().any(|it| it.inbox().is_free()) {
                worker.block().stop_hiding();
            }
        } else if find_a_place(worker, frame).is_some() {
            worker.block().stop_hiding();
            deque.close();
            return Spawn::HandedOver;
        }
    }
    if settings::get().eager { Spawn::Exposed } else { Spawn::Plain }
}

fn find_a_place(worker: Worker, frame: Frame) -> Option<()> {
    let spares = &worker.local().spares;
    spares.put_full_frame(spares.full_frame()?);
    let map = || spares.may_map(REGISTRY.len()).then(|| spares.map_for_thief())?;
    let fiber = spares.spare_fiber().or_else(map)?;

    let suits = |reach: Reach| reach.includes(*worker);
    let book = || REGISTRY.all().find(|it| it.inbox().book(Purpose::Item, suits));
    let inbox = || SWAPS.look_between(book).map(|taker| Destination::Inbox(taker.tag()));
    let backlog = || {
        let own = worker.fiber().strand.tied_frame(frame).filter(|_| has_backlogs())?;
        let most = BACKLOG * SHARED.config.size.load(Relaxed);
        own.backlog.reserve(most).then_some(Destination::Backlog(own))
    };
    let Some(place) = fiber.map_pedigrees().then(|| inbox().or_else(backlog)).flatten() else {
        spares.put_fiber(fiber);
        return None;
    };
    worker.local().booking.set(Some((place, fiber)));
    Some(())
}

/// The first half of step 2, after the push. The child is to begin at `to`.
pub fn leave_child(worker: Worker, to: Context) -> AfterSwitch {
    tsan::get().inspect(|&tsan| sanitizer::leaving_child(tsan, worker));
    worker.local().left_child.set(Some(worker.suspend_strand(to)));
    AfterSwitch::HandOver
}

/// The rest, from the scheduler's stack. Gives the jump to the continuation.
pub fn hand_over(worker: Worker) -> Next {
    let (place, own) = worker.local().booking.take().expect("`plan` has found a place");
    let strand = worker.local().left_child.take().expect("`leave_child` comes first");
    let region = worker.region().expect("a worker with an open deque is in a region");
    let won = worker.rob_self(strand.fiber);
    let (frame, slot) = (won.frame, won.slot());
    let jump = steal::keep_continuation(worker, won, own);
    match place {
        Destination::Backlog(full_frame) => {
            full_frame.backlog.push(strand);
            // As in a deque, idle workers get the oldest.
            if !worker
                .backlog()
                .is_some_and(|it| it.backlog.if_any(|| it.tied_to() == Some(worker.tag())))
            {
                worker.show_backlog(full_frame);
            }
        }
        Destination::Inbox(tag) => {
            let taker = REGISTRY.by_tag(tag).expect("its inbox is booked");
            let own = worker.fiber().strand.tied_frame(frame).filter(|_| has_backlogs());
            own.inspect(|it| it.backlog.add_runner());
            taker.inbox().deliver(Child { strand, frame, slot, region, giver: worker.tag() });
            wake(taker);
        }
    }
    jump
}

/// A parked pool worker cannot be woken by name, but its group's searcher will take the child.
fn wake(taker: Peer) {
    let sleep = &group::of(taker).sleep;
    taker.own_region().latch.end_timed_park();
    if !sleep.region_opened(|| ()) && sleep.is_in_timed_park() {
        sleep.end_timed_park();
    }
}
