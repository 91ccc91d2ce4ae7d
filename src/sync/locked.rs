//! A value behind a lock that can be reset after a `fork`.

use super::lock::SpinLock;
use core::cell::UnsafeCell;

/// Proof that the process has one thread, which holds no reference into a [`Locked`].
pub struct Alone(());

impl Alone {
    /// # Safety
    /// For the child's handler of a `fork`.
    pub unsafe fn after_fork() -> Alone {
        Alone(())
    }
}

pub struct Locked<T> {
    lock: SpinLock,
    value: UnsafeCell<T>,
}

// SAFETY: the value is used only under the lock.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    #[cfg(not(loom))]
    pub const fn new(value: T) -> Self {
        Locked { lock: SpinLock::new(), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: under the lock.
        self.lock.with(|| work(unsafe { &mut *self.value.get() }))
    }

    /// For the child of a `fork`, to unlock.
    pub fn raw(&self) -> &SpinLock {
        &self.lock
    }

    /// Unlocks, and forgets a value that a vanished thread may have left half changed.
    pub fn reset(&self, _: &Alone, value: T) {
        // SAFETY: nothing else uses the value, and the old one is not read.
        unsafe { self.value.get().write(value) };
        self.lock.unlock();
    }
}
