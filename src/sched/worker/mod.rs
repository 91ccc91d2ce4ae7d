//! A worker, and the three handles that say who may touch which part of it.
//!
//! | Handle | Held by | Can |
//! |---|---|---|
//! | [`Worker`] | Its own thread, and no other: it is not `Send` | Use the deque's near end, change stacks, and reach the local state |
//! | [`Peer`] | Any thread | Steal, and use what is atomic |
//! | [`Unbound`] | One owner, while the worker has no thread | Give it one |
//!
//! A worker lives at the top of a mapping that also holds its scheduler's stack and its signal stack.
//! It is never freed.

pub mod caller;
#[deny(unsafe_code)]
pub mod handing;
mod holding;
mod life;
#[deny(unsafe_code)]
mod moving;
#[deny(unsafe_code)]
mod reach;
#[deny(unsafe_code)]
pub mod signals;
#[deny(unsafe_code)]
pub mod spares;
use super::entry_flag::pads::PadGuard;
use super::memory::full_frame::{Ending, Fiber, Finished, FullFrame, Interrupted, Suspended, Won};
use super::memory::lineage::{Lineage, are_frames_pinned};
use super::memory::marks::NO_MARK;
use super::memory::slice::Part;
use super::policy::hiding::TokenBucket;
use super::policy::idle::RecentWork;
use super::policy::pacing::Loops;
use super::policy::victims::Victims;
use super::policy::wake::Deferred;
use super::protocol::deque::{Owner, Popped, Stealer};
use super::protocol::inbox::Inbox;
use super::protocol::mailbox::Mailbox;
use crate::abi::{Allowances, Block2_0, WorkerBlock};
use crate::arch::{self, Context, FloatMode, Jump, Next};
use crate::exception::{Exception, ThreadState};
use crate::free_list::{Owned, Ref};
use crate::log::Log;
use crate::os::signal;
use crate::os::thread::Thread;
use crate::reducer::Holder;
use crate::stack::{Mapping, Stack};
use crate::sync::{Acquire, AtomicBool, AtomicPtr, AtomicUsize, Cell, Padded, Relaxed, Release};
use caller::{Caller, Region};
use core::marker::PhantomData;
use core::mem::offset_of;
use core::ptr::{self, NonNull};
use handing::{Child, Destination, Reach};
use holding::Holding;
use signals::ThreadMask;
use spares::Spares;

#[repr(C, align(1024))]
struct State {
    block_2_0: Block2_0,
    block: WorkerBlock,
    // Thieves read these two, which change only while the deque is closed.
    region: AtomicPtr<Region>,
    fiber: AtomicPtr<Fiber>,
    /// The mark of a pinned call that every frame in the deque is within.
    within: AtomicUsize,
    /// The worker's name in a deque's handshake: its place in the registry, from 1.
    tag: usize,
    /// A pool worker's number, or 0 for a caller.
    number: u32,
    /// Set before a pool worker's thread starts.
    group: AtomicUsize,
    is_retiring: AtomicBool,
    /// Whether a thief has given a frame back since the last pop whose call was requested.
    was_declined: AtomicBool,
    pad_guard: Padded<PadGuard>,
    holding: Padded<Holding>,
    log: Padded<Log>,
    mailbox: Padded<Mailbox<Offer>>,
    inbox: Padded<Inbox<Reach, Child>>,
    /// A full frame whose backlog this worker has added to. It may since have been put to another use.
    backlog: Padded<AtomicPtr<FullFrame>>,
    loops: Padded<Loops>,
    own_region: Padded<Region>,
    /// That of the running fiber, if frames are pinned. It too changes only while the deque is closed.
    lineage: Padded<Lineage>,
    local: Padded<Local>,
}

// SAFETY: `local` is reached only through a `Worker` or an `Unbound`, and a `Region` says how it is
// handed over. The rest is atomic or never changes.
unsafe impl Sync for State {}

/// What only the worker's own thread uses. Each part belongs to the module that defines it. The one
/// exception is the locked list through which other workers return tables.
pub struct Local {
    pub spares: Spares,
    pub caller: Caller,
    pub signal_mask: ThreadMask,
    pub deferred_wake: Deferred,
    pub recent_work: RecentWork,
    pub bucket: TokenBucket,
    /// For the strand that is beginning on it.
    pub part: Cell<Option<Part>>,
    pub was_offered_work: Cell<bool>,
    /// For a tied spawn: where the child is to go, a fiber for the continuation, and then the child.
    pub booking: Cell<Option<(Destination, Owned<Fiber>)>>,
    pub left_child: Cell<Option<Suspended>>,
    /// The mark of the thread's latest pinned call or frame that it has yet to go on from.
    pub pinned_by: Cell<usize>,
    pub victims: Victims,
    /// The address of the last frame that it stole. It is only a hint.
    pub last_stolen: Cell<usize>,
    /// For the sync that is being resumed to raise.
    pub pending: Cell<Option<Exception>>,
    /// For the unwind that is being interrupted or resumed.
    pub interrupted: Cell<Interrupted>,
    stacks: Stacks,
    allowances: Allowances,
}

