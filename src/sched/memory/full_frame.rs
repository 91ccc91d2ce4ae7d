//! What a frame has from its first steal until its sync, and the tokens by which its strands use that.
//!
//! Each step of a strand's life consumes the token of the one before, so none can be skipped or done
//! twice. They are what makes the join protocol safe to call:
//!
//! ```text
//!   Won --join--> (the strand runs) ... Ending --finish--> Finished --arrive--> the last: Resumption
//! ```

use super::backlog::{self, Backlog, Queued, Waiting};
use super::fiber;
use super::lineage::{FramePin, Lineage, are_frames_pinned};
use super::marks::Marks;
use crate::abi::Frame;
use crate::abi::layout::{LOOP, UNSYNCHED};
use crate::arch::{self, CallSite, FloatMode};
use crate::exception::{Change, Evidence, Exception};
use crate::free_list::{Link, Listed, Owned, Ref};
use crate::reducer::Views;
use crate::sched::protocol::deque::Theft;
use crate::sched::protocol::join::{Join, Place};
use crate::sync::{Backoff, Cell, Padded};
use core::iter::{once, successors};
use core::num::NonZeroUsize;
use core::ptr::NonNull;
use std::alloc::{Layout, alloc};

pub type Fiber = fiber::Fiber<Strand>;
pub type Suspended = backlog::Suspended<Ref<Fiber>>;

impl Queued for Ref<Fiber> {
    fn waiting(&self) -> &Waiting<Self> {
        &self.strand.waiting
    }
}

/// What a fiber was started for: a stolen continuation, part of a loop, or else a region's root.
#[derive(Default)]
pub struct Strand {
    pub(super) full_frame: Cell<Option<Ref<FullFrame>>>,
    pub(super) place: Place<Outcome>,
    pub exceptions: Evidence,
    pub marks: Marks,
    pub lineage: Lineage,
    /// The latest tied frame whose first child is running here. It changes only while the deque is empty.
    pub tied: Cell<Option<Ref<FullFrame>>>,
    waiting: Waiting<Ref<Fiber>>,
    /// The loops that the library is running on the fiber. It has a line of its own, which no thief reads.
    pub loops: Padded<Cell<u32>>,
}

/// What a run of neighbouring strands leaves behind.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub views: Views,
    /// The serially earliest of their exceptions.
    pub exception: Option<Exception>,
    pub handlers: Change,
}

impl Outcome {
    #[inline]
    fn empty() -> Outcome {
        Outcome { views: Views::none(), exception: None, handlers: Change::default() }
    }
}

/// Where a frame was when it was first stolen.
#[derive(Clone, Copy)]
pub struct Home {
    pub frame: Frame,
    pub fp: usize,
    /// `None` for a slice, which stays on its stack, and saves its context only as it is suspended.
    pub(super) sp: Option<NonZeroUsize>,
    pub fiber: Ref<Fiber>,
    pub slot: usize,
    pub is_loop: bool,
    /// What the fiber had in `tied`.
    pub around: Option<Ref<FullFrame>>,
}

impl Home {
    #[inline]
    pub fn sp(&self) -> usize {
        self.sp.map_or_else(|| self.frame.context().sp, NonZeroUsize::get)
    }

    /// No other frame has this until the sync, nor has any pinned call.
    pub fn mark(&self) -> usize {
        self.frame.address()
    }

    /// That of each of the frame's strands.
    pub fn lineage(&self) -> impl Iterator<Item = usize> {
        once(self.mark()).chain(self.fiber.strand.lineage_within(self.around))
    }
}

/// A call through which an exception was passing when its frame had to wait.
#[derive(Clone, Copy, Default)]
pub struct Interrupted {
    pub site: CallSite,
    /// The frame's stack pointer at that call.
    pub sp: usize,
    /// The bytes of arguments that it had pushed, which the unwinder pops when it enters a pad.
    pub pushed: usize,
}

impl Interrupted {
    /// The same call, had the frame's stack pointer been `sp` before it.
    pub fn moved_to(self, sp: usize) -> Interrupted {
        Interrupted { sp: sp - self.pushed, ..self }
    }
}

