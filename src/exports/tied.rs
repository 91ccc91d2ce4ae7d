//! The spawns of tied scopes, which `include/caracal/detail/tied.h` makes.

use crate::abi::Frame;
use crate::abi::layout::PedigreeFrame;
use crate::arch::{self, Context, Next};
use crate::sched::region::extension;
use crate::sched::strand::tied::Spawn;
use crate::sched::{Worker, entry};
use crate::sync::Relaxed;
use core::ffi::{c_int, c_void};
use core::ptr;

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_plan_spawn(frame: Frame) -> Spawn {
    Worker::current().map_or(Spawn::Exposed, |worker| entry::plan_tied_spawn(worker, frame))
}

/// Returns on another thread.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn caracal_rt_hand_over() {
    extern "C" fn leave(_: usize, to: &Context) -> Next {
        entry::hand_over(Worker::current().expect("`caracal_rt_plan_spawn` comes first"), *to)
    }
    arch::thread_routine!(leave)
}

/// Calls a child that has no slot, and so no room for its pedigree beside the deque. Frames are pinned, so it
/// returns on this thread.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_call_with_pedigree(
    child: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
    argument: *mut c_void,
) {
    let (parent, worker) = (extension::get(), Worker::current());
    let running = worker.expect("only a worker plans a plain spawn").block().extension();
    // SAFETY: that is the running strand's frame, and the rest is the header's own.
    unsafe {
        let mut frame = (*parent.cast::<PedigreeFrame>()).spawn();
        running.store((&raw mut frame).cast(), Relaxed);
        child(ptr::null_mut(), argument);
    }
    running.store(parent, Relaxed);
}
