//! Atomics, futexes and waiting.
//!
//! The protocols (`sched::protocol` and `lock`) use nothing else, so
//! the `models` crate can put loom in this module's place and check the code that ships.

#[cfg(feature = "chaos")]
pub mod chaos;
mod edge;
mod fork_locked;
mod lock;
mod locked;
pub mod orphan;

pub use core::cell::Cell;
pub use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
pub use core::sync::atomic::{
    AtomicBool, AtomicIsize, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub use edge::Edge;
pub use fork_locked::{ForkLock, ForkLocked};
pub use lock::SpinLock;
pub use locked::{Alone, Locked};

use core::ptr;
use core::time::Duration;

/// An ordering that a model is shown to need. The models replace this to weaken one at a time.
#[inline(always)]
pub const fn edge(_: Edge, ordering: Ordering) -> Ordering {
    ordering
}

/// A fence that a model is shown to need.
#[inline(always)]
pub fn edge_fence(_: Edge) {
    fence(SeqCst);
}

/// Marks a step of a protocol. A `chaos` build may give up the processor here.
#[inline(always)]
pub fn step() {
    #[cfg(feature = "chaos")]
    chaos::disturb();
}

/// Keeps the code for a condition that seldom holds out of the usual path. Each jump over it would take a cycle.
#[inline(always)]
pub fn unlikely(condition: bool) -> bool {
    #[cold]
    fn seldom() {}

    if condition {
        seldom();
    }
    condition
}

/// Waits for another thread to finish a few instructions.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// About 2 µs of spinning: several cache misses. Beyond that the other thread has probably lost
    /// its processor, perhaps to this one.
    const SPINS: u32 = 100;
    /// How many milliseconds an orphan waits, in case the wait is for a thread that it has started.
    const ORPHANS_PATIENCE: u32 = 1000;

    pub fn wait(&mut self) {
        if self.0 < Self::SPINS {
            self.0 += 1;
            core::hint::spin_loop();
        } else if !orphan::is_set() {
            std::thread::yield_now();
        } else if self.0 < Self::SPINS + Self::ORPHANS_PATIENCE {
            self.0 += 1;
            std::thread::sleep(Duration::from_millis(1));
        } else {
            orphan::give_up();
        }
    }

    /// For a wait that is for the program's code, and so may be long.
    pub fn wait_long(&mut self) {
        self.wait();
        if self.0 >= Self::SPINS {
            unnoticed(|| std::thread::sleep(Duration::from_micros(20)));
        }
    }
}

/// Blocks while `word` holds `expected`. May return early for no reason.
pub fn futex_wait(word: &AtomicU32, expected: u32, limit: Option<Duration>) {
    let limit = limit.map(|limit| libc::timespec {
        tv_sec: limit.as_secs() as _,
        tv_nsec: limit.subsec_nanos().into(),
    });
    futex(word, libc::FUTEX_WAIT, expected, limit.as_ref());
}

pub fn futex_wake(word: &AtomicU32, threads: u32) {
    futex(word, libc::FUTEX_WAKE, threads, None);
}

fn futex(word: &AtomicU32, operation: i32, value: u32, limit: Option<&libc::timespec>) {
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    let limit = limit.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    keeping_errno(|| unsafe { libc::syscall(libc::SYS_futex, word, operation, value, limit) });
}

/// Runs library code that may fail a system call, on a thread whose `errno` is the program's.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let saved = nix::errno::Errno::last_raw();
    let result = work();
    nix::errno::Errno::set_raw(saved);
    result
}

/// The same, for code that may also reach a cancellation point, such as `read` or `nanosleep`. A pending
/// `pthread_cancel` would unwind the library's frames there, where the program expects no such point.
pub fn unnoticed<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: i32, old: &mut i32) -> i32;
    }
    const DISABLE: i32 = 1;

    let mut old = 0;
    pthread_setcancelstate(DISABLE, &mut old);
    let result = keeping_errno(work);
    pthread_setcancelstate(old, &mut 0);
    result
}

/// Keeps a value off its neighbours' cache lines, and off the line that is prefetched with them.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Padded<T>(pub T);

impl<T> core::ops::Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
