//! When a wake-up is worth its cost. `protocol::sleep` has the ones that are needed for progress.
//!
//! A wake-up costs its sender about 5 µs and its receiver 15, which is more than many regions last.
//! So a caller whose regions have lately been too short to share leaves the poller in its timed park.
//! Instead it requests a call at its own pops, and sends the wake-up from one of those if the region
//! turns out to be long.

use super::facts::Facts;
use core::cell::Cell;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

/// How many wake-ups in a row may bring no steal before callers stop sending them.
const FRUITLESS_LIMIT: u32 = 3;

/// A region that has lasted this long may well last as long as a wake-up takes.
const LONG_REGION: Duration = Duration::from_micros(20);

/// What all workers remember of past wake-ups.
pub struct History {
    fruitless: AtomicU32,
    /// The count of region events when a woken worker last found work.
    region_events: AtomicU32,
}

/// One caller's wake-up that has been put off: since when, and for how many pops.
#[derive(Default)]
pub struct Deferred(Cell<Option<(Duration, u32)>>);

#[derive(Debug, PartialEq)]
pub enum Wake {
    No,
    /// End the poller's timed park.
    Now,
    /// Ask again at the next pop.
    Later,
}

impl Deferred {
    #[inline]
    pub fn cancel(&self) {
        self.0.set(None);
    }
}

/// Whether the only searcher is in a timed park, and there is a processor for it.
#[inline]
fn if_useful(facts: &impl Facts) -> Wake {
    let is_useful =
        facts.is_in_timed_park() && facts.searchers() == 1 && facts.subscription().is_lt();
    if is_useful { Wake::Now } else { Wake::No }
}

impl History {
    pub const fn new() -> History {
        History { fruitless: AtomicU32::new(0), region_events: AtomicU32::new(0) }
    }

    /// `has_woken` says whether the protocol has already sent a wake-up for this region.
    #[inline]
    pub fn region_opened(&self, has_woken: bool, deferred: &Deferred, facts: &impl Facts) -> Wake {
        deferred.cancel();
        let wake = if has_woken { Wake::No } else { if_useful(facts) };
        if wake == Wake::Now && self.fruitless.load(Relaxed) >= FRUITLESS_LIMIT {
            deferred.0.set(Some((facts.rough_now(), 0)));
            return Wake::Later;
        }
        if has_woken || wake == Wake::Now {
            self.fruitless.fetch_add(1, Relaxed);
        }
        wake
    }

    /// The program is spawning, and either its caller or a parked worker has asked to know.
    pub fn popped(&self, deferred: &Deferred, facts: &impl Facts) -> Wake {
        if let Some((since, pops)) = deferred.0.take() {
            // The clock costs more than a spawn, so it is read ever more rarely.
            if !(pops + 1).is_power_of_two()
                || facts.rough_now().saturating_sub(since) < LONG_REGION
            {
                deferred.0.set(Some((since, pops + 1)));
                return Wake::Later;
            }
            self.fruitless.store(0, Relaxed);
        }
        if_useful(facts)
    }

    /// There may be more where that came from. Usually this only reads.
    #[inline]
    pub fn stole(&self, facts: &impl Facts) -> Wake {
        if self.fruitless.load(Relaxed) != 0 {
            self.fruitless.store(0, Relaxed);
        }
        if_useful(facts)
    }

    /// Whether a worker that has found work after parking should wake two more. Once each processor
    /// has a worker, that is only for a region that has outlasted the previous wake-up.
    pub fn should_fan_out(&self, facts: &impl Facts) -> bool {
        let events = facts.region_events();
        self.region_events.swap(events, Relaxed) == events || facts.subscription().is_lt()
    }
}
