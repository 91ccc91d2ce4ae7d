//! The pool's threads: starting them, counting them, and changing their number.

use super::sleep::Sleep;
use super::{Worker, backtraces, hiding, idle, region, roster, signals, trim};
use crate::abi::objects;
use crate::abi::vars::{__cilkrts_nproc, cilkg_nproc};
use crate::arch::{self, Context, FloatMode, Jump, Next};
use crate::observe::Activity;
use crate::stack::Share;
use crate::sync::{AtomicU32, Backoff, Padded, Relaxed, SpinLock, keeping_errno};
use core::cell::UnsafeCell;
use core::cmp::Ordering;
use core::mem::{MaybeUninit, transmute};
use core::ptr;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use std::time::Duration;

pub(super) static SLEEP: Padded<Sleep> = Padded(Sleep::new());

/// The number of workers in a region: its caller, and pool workers 1 and up.
static SIZE: AtomicU32 = AtomicU32::new(1);
/// The size for which threads were last started, whether or not they all could be.
static STARTED: AtomicU32 = AtomicU32::new(1);
/// The pool's threads that exist, and one for a caller.
static RUNNING: AtomicU32 = AtomicU32::new(1);
/// The processors that the process may use.
static PROCESSORS: AtomicU32 = AtomicU32::new(u32::MAX);

/// Held for the set-up that a `fork` must not catch half done, and so held across each `fork`.
pub static SET_UP: SpinLock = SpinLock::new();

/// The running threads, in the order of their workers' numbers.
struct Threads(UnsafeCell<Vec<libc::pthread_t>>);

// SAFETY: the list is used only under `SET_UP`.
unsafe impl Sync for Threads {}

static THREADS: Threads = Threads(UnsafeCell::new(Vec::new()));

impl Threads {
    fn with<T>(&self, work: impl FnOnce(&mut Vec<libc::pthread_t>) -> T) -> T {
        SET_UP.with(|| {
            // SAFETY: under the lock.
            let threads = unsafe { &mut *self.0.get() };
            let result = keeping_errno(|| work(threads));
            RUNNING.store(threads.len() as u32 + 1, Relaxed);
            result
        })
    }
}

#[inline]
pub(super) fn size() -> u32 {
    SIZE.load(Relaxed)
}

pub(super) fn running() -> u32 {
    RUNNING.load(Relaxed)
}

/// How the workers that are awake compare in number with the processors.
#[inline]
pub(super) fn crowding() -> Ordering {
    let resting = SLEEP.idle().parked() + u32::from(SLEEP.is_napping());
    running().saturating_sub(resting).cmp(&PROCESSORS.load(Relaxed))
}

/// Sets the number of workers that regions use, and the number that programs are told if there is
/// one. Threads start with the next region. False, with nothing changed, if a region is open.
pub fn resize(workers: u32, reported: Option<u32>) -> bool {
    let change = || {
        SIZE.store(workers, Relaxed);
        hiding::set_workers(workers);
        if let Some(count) = reported {
            cilkg_nproc.store(count, Relaxed);
            __cilkrts_nproc.store(count, Relaxed);
        }
    };
    THREADS.with(|threads| {
        let changed = region::between_regions(change).is_some();
        if changed {
            STARTED.fetch_min(workers, Relaxed);
            let kept = threads.len().min(workers as usize - 1);
            threads.drain(kept..).for_each(join);
        }
        changed
    })
}

/// Waits for a thread whose worker's number is now too high.
fn join(thread: libc::pthread_t) {
    // SAFETY: the thread is ours, and is joined once.
    while unsafe { libc::pthread_tryjoin_np(thread, ptr::null_mut()) } == libc::EBUSY {
        SLEEP.wake(u32::MAX);
        SLEEP.end_nap();
        std::thread::sleep(Duration::from_micros(20));
    }
}

