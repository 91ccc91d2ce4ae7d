//! cilk/cilksan.h, and ThreadSanitizer's own way to turn checking off.

use crate::check::lock_set::Mode;
use crate::thread::with_started;

#[unsafe(no_mangle)]
extern "C" fn __cilksan_disable_checking() {
    with_started(|thread| thread.disabled += 1);
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_enable_checking() {
    with_started(|thread| {
        thread.disabled = thread.disabled.saturating_sub(1);
        thread.heap.publish();
    });
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_is_checking_enabled() -> bool {
    with_started(|thread| thread.disabled == 0).unwrap_or(false)
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_ignore_thread_begin() {
    __cilksan_disable_checking();
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_ignore_thread_end() {
    __cilksan_enable_checking();
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_register_lock_explicit(lock: usize) {
    with_started(|thread| thread.locks.forget(lock..lock + 1));
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_unregister_lock_explicit(lock: usize) {
    __cilksan_register_lock_explicit(lock);
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_acquire_lock(lock: usize) {
    with_started(|thread| thread.acquire_lock(lock, Mode::Exclusive));
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_release_lock(lock: usize) {
    with_started(|thread| thread.release_lock(lock));
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_begin_atomic() {
    __cilksan_acquire_lock(0);
}

#[unsafe(no_mangle)]
extern "C" fn __cilksan_end_atomic() {
    __cilksan_release_lock(0);
}
