//! How a worker is made, and is given a thread.

use super::caller::Caller;
use super::signals::ThreadMask;
use super::spares::{GlobalSpares, Spares};
use super::{Local, Peer, Running, Stacks, State, ThreadStart, Unbound, Worker};
use crate::abi::{Allowances, Block2_0, WorkerBlock};
use crate::arch::{self, Context, Next};
use crate::os::signal;
use crate::os::thread::{self, Thread};
use crate::reducer::Views;
use crate::sched::entry_flag::pads::PadGuard;
use crate::sched::memory::marks::NO_MARK;
use crate::sched::policy::hiding::TokenBucket;
use crate::sched::policy::idle::RecentWork;
use crate::sched::policy::victims::Victims;
use crate::sched::policy::wake::Deferred;
use crate::stack::{self, Mapping, Share, Stack};
use crate::sync::{AtomicBool, AtomicPtr, AtomicUsize, Cell, Padded, Relaxed};
use core::marker::PhantomData;

/// The scheduler needs a few hundred bytes, but the program's signal handlers may run there too.
const SCHEDULER_STACK: usize = 1 << 20;
/// For the fault handler, and the program's handler that it calls.
const SIGNAL_STACK: usize = 256 << 10;

impl Unbound {
    /// `None` when memory is short.
    pub fn new(
        number: u32,
        extra_stack: usize,
        share: Share,
        spares: &'static GlobalSpares,
        tag: usize,
    ) -> Option<Unbound> {
        let memory = Mapping::placed(SIGNAL_STACK + SCHEDULER_STACK + extra_stack, 0, share)?;
        let address = memory.end() - size_of::<State>();
        let bounds = memory.start() + SIGNAL_STACK..address;
        let stacks = Stacks {
            jump: Cell::default(),
            after_switch: Cell::new(None),
            // A pool worker's thread starts on this stack, and a caller only visits it.
            scheduler: if number == 0 { Stack::new(bounds) } else { Stack::native(bounds) },
            scheduler_sp: Cell::new(address),
            thread_exit: Cell::default(),
            memory,
        };
        let local = Local {
            spares: Spares::new(spares),
            caller: Caller::new(),
            signal_mask: ThreadMask::new(),
            deferred_wake: Deferred::default(),
            recent_work: RecentWork::default(),
            bucket: TokenBucket::default(),
            part: Cell::new(None),
            allowances: Allowances::new(),
            was_offered_work: Cell::new(false),
            last_stolen: Cell::new(0),
            booking: Cell::new(None),
            left_child: Cell::new(None),
            pinned_by: Cell::new(NO_MARK),
            victims: Victims::new((address >> 12) as u32),
            pending: Cell::new(None),
            interrupted: Cell::default(),
            stacks,
        };
        let state = State {
            block_2_0: Block2_0::new(),
            block: WorkerBlock::new(number, Views::none().as_ptr()),
            region: AtomicPtr::default(),
            fiber: AtomicPtr::default(),
            within: AtomicUsize::new(NO_MARK),
            tag,
            number,
            group: AtomicUsize::new(0),
            is_retiring: AtomicBool::new(false),
            was_declined: AtomicBool::new(false),
            pad_guard: Padded(PadGuard::new()),
            holding: Padded::default(),
            log: Padded::default(),
            mailbox: Padded::default(),
            inbox: Padded::default(),
            backlog: Padded::default(),
            loops: Padded::default(),
            own_region: Padded::default(),
            lineage: Padded::default(),
            local: Padded(local),
        };
        // SAFETY: the address is aligned and inside the mapping, which the worker owns for ever.
        let state = unsafe {
            (address as *mut State).write(state);
            &*(address as *const State)
        };
        stack::declare_root(state);
        Some(Unbound(Peer(state)))
    }

    pub fn peer(&self) -> Peer {
        self.0
    }

    pub fn caller(&self) -> &Caller {
        &self.0.0.local.caller
    }

    /// Makes this the calling thread's worker. The thread keeps a signal stack of its own.
    pub fn bind(self) -> Worker {
        let worker = Worker(self.0, PhantomData);
        debug_assert!(Worker::current().is_none());
        worker.block().bind_thread();
        worker.holding().thread.store(thread::own_id(), Relaxed);
        let start = worker.local().stacks.memory.start();
        // SAFETY: the memory is never unmapped, and serves one thread at a time.
        unsafe { signal::offer_stack(start..start + SIGNAL_STACK) };
        worker
    }

    /// Starts a thread on the worker's own stack, which binds it and runs `S`.
    pub fn start<S: ThreadStart>(self) -> Result<Running, Unbound> {
        extern "C" fn begin<S: ThreadStart>(unbound: Unbound, exit: &Context) -> Next {
            let worker = unbound.bind();
            worker.local().stacks.thread_exit.set(*exit);
            worker.local().stacks.scheduler_sp.set(exit.sp);
            S::run(worker)
        }

        #[unsafe(naked)]
        unsafe extern "C" fn routine<S: ThreadStart>() {
            arch::thread_routine!(begin::<S>)
        }

        let (peer, stack) = (self.0, &self.0.0.local.stacks.scheduler);
        peer.0.is_retiring.store(false, Relaxed);
        stack.follow_glibc();
        // SAFETY: no thread is on the stack of an unbound worker, and the new thread owns this one.
        let thread = unsafe { Thread::start(stack.bounds(), routine::<S>, peer.as_ptr().cast()) };
        thread.map(|thread| Running(thread, peer)).ok_or(self)
    }
}

impl Running {
    /// Tells the thread to end when it is next idle.
    pub fn dismiss(&self) {
        self.1.0.is_retiring.store(true, Relaxed);
    }

    pub fn join(self, hurry: impl FnMut()) -> Unbound {
        self.0.join(hurry);
        Unbound(self.1)
    }
}