/// Each field has one writer, and the join's arrivals hand them all to the worker that resumes.
/// There are never more than there were stolen frames at once.
#[derive(Default)]
#[repr(C, align(128))]
pub struct FullFrame {
    pub(super) join: Join<Outcome>,
    /// From the first thief.
    pub(super) home: Cell<Option<Home>>,
    /// From the last continuation: its mode at the sync, and the unwind that caused it, if any.
    pub(super) float: Cell<FloatMode>,
    interrupted: Cell<Option<Interrupted>>,
    /// From the first thief, if that was the frame's own worker: its tag.
    tied_to: Cell<Option<usize>>,
    pub backlog: Backlog<Ref<Fiber>>,
    /// From that worker, or else from the first child, if frames are pinned.
    pin: Cell<Option<FramePin>>,
    link: Link<FullFrame>,
}

impl Listed for FullFrame {
    fn link(&self) -> &Link<FullFrame> {
        &self.link
    }

    unsafe fn destroy(this: NonNull<FullFrame>) {
        // SAFETY: `new` allocated it as a box would.
        drop(unsafe { Box::from_raw(this.as_ptr()) });
    }
}

impl FullFrame {
    /// `None` when memory is short.
    #[cold]
    pub fn new() -> Option<Owned<FullFrame>> {
        // SAFETY: the layout is not empty, and the memory is initialised before it is used.
        unsafe {
            let memory = NonNull::new(alloc(Layout::new::<FullFrame>()))?.cast::<FullFrame>();
            memory.write(FullFrame::default());
            Some(Owned::new(memory))
        }
    }

    /// The tag of a tied frame's own worker.
    pub fn tied_to(&self) -> Option<usize> {
        self.tied_to.get()
    }

    #[inline]
    pub fn home(&self) -> Home {
        self.home.get().expect("a full frame in use has a home")
    }
}

impl Strand {
    /// For a spare fiber that a region's root is about to run on.
    pub fn begin_region(&self) {
        self.full_frame.set(None);
        self.marks.inherited.take();
        self.lineage.clear();
    }

    /// The home of the frame whose continuation this is.
    pub fn home(&self) -> Option<Home> {
        self.full_frame.get().map(|full_frame| full_frame.home())
    }

    /// The marks of one of the fiber's tied frames, of those around it, and then those that the fiber began with.
    pub fn lineage_within(&self, tied: Option<Ref<FullFrame>>) -> impl Iterator<Item = usize> {
        let homes = successors(tied.map(|it| it.home()), |home| Some(home.around?.home()));
        homes.map(|home| home.mark()).chain(self.lineage.marks())
    }

    /// The full frame of `frame`, if that is tied and this is its continuation.
    pub fn tied_frame(&self, frame: Frame) -> Option<Ref<FullFrame>> {
        let is_it = |it: &Ref<FullFrame>| it.home().frame == frame && it.tied_to.get().is_some();
        self.full_frame.get().filter(is_it)
    }

    /// Waits for that frame's earlier children, and shows `look` their views. For the running strand,
    /// or one at its home, and so on up. A loop's earlier iterations are left alone: no sync would make
    /// them precede this one, and they may be waiting for a lock that it holds.
    pub fn with_earlier_views<R>(&self, look: impl Fn(Views) -> Option<R>) -> Option<R> {
        let full_frame = self.full_frame.get().filter(|it| !it.home().is_loop)?;
        let mut backoff = Backoff::default();
        loop {
            match full_frame.join.before(&self.place, |outcome| look(outcome?.views)) {
                Some(found) => return found,
                None => backoff.wait_long(),
            }
        }
    }
}

/// A running fiber, the home of the frame that it was started for, and so on up to the root's.
pub fn with_homes(fiber: Ref<Fiber>) -> impl Iterator<Item = Ref<Fiber>> {
    successors(Some(fiber), |fiber| Some(fiber.strand.home()?.fiber))
}

/// A frame that a thief has won. While this exists, the victim cannot get past its pop of that frame.
pub struct Won<'a> {
    /// `None` if the victim is the thief.
    theft: Option<Theft<'a>>,
    slot: usize,
    pub frame: Frame,
    /// The fiber that the victim is on.
    pub fiber: Ref<Fiber>,
}

impl<'a> Won<'a> {
    /// # Safety
    /// The theft is of one of `fiber`'s slots.
    #[inline]
    pub unsafe fn new(theft: Theft<'a>, fiber: Ref<Fiber>) -> Won<'a> {
        // SAFETY: the theft makes the slot ours.
        let won = unsafe { Won::uncontested(theft.slot(), fiber) };
        Won { theft: Some(theft), ..won }
    }

    /// # Safety
    /// `slot` is one of `fiber`'s, and nobody else can take its frame or pop it.
    #[inline]
    pub unsafe fn uncontested(slot: usize, fiber: Ref<Fiber>) -> Won<'a> {
        // SAFETY: as above, and the frame lives until its sync.
        let frame = unsafe { (slot as *const Frame).read() };
        arch::prefetch_lines(frame.address(), 2);
        Won { frame, theft: None, slot, fiber }
    }

