//! Who is awake.
//!
//! Drop-in code does not tell the library about a push, so somebody has to keep looking. An idle
//! pool worker is either a *searcher*, which spins or parks with a short timer, or *parked*, with none.
//!
//! **Invariant: while a region is open and a worker is parked, there is a searcher.** A worker that
//! has been sent a wake-up counts as a searcher from that moment. Three steps could break this:
//!
//! 1. *A searcher finds work.* Both counts are in one word, so it learns from its own decrement
//!    whether it was the last, and if so it wakes others.
//! 2. *The last searcher parks*, and
//! 3. *a region opens.* These two race, and each checks on the other:
//!
//! ```text
//! park                                   open a region
//!   searchers -= 1, parked += 1             regions += 1
//!   full fence                             full fence
//!   if regions > 0: wake one               if searchers == 0: wake one
//! ```
//!
//! At least one sees the other's write. A wake-up is a ticket, and stays until some parked worker
//! takes it, so it is not lost when it is sent before its worker blocks.
//!
//! One searcher, the *poller*, takes timed parks where the others would park for good. Spinning
//! searchers then come and go without ever being the last, so their steals send no wake-ups. The
//! invariant does not depend on that, and cutting a timed park short is only ever a matter of speed.
//!
//! A worker that finds work just after waking wakes two more, so P workers are up in log P rounds.

use crate::sync::{
    Acquire, AtomicU32, Edge, Relaxed, Release, edge, edge_fence, futex_wait, futex_wake, step,
};
use core::time::Duration;

const SEARCHER: u32 = 1;
const PARKED: u32 = 1 << 16;

/// How many wake-ups a worker that has found work sends.
const FAN_OUT: u32 = 2;

#[derive(Clone, Copy)]
pub struct Idle(u32);

impl Idle {
    pub fn searchers(self) -> u32 {
        self.0 % PARKED
    }

    pub fn parked(self) -> u32 {
        self.0 / PARKED
    }
}

#[derive(Default)]
pub struct Sleep {
    idle: AtomicU32,
    tickets: AtomicU32,
    /// 1 while some searcher is the poller.
    has_poller: AtomicU32,
    /// 1 while a searcher is in a timed park. If two ever are, one just waits its time out.
    timed_park: AtomicU32,
}

impl Sleep {
    #[cfg(not(loom))]
    pub const fn new() -> Sleep {
        Sleep {
            idle: AtomicU32::new(0),
            tickets: AtomicU32::new(0),
            has_poller: AtomicU32::new(0),
            timed_park: AtomicU32::new(0),
        }
    }

    #[inline]
    pub fn idle(&self) -> Idle {
        Idle(self.idle.load(Relaxed))
    }

    pub fn start_searching(&self) {
        step();
        self.idle.fetch_add(SEARCHER, Relaxed);
    }

    /// Step 1.
    pub fn stop_searching(&self, fan_out: bool) {
        step();
        let before = Idle(self.idle.fetch_sub(SEARCHER, Relaxed));
        debug_assert!(before.searchers() > 0, "only a searcher stops searching");
        if before.searchers() == 1 || fan_out {
            self.wake(FAN_OUT);
        }
    }

    /// Step 2. Returns true once the worker has been parked and is a searcher again. The last
    /// searcher stays one, and gets false, if `keep_searcher` is set.
    pub fn park(&self, keep_searcher: bool, any_region_open: impl FnOnce() -> bool) -> bool {
        step();
        let leave =
            |idle| (Idle(idle).searchers() > 1 || !keep_searcher).then(|| idle - SEARCHER + PARKED);
        let Ok(before) = self.idle.fetch_update(Relaxed, Relaxed, leave) else { return false };
        if Idle(before).searchers() == 1 {
            edge_fence(Edge::ParkBeforeRegions);
            step();
            if any_region_open() {
                self.wake(1);
            }
        }
        // Pairs with the release in `wake`, to hand over what the waker prepared.
        while self.tickets.fetch_update(Acquire, Relaxed, |n| n.checked_sub(1)).is_err() {
            step();
            futex_wait(&self.tickets, 0, None);
        }
        true
    }

