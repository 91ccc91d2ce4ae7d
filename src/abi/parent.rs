//! Finds the frames of a thread that entered unannounced: above all, the one whose child is making the
//! present call of `Cilk_exception_handler`.
//!
//! External threads share one list of frames and one deque, and race on both, so neither says which
//! frame such a thread has just popped. Its stack does. The unwinder gives the registers of the function that
//! spawned. That function's frame lies between them and has just saved them, so if only one place
//! there looks like such a frame, that is the one.

use super::frame::Frame;
use super::layout::{FiberHeader, StackFrame};
use super::unwinder::*;
use crate::arch::{self, FRAME_POINTER_REGISTER};
use crate::sync::{AtomicBool, AtomicPtr, Relaxed};
use core::ffi::c_int;
use core::ops::Range;
use core::ptr;

/// A function with more locals than this is not searched.
const LARGEST: usize = 1 << 20;
/// What a function may have pushed for its helper.
const ARGUMENTS: usize = 4096;

type Visit = extern "C" fn(UnwindContext, &mut Walk) -> c_int;

unsafe extern "C" {
    fn Cilk_exception_handler();
    fn _Unwind_Backtrace(visit: Visit, walk: &mut Walk) -> c_int;
}

/// The stack and frame pointers of the handler's caller, and of its caller. The first is the helper,
/// unless the call was its last instruction.
#[repr(C)]
struct Walk {
    callers: [[usize; 2]; 2],
    /// The functions seen since the handler, that one included.
    seen: usize,
}

extern "C" fn visit(context: UnwindContext, walk: &mut Walk) -> c_int {
    if walk.seen != 0 {
        let fp = _Unwind_GetGR(context, FRAME_POINTER_REGISTER);
        walk.callers[walk.seen - 1] = [_Unwind_GetCFA(context), fp];
    } else if _Unwind_GetRegionStart(context) != Cilk_exception_handler as *const () as usize {
        return 0;
    }
    walk.seen += 1;
    // Anything but 0 ends the walk.
    (walk.seen > walk.callers.len()).into()
}

/// That frame, if its thread was external when it entered it. `stack` is the running one.
pub fn of_external_child(stack: &Range<usize>) -> Option<Frame> {
    let mut walk = Walk { callers: [[0; 2]; 2], seen: 0 };
    // SAFETY: `visit` gets the argument that it expects.
    unsafe { _Unwind_Backtrace(visit, &mut walk) };
    let mut found = walk.callers.into_iter().map(|[sp, fp]| {
        Vec::from_iter(of_function(sp..fp, stack).filter(|frame| {
            frame.context().fp == fp && frame.context().sp.wrapping_sub(sp) < ARGUMENTS
        }))
    });
    found.find(|frames| !frames.is_empty()).filter(|frames| frames.len() == 1)?.pop()
}

/// For a function that an exception is leaving. It may have no pad to leave its frame, which would then pass for
/// that of the next function at this depth.
pub fn forget_unwound(locals: Range<usize>, stack: &Range<usize>) {
    of_function(locals, stack).for_each(Frame::stop_seeming_external);
}

/// `locals` runs from a function's stack pointer to its frame pointer.
fn of_function(locals: Range<usize>, stack: &Range<usize>) -> impl Iterator<Item = Frame> {
    let is_searchable =
        stack.contains(&locals.start) && stack.contains(&locals.end) && locals.len() < LARGEST;
    external_frames(if is_searchable { locals } else { 0..0 })
}

/// Every place in `part`, which is of the running stack and above the running function, that may be
/// a live frame that was entered while the thread was external.
pub fn external_frames(part: Range<usize>) -> impl Iterator<Item = Frame> {
    let places = (part.start..(part.end + 1).saturating_sub(size_of::<StackFrame>())).step_by(8);
    // SAFETY: the memory is this thread's, and is only read.
    places
        .filter_map(|place| unsafe { Frame::new(place as *mut _) })
        .filter(|it| it.seems_external())
}

/// Lets any thread tell whether a caller that has no region open is in Cilk code all the same. Only that
/// caller changes it, and it must not end while another thread looks.
#[derive(Default)]
pub struct Watch {
    /// Of the caller's own fiber, which lists the frames that it has entered since it was registered.
    header: AtomicPtr<FiberHeader>,
    /// The outermost of those that it entered before, while that lives.
    external: AtomicPtr<StackFrame>,
    must_search: AtomicBool,
}

impl Watch {
    /// For a thread that has just been registered.
    pub fn begin(&self, may_have_frames: bool) {
        self.external.store(ptr::null_mut(), Relaxed);
        self.must_search.store(may_have_frames, Relaxed);
    }

    /// For the caller, on its own `stack`. Says whether it is in Cilk code.
    pub fn update(&self, header: &FiberHeader, stack: &Range<usize>) -> bool {
        let sp = arch::stack_pointer() & !7;
        let outermost = if self.must_search.load(Relaxed) && stack.contains(&sp) {
            self.must_search.store(false, Relaxed);
            external_frames(sp..stack.end).last()
        } else {
            self.live_external().filter(|frame| frame.address() > sp)
        };
        self.external.store(outermost.map_or(ptr::null_mut(), Frame::as_ptr), Relaxed);
        self.header.store(ptr::from_ref(header).cast_mut(), Relaxed);
        self.sees_frames()
    }

    /// Only after an `update`.
    pub fn sees_frames(&self) -> bool {
        // SAFETY: the header lasts as long as the thread, and linked frames are only compared.
        let innermost = unsafe {
            Frame::linked((*self.header.load(Relaxed)).current_stack_frame.load(Relaxed))
        };
        innermost.is_some() || self.live_external().is_some()
    }

    fn live_external(&self) -> Option<Frame> {
        // SAFETY: the place is on the thread's stack, and is only read.
        unsafe { Frame::new(self.external.load(Relaxed)) }.filter(|frame| frame.seems_external())
    }
}