    pub fn slot(&self) -> usize {
        self.slot
    }

    /// Leaves the frame in its slot, for the victim or another thief.
    #[cold]
    pub fn give_back(self) {
        self.theft.into_iter().for_each(Theft::give_back);
    }

    /// As `join`, for a worker that has robbed itself. The child is to run on another thread.
    pub fn tie(
        self,
        tag: usize,
        own: Owned<Fiber>,
        spare: impl FnOnce() -> Owned<FullFrame>,
    ) -> Ref<Fiber> {
        let (left, is_first) = (self.fiber, !self.frame.is(UNSYNCHED));
        let own = self.join(own, spare);
        if let Some(full_frame) = own.strand.full_frame.get().filter(|_| is_first) {
            full_frame.tied_to.set(Some(tag));
            left.strand.tied.set(Some(full_frame));
        }
        own
    }

    /// Adds a strand on `own` to the frame's join, and lets the victim go. The fiber comes back from
    /// that strand's arrival. `spare` is called at the frame's first steal.
    #[inline]
    pub fn join(self, own: Owned<Fiber>, spare: impl FnOnce() -> Owned<FullFrame>) -> Ref<Fiber> {
        let (own, frame, slot) = (own.lend(), self.frame, self.slot());
        own.strand.marks.inherited.set(self.fiber.strand.marks.around(slot));
        let full_frame = match self.fiber.strand.full_frame.get().filter(|_| frame.is(UNSYNCHED)) {
            // The victim's fiber was started for this very frame, and now runs one of its children.
            Some(full_frame) => {
                debug_assert!(full_frame.home().frame == frame && slot == self.fiber.first_slot());
                // SAFETY: that strand was the continuation, and the theft holds it at its pop.
                unsafe { full_frame.join.extend(&self.fiber.strand.place, &own.strand.place) };
                full_frame
            }
            None => {
                let (full_frame, saved) = (spare().lend(), frame.context());
                let (fp, sp) = (saved.fp, NonZeroUsize::new(saved.sp));
                full_frame.home.set(Some(Home {
                    frame,
                    fp,
                    sp,
                    fiber: self.fiber,
                    slot,
                    is_loop: frame.is(LOOP),
                    around: self.fiber.strand.tied.get(),
                }));
                // SAFETY: the join is unused, and the fiber is lent until its strand has arrived.
                unsafe { full_frame.join.begin(&own.strand.place) };
                full_frame
            }
        };
        // SAFETY: the slot is ours until the theft ends, and then the popping worker's.
        unsafe { (slot as *mut Ref<FullFrame>).write(full_frame) };
        drop(self.theft);
        own.strand.full_frame.set(Some(full_frame));
        if are_frames_pinned() {
            own.strand.lineage.set(full_frame.home().lineage());
        }
        own
    }
}

/// A strand that has run all of its code.
#[must_use]
pub struct Ending {
    pub(super) full_frame: Ref<FullFrame>,
    pub(super) fiber: Ref<Fiber>,
    pub(super) role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Child,
    /// It is the frame's own strand, at its sync.
    Sync,
    /// It ran part of a loop by an offer. It is serially last, and is not in the join's list yet.
    Offered,
}

impl Ending {
    /// # Safety
    /// The running strand, on `fiber`, has just popped `slot` and found it stolen.
    #[inline]
    pub unsafe fn of_child(fiber: Ref<Fiber>, slot: usize) -> Ending {
        // SAFETY: the thief left the full frame in the slot.
        let full_frame = unsafe { (slot as *const Ref<FullFrame>).read() };
        arch::prefetch_lines(full_frame.as_ptr() as usize, 2);
        Ending { full_frame, fiber, role: Role::Child }
    }

    /// # Safety
    /// The running strand, on `fiber`, has reached the sync of the frame that it continues.
    #[inline]
    pub unsafe fn at_sync(fiber: Ref<Fiber>, unwinding: Option<Interrupted>) -> Ending {
        let full_frame = fiber.strand.full_frame.get().expect("only a stolen frame is synced");
        arch::prefetch_lines(full_frame.as_ptr() as usize, 2);
        debug_assert!(full_frame.home().frame.is(UNSYNCHED));
        if let Some(at) = unwinding {
            full_frame.interrupted.set(Some(at.moved_to(full_frame.home().sp())));
        }
        full_frame.float.set(FloatMode::current());
        Ending { full_frame, fiber, role: Role::Sync }
    }