/// Part of a loop, for a worker that is spinning.
#[derive(Clone, Copy)]
pub struct Offer {
    pub part: Part,
    pub region: &'static Region,
    pub sender: u32,
}

/// What it takes to move between the program's stacks and the worker's own.
struct Stacks {
    jump: Cell<Jump>,
    after_switch: Cell<Option<AfterSwitch>>,
    scheduler: Stack,
    scheduler_sp: Cell<usize>,
    /// The way out of a pool worker's thread.
    thread_exit: Cell<Context>,
    memory: Mapping,
}

/// What a worker must do as soon as it is off the fiber that it was on.
pub enum AfterSwitch {
    Arrive(Finished),
    /// Tell this region's caller that it has ended, or its owner that a pinned call has.
    HandBack(&'static Region),
    /// Deliver a tied spawn's child, and go on with its continuation.
    HandOver,
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Peer(&'static State);

/// It stands for the calling thread's worker, so it must not be kept across a call of the program's
/// code that can spawn with the deque open.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Worker(Peer, PhantomData<*mut ()>);

#[repr(transparent)]
pub struct Unbound(Peer);

/// A pool worker with its thread.
pub struct Running(Thread, Peer);

impl Peer {
    pub fn as_ptr(self) -> *mut () {
        ptr::from_ref(self.0).cast_mut().cast()
    }

    /// # Safety
    /// `peer` is null, or came from `as_ptr`.
    #[inline]
    pub unsafe fn from_ptr(peer: *mut ()) -> Option<Peer> {
        // SAFETY: as above, and workers are never freed.
        unsafe { peer.cast::<State>().as_ref().map(Peer) }
    }

    #[inline]
    pub fn block(self) -> &'static WorkerBlock {
        &self.0.block
    }

    #[inline]
    pub fn tag(self) -> usize {
        self.0.tag
    }

    pub fn number(self) -> u32 {
        self.0.number
    }

    #[inline]
    pub fn is_caller(self) -> bool {
        self.0.number == 0
    }

    #[inline]
    pub fn group(self) -> &'static AtomicUsize {
        &self.0.group
    }

    /// Whether a pool worker's thread is to end.
    #[inline]
    pub fn is_retiring(self) -> bool {
        self.0.is_retiring.load(Relaxed)
    }

    #[inline]
    pub fn within(self) -> &'static AtomicUsize {
        &self.0.within
    }

    pub fn was_declined(self) -> &'static AtomicBool {
        &self.0.was_declined
    }

    pub fn lineage(self) -> &'static Lineage {
        &self.0.lineage
    }

    /// The region that a caller opens.
    #[inline]
    pub fn own_region(self) -> &'static Region {
        &self.0.own_region
    }

    #[inline]
    pub fn pad_guard(self) -> &'static PadGuard {
        &self.0.pad_guard
    }

    #[inline]
    pub fn holding(self) -> &'static Holding {
        &self.0.holding
    }

    #[inline]
    pub fn log(self) -> &'static Log {
        &self.0.log
    }

    #[inline]
    pub fn mailbox(self) -> &'static Mailbox<Offer> {
        &self.0.mailbox
    }

    #[inline]
    pub fn inbox(self) -> &'static Inbox<Reach, Child> {
        &self.0.inbox
    }

    pub fn backlog(self) -> Option<Ref<FullFrame>> {
        // SAFETY: only a slice's full frame is ever freed, and that has no backlog. The load pairs with the store below.
        unsafe { Ref::from_ptr(self.0.backlog.load(Acquire)) }
    }

    pub fn show_backlog(self, full_frame: Ref<FullFrame>) {
        self.0.backlog.store(full_frame.as_ptr(), Release);
    }

    #[inline]
    pub fn loops(self) -> &'static Loops {
        &self.0.loops
    }

    #[inline]
    pub fn exceptions(self) -> ThreadState<'static> {
        ThreadState(self.block())
    }

    #[inline]
    pub fn stealer(self) -> Stealer<'static> {
        let (tail, exc) = self.block().tail_and_exc();
        Stealer { tail, exc }
    }

    /// The region that the worker is in.
    #[inline]
    pub fn region(self) -> Option<&'static Region> {
        // SAFETY: regions are part of workers.
        unsafe { self.0.region.load(Relaxed).as_ref() }
    }

    /// The fiber that the worker is on, unless it is between strands. Another thread may use it only
    /// while it holds the worker at a pop, or holds off both regions and registrations.
    #[inline]
    pub fn try_fiber(self) -> Option<Ref<Fiber>> {
        // SAFETY: a fiber is reclaimed only after its worker has left it.
        unsafe { Ref::from_ptr(self.0.fiber.load(Relaxed)) }
    }

    /// The handshake for the oldest frame of the deque that `peek` saw. What `is_allowed` reads of the
    /// victim holds if this succeeds. Meanwhile other thieves keep off, but the victim does not wait.
    #[inline]
    pub fn rob(
        self,
        seen: usize,
        thief: Worker,
        is_allowed: impl FnOnce() -> bool,
    ) -> Option<Won<'static>> {
        arch::prefetch_to_write(Stealer::slot(seen));
        let theft = self.stealer().claim(seen, thief.tag()).filter(|_| is_allowed())?.take()?;
        let fiber = self.try_fiber().expect("a worker with an open deque is on a fiber");
        // SAFETY: a deque's slots are its fiber's.
        Some(unsafe { Won::new(theft, fiber) })
    }
}

