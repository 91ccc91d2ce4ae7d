//! The signal masks of pool workers.
//!
//! A parked worker blocks everything, so that it takes no signal which the program waits for. A worker
//! that runs a strand has the mask of that region's caller, which processes started there inherit.
//! Reading a mask is a system call, which is more than a tiny region costs. So a caller reads its own
//! again only if its last region was stolen from, or if a worker has parked since. It lets
//! a few regions pass after a steal, if each is a loop that lately took only microseconds.

use crate::os::signal::{self, ALL, Mask};
use crate::sync::{AtomicU32, AtomicU64, Cell, Relaxed};

/// Odd once a caller has read its mask, and raised to even by the next worker that parks.
pub type Epoch = AtomicU32;

/// Together they last less than a worker may spin, with the mask of its last strand.
const MOST_BRIEF_LOOPS: u32 = 32;

/// A caller's mask, for the workers that run its strands. The opening of its deque hands it over.
pub type RegionMask = AtomicU64;

pub struct ThreadMask {
    /// A pool worker's present mask.
    present: Cell<Mask>,
    /// When a caller last read its mask, unless it must again.
    read_in: Cell<Option<u32>>,
    was_stolen_from: Cell<bool>,
    /// The brief loops since that read, and whether the next region is one.
    brief_loops: Cell<(u32, bool)>,
}

impl ThreadMask {
    /// Pool threads start and end with everything blocked.
    pub fn new() -> ThreadMask {
        ThreadMask {
            present: Cell::new(ALL),
            read_in: Cell::new(None),
            was_stolen_from: Cell::new(false),
            brief_loops: Cell::default(),
        }
    }

    #[inline]
    pub fn publish_if_stale(&self, region: &RegionMask, epoch: &Epoch) {
        if self.read_in.get() != Some(epoch.load(Relaxed))
            || self.was_stolen_from.get() && !self.may_wait()
        {
            self.publish(region, epoch);
        }
    }

    fn may_wait(&self) -> bool {
        let (count, is_brief) = self.brief_loops.get();
        self.brief_loops.set((count + 1, false));
        is_brief && count < MOST_BRIEF_LOOPS
    }

    /// For a caller that is about to open a region.
    #[inline]
    pub fn expect_brief_loop(&self) {
        self.brief_loops.set((self.brief_loops.get().0, self.was_stolen_from.get()));
    }

    #[inline]
    pub fn note_steal(&self) {
        self.was_stolen_from.set(true);
    }

    pub fn publish(&self, region: &RegionMask, epoch: &Epoch) {
        self.was_stolen_from.set(false);
        self.brief_loops.take();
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