    /// Step 3, after the region has been counted. `prepare` runs before anybody is woken.
    #[inline]
    pub fn region_opened(&self, prepare: impl FnOnce()) -> bool {
        edge_fence(Edge::OpenBeforeSearchers);
        step();
        let idle = self.idle();
        let is_unsearched = idle.searchers() == 0 && idle.parked() > 0;
        if is_unsearched {
            prepare();
            self.wake(1);
        }
        is_unsearched
    }

    /// Makes searchers of up to `most` parked workers.
    pub fn wake(&self, most: u32) {
        let count = |idle| Idle(idle).parked().min(most);
        let unpark = |idle| (count(idle) > 0).then(|| idle - count(idle) * (PARKED - SEARCHER));
        if let Ok(before) = self.idle.fetch_update(Relaxed, Relaxed, unpark) {
            step();
            self.tickets.fetch_add(count(before), Release);
            futex_wake(&self.tickets, count(before));
        }
    }

    /// Whether the calling searcher has got the job.
    pub fn try_start_polling(&self) -> bool {
        self.has_poller.load(Relaxed) == 0 && self.has_poller.swap(1, Relaxed) == 0
    }

    pub fn stop_polling(&self) {
        self.has_poller.store(0, Relaxed);
    }

    /// For a searcher that cannot park. Returns whether the timed park was cut short, as it can be from the
    /// moment that `plan` is called.
    pub fn park_for(&self, plan: impl FnOnce() -> Duration) -> bool {
        self.timed_park.swap(1, Acquire);
        futex_wait(&self.timed_park, 1, Some(plan()));
        self.timed_park.swap(0, Acquire) == 0
    }

    #[inline]
    pub fn is_in_timed_park(&self) -> bool {
        self.timed_park.load(Relaxed) != 0
    }

    pub fn end_timed_park(&self) {
        if self.timed_park.swap(0, Release) != 0 {
            futex_wake(&self.timed_park, 1);
        }
    }

    /// For the child of a `fork`, which has no pool.
    pub fn reset(&self) {
        [&self.idle, &self.tickets, &self.has_poller, &self.timed_park]
            .iter()
            .for_each(|word| word.store(0, Relaxed));
    }
}

/// Tells a caller that another worker has reached the end of its region.
///
/// One word holds the state, so the caller cannot miss the news between looking and falling asleep.
/// A caller's latch is never freed, so a wake-up that comes late is only a spurious one.
#[derive(Default)]
pub struct Latch(AtomicU32);

impl Latch {
    const CLEAR: u32 = 0;
    const PARKED: u32 = 1;
    const SET: u32 = 2;

    #[cfg(not(loom))]
    pub const fn new() -> Latch {
        Latch(AtomicU32::new(Self::CLEAR))
    }

    pub fn set(&self) {
        step();
        // Pairs with the load in `take`.
        if self.0.swap(Self::SET, edge(Edge::HandBack, Release)) == Self::PARKED {
            step();
            futex_wake(&self.0, 1);
        }
    }

    /// Whether the latch was set. Clears it.
    #[inline]
    pub fn take(&self) -> bool {
        let is_set = self.0.load(Acquire) == Self::SET;
        if is_set {
            self.0.store(Self::CLEAR, Relaxed);
        }
        is_set
    }

    pub fn end_timed_park(&self) {
        if self.0.compare_exchange(Self::PARKED, Self::CLEAR, Relaxed, Relaxed).is_ok() {
            futex_wake(&self.0, 1);
        }
    }

    /// Says whether `end_timed_park` cut it short.
    pub fn park_for(&self, limit: Duration) -> bool {
        self.0.compare_exchange(Self::CLEAR, Self::PARKED, Relaxed, Relaxed).is_ok() && {
            step();
            futex_wait(&self.0, Self::PARKED, Some(limit));
            self.0.compare_exchange(Self::PARKED, Self::CLEAR, Relaxed, Relaxed) == Err(Self::CLEAR)
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// One that a pop has woken must spin again. Its one look comes too late, and so would every later one.
    #[test]
    fn a_caller_learns_that_it_was_woken() {
        let latch = Latch::default();
        assert!(!latch.park_for(Duration::from_millis(1)));
        std::thread::scope(|scope| {
            let caller = scope.spawn(|| latch.park_for(Duration::from_secs(60)));
            while !caller.is_finished() {
                latch.end_timed_park();
            }
            assert!(caller.join().unwrap());
        });
    }
}
