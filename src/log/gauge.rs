//! A count that many workers change, and the time that it has spent at 0 and at 1.

use crate::sync::{AtomicU64, Relaxed};

/// Enough for a count of all workers.
const COUNT_BITS: u32 = 15;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
/// In nanoseconds. The other bits hold more than a year of these.
const TICK: u64 = 64;

#[repr(align(128))]
pub struct Gauge {
    /// The count, and above it the tick of its last change. One word needs no lock, so a worker that
    /// loses its processor holds nobody up, and a signal handler can read it.
    word: AtomicU64,
    ticks_at: [AtomicU64; 2],
}

impl Gauge {
    pub const fn new() -> Gauge {
        Gauge { word: AtomicU64::new(0), ticks_at: [const { AtomicU64::new(0) }; 2] }
    }

    /// `now` may be before the last change, which another worker made after this one read the clock.
    pub fn change(&self, by: i64, now: u64) {
        let tick = |word: u64| (now / TICK).max(word >> COUNT_BITS);
        let changed = |word| Some(tick(word) << COUNT_BITS | word.wrapping_add_signed(by) & COUNT);
        let (Ok(old) | Err(old)) = self.word.fetch_update(Relaxed, Relaxed, changed);
        if let Some(total) = self.ticks_at.get((old & COUNT) as usize) {
            total.fetch_add(tick(old) - (old >> COUNT_BITS), Relaxed);
        }
    }

    /// The nanoseconds up to `end` for which the count was 0, and 1.
    pub fn times(&self, end: u64) -> [u64; 2] {
        let word = self.word.load(Relaxed);
        let running = end.saturating_sub((word >> COUNT_BITS) * TICK);
        [0, 1].map(|count| {
            let is_present = word & COUNT == count as u64;
            self.ticks_at[count].load(Relaxed) * TICK + if is_present { running } else { 0 }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stretch_counts_once_even_if_changes_come_out_of_order() {
        let gauge = Gauge::new();
        for (by, tick) in [(1, 10), (1, 30), (-1, 70), (-1, 60), (1, 75)] {
            gauge.change(by, tick * TICK);
        }
        assert_eq!(gauge.times(100 * TICK), [15 * TICK, 45 * TICK]);
    }
}
