//! A *slice*: the contiguous part of a loop that one strand runs, with the join of those that it gives away.
//!
//! It lives on that strand's stack. To the rest of the scheduler it is a frame, whose first child is the
//! owner and whose full frame is ready from the start. No other strand continues that frame: each one
//! runs a slice of its own.

use super::full_frame::{Ending, Fiber, FullFrame, Home, Outcome, Role, Won};
use super::lineage::are_frames_pinned;
use crate::abi::Frame;
use crate::abi::layout::{SLICE, StackFrame};
use crate::arch::{self, Context, FloatMode};
use crate::free_list::{Owned, Ref};
use crate::sched::policy::pacing::Cut;
use crate::sched::policy::team::Team;
use crate::sched::protocol::range::Unclaimed;
use crate::sync::Cell;
use core::ffi::c_void;
use core::ops::Range;
use core::ptr;

/// What all the slices of one run of a loop have in common.
#[derive(Clone, Copy)]
pub struct Loop {
    /// The program's function that runs the iterations between two bounds, and its first argument.
    pub body: usize,
    pub pack: *const c_void,
    pub first: u64,
    pub count: u64,
    pub cut: Cut,
    pub float: FloatMode,
    /// Where each strand but the first begins. The frame pointer leads a debugger to the loop's caller.
    pub entry: usize,
    pub fp: usize,
}

/// The part of a slice that another strand is to run.
#[derive(Clone, Copy)]
pub struct Part {
    pub of: Loop,
    pub pieces: [u32; 2],
    pub team: Team,
    join: Ref<FullFrame>,
    /// The mark of a pinned call around the loop.
    within: usize,
    role: Role,
}

#[repr(C)]
pub struct Slice {
    frame: StackFrame,
    pub unclaimed: Unclaimed,
    /// Whether any of it has been offered or stolen. The owner reads it after its pop.
    is_shared: Cell<bool>,
    of: Loop,
    full_frame: FullFrame,
}

impl Slice {
    /// Runs `work` on a slice of the strand that is on `fiber`, with its next push going to `slot`.
    /// `work` must not return before every strand of the join has arrived.
    #[inline(always)]
    pub fn with<R>(
        of: &Loop,
        pieces: Range<u32>,
        (fiber, slot): (Ref<Fiber>, usize),
        work: impl FnOnce(&Slice) -> R,
    ) -> R {
        let (unclaimed, full_frame) = (Unclaimed::new(pieces), FullFrame::default());
        let slice = Slice {
            frame: StackFrame::blank(),
            unclaimed,
            is_shared: Cell::new(false),
            of: *of,
            full_frame,
        };
        let frame = slice.frame();
        frame.make_slice(of.body);
        slice.full_frame.home.set(Some(Home {
            frame,
            fp: !0,
            sp: None,
            fiber,
            slot,
            is_loop: true,
            around: fiber.strand.tied.get(),
        }));
        // SAFETY: the slice stays where it is.
        unsafe { slice.full_frame.join.begin_alone() };
        work(&slice)
    }

    #[inline]
    pub fn frame(&self) -> Frame {
        // SAFETY: a slice outlives every use of its frame, as a program's frame does.
        unsafe { Frame::of(&self.frame) }
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.is_shared.get()
    }

    #[inline]
    fn join(&self) -> Ref<FullFrame> {
        // SAFETY: it goes only to strands that are counted in the join, which keeps the slice alive.
        let join = unsafe { Ref::from_ptr(ptr::from_ref(&self.full_frame).cast_mut()) };
        join.expect("a reference is not null")
    }

    #[inline]
    fn part(&self, pieces: Range<u32>, team: Team, within: usize, role: Role) -> Part {
        self.is_shared.set(true);
        let join = self.join();
        Part { of: self.of, pieces: [pieces.start, pieces.end], team, join, within, role }
    }

    /// Counts a strand in, for pieces that follow all of the slice's own. If nobody accepts the part, the
    /// join must not be used.
    #[inline]
    pub fn part_to_offer(&self, pieces: Range<u32>, team: Team) -> Part {
        let Home { fiber, slot, .. } = self.full_frame.home();
        self.full_frame.join.expect_last();
        self.part(pieces, team, fiber.strand.marks.around(slot), Role::Offered)
    }

    /// Whether every strand that has a part of it has arrived.
    #[inline]
    pub fn has_no_helpers(&self) -> bool {
        self.full_frame.join.is_first_alone()
    }

    /// What those strands have left, if they have all arrived. For the owner, once it has run all that it has kept.
    #[inline]
    pub fn take_rest(&self) -> Option<Option<Outcome>> {
        // SAFETY: an owner that finishes goes on to arrive, and does not come here again.
        self.has_no_helpers().then(|| unsafe { self.full_frame.join.take_rest() })
    }

    /// For that owner. Takes back the lines of its stack that those strands have, which its next loop will write.
    #[inline]
    pub fn prefetch(&self) {
        arch::prefetch_to_write(self.of.pack as usize);
        arch::prefetch(&self.full_frame.join);
    }

    /// For an owner that will wait no longer.
    #[inline]
    pub fn end(&self) -> Ending {
        Ending { full_frame: self.join(), fiber: self.full_frame.home().fiber, role: Role::Sync }
    }

    /// For an owner that is about to arrive. The slice is to go on at `to`.
    pub fn save(&self, to: Context) {
        self.frame().save(to);
        self.full_frame.float.set(FloatMode::current());
    }
}

impl Part {
    /// Makes `own` the fiber of this part's strand. The fiber comes back from that strand's arrival.
    #[inline]
    pub fn start_on(&self, own: Owned<Fiber>) -> Ref<Fiber> {
        let own = own.lend();
        own.strand.full_frame.set(Some(self.join));
        own.strand.marks.inherited.set(self.within);
        if are_frames_pinned() {
            own.strand.lineage.set(self.join.home().lineage());
        }
        own
    }

    /// For that strand, once it has run the part.
    #[inline]
    pub fn end(&self, fiber: Ref<Fiber>) -> Ending {
        Ending { full_frame: self.join, fiber, role: self.role }
    }
}

impl Won<'_> {
    #[inline]
    pub fn is_slice(&self) -> bool {
        self.frame.is(SLICE)
    }

    /// Takes the back of a slice for a strand on `own`, and lets the victim go. The slice stays in the deque
    /// unless nothing is left of it.
    pub fn split(self, own: Owned<Fiber>) -> Result<(Part, Ref<Fiber>), Owned<Fiber>> {
        // SAFETY: a frame with that flag is the start of a slice, whose owner the theft holds at its pop.
        let slice = unsafe { &*(self.frame.address() as *const Slice) };
        let Some(taken) = slice.unclaimed.take_back() else {
            self.give_back();
            return Err(own);
        };
        let within = self.fiber.strand.marks.around(self.slot());
        let part = slice.part(taken.pieces, Team::NONE, within, Role::Child);
        let own = part.start_on(own);
        // SAFETY: the owner has not finished, and the fiber is lent until its strand has arrived.
        unsafe { slice.full_frame.join.insert_second(&own.strand.place) };
        if !taken.is_last {
            self.give_back();
        }
        Ok((part, own))
    }
}
