//! How a strand begins: a thief takes a frame and starts its continuation on a fresh fiber.

use super::{adoption, offer};
use crate::abi::Frame;
use crate::abi::layout::{HAS_CAUGHT, MOVED, STOLEN, UNSYNCHED};
use crate::arch::{self, Context, Jump, Next};
use crate::exception::{AtSpawn, State};
use crate::free_list::{Owned, Ref};
use crate::log::Activity;
use crate::os::{affinity, clock, tsan};
use crate::reducer::Views;
use crate::sched::memory::full_frame::{Fiber, FullFrame, Won};
use crate::sched::policy::victims::{FEW, Place};
use crate::sched::sanitizer;
use crate::sched::shared::{REGISTRY, group};
use crate::sched::worker::caller::Region;
use crate::sched::worker::handing::Reach;
use crate::sched::worker::{Peer, Worker};
use crate::sync::Relaxed;
use core::time::Duration;

/// Looks at the nearest deques, and then at that many random ones.
#[inline]
pub fn look(thief: Worker, attempts: u32) -> Next {
    let (victims, deques) = (&thief.local().victims, REGISTRY.len());
    if deques > FEW as usize {
        let (own, (node, processor)) = (thief.tag() - 1, affinity::node_and_processor());
        REGISTRY.set_place(own, Place::new(node, processor));
        let mut near = victims.near(own, deques, |index| REGISTRY.place(index));
        if let Some(jump) = near.find_map(|index| visit(thief, index)) {
            return Some(jump);
        }
    }
    victims.random(deques).take(attempts as usize).find_map(|index| visit(thief, index))
}

#[inline]
fn visit(thief: Worker, index: usize) -> Next {
    // A worker writes to its tail's cache line while its deque is closed, so that line is left alone.
    let victim = REGISTRY.get(index).filter(|it| !it.stealer().is_closed())?;
    victim.block().stop_hiding();
    let seen = victim.stealer().peek()?;
    may_rob(thief, victim).then(|| attempt(thief, victim, seen))?
}

pub fn may_rob(thief: Worker, victim: Peer) -> bool {
    Reach::of(thief).includes(victim)
}

/// Of the thieves that see a frame, only the one whose claim stands maps a stack. It can still decline
/// if memory is short, or if it cannot know the state of exceptions at the spawn.
#[inline(never)]
fn attempt(thief: Worker, victim: Peer, seen: usize) -> Next {
    if let Some(given) = offer::close(thief).or_else(|| adoption::close(thief)) {
        return Some(given);
    }
    let spares = &thief.local().spares;
    spares.put_full_frame(spares.full_frame()?);
    let mut fiber = spares.spare_fiber();
    if fiber.is_none() && !spares.may_map(REGISTRY.len()) {
        return None;
    }
    let won = victim.rob(seen, thief, || {
        // A loop of spawns offers one frame again and again. Its lines then come while the slot's does.
        arch::prefetch_lines(thief.local().last_stolen.get(), 2);
        may_rob(thief, victim) && {
            fiber = fiber.take().or_else(|| spares.map_for_thief());
            fiber.as_ref().is_some_and(|it| it.map_pedigrees())
        }
    });
    let mut fiber = fiber?;
    match won {
        Some(won) if won.is_slice() => {
            let region = victim.region().expect("a worker with an open deque is in a region");
            match won.split(fiber) {
                Ok((part, own)) => {
                    return offer::start(thief, victim.tag() as u32, region, part, own);
                }
                Err(unused) => fiber = unused,
            }
        }
        Some(won) => match exceptions_at_spawn(victim, &won) {
            Some(state) => return start(thief, victim, won, state, fiber),
            None => decline(victim, won),
        },
        None if victim.stealer().is_still(seen) => {
            (0..thief.local().victims.lost_to_victim()).for_each(|_| core::hint::spin_loop());
        }
        None => {}
    }
    spares.put_fiber(fiber);
    None
}

#[cold]
fn decline(victim: Peer, won: Won) {
    victim.was_declined().store(true, Relaxed);
    won.give_back();
    victim.stealer().request_call();
}

