//! Sees to it that no two running strands have one worker number, however many callers there are.
//!
//! **A strand holds a number from when it first asks until it ends.** Its worker tries its own, which is 0
//! for every caller, and then borrows any that is free. With one caller nobody ever borrows, and a program
//! that never asks takes nothing. Code that reads its number without a call cannot ask, so for its sake
//! numbers can be *eager*: every strand then takes one as it begins. An unannounced entry would take none,
//! so the entry flag is then forced, but only once the program has a second thread.
//!
//! If none is free the strand waits. It asks the holders to call the library at their next pop, where a
//! strand could have been stolen and so may change its number, and they give theirs back there.
//!
//! A thread that entered unannounced may leave without a call, so it holds its number on *lease*. A waiter
//! ends the lease of a thread that it finds outside Cilk code. The holder renews its lease whenever it
//! asks, from within a frame. So either the waiter's swap fails, or it read the word after that renewal,
//! and then saw the frame unless it had been left.
//!
//! The holders may themselves be waiting for the waiter, in the program's own code. Nothing can tell that
//! from slow work, so after a time the waiter *evicts* a holder of another region, with a message. That
//! one keeps its number too, so those two may clash, but the rest still take turns. The time is short if
//! the kernel shows that every holder is waiting for some thread, and not computing, sleeping or reading.

use crate::os::{clock, thread};
use crate::report;
use crate::sched::shared::numbers::{self, QUEUE, Seen};
use crate::sched::shared::{REGISTRY, SHARED};
use crate::sched::worker::{Peer, Worker};
use crate::sync::{AtomicBool, AtomicU8, AtomicU32, Relaxed, unlikely};
use core::ptr;
use core::time::Duration;

// The values of `Holding::state`.
const NONE: u8 = 0;
const LEASED: u8 = 1;
const HELD: u8 = 2;
/// It ranks above `HELD`, so that a signal handler which asks meanwhile takes no other.
const TAKING: u8 = 3;

/// How long holders keep their numbers from a waiter. Changing hands takes two wake-ups, about 0.1 ms.
const SLICE: Duration = Duration::from_millis(1);
/// How long the first waiter waits if the whole process is blocked, and if it is computing. Each
/// eviction halves both, down to a few slices, since a program that has needed one may need many.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(30));
/// The same, for as long as every holder is waiting for a thread. These are halved down to nothing.
const PATIENCE_WHEN_STUCK: (Duration, Duration) =
    (Duration::from_millis(100), Duration::from_millis(500));

const MOST_HALVINGS: u32 = 10;

static EVICTIONS: AtomicU32 = AtomicU32::new(0);

const EAGER: u8 = 1;
const SEVERAL_THREADS: u8 = 2;

/// For code that reads its number without a call.
pub fn make_eager() {
    SHARED.config.numbers.make_eager();
    force_entries_after(EAGER);
}

/// Comes before a second thread can enter Cilk code.
pub fn expect_callers() {
    force_entries_after(SEVERAL_THREADS);
}

fn force_entries_after(event: u8) {
    static EVENTS: AtomicU8 = AtomicU8::new(0);
    if EVENTS.fetch_or(event, Relaxed) | event == EAGER | SEVERAL_THREADS {
        SHARED.regions.force_for_good();
    }
}

/// The running strand's number. Outside Cilk code it is the worker's own.
#[inline]
pub fn ask(worker: Worker) -> u32 {
    #[inline(never)]
    fn without_one(worker: Worker) {
        let is_in_loop = worker.local().caller.is_in_loop.get();
        match worker.try_fiber() {
            None => {}
            Some(_) if worker.region().is_some() || is_in_loop => take(worker, HELD),
            Some(own) if worker.holding().watch.update(&own.header, own.stack.bounds()) => {
                take(worker, LEASED);
            }
            Some(_) => give_back(worker),
        }
    }

    if worker.holding().state.load(Relaxed) < HELD {
        without_one(worker);
    }
    worker.block().number()
}

/// For a strand that is beginning, in a region.
#[inline]
pub fn take_if_eager(worker: Worker) {
    if unlikely(SHARED.config.numbers.are_eager()) && worker.holding().state.load(Relaxed) < HELD {
        take(worker, HELD);
    }
}

#[inline]
pub fn give_back(worker: Worker) {
    #[inline(never)]
    fn free(worker: Worker) {
        let seen = Seen::now(worker.block().number());
        if seen.holder() == Some(worker.tag()) && seen.free() {
            QUEUE.number_freed();
        }
        worker.block().set_number(worker.number());
        worker.holding().state.store(NONE, Relaxed);
    }

    if unlikely(worker.holding().state.load(Relaxed) != NONE) {
        free(worker);
    }
}

/// Whether a waiter wants the holders to pop.
#[inline]
pub fn is_wanted() -> bool {
    QUEUE.is_starving.load(Relaxed)
}

/// For a pop whose call was requested.
pub fn give_way(worker: Worker) {
    if is_wanted() {
        give_back(worker);
        take_if_eager(worker);
    }
}

