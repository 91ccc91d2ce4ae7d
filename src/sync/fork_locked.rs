//! A value that a `fork` must not catch half changed, and so holds the lock of.
//!
//! A signal handler may call `fork` while its own thread has the lock. So the lock knows its holder, and
//! that `fork` goes ahead.

use super::{Acquire, Alone, AtomicUsize, Backoff, Relaxed, Release};
use crate::report;
use core::cell::UnsafeCell;

pub struct ForkLock {
    /// The holder's `pthread_self`, which is the same in the child of a `fork`, or 0.
    holder: AtomicUsize,
    /// The `fork`s in progress that found their thread holding it.
    guests: AtomicUsize,
}

fn this_thread() -> usize {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() as usize }
}

impl ForkLock {
    fn lock(&self) {
        let (thread, mut backoff) = (this_thread(), Backoff::default());
        // Pairs with the release in `unlock`.
        while let Err(holder) = self.holder.compare_exchange(0, thread, Acquire, Relaxed) {
            if holder == thread {
                report::fatal(format_args!(
                    "the runtime was called from a pthread_atfork handler, or from a signal handler \
                     or an allocator that had interrupted it; run Cilk code elsewhere"
                ));
            }
            backoff.wait();
        }
    }

    fn unlock(&self) {
        self.holder.store(0, Release);
    }

    pub fn before_fork(&self) {
        match self.holder.load(Relaxed) == this_thread() {
            true => _ = self.guests.fetch_add(1, Relaxed),
            false => self.lock(),
        }
    }

    /// In the parent and in the child.
    pub fn after_fork(&self) {
        if self.guests.fetch_update(Relaxed, Relaxed, |guests| guests.checked_sub(1)).is_err() {
            self.unlock();
        }
    }
}

pub struct ForkLocked<T> {
    pub lock: ForkLock,
    value: UnsafeCell<T>,
}

// SAFETY: the value is used only under the lock.
unsafe impl<T: Send> Sync for ForkLocked<T> {}

impl<T> ForkLocked<T> {
    pub const fn new(value: T) -> Self {
        let lock = ForkLock { holder: AtomicUsize::new(0), guests: AtomicUsize::new(0) };
        ForkLocked { lock, value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        self.lock.lock();
        // SAFETY: under the lock.
        let result = work(unsafe { &mut *self.value.get() });
        self.lock.unlock();
        result
    }

    /// Forgets the value, without freeing anything.
    pub fn reset(&self, _: &Alone, value: T) {
        // SAFETY: nothing else uses the value, and the old one is not read.
        unsafe { self.value.get().write(value) };
    }
}
