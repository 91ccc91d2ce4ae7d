//! A stack, a header and the slots of a deque, in one mapping:
//!
//! ```text
//!   guard | <-- the stack grows down | header | slots grow up --> | guard
//! ```
//!
//! The three meet within a page, so a fiber that does little commits one page.
//!
//! A worker's deque only ever holds frames that were pushed on its present fiber, so the slots can be
//! the fiber's. That has two uses. A push has no bounds check, but takes more stack than it does
//! slots, so the slots cannot run out first. And a stolen slot stays with the stack that its child
//! runs on, so the thief leaves the full frame there for whichever worker pops it.

use super::placement::Placement;
use crate::abi::FiberHeader;
use crate::abi::layout::PedigreeFrame;
use crate::abi::vars::__cilkrts_use_extension;
use crate::free_list::{Link, Listed, Owned};
use crate::sched::protocol::deque::SLOT;
use crate::stack::{self, Mapping, Share, Stack};
use crate::sync::{Cell, Relaxed};
use crate::{arch, settings};
use core::ops::Range;
use core::ptr::{self, NonNull};
use std::sync::OnceLock;

/// The least stack that a nested spawn takes. A drop-in helper's frame alone is 72 bytes.
const STACK_PER_SPAWN: usize = 64;
/// Added to the promised size, for signal handlers and the library's own frames.
const HEADROOM: usize = 64 << 10;
/// Above the first stack pointer, for code that stores outgoing arguments without reserving room.
const SLACK: usize = 128;
/// The header and the first slots take this much of the page that they share with the stack.
const SHARED_PAGE: usize = 1024;
/// A fiber keeps this much stack committed when it is trimmed: as much as OpenCilk's stacks have.
const KEPT: usize = 1 << 20;
/// A caller's stack may be unlimited. Its deque is sized for this much of it, or for a fiber's.
const CALLER_STACK: usize = 1 << 30;

/// `T` is what the scheduler knows of the strand that the fiber was started for.
#[repr(C, align(128))]
pub struct Fiber<T> {
    pub header: FiberHeader,
    link: Link<Fiber<T>>,
    pub stack: Stack,
    pub strand: T,
    is_used_since_trim: Cell<bool>,
    /// A pedigree frame for each slot, once the program uses pedigrees.
    pedigrees: OnceLock<Mapping>,
    /// Where the fiber is counted, unless its stack is a caller's own.
    counted_in: Option<&'static Placement>,
    memory: Mapping,
}

impl<T> Listed for Fiber<T> {
    fn link(&self) -> &Link<Self> {
        &self.link
    }

    unsafe fn destroy(this: NonNull<Self>) {
        // SAFETY: the fields are moved out before their memory is unmapped.
        let fiber = unsafe { this.read() };
        fiber.counted_in.inspect(|placement| placement.count_out());
    }
}

fn slot_bytes(stack: usize) -> usize {
    (stack / STACK_PER_SPAWN * SLOT).next_multiple_of(stack::page_size())
}

fn stack_bytes() -> usize {
    (settings::stack_size() + HEADROOM).next_multiple_of(stack::page_size())
}

impl<T: Default> Fiber<T> {
    #[cold]
    pub fn new(placement: &'static Placement, share: Share) -> Option<Owned<Self>> {
        let len = stack_bytes() + slot_bytes(stack_bytes());
        let memory = Mapping::placed(len, placement.limit(len + 2 * stack::GUARD), share)?;
        let header = memory.start() + stack_bytes() - SHARED_PAGE;
        placement.count_in();
        Self::place(header, Stack::new(memory.start()..header), Some(placement), memory)
    }

    /// A header and slots for a caller's own stack.
    pub fn around(native: Range<usize>) -> Option<Owned<Self>> {
        let room = native.len().clamp(HEADROOM, CALLER_STACK.max(stack_bytes()));
        let memory = Mapping::up_to(SHARED_PAGE + slot_bytes(room))?;
        Self::place(memory.start(), Stack::native(native), None, memory)
    }

    fn place(
        address: usize,
        stack: Stack,
        counted_in: Option<&'static Placement>,
        memory: Mapping,
    ) -> Option<Owned<Self>> {
        const { assert!(size_of::<Self>() < SHARED_PAGE) };
        let fiber = NonNull::new(address as *mut Self)?;
        // SAFETY: the address is aligned and inside `memory`, which lasts until `destroy`.
        unsafe {
            fiber.write(Fiber {
                header: FiberHeader::empty(),
                link: Link::default(),
                stack,
                strand: T::default(),
                is_used_since_trim: Cell::new(false),
                pedigrees: OnceLock::new(),
                counted_in,
                memory,
            });
            Some(Owned::new(fiber))
        }
    }
}

impl<T> Fiber<T> {
    pub fn has_own_stack(&self) -> bool {
        self.counted_in.is_some()
    }

    pub fn first_slot(&self) -> usize {
        ptr::from_ref(self) as usize + size_of::<Self>()
    }

    pub fn first_sp(&self) -> usize {
        self.stack.bounds().end - SLACK
    }

    #[inline]
    pub fn note_use(&self) {
        self.is_used_since_trim.set(true);
    }

    /// Maps the pedigree frames if the program needs them. False if that fails.
    #[inline]
    pub fn map_pedigrees(&self) -> bool {
        #[cold]
        fn map(slots: usize, pedigrees: &OnceLock<Mapping>) -> bool {
            Mapping::new(slots * size_of::<PedigreeFrame>())
                .map(|area| pedigrees.set(area))
                .is_some()
        }

        !__cilkrts_use_extension.load(Relaxed)
            || self.pedigrees.get().is_some()
            || map((self.memory.end() - self.first_slot()) / SLOT, &self.pedigrees)
    }

    /// The worker's extension stack when its tail is `slot`: both move by one with each push and pop.
    #[inline]
    pub fn extension_stack(&self, slot: usize) -> usize {
        let used = (slot - self.first_slot()) / SLOT * size_of::<PedigreeFrame>();
        self.pedigrees.get().map_or(0, |area| area.end() - used)
    }

    /// Gives back the memory that a deep strand committed. The calling thread may still be on the
    /// stack, but no frame of the program's is.
    pub fn trim(this: &Owned<Self>) {
        if this.is_used_since_trim.replace(false) {
            let stack = this.stack.bounds();
            let sp = Some(arch::stack_pointer()).filter(|sp| stack.contains(sp));
            // SAFETY: an owned fiber has no frames and an empty deque.
            unsafe {
                this.memory.decommit(stack.start..sp.unwrap_or(stack.end).saturating_sub(KEPT));
                if stack.len() > 16 * KEPT {
                    this.memory.decommit(this.first_slot() + KEPT..this.memory.end());
                }
            }
        }
    }

    /// Whether a fault at `address`, with that stack pointer, means that this fiber is full.
    pub fn is_overflow(&self, address: usize, sp: usize) -> bool {
        let (low, page) = (self.stack.bounds().start, stack::page_size());
        // A large frame steps over the guard, and faults somewhere between there and its bottom.
        let lowest = if sp < low && low - sp < CALLER_STACK { sp - page } else { low };
        (lowest.min(low.saturating_sub(stack::GUARD))..low + page).contains(&address)
            || self.memory.is_in_upper_guard(address)
    }
}