impl core::ops::Deref for Worker {
    type Target = Peer;

    #[inline]
    fn deref(&self) -> &Peer {
        &self.0
    }
}

impl Worker {
    /// The calling thread's, unless the thread is external.
    #[inline]
    pub fn current() -> Option<Worker> {
        const { assert!(offset_of!(State, block) == size_of::<Block2_0>()) };
        let block = WorkerBlock::current();
        let state = (ptr::from_ref(block) as usize - offset_of!(State, block)) as *const State;
        // SAFETY: every other block is that field of a `State`.
        (!block.is_external()).then(|| Worker(Peer(unsafe { &*state }), PhantomData))
    }

    #[inline]
    pub fn local(self) -> &'static Local {
        &self.0.0.local
    }

    /// Whether the thread is waiting for a region, pinned call or frame of its own, and so steals only within that, and is no searcher.
    #[inline]
    pub fn is_isolated(self) -> bool {
        self.is_caller() || self.local().pinned_by.get() != NO_MARK
    }

    #[inline]
    pub fn deque(self) -> Owner<'static> {
        let (tail, exc) = self.block().tail_and_exc();
        Owner { tail, exc }
    }

    #[inline]
    pub fn reducers(self) -> Holder {
        Holder { worker: self.block(), spare: &self.local().spares.tables }
    }

    #[inline]
    pub fn fiber(self) -> Ref<Fiber> {
        self.try_fiber().expect("a worker that runs the program's code has a fiber")
    }

    #[inline]
    pub fn set_region(self, region: Option<&'static Region>) {
        debug_assert!(self.deque().is_closed());
        self.0.0.region.store(region.map_or(ptr::null(), ptr::from_ref).cast_mut(), Relaxed);
    }

    /// Makes `fiber` the running one, with its next push going to `tail`. The deque is closed.
    #[inline]
    pub fn attach(self, fiber: Ref<Fiber>, tail: usize) {
        self.try_fiber().inspect(|old| self.block().detach(&old.header));
        self.block().attach(&fiber.header);
        self.0.0.fiber.store(fiber.as_ptr(), Relaxed);
        self.within().store(fiber.strand.marks.around(tail), Relaxed);
        if are_frames_pinned() {
            self.lineage().set(fiber.strand.lineage_within(fiber.strand.tied.get()));
        }
        self.block().extension_stack().store(fiber.extension_stack(tail), Relaxed);
        self.deque().set_tail(tail);
    }

    #[inline]
    fn detach(self) {
        debug_assert!(self.deque().is_closed());
        self.block().end_allowances();
        self.try_fiber().inspect(|old| self.block().detach(&old.header));
        self.0.0.fiber.store(ptr::null_mut(), Relaxed);
    }

    /// Lets the running strand run so many iterations of a loop as a plain one, unless it stops first.
    #[inline]
    pub fn allow(self, body: usize, iterations: u64) {
        self.block().allow(&self.local().allowances, body, iterations);
    }

    /// Pushes a frame of the library's own.
    #[inline]
    pub fn push(self, frame: crate::abi::Frame) {
        // SAFETY: the slot at the tail is free, and is this thread's.
        unsafe { (self.deque().tail() as *mut crate::abi::Frame).write(frame) };
        self.deque().publish();
    }

    /// Takes the frame that this thread has just pushed on `fiber`, with its deque closed.
    pub fn rob_self(self, fiber: Ref<Fiber>) -> Won<'static> {
        debug_assert!(self.deque().is_closed());
        // SAFETY: no thief has seen the slot, and its child has not begun.
        unsafe { Won::uncontested(self.deque().tail() - size_of::<usize>(), fiber) }
    }

    /// The slow path of a pop. A child that finds its parent stolen has ended.
    #[inline]
    pub fn pop(self) -> Result<Popped, Ending> {
        let popped = self.deque().pop_slow();
        #[cfg(feature = "chaos")]
        let popped = match popped {
            Popped::Kept if crate::sync::chaos::one_in(4) => self.deque().tempt_thieves(),
            popped => popped,
        };
        // SAFETY: this thread has just popped the slot at the tail.
        let ending = || unsafe { Ending::of_child(self.fiber(), self.deque().tail()) };
        if popped == Popped::Stolen { Err(ending()) } else { Ok(popped) }
    }

    /// The sync of the frame that the running fiber was started for. Either its context has just been
    /// saved, or an exception is about to unwind it.
    #[inline]
    pub fn sync(self, unwinding: Option<Interrupted>) -> Ending {
        // SAFETY: programs call for a sync only in an unsynched frame, and a strand has only that one.
        unsafe { Ending::at_sync(self.fiber(), unwinding) }
    }

    /// The frames that this thread has pushed on a closed deque, below `end`, each with its slot.
    pub fn unexposed_frames(self, end: usize) -> impl Iterator<Item = (crate::abi::Frame, usize)> {
        debug_assert!(self.deque().is_closed());
        // SAFETY: no thief has seen these slots, so they hold this thread's own live frames.
        let read = |slot| Some((unsafe { (slot as *const Option<_>).read() }?, slot));
        (self.fiber().first_slot()..end).step_by(size_of::<usize>()).filter_map(read)
    }

    pub fn scheduler_stack(self) -> &'static Stack {
        &self.local().stacks.scheduler
    }

    /// The jump from the running stack `from` to a context on the stack `to`.
    #[inline]
    pub fn jump(self, from: &Stack, to: &Stack, jump: Jump) -> Next {
        debug_assert!(Worker::current().is_none_or(|current| current.tag() == self.tag()));
        from.switch_to(to, jump.to.sp);
        self.local().stacks.jump.set(jump);
        NonNull::new(self.local().stacks.jump.as_ptr())
    }

    /// Leaves the running fiber, by a jump that calls `S::run` at the top of the scheduler's stack.
    #[inline]
    pub fn switch_to_scheduler<S: Scheduler>(self, after_switch: AfterSwitch) -> Next {
        extern "C" fn run<S: Scheduler>(worker: Worker) -> Next {
            S::run(
                worker,
                worker
                    .local()
                    .stacks
                    .after_switch
                    .take()
                    .expect("only `switch_to_scheduler` comes here"),
            )
        }

        #[unsafe(naked)]
        unsafe extern "C" fn landing<S: Scheduler>() -> ! {
            arch::call_then_jump!(run::<S>)
        }

        let (fiber, stacks) = (self.fiber(), &self.local().stacks);
        self.detach();
        stacks.after_switch.set(Some(after_switch));
        let (ip, sp) = (landing::<S> as *const () as usize, stacks.scheduler_sp.get());
        let to = Context { ip, sp, ..Context::default() };
        let jump = Jump { to, float: FloatMode::current(), argument: self.as_ptr() as usize };
        self.jump(&fiber.stack, &stacks.scheduler, jump)
    }

    /// Makes the calling thread external. Nothing may use the worker until it is bound again.
    pub fn unbind(self) -> Unbound {
        signal::withdraw_stack(self.local().stacks.memory.start());
        self.exceptions().forget();
        self.detach();
        WorkerBlock::unbind_thread();
        Unbound(self.0)
    }

    /// The jump that ends a pool worker's thread. `Running::join` gives the worker back.
    pub fn exit_thread(self) -> Next {
        let stacks = &self.local().stacks;
        let jump = Jump { to: stacks.thread_exit.get(), float: FloatMode::current(), argument: 0 };
        let next = self.jump(&stacks.scheduler, &stacks.scheduler, jump);
        self.unbind();
        next
    }
}

/// The code that runs on a worker's own stack. It is a trait so that this file need not name it.
pub trait Scheduler {
    fn run(worker: Worker, after_switch: AfterSwitch) -> Next;
}

/// The same, for a pool worker's new thread.
pub trait ThreadStart {
    fn run(worker: Worker) -> Next;
}
