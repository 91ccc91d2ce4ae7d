//! The signal masks of pool workers.
//!
//! A parked worker blocks everything, so that it takes no signal which the program waits for. A worker
//! that runs a strand has the mask of that region's caller, which processes started there inherit.
//! Reading a mask is a system call, which is more than a tiny region costs. So a caller reads its own
//! again only if its last region was stolen from, or if a worker has parked since.

use crate::os::signal::{self, ALL, Mask};
use crate::sync::{AtomicU32, AtomicU64, Cell, Relaxed};

/// Odd once a caller has read its mask, and raised to even by the next worker that parks.
pub type Epoch = AtomicU32;

/// A caller's mask, for the workers that run its strands. The opening of its deque hands it over.
pub type RegionMask = AtomicU64;

pub struct ThreadMask {
    /// A pool worker's present mask.
    present: Cell<Mask>,
    /// When a caller last read its mask, unless it must again.
    read_in: Cell<Option<u32>>,
}

impl ThreadMask {
    /// Pool threads start and end with everything blocked.
    pub fn new() -> ThreadMask {
        ThreadMask { present: Cell::new(ALL), read_in: Cell::new(None) }
    }

    #[inline]
    pub fn publish_if_stale(&self, region: &RegionMask, epoch: &Epoch) {
        if self.read_in.get() != Some(epoch.load(Relaxed)) {
            self.publish(region, epoch);
        }
    }

    pub fn publish(&self, region: &RegionMask, epoch: &Epoch) {
        let seen = epoch.load(Relaxed);
        self.read_in.set(Some(if seen % 2 == 1 { seen } else { epoch.fetch_or(1, Relaxed) | 1 }));
        let mask = signal::swap_mask(None);
        if region.load(Relaxed) != mask {
            region.store(mask, Relaxed);
        }
    }

    #[inline]
    pub fn make_stale(&self) {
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
