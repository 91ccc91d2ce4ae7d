//! What a worker remembers of one loop.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI8, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, Default)]
pub struct Loop {
    pub body: usize,
    /// The iterations of its last run.
    pub count: u64,
    /// Iterations in 2^20 ns, on one worker.
    pub rate: u64,
    /// Until this time the rate is not believed.
    pub trusted_from: u64,
    /// Of its first cut, as a `Team` has it.
    pub shift: i8,
}

/// Another worker may write to it at any time. A mixture of two loops misleads no more than the past can.
#[derive(Default)]
pub struct Entry {
    body: AtomicUsize,
    count: AtomicU64,
    rate: AtomicU64,
    trusted_from: AtomicU64,
    shift: AtomicI8,
}

impl Entry {
    #[inline]
    pub fn get(&self) -> Loop {
        Loop {
            body: self.body.load(Relaxed),
            count: self.count.load(Relaxed),
            rate: self.rate.load(Relaxed),
            trusted_from: self.trusted_from.load(Relaxed),
            shift: self.shift.load(Relaxed),
        }
    }

    #[inline]
    pub fn set(&self, new: Loop) {
        self.body.store(new.body, Relaxed);
        self.count.store(new.count, Relaxed);
        self.rate.store(new.rate, Relaxed);
        self.trusted_from.store(new.trusted_from, Relaxed);
        self.shift.store(new.shift, Relaxed);
    }
}