/// `state` is `HELD` or `LEASED`.
#[inline(never)]
fn take(worker: Worker, state: u8) {
    let (tag, holding) = (worker.tag(), worker.holding());
    let claim = |seen: Seen| if state == LEASED { seen.lease(tag) } else { seen.take(tag) };
    let was_leased = holding.state.load(Relaxed) == LEASED;
    holding.state.store(TAKING, Relaxed);
    let kept = was_leased.then(|| Seen::now(worker.block().number()));
    if !kept.is_some_and(|seen| seen.holder() == Some(tag) && claim(seen)) {
        let may_overtake = !is_wanted() && EVICTIONS.load(Relaxed) == 0;
        match may_overtake.then(|| take_free(in_order(worker), claim)).flatten() {
            Some(number) => worker.block().set_number(number),
            // The next in the queue must see who has it.
            None => QUEUE.in_turn(|| {
                worker.block().set_number(wait(worker, claim));
                holding.state.store(state, Relaxed);
            }),
        }
    }
    holding.state.store(state, Relaxed);
}

/// The worker's own number first. Those that are reserved for callers are the highest.
fn in_order(worker: Worker) -> impl Iterator<Item = u32> {
    core::iter::once(worker.number()).chain((0..numbers::count()).rev())
}

fn take_free(mut numbers: impl Iterator<Item = u32>, claim: impl Fn(Seen) -> bool) -> Option<u32> {
    numbers.find(|&number| {
        Some(Seen::now(number)).is_some_and(|it| it.holder().is_none() && claim(it))
    })
}

/// For the first in the queue.
#[cold]
fn wait(worker: Worker, claim: impl Fn(Seen) -> bool) -> u32 {
    let (began, used_before) = (clock::now(), clock::process_time());
    let (evictions, mut stuck_since) = (EVICTIONS.load(Relaxed), None);
    // There is always one, since a region has no more running strands than there are numbers.
    let unused_in_region = || in_order(worker).filter(|&it| !is_held_in_region(worker, it));
    loop {
        let free = match evictions {
            0 => take_free(in_order(worker), &claim),
            _ => take_free(unused_in_region(), &claim),
        };
        if let Some(number) = free {
            return number;
        }
        let waited = clock::now() - began;
        let used = clock::process_time().zip(used_before);
        let is_blocked = used.is_some_and(|(now, before)| now.saturating_sub(before) * 10 < waited);
        let halved = |(blocked, computing): (Duration, Duration), times: u32| {
            (if is_blocked { blocked } else { computing }) / 2u32.saturating_pow(times)
        };
        let stuck_patience = halved(PATIENCE_WHEN_STUCK, evictions);
        let is_stuck = waited > SLICE.min(stuck_patience) && (0..numbers::count()).all(is_stuck);
        stuck_since = is_stuck.then(|| stuck_since.unwrap_or(waited));
        let is_overdue = waited > halved(PATIENCE, evictions.min(MOST_HALVINGS))
            || stuck_since.is_some_and(|since| waited - since >= stuck_patience);
        if is_overdue && let Some(number) = unused_in_region().find(|&it| claim(Seen::now(it))) {
            count_eviction();
            return number;
        }
        if waited > SLICE {
            QUEUE.is_starving.store(true, Relaxed);
            (0..numbers::count()).for_each(ask_back);
        }
        QUEUE.await_a_number(SLICE.min(stuck_patience.max(waited)));
    }
}

fn holder_of(seen: Seen) -> Option<Peer> {
    REGISTRY.by_tag(seen.holder()?)
}

/// A free one that the waiter could not take is with an evicted holder in its own region.
fn is_stuck(number: u32) -> bool {
    holder_of(Seen::now(number))
        .is_none_or(|holder| thread::awaits_another(holder.holding().thread.load(Relaxed)))
}

fn ask_back(number: u32) {
    // A thread takes this lock as it ends, so meanwhile its stack and its fiber can be read.
    SHARED.threads.with(|_| {
        let seen = Seen::now(number);
        let Some(holder) = holder_of(seen) else { return };
        if seen.is_leased() && holder.region().is_none() && !holder.holding().watch.sees_frames() {
            seen.free();
        } else {
            holder.block().stop_hiding();
            holder.stealer().request_call();
        }
    });
}

fn is_held_in_region(worker: Worker, number: u32) -> bool {
    let region = |peer: Peer| peer.region().map(ptr::from_ref);
    let holders =
        REGISTRY.all().filter(|peer| matches!(peer.holding().state.load(Relaxed), HELD | LEASED));
    holders
        .filter(|peer| peer.tag() != worker.tag() && peer.block().number() == number)
        .any(|holder| region(holder).is_some() && region(holder) == region(*worker))
}

fn count_eviction() {
    if EVICTIONS.fetch_add(1, Relaxed) == 0 {
        report::line(format_args!(
            "two threads in Cilk code share a worker number, because the strands that hold all {} \
             seem to be waiting for another; set CARACAL_CALLERS to the number of such threads",
            numbers::count(),
        ));
    }
}

/// For a region that has opened late. Its thread may have read a number that it did not hold.
pub fn note_unannounced_entry() {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if SHARED.config.numbers.are_eager() && !HAS_WARNED.swap(true, Relaxed) {
        // The C library starts some threads by itself.
        expect_callers();
        report::line(format_args!(
            "two callers may share worker number 0, because an unchanged binary has entered Cilk \
             code without calling the library; recompile it"
        ));
    }
}