/// Ends the pool's threads and frees what they kept, unless a region is open. The next region
/// starts them again.
pub fn stop() {
    let workers = size();
    if resize(1, None) {
        trim::empty_depots();
        let mut backoff = Backoff::default();
        while !resize(workers, None) {
            backoff.wait();
        }
    }
}

/// Ends the calling pool worker's thread.
pub(super) fn retire(worker: &'static Worker) -> Next {
    worker.log.begin(Activity::Away);
    signals::block_all(worker);
    worker.share_spares();
    worker.unbind_thread();
    let jump = Jump { to: worker.own.thread_exit.get(), float: FloatMode::current(), argument: 0 };
    worker.jump(&worker.own.scheduler, &worker.own.scheduler, jump)
}

/// Starts the pool's threads if that has not been tried for the present size.
#[inline]
pub(super) fn ensure_started() {
    if STARTED.load(Relaxed) != size() {
        start_threads();
    }
}

/// Starts as many of the missing threads as the system allows.
#[cold]
fn start_threads() {
    if region::is_orphan() {
        return;
    }
    THREADS.with(|threads| {
        if let Ok(allowed) = sched_getaffinity(Pid::this()) {
            let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
            PROCESSORS.store(cpus.count() as u32, Relaxed);
        }
        // glibc carves a thread's thread-local variables out of its stack.
        let tls = objects::thread_local_bytes();
        backtraces::decide();
        signals::publish_mask();
        signals::with_all_blocked(|| {
            while STARTED.load(Relaxed) < size() && (threads.len() as u32) < size() - 1 {
                let Some(thread) = start_thread(threads.len() as u32 + 1, tls) else { break };
                threads.push(thread);
            }
        });
        STARTED.store(size(), Relaxed);
    });
}

fn start_thread(number: u32, tls: usize) -> Option<libc::pthread_t> {
    #[unsafe(naked)]
    unsafe extern "C" fn routine() {
        arch::thread_routine!(begin)
    }

    // Under `ulimit -v`, most of our share is left for fibers: a thread without one is of no use.
    let worker = roster::all()
        .find(|retired| retired.abi.self_ == number)
        .or_else(|| Worker::new(number, tls, Share::OnePartIn(10)))?;
    let stack = worker.own.scheduler.bounds();
    hiding::add_idle();
    SLEEP.become_lookout();
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), 0);
    // SAFETY: no thread is on the worker's stack, and `routine` is a start routine.
    let error = unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstack(attributes.as_mut_ptr(), stack.start as *mut _, stack.len());
        let routine = transmute::<unsafe extern "C" fn(), extern "C" fn(_) -> _>(routine);
        let argument = ptr::from_ref(worker).cast_mut().cast();
        let error = libc::pthread_create(&mut thread, attributes.as_ptr(), routine, argument);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        error
    };
    if error != 0 {
        hiding::remove_idle();
        SLEEP.stop_looking(false);
    }
    (error == 0).then_some(thread)
}

extern "C" fn begin(worker: &'static Worker, exit: &Context) -> Next {
    worker.own.thread_exit.set(*exit);
    worker.own.scheduler_sp.set(exit.sp);
    worker.own.signal_mask.set(signals::ALL);
    worker.bind_thread();
    worker.log.begin(Activity::Searching);
    // The thread that started this one may be pinned more narrowly than the program is.
    if let Ok(allowed) = sched_getaffinity(Pid::this()) {
        let _ = sched_setaffinity(Pid::from_raw(0), &allowed);
    }
    let mut name = [0u8; 16];
    let _ = std::io::Write::write_fmt(
        &mut &mut name[..15],
        format_args!("caracal-{}", worker.abi.self_),
    );
    // SAFETY: the name ends in a null byte.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    idle::wait_as_lookout(worker, false)
}

pub(super) fn reset_after_fork() {
    SLEEP.reset();
    STARTED.store(1, Relaxed);
    SET_UP.unlock();
    THREADS.with(Vec::clear);
}
