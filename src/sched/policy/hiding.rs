//! When recompiled code may hide a continuation, by making a spawn a plain call.
//!
//! A spawn is hidden only if all of these hold.
//!
//! - The deque holds at least a threshold of bytes, which is more than any can if hiding is forbidden.
//! - The worker has no credit. It earns credit as time passes, and each pop spends one. So tasks that
//!   last a few microseconds are never hidden, however deep they lie, and shorter ones are exposed
//!   only so often that it costs under 1%.
//! - No worker of its group is idle.
//!
//! A decision to hide starts a countdown, so that the spawns after it read neither the threshold nor
//! the clock. A pop ends the countdown, and so does a thief's look.

use super::facts::Facts;
use core::cell::Cell;
use core::sync::atomic::AtomicIsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

/// With this many continuations kept waiting, fib on two workers spawns as cheaply as it does on one,
/// where all are hidden.
const EXPOSED: isize = 4;
const FORBIDDEN: isize = 1 << 40;

/// An exposed spawn costs about 10 ns more than a hidden one.
const TIME_PER_CREDIT: Duration = Duration::from_micros(4);
/// Enough for a burst of short tasks between long ones, such as a loop's.
const MOST_CREDIT: i32 = 256;
/// The cheapest spawns take about 3 ns each, and reading the clock 25.
pub const COUNTDOWN: i32 = 1024;

/// When one worker last earned credit.
#[derive(Default)]
pub struct TokenBucket(Cell<Duration>);

impl TokenBucket {
    /// For a worker whose credit has run out. Gives its new credit and countdown.
    pub fn earn(&self, credit: i32, facts: &impl Facts) -> (i32, i32) {
        if facts.all_threads() == 1 {
            return (0, i32::MAX);
        } else if facts.has_idle() {
            return (1, 0);
        }
        let now = facts.now();
        let elapsed = now.saturating_sub(self.0.get()).min(Duration::from_secs(1));
        let earned = elapsed.as_nanos() as i32 / TIME_PER_CREDIT.as_nanos() as i32;
        if earned > 0 {
            self.0.set(now);
        }
        let credit = (credit + earned).min(MOST_CREDIT);
        (credit, if credit > 0 { 0 } else { COUNTDOWN })
    }
}

pub struct Hiding<'a> {
    threshold: &'a AtomicIsize,
    depth: AtomicIsize,
}

impl<'a> Hiding<'a> {
    /// `threshold` starts at 0.
    pub const fn new(threshold: &'a AtomicIsize) -> Self {
        Hiding { threshold, depth: AtomicIsize::new(0) }
    }

    /// A lone worker has nobody to expose anything to.
    pub fn set_workers(&self, workers: u32) {
        let depth = if workers == 1 { 0 } else { EXPOSED * size_of::<usize>() as isize };
        self.threshold.fetch_add(depth - self.depth.swap(depth, Relaxed), Relaxed);
    }

    /// Turns hiding off for good.
    pub fn forbid(&self) {
        self.threshold.fetch_or(FORBIDDEN, Relaxed);
    }

    #[inline]
    pub fn is_forbidden(&self) -> bool {
        self.threshold.load(Relaxed) & FORBIDDEN != 0
    }
}