/// For the next pop of a victim that was declined. Children that spend nearly all their time in handlers
/// would keep thieves off for good, so between two of them it waits a moment for one.
#[cold]
pub fn offer_again(victim: Worker) {
    /// A few times as long as a wake-up takes.
    const OFFER: Duration = Duration::from_micros(200);

    let (deque, began) = (victim.deque(), clock::now());
    deque.clear_request();
    if victim.exceptions().peek() != State::default() {
        return;
    }
    let head = deque.head();
    group::of(*victim).sleep.end_timed_park();
    victim.region().inspect(|region| region.latch.end_timed_park());
    while head < deque.tail() && deque.head() == head && clock::now() - began < OFFER {
        std::thread::yield_now();
    }
}

#[inline]
fn exceptions_at_spawn(victim: Peer, won: &Won) -> Option<AtSpawn> {
    /// An unchanged binary's helper has a frame of 72 bytes, above any handler of the child's.
    const HELPER: usize = 64;

    if let Some((caught, handlers, uncaught)) = won.frame.recorded_exceptions() {
        return Some(AtSpawn { state: State { caught, uncaught }, handlers });
    }
    won.fiber.strand.exceptions.at_spawn(victim.exceptions(), || {
        // The function's own handlers are noted below its spawns, by the arguments of the call that threw.
        let sp = won.frame.context().sp - if won.frame.is(HAS_CAUGHT) { HELPER } else { 0 };
        let stack = won.fiber.stack.bounds();
        stack.contains(&sp).then_some(sp..=stack.end)
    })
}

fn start(thief: Worker, victim: Peer, won: Won, state: AtSpawn, fiber: Owned<Fiber>) -> Next {
    // Until `join`, the victim is held: read all that is needed of it.
    let (frame, saved) = (won.frame, won.frame.context());
    let region = victim.region().expect("a worker with an open deque is in a region");
    let state = fiber.strand.exceptions.begin_stolen(state, fiber.stack.bounds().end);
    thief.log().begin_at(Activity::Stolen { victim: victim.tag() as u32 }, || frame.place());
    let fiber = won.join(fiber, || full_frame_in_hand(thief));
    thief.local().last_stolen.set(frame.address());
    thief.local().victims.stole();
    continue_on(thief, fiber, (frame, saved), region, state)
}

/// The same, for a tied frame that its own worker has won. Only recompiled code has those.
pub(super) fn keep_continuation(worker: Worker, won: Won, fiber: Owned<Fiber>) -> Next {
    let (frame, saved) = (won.frame, won.frame.context());
    let region = worker.region().expect("a worker that spawns is in a region");
    let state = exceptions_at_spawn(*worker, &won).expect("the spawn has recorded them");
    let state = fiber.strand.exceptions.begin_stolen(state, fiber.stack.bounds().end);
    let fiber = won.tie(worker.tag(), fiber, || full_frame_in_hand(worker));
    continue_on(worker, fiber, (frame, saved), region, state)
}

#[inline]
fn full_frame_in_hand(thief: Worker) -> Owned<FullFrame> {
    thief.local().spares.full_frame().expect("a thief has a full frame in hand")
}

#[inline(always)]
fn continue_on(
    thief: Worker,
    fiber: Ref<Fiber>,
    (frame, saved): (Frame, Context),
    region: &'static Region,
    state: State,
) -> Next {
    frame.change_flags(STOLEN | UNSYNCHED, MOVED);
    fiber.note_use();
    thief.set_region(Some(region));
    thief.exceptions().set(state);
    thief.block().extension().store(frame.extension(), Relaxed);
    Views::none().install(thief.block());
    thief.attach(fiber, fiber.first_slot());
    thief.block().start_frame(&fiber.header, frame);
    thief.deque().open(fiber.first_slot());

    let float = frame.float_mode().unwrap_or_else(|| region.root().float);
    let jump =
        Jump { to: Context { sp: fiber.first_sp(), ..saved }, float, argument: frame.address() };
    tsan::get().inspect(|&tsan| sanitizer::stolen(tsan, thief, frame));
    thief.jump(thief.scheduler_stack(), &fiber.stack, jump)
}
