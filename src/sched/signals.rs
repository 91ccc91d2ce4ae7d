//! The signal masks of pool workers.
//!
//! A resting worker blocks everything, so that it takes no signal which the program waits for. A
//! worker that runs a strand has the program's mask, which processes started there inherit. Reading
//! that mask is a system call, so a caller does it only when it is waking a worker anyway, or when one has
//! begun a nap since the last time, and will wake by itself.

use super::Worker;
use crate::sync::{AtomicBool, AtomicU64, Relaxed};
use core::mem::zeroed;
use core::ptr;

/// Linux has 64 signals, which are the first word of a `sigset_t`.
pub const ALL: u64 = u64::MAX;

/// Handed to workers by the wake-up that follows the store, or by the opening of a deque.
static PROGRAM_MASK: AtomicU64 = AtomicU64::new(0);

/// Changes the calling thread's mask if there is a `new` one, and gives the old. glibc leaves its
/// own signals unblocked.
fn swap_mask(new: Option<u64>) -> u64 {
    // SAFETY: a `sigset_t` is an array of words.
    unsafe {
        let (mut set, mut old): (libc::sigset_t, libc::sigset_t) = (zeroed(), zeroed());
        ptr::from_mut(&mut set).cast::<u64>().write(new.unwrap_or(0));
        let how = if new.is_some() { libc::SIG_SETMASK } else { libc::SIG_BLOCK };
        libc::pthread_sigmask(how, &set, &mut old);
        ptr::from_ref(&old).cast::<u64>().read()
    }
}

static IS_MASK_WANTED: AtomicBool = AtomicBool::new(false);

pub fn ask_for_mask() {
    IS_MASK_WANTED.store(true, Relaxed);
}

#[inline]
pub fn publish_mask_if_wanted() {
    if IS_MASK_WANTED.load(Relaxed) {
        publish_mask();
    }
}

pub fn publish_mask() {
    IS_MASK_WANTED.store(false, Relaxed);
    PROGRAM_MASK.store(swap_mask(None), Relaxed);
}

/// Threads that `work` starts begin with everything blocked.
pub fn with_all_blocked(work: impl FnOnce()) {
    let old = swap_mask(Some(ALL));
    work();
    swap_mask(Some(old));
}

#[inline]
fn set_mask(worker: &Worker, mask: u64) {
    if worker.own.signal_mask.replace(mask) != mask {
        swap_mask(Some(mask));
    }
}

pub fn block_all(worker: &Worker) {
    set_mask(worker, ALL);
}

#[inline]
pub fn adopt_mask(worker: &Worker) {
    set_mask(worker, PROGRAM_MASK.load(Relaxed));
}