    pub fn frame(&self) -> Frame {
        self.full_frame.home().frame
    }

    /// Whether this is the child that was running when the frame was first stolen. The frame's home would
    /// tell too, but for a cache miss.
    #[inline]
    pub fn is_at_home(&self) -> bool {
        self.fiber.strand.full_frame.get() != Some(self.full_frame)
    }

    /// Leaves `outcome` in the join. `merge` gets a left and a right one.
    #[inline]
    pub fn finish(
        self,
        outcome: Outcome,
        merge: impl FnMut(Outcome, Outcome) -> Outcome,
    ) -> Finished {
        let (join, stack) = (&self.full_frame.join, &self.fiber.stack);
        let (place, kept_from) = match self.is_at_home() {
            true => (&join.first, self.full_frame.home().sp),
            false => (&self.fiber.strand.place, NonZeroUsize::new(stack.bounds().end)),
        };
        let Outcome { views, exception, handlers } = outcome;
        let is_empty = views.is_none() && exception.is_none() && handlers == Change::default();
        // SAFETY: the first child runs at home, and each other strand on the fiber started for it.
        unsafe {
            match (self.role, is_empty) {
                (Role::Offered, true) => {}
                (Role::Offered, false) => {
                    join.append(place);
                    join.finish(place, Some(outcome), merge);
                }
                _ => join.finish(place, (!is_empty).then_some(outcome), merge),
            }
        }
        kept_from.inspect(|sp| stack.abandon_below(sp.get()));
        Finished { fiber: (!self.is_at_home()).then_some(self.fiber), ending: self }
    }
}

/// A strand whose outcome is in the join, and which must leave its stack before it arrives.
#[must_use]
pub struct Finished {
    ending: Ending,
    /// The fiber that was started for it.
    fiber: Option<Ref<Fiber>>,
}

/// A frame whose strands have all arrived.
pub struct Resumption {
    pub home: Home,
    pub outcome: Outcome,
    pub float: FloatMode,
    pub interrupted: Option<Interrupted>,
    pub pin: Option<FramePin>,
    /// The full frame, unless it is part of a slice.
    pub spare: Option<Owned<FullFrame>>,
}

impl Finished {
    pub fn is_sync(&self) -> bool {
        self.ending.role == Role::Sync
    }

    pub fn tied_frame(&self) -> Option<Ref<FullFrame>> {
        Some(self.ending.full_frame).filter(|it| it.tied_to().is_some())
    }

    pub fn is_of(&self, mark: usize) -> bool {
        self.ending.full_frame.home().mark() == mark
    }

    /// If the frame's own thread is leaving it, notes the pin that `make` gives for the frame's mark. `tag` is
    /// that of the worker which ran this strand.
    pub fn pin(&self, tag: usize, make: impl FnOnce(usize) -> FramePin) {
        let full_frame = &self.ending.full_frame;
        let is_leaving = match full_frame.tied_to.get() {
            Some(own) => own == tag && full_frame.pin.get().is_none(),
            None => self.ending.is_at_home(),
        };
        if is_leaving {
            full_frame.pin.set(Some(make(full_frame.home().mark())));
        }
    }

    /// Counts the strand out, and gives its fiber to `release`. The last strand resumes the frame.
    #[inline]
    pub fn arrive(self, release: impl FnOnce(Owned<Fiber>)) -> Option<Resumption> {
        let Ending { full_frame, fiber, .. } = self.ending;
        debug_assert!(!fiber.stack.bounds().contains(&arch::stack_pointer()));
        // SAFETY: the strand has finished, and this token is its only arrival. Afterwards nothing
        // refers to its fiber, nor after the last arrival to the full frame.
        let (outcome, home, spare) = unsafe {
            let outcome = Join::arrive(&raw const (*full_frame.as_ptr()).join);
            if let Some(fiber) = self.fiber {
                release(fiber.reclaim());
            }
            let (outcome, home) = (outcome?, full_frame.home());
            (outcome, home, home.sp.map(|_| full_frame.reclaim()))
        };
        if full_frame.tied_to.take().is_some() {
            home.fiber.strand.tied.set(home.around);
        }
        Some(Resumption {
            home,
            outcome: outcome.unwrap_or_else(Outcome::empty),
            float: full_frame.float.get(),
            interrupted: full_frame.interrupted.take(),
            pin: full_frame.pin.take(),
            spare,
        })
    }
}
