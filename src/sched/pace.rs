//! How eagerly an idle worker looks for work: when it spins, yields, naps and holds back.
//!
//! The constants were measured on a two-core virtual machine (docs/performance.md).

use super::pool;
use crate::sync::Cell;
use std::time::{Duration, Instant};

/// How long a worker looks for work before it rests. Being woken takes 30 to 60 µs, and costs the
/// waker about 5.
const SPIN: Duration = Duration::from_micros(200);
/// Pauses between two sweeps, about half a microsecond. Each look costs the victim a cache miss.
const PAUSES: u32 = 24;
/// A spinning thief yields after this many sweeps, in case it is in another thread's way.
const SWEEPS_PER_YIELD: u32 = 32;
/// Naps last a quarter of the time that has been idle, up to this. The kernel adds 50 µs.
const LONGEST_NAP: Duration = Duration::from_micros(950);

/// Steals are judged in batches of this many, and one strand in `SAMPLED` is timed.
const BATCH: u32 = 32;
const SAMPLED: u32 = 4;
/// A steal and its join cost 0.2 to 0.8 µs in cache misses, depending on how far apart the cores are.
/// Strands can only be too short for that if a worker steals more often than this.
const HASTY: Duration = Duration::from_micros(2);
/// A third of those misses fall inside the strand. So a thief gains nothing over leaving the work to
/// its victim unless strands take this percentage of its time.
const BREAK_EVEN: u32 = 70;
/// A worker that gains nothing holds back for this many times as long as the batch took: about half a
/// millisecond at most, and enough to leave the victim in peace nine tenths of the time.
const HOLD_FACTOR: u32 = 9;

/// One spell of idleness.
pub struct Search {
    pub since: Instant,
    sweeps: u32,
}

impl Search {
    pub fn new() -> Search {
        Search { since: Instant::now(), sweeps: 0 }
    }

    /// Waits a moment before the next sweep, or gives the length of the nap that is due instead.
    pub fn pause(&mut self) -> Option<Duration> {
        let idle = self.since.elapsed();
        if idle > SPIN {
            return Some((idle / 4).min(LONGEST_NAP));
        }
        self.sweeps += 1;
        if pool::is_crowded() || self.sweeps.is_multiple_of(SWEEPS_PER_YIELD) {
            std::thread::yield_now();
        } else {
            (0..PAUSES).for_each(|_| core::hint::spin_loop());
        }
        None
    }
}

/// Stops a worker from stealing strands that are shorter than a steal.
#[derive(Default)]
pub struct Restraint {
    steals: Cell<u32>,
    /// When the present batch began, or will begin.
    batch_start: Cell<Option<Instant>>,
    is_holding: Cell<bool>,
    /// When the running strand began, if it is being timed.
    strand_start: Cell<Option<Instant>>,
    timed: Cell<Duration>,
}

impl Restraint {
    #[inline]
    pub fn allows_stealing(&self) -> bool {
        if self.is_holding.get() {
            self.is_holding.set(Some(Instant::now()) < self.batch_start.get());
        }
        !self.is_holding.get()
    }

    #[inline]
    pub fn strand_begins(&self) {
        let steals = (self.steals.get() + 1) % BATCH;
        self.steals.set(steals);
        if steals.is_multiple_of(SAMPLED) {
            let now = Instant::now();
            self.strand_start.set(Some(now));
            if steals == 0 {
                self.judge_batch(now);
            }
        }
    }

    #[inline]
    pub fn strand_ends(&self) {
        if let Some(start) = self.strand_start.take() {
            self.timed.set(self.timed.get() + start.elapsed());
        }
    }

    fn judge_batch(&self, now: Instant) {
        let in_strands = self.timed.take() * SAMPLED;
        let taken = self.batch_start.get().map(|start| now - start);
        let wasted =
            taken.filter(|&taken| taken < HASTY * BATCH && in_strands * 100 < taken * BREAK_EVEN);
        self.is_holding.set(wasted.is_some());
        self.batch_start.set(Some(now + wasted.unwrap_or_default() * HOLD_FACTOR));
    }
}
