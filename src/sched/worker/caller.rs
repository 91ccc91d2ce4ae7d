//! What a caller has and a pool worker does not: a region, and stacks for its root frame.

use super::signals::RegionMask;
use super::spares::Spares;
use crate::abi::Frame;
use crate::arch::FloatMode;
use crate::exception::State;
use crate::free_list::{Owned, Ref};
use crate::reducer::Leftmost;
use crate::sched::memory::full_frame::{Fiber, Interrupted, Resumption, Suspended};
use crate::sched::protocol::sleep::Latch;
use crate::settings;
use crate::sync::{Cell, Padded};
use core::ffi::c_void;
use core::ops::Range;

/// A search of the stack takes as long as this many pops, and a new thread can afford 64.
const SEARCH_COST: u32 = 256;
const FIRST_BUDGET: u32 = 64 * SEARCH_COST;

/// What the workers in a region share. The caller writes it before it opens its deque; the exceptions
/// are `exit`, `suspended_call` and `resumption`, which `latch` hands over. A pool worker uses its own for
/// pinned calls and frames.
#[derive(Default)]
pub struct Region {
    root: Cell<Option<Root>>,
    exit: Cell<Option<Exit>>,
    /// With the function that was called.
    pub suspended_call: Cell<Option<(Suspended, usize)>>,
    pub resumption: Cell<Option<Resumption>>,
    pub latch: Padded<Latch>,
    pub signal_mask: Padded<RegionMask>,
}

#[derive(Clone, Copy)]
pub struct Root {
    pub frame: Frame,
    pub fp: usize,
    /// The frame's stack pointer on the caller's own stack, if it has moved to the larger one.
    pub moved_from: Option<usize>,
    /// The tail of the caller's deque whenever the frame itself is running.
    pub floor: usize,
    /// Whether the region was opened by an entry call, with the thread in no spawn.
    pub is_announced: bool,
    /// The mode with which the region was entered.
    pub float: FloatMode,
}

/// What the last strand of a region passes to its caller.
#[derive(Clone, Copy)]
pub struct Exit {
    pub interrupted: Option<Interrupted>,
    pub state: State,
    pub float: FloatMode,
    pub extension: *mut c_void,
}

impl Region {
    #[inline]
    pub fn begin(&self, root: Root) {
        debug_assert!(self.exit.get().is_none());
        self.root.set(Some(root));
    }

    #[inline]
    pub fn root(&self) -> Root {
        self.root.get().expect("an open region has a root")
    }

    pub fn set_exit(&self, exit: Exit) {
        self.exit.set(Some(exit));
    }

    pub fn take_exit(&self) -> Exit {
        self.exit.take().expect("a finished region has an exit")
    }
}

/// What only the caller's own thread uses.
pub struct Caller {
    /// The header and slots for the thread's own stack.
    native: Cell<Option<Ref<Fiber>>>,
    /// The stack pointers that have the promised room below them on that stack.
    roomy: Cell<(usize, usize)>,
    /// A stack for root frames when the thread's own has too little room.
    larger: Cell<Option<Ref<Fiber>>>,
    pub leftmost: Leftmost,
    /// Whether the process was forked from inside this region.
    pub is_orphan: Cell<bool>,
    /// Whether it is in a loop that may have opened no region.
    pub is_in_loop: Cell<bool>,
    /// What the thread has left to spend on searching its stack, in pops.
    search_budget: Cell<u32>,
}

impl Caller {
    pub fn new() -> Caller {
        Caller {
            native: Cell::new(None),
            roomy: Cell::new((0, 0)),
            larger: Cell::new(None),
            leftmost: Leftmost::new(),
            is_orphan: Cell::new(false),
            is_in_loop: Cell::new(false),
            search_budget: Cell::new(0),
        }
    }

    /// Prepares for a new thread with that stack, after the last has ended outside any region. False
    /// if memory is short.
    pub fn move_in(&self, stack: Range<usize>) -> bool {
        // glibc reuses the stacks of ended threads, so the last thread's fiber often fits.
        // SAFETY: only that thread used it.
        let old = self.native.take().map(|old| unsafe { old.reclaim() });
        let native =
            old.filter(|old| *old.stack.bounds() == stack).or_else(|| Fiber::around(stack.clone()));
        let (settings, size) = (settings::get(), settings::stack_size());
        let is_default = !settings.stack_size_is_explicit && size == settings.stack_size;
        // The default size is the main thread's own, some of which is always in use.
        let spared = if is_default { size / 32 } else { 0 };
        self.roomy.set((stack.start + size - spared, stack.end));
        self.is_in_loop.set(false);
        self.search_budget.set(FIRST_BUDGET);
        self.native.set(native.map(Owned::lend));
        self.native.get().inspect(|native| native.header.forget_frames()).is_some()
    }

    #[inline]
    pub fn native(&self) -> Ref<Fiber> {
        self.native.get().expect("a caller has a fiber")
    }

    #[inline]
    pub fn has_room_below(&self, sp: usize) -> bool {
        let (lowest, highest) = self.roomy.get();
        (lowest..highest).contains(&sp)
    }

    /// The larger stack, until the region ends. `None` if memory is short.
    pub fn larger(&self, spares: &Spares) -> Option<Ref<Fiber>> {
        self.larger.set(self.larger.get().or_else(|| spares.fiber_for_root().map(Owned::lend)));
        spares.note_use();
        self.larger.get()
    }

    /// Trims the larger stack, between regions. Unless it `is_kept`, it becomes a spare.
    pub fn trim(&self, spares: &Spares, is_kept: bool) {
        // SAFETY: its root frame has ended.
        let Some(larger) = self.larger.take().map(|it| unsafe { it.reclaim() }) else { return };
        Fiber::trim(&larger);
        if is_kept { self.larger.set(Some(larger.lend())) } else { spares.put_fiber(larger) }
    }

    /// Whether the thread can afford to search its stack at this pop.
    pub fn may_search(&self) -> bool {
        let left = self.search_budget.get().checked_sub(SEARCH_COST);
        self.search_budget.set(left.unwrap_or(self.search_budget.get() + 1));
        left.is_some()
    }
}
