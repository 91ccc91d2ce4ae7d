//! The fibers, full frames and tables that wait to be used again, and giving their memory back.
//!
//! After a deep or a wide phase, a worker's own spare fibers lose all but the top of their stacks,
//! and whatever has reached the global lists is freed. Neither happens often enough to cost a steady
//! program anything.

use crate::free_list::{GlobalList, LocalList, Owned};
use crate::os::clock;
use crate::reducer;
use crate::sched::memory::full_frame::{Fiber, FullFrame};
use crate::sched::memory::placement::Placement;
use crate::stack::Share;
use crate::sync::{Alone, AtomicU64, Cell, Relaxed, unlikely};
use core::time::Duration;

/// Recursion in a continuation pins a fiber at every steal, and each is two of the 65,530 mappings
/// that Linux allows by default. Beyond these, thieves wait for a fiber to come back.
const MOST_FIBERS: usize = 2048;
const FIBERS_PER_WORKER: usize = 4;

/// For a pool worker that is never idle for long.
const POOL_PERIOD: Duration = Duration::from_millis(100);
/// A caller may never be back, so it trims sooner. That is one system call for each fiber used.
const CALLER_PERIOD: Duration = Duration::from_millis(2);

pub struct GlobalSpares {
    pub placement: Placement,
    fibers: GlobalList<Fiber>,
    full_frames: GlobalList<FullFrame>,
    /// The period in which they were last freed.
    period: AtomicU64,
}

impl GlobalSpares {
    pub const fn new() -> GlobalSpares {
        GlobalSpares {
            placement: Placement::new(),
            fibers: GlobalList::new(),
            full_frames: GlobalList::new(),
            period: AtomicU64::new(0),
        }
    }

    pub fn free(&self) {
        self.fibers.drain().for_each(drop);
        reducer::free_spares();
    }

    /// Frees them, unless some worker has in this period.
    pub fn free_if_due(&self) {
        let period = clock::now().div_duration_f64(POOL_PERIOD) as u64;
        if self.period.load(Relaxed) != period && self.period.swap(period, Relaxed) != period {
            self.free();
        }
    }

    pub fn reset_after_fork(&self, alone: &Alone) {
        self.placement.reset_after_fork();
        self.fibers.reset_after_fork(alone);
        self.full_frames.reset_after_fork(alone);
        reducer::reset_after_fork(alone);
    }
}

/// One worker's.
pub struct Spares {
    global: &'static GlobalSpares,
    fibers: LocalList<Fiber>,
    full_frames: LocalList<FullFrame>,
    pub tables: reducer::Spares,
    last_trim: Cell<Option<Duration>>,
    has_used_fibers: Cell<bool>,
}

impl Spares {
    pub fn new(global: &'static GlobalSpares) -> Spares {
        Spares {
            global,
            fibers: LocalList::new(),
            full_frames: LocalList::new(),
            tables: reducer::Spares::new(),
            last_trim: Cell::new(None),
            has_used_fibers: Cell::new(false),
        }
    }

    #[inline]
    pub fn spare_fiber(&self) -> Option<Owned<Fiber>> {
        self.fibers.take(&self.global.fibers)
    }

    #[inline]
    pub fn has_fiber(&self) -> bool {
        !self.fibers.is_empty()
    }

    /// Whether there are few enough fibers for a thief to add one.
    pub fn may_map(&self, workers: usize) -> bool {
        self.global.placement.live() < MOST_FIBERS + FIBERS_PER_WORKER * workers
    }

    /// The program can do without this one. Under `ulimit -v`, two thirds are left for it.
    pub fn map_for_thief(&self) -> Option<Owned<Fiber>> {
        Fiber::new(&self.global.placement, Share::OnePartIn(3))
    }

    pub fn fiber_for_root(&self) -> Option<Owned<Fiber>> {
        let new = || Fiber::new(&self.global.placement, Share::Any);
        self.spare_fiber().or_else(new)
    }

    /// Makes the caller trim when its region ends.
    #[inline]
    pub fn note_use(&self) {
        self.has_used_fibers.set(true);
    }

    #[inline]
    pub fn put_fiber(&self, fiber: Owned<Fiber>) {
        if self.global.placement.recycles() {
            self.fibers.put(fiber, &self.global.fibers);
            self.note_use();
        }
    }

    /// `None` when memory is short.
    #[inline]
    pub fn full_frame(&self) -> Option<Owned<FullFrame>> {
        self.full_frames.take(&self.global.full_frames).or_else(FullFrame::new)
    }

    #[inline]
    pub fn put_full_frame(&self, full_frame: Owned<FullFrame>) {
        self.full_frames.put(full_frame, &self.global.full_frames);
    }

    /// Lets other workers have them all.
    pub fn share(&self) {
        self.fibers.flush(&self.global.fibers);
        self.full_frames.flush(&self.global.full_frames);
        self.tables.flush();
    }

    /// For a caller whose region has ended. Says whether it trimmed.
    #[inline]
    pub fn trim_after_region(&self) -> bool {
        unlikely(self.has_used_fibers.get()) && self.trim_every(CALLER_PERIOD)
    }

    /// For a pool worker that has just become idle.
    pub fn trim_when_idle(&self) {
        if self.trim_every(POOL_PERIOD) {
            self.global.free_if_due();
        }
    }

    fn trim_every(&self, period: Duration) -> bool {
        let now = clock::now();
        let is_due = self.last_trim.get().is_none_or(|last| now - last >= period);
        if is_due {
            self.last_trim.set(Some(now));
            self.trim();
        }
        is_due
    }

    pub fn trim(&self) {
        self.has_used_fibers.set(false);
        self.fibers.for_each(Fiber::trim);
    }
}
