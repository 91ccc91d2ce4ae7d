//! Which layout this process has. There is one, because 2.0 and later releases read the same
//! thread-local worker, and mean different things by its words.
//!
//! The library starts out ready for 2.1, 3.0 and recompiled code. It can change to 2.0 at any time
//! before one of those has come, even while 2.0 code is running towards its first pop.

use super::vars::{EXTERNAL, NO_FRAME};
use super::{layout_2_0, objects};
use crate::arch;
use crate::sync::{AtomicU8, Relaxed, unlikely};
use core::ptr;

const OPEN: u8 = 0;
const LATER: u8 = 1;
const V2_0: u8 = 2;

/// The loader's lock, or the start of a thread, orders its one change before any Cilk code. A thread
/// whose 2.0 code runs ahead of the change sees it, or makes it, at its first pop.
static CHOICE: AtomicU8 = AtomicU8::new(OPEN);

#[inline]
pub(super) fn is_2_0() -> bool {
    unlikely(CHOICE.load(Relaxed) == V2_0)
}

/// Whether a reducer's lookup may come with only its key, as 2.0's does.
#[inline]
pub fn lookups_may_lack_types() -> bool {
    CHOICE.load(Relaxed) != LATER
}

#[inline]
pub fn lookups_lack_types() -> bool {
    is_2_0()
}

/// Whether programs ask if their own thread is in a region, and not if any thread is.
pub fn regions_are_per_thread() -> bool {
    is_2_0()
}

pub fn is_later() -> bool {
    CHOICE.load(Relaxed) == LATER
}

pub fn choose_later() {
    CHOICE.store(LATER, Relaxed);
}

/// 2.0 calls the library on entry if its thread's worker is null, so that becomes the value for this
/// thread, unless it may have frames, and for those that start from now on. Other threads cannot be
/// reached. They keep the external worker, which is rewritten for them, and their entries are
/// unannounced. False if it was chosen already.
pub fn choose_2_0() -> bool {
    if CHOICE.swap(V2_0, Relaxed) == V2_0 {
        return false;
    }
    let external = EXTERNAL.0.get();
    // SAFETY: it has room for either layout, and these fields are atomic.
    let (later, v2_0) = unsafe { (&*external, &*external.cast::<layout_2_0::Worker>()) };
    // 2.0's `tail`, `exc` and list are sound as they are, and may be in use. Later code that comes
    // unheard of will fault at its first push.
    v2_0.extension.store(ptr::null_mut(), Relaxed);
    later.tail.store(0, Relaxed);
    if ptr::eq(v2_0.current_stack_frame.load(Relaxed).cast(), &NO_FRAME) {
        arch::set_tls_worker(0);
    }
    objects::for_each(|object| {
        if object.is_ours() {
            object.clear_thread_local(external as usize);
        }
    });
    true
}
