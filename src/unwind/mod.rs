//! The personality of spawning functions.
//!
//! A child's exception needs nothing here: its helper's pad pops, and if the parent was stolen the
//! exception waits in the join for the sync to raise it. The personality deals with the two frames
//! that an unwind must not simply pass through:
//!
//! - one that has been stolen since its last sync, whose children may still be using its locals;
//! - a region's root, beyond which the unwind must be on the caller's thread and stack.
//!
//! Both get the same treatment. The personality has the unwinder "land" in [`interruption`], which
//! ends the unwind with the frame's registers restored and none of its pads run. The scheduler syncs
//! the frame or closes the region, exactly as it would without an exception. Then the serially
//! earliest exception is raised afresh, as if by the same call, but on the frame's home stack.
//!
//! So a pad never runs anywhere but at home, no stack outlives its strand, and
//! `__cilkrts_cleanup_fiber` has no stack to leave.

use crate::abi::unwinder::*;
use crate::arch::{self, CallSite, Next, Preserved};
use crate::exception::{self, Exception};
use crate::lifecycle;
use crate::sched::{Interrupted, Worker, entry};
use core::ffi::c_int;
use core::ptr;

pub type Personality = unsafe extern "C" fn(c_int, c_int, u64, Exception, UnwindContext) -> c_int;

/// `standard` is the language's personality, and `delegate` calls it for this frame.
pub fn personality(
    standard: Personality,
    delegate: impl FnOnce() -> c_int,
    actions: c_int,
    exception: Exception,
    context: UnwindContext,
) -> c_int {
    let (sp, fp) = (_Unwind_GetCFA(context), _Unwind_GetGR(context, arch::FRAME_POINTER_REGISTER));
    // An external thread's frames are serial, and their list is nobody's concern.
    let Some(worker) = Worker::current() else {
        let answer = delegate();
        if actions & SEARCH_PHASE == 0
            && lifecycle::tests_entry_flag()
            && let Some(caller) = lifecycle::register_thread()
        {
            match answer {
                INSTALL_CONTEXT => caller.guard_pad(_Unwind_GetIP(context)),
                _ => caller.forget_external_frames(sp, fp),
            }
        }
        return answer;
    };
    exception::learn_runtime(standard as usize);

    if actions & SEARCH_PHASE != 0 {
        // An earlier strand may yet throw. This exception would then never have happened, so it must
        // not end the program for want of a handler.
        return if worker.is_unsynched(fp) { HANDLER_FOUND } else { delegate() };
    }
    if worker.is_unsynched(fp) {
        return interrupt(worker, exception, context);
    }
    let answer = delegate();
    let frame = worker.linked_frame(sp, fp);
    if answer == INSTALL_CONTEXT && frame.is_none() && lifecycle::tests_entry_flag() {
        worker.guard_pad(_Unwind_GetIP(context));
    } else if answer == CONTINUE_UNWIND {
        frame.inspect(|&frame| worker.unlink_frame(frame));
        worker.forget_external_frames(sp, fp);
        if worker.is_root(fp) {
            return interrupt(worker, exception, context);
        }
    }
    answer
}

fn interrupt(worker: Worker, exception: Exception, context: UnwindContext) -> c_int {
    let site = CallSite { return_address: _Unwind_GetIP(context), ..CallSite::default() };
    worker.local().interrupted.set(Interrupted { site, sp: _Unwind_GetCFA(context), pushed: 0 });
    // SAFETY: register 0 is the first that a pad is given, and `interruption` never returns to the
    // frame.
    unsafe {
        _Unwind_SetGR(context, 0, exception.address());
        _Unwind_SetIP(context, interruption as *const () as usize);
    }
    INSTALL_CONTEXT
}

#[unsafe(naked)]
unsafe extern "C" fn interruption() -> ! {
    arch::call_then_jump!(interrupted)
}

extern "C" fn interrupted(exception: Exception, registers: &Preserved) -> Next {
    let worker = Worker::current().expect("the personality ran on this thread");
    let mut at = worker.local().interrupted.get();
    // The registers were pushed from the stack pointer that a pad would have had.
    at.pushed = ptr::from_ref(registers) as usize + size_of::<Preserved>() - at.sp;
    at.site.exception = exception.address();
    at.site.registers = *registers;
    if worker.is_unsynched(registers.frame_pointer()) {
        entry::sync(worker, Some((exception, at)))
    } else {
        entry::leave(worker, Some(at))
    }
}
