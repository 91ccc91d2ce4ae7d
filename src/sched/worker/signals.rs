//! The signal masks of pool workers.
//!
//! A parked worker blocks everything, so that it takes no signal which the program waits for. A worker
//! that runs a strand has the mask of that region's caller, which processes started there inherit.
//! Reading a mask is a system call, which is more than a tiny region costs. So a caller reads its own
//! again only if a region has been stolen from, or a worker has parked, since it last did.
//!
//! Changing a mask is a system call too. So a caller that has been outside its regions for too short
//! a time to make one need not look.

use crate::arch;
use crate::os::signal::{self, ALL, Mask};
use crate::sync::{AtomicU32, AtomicU64, Cell, Relaxed, unlikely};

/// Odd once a caller has read its mask, and raised to even by the next worker that parks.
pub type Epoch = AtomicU32;

/// After this many such gaps in a row it looks anyway, for a change that was made inside a region.
const MOST_GAPS: u32 = 32;

/// A caller's mask, for the workers that run its strands. The opening of its deque hands it over.
pub type RegionMask = AtomicU64;

pub struct ThreadMask {
    /// A pool worker's present mask.
    present: Cell<Mask>,
    /// When a caller last read its mask, unless it must again.
    read_in: Cell<Option<u32>>,
    was_stolen_from: Cell<bool>,
    /// When its last region ended, if one has been stolen from since that read, and the gaps before then.
    left_at: Cell<u64>,
    gaps: Cell<u32>,
    /// Half the time of its quickest read, once it has timed some.
    short_gap: Cell<Option<u64>>,
}

impl ThreadMask {
    /// Pool threads start and end with everything blocked.
    pub fn new() -> ThreadMask {
        ThreadMask {
            present: Cell::new(ALL),
            read_in: Cell::new(None),
            was_stolen_from: Cell::new(false),
            left_at: Cell::new(0),
            gaps: Cell::new(0),
            short_gap: Cell::new(None),
        }
    }

    /// For a caller that is about to open a region, before it does anything slow.
    #[inline]
    pub fn end_gap(&self) {
        #[inline(never)]
        fn judge(this: &ThreadMask) {
            let gap = arch::rough_nanoseconds().wrapping_sub(this.left_at.get());
            let short = this.short_gap.get().unwrap_or_else(|| quickest_read() / 2);
            this.short_gap.set(Some(short));
            if gap >= short || this.gaps.replace(this.gaps.get() + 1) >= MOST_GAPS {
                this.make_stale();
            }
        }

        if unlikely(self.was_stolen_from.get()) {
            judge(self);
        }
    }

    /// For a caller whose region has ended, before the program goes on.
    #[inline]
    pub fn begin_gap(&self) {
        if unlikely(self.was_stolen_from.get()) {
            self.left_at.set(arch::rough_nanoseconds());
        }
    }

    #[inline]
    pub fn publish_if_stale(&self, region: &RegionMask, epoch: &Epoch) {
        if self.read_in.get() != Some(epoch.load(Relaxed)) {
            self.publish(region, epoch);
        }
    }

    #[inline]
    pub fn note_steal(&self) {
        self.was_stolen_from.set(true);
    }

    pub fn publish(&self, region: &RegionMask, epoch: &Epoch) {
        self.was_stolen_from.set(false);
        self.gaps.set(0);
        let seen = epoch.load(Relaxed);
        self.read_in.set(Some(if seen % 2 == 1 { seen } else { epoch.fetch_or(1, Relaxed) | 1 }));
        let mask = signal::swap_mask(None);
        if region.load(Relaxed) != mask {
            region.store(mask, Relaxed);
        }
    }

    #[inline]
    pub fn make_stale(&self) {
        self.was_stolen_from.set(false);
        self.read_in.set(None);
    }

    #[inline]
    fn set(&self, mask: Mask) {
        if self.present.replace(mask) != mask {
            signal::swap_mask(Some(mask));
        }
    }

    pub fn block_all(&self, epoch: &Epoch) {
        _ = epoch.fetch_update(Relaxed, Relaxed, |it| (it % 2 == 1).then(|| it.wrapping_add(1)));
        self.set(ALL);
    }

    #[inline]
    pub fn adopt(&self, region: &RegionMask) {
        self.set(region.load(Relaxed));
    }
}

#[cold]
fn quickest_read() -> u64 {
    let read = |_| {
        let began = arch::rough_nanoseconds();
        signal::swap_mask(None);
        arch::rough_nanoseconds().wrapping_sub(began)
    };
    (0..8).map(read).min().unwrap_or(0)
}
