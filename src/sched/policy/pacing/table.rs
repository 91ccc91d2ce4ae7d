//! What a worker remembers of one loop.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI8, AtomicU8, AtomicU16, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, Default)]
pub struct Loop {
    pub body: usize,
    /// The iterations of its last run.
    pub count: u64,
    /// Iterations in 2^20 ns, on one worker.
    pub rate: u64,
    /// The same, when it was last timed with no help.
    pub rate_alone: u64,
    /// Until this time the rate is not believed.
    pub trusted_from: u64,
    /// Of its first cut, as a `Team` has it.
    pub shift: i8,
    /// How many more runs help has made slower than faster, and the runs that are therefore to be alone.
    pub losses: u8,
    pub runs_alone: u8,
    /// The runs that have been helped, counting round.
    pub helped: u16,
}

/// Another worker may write to it at any time. A mixture of two loops misleads no more than the past can.
#[derive(Default)]
pub struct Entry {
    body: AtomicUsize,
    count: AtomicU64,
    rate: AtomicU64,
    rate_alone: AtomicU64,
    trusted_from: AtomicU64,
    shift: AtomicI8,
    losses: AtomicU8,
    runs_alone: AtomicU8,
    helped: AtomicU16,
}

impl Entry {
    #[inline]
    pub fn get(&self) -> Loop {
        Loop {
            body: self.body.load(Relaxed),
            count: self.count.load(Relaxed),
            rate: self.rate.load(Relaxed),
            rate_alone: self.rate_alone.load(Relaxed),
            trusted_from: self.trusted_from.load(Relaxed),
            shift: self.shift.load(Relaxed),
            losses: self.losses.load(Relaxed),
            runs_alone: self.runs_alone.load(Relaxed),
            helped: self.helped.load(Relaxed),
        }
    }

    #[inline]
    pub fn set(&self, new: Loop) {
        self.body.store(new.body, Relaxed);
        self.count.store(new.count, Relaxed);
        self.rate.store(new.rate, Relaxed);
        self.rate_alone.store(new.rate_alone, Relaxed);
        self.trusted_from.store(new.trusted_from, Relaxed);
        self.shift.store(new.shift, Relaxed);
        self.losses.store(new.losses, Relaxed);
        self.runs_alone.store(new.runs_alone, Relaxed);
        self.helped.store(new.helped, Relaxed);
    }
}
