//! A program's frame.

use super::choice::is_2_0;
use super::layout::{self, LAST, LOOP, MOVED, SLICE, STOLEN, StackFrame};
use super::layout_2_0;
use super::vars::{__cilkrts_use_extension, EXTERNAL, EXTERNAL_HEADER, NO_FRAME};
use crate::arch::{self, Context, FloatMode};
use crate::sync::{AtomicPtr, Relaxed};
use core::ffi::c_void;
use core::ptr::{self, NonNull};

/// For use by the strand that runs the frame, or by the thief that has just won it. Inlined code
/// updates `flags` without atomicity, so nobody else may write them.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Frame(NonNull<StackFrame>);

/// Where in the program a strand begins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// In the function that the strand runs.
    pub ip: usize,
    /// For when that function is a header's: in the body of its loop, or else in its caller. It may be
    /// any number.
    pub hint: usize,
}

impl Frame {
    /// # Safety
    /// A non-null `frame` must stay alive for as long as the result is used.
    pub(super) unsafe fn new(frame: *mut StackFrame) -> Option<Frame> {
        NonNull::new(frame).map(Frame)
    }

    /// # Safety
    /// As for `new`.
    pub unsafe fn of(frame: &StackFrame) -> Frame {
        Frame(frame.into())
    }

    /// For a new frame. `body` is the loop's.
    #[inline]
    pub fn make_slice(self, body: usize) {
        self.fields().flags.store(SLICE, Relaxed);
        self.fields().extension.store(body as *mut c_void, Relaxed);
    }

    pub fn save(self, Context { fp, ip, sp, extra }: Context) {
        self.fields().ctx.iter().zip([fp, ip, sp, extra]).for_each(|it| it.0.store(it.1, Relaxed));
    }

    /// `None` at the end of a list.
    ///
    /// # Safety
    /// As for `new`.
    pub(super) unsafe fn linked(frame: *mut StackFrame) -> Option<Frame> {
        // SAFETY: as above.
        unsafe { Frame::new(frame) }.filter(|_| !ptr::eq(frame, &NO_FRAME))
    }

    fn fields(&self) -> &StackFrame {
        // SAFETY: the contract of `new`, and of the entry points that take a `Frame`.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn as_ptr(self) -> *mut StackFrame {
        self.0.as_ptr()
    }

    pub fn address(self) -> usize {
        self.as_ptr() as usize
    }

    /// Whether any of `flags` is set.
    pub fn is(self, flags: u32) -> bool {
        self.fields().flags.load(Relaxed) & flags != 0
    }

    pub fn change_flags(self, set: u32, clear: u32) {
        let flags = &self.fields().flags;
        flags.store(flags.load(Relaxed) & !clear | set, Relaxed);
    }

    /// The registers of the frame's latest save.
    #[inline]
    pub fn context(self) -> Context {
        // SAFETY: a context is the first words of `ctx`. A plain read lets the compiler load only
        // what is used, and reading all of a word that was just half written stalls the processor.
        unsafe { self.fields().ctx.as_ptr().cast::<Context>().read() }
    }

    /// The place of the frame's latest save.
    #[cold]
    pub fn place(self) -> Place {
        /// A header's function has few locals, so its frame pointer is this near to its frame.
        const NEAR: usize = 1024;

        let Context { fp, ip, .. } = self.context();
        if self.is(SLICE) {
            return Place { ip: self.extension() as usize, hint: 0 };
        } else if !self.is(layout::RECORDS_EXCEPTIONS) {
            return Place { ip, hint: 0 };
        }
        // SAFETY: a recompiled frame has the return address of its save there, and a frame pointer
        // that is on the frame's stack has its function's above it.
        let read = |address: usize| unsafe { (address as *const usize).read() } & ((1 << 48) - 1);
        let hint = if self.is(LOOP) && !__cilkrts_use_extension.load(Relaxed) {
            self.extension() as usize
        } else if fp.abs_diff(self.address()) < NEAR && fp.is_multiple_of(8) {
            read(fp + 8)
        } else {
            0
        };
        Place { ip: read(self.address() + arch::SAVED_RETURN_ADDRESS), hint }
    }

    /// Whether the frame has certainly saved its context. Its stack pointer may then be on another
    /// stack than it is.
    pub fn has_context(self) -> bool {
        self.is(LAST) || self.is(STOLEN) && !self.is(MOVED)
    }

    /// The floating-point mode of the latest save, if that included it.
    #[inline]
    pub fn float_mode(self) -> Option<FloatMode> {
        FloatMode::saved_in(&self.context()).filter(|_| !is_2_0())
    }

    /// The extension state of the frame's continuation, saved at its latest spawn.
    pub fn extension(self) -> *mut c_void {
        self.fields().extension.load(Relaxed)
    }

    /// What the latest spawn recorded, if it did: the caught exceptions, the handlers that the first of
    /// any is in, and the count of uncaught ones.
    #[inline]
    pub fn recorded_exceptions(self) -> Option<(usize, i32, u32)> {
        let StackFrame { ctx, call_parent, magic, .. } = self.fields();
        let read = || (ctx[4].load(Relaxed), call_parent.load(Relaxed) as i32, magic.load(Relaxed));
        self.is(layout::RECORDS_EXCEPTIONS).then(read)
    }

    fn v2_0(&self) -> &layout_2_0::StackFrame {
        // SAFETY: the two have one size, and atomic fields.
        unsafe { self.0.cast().as_ref() }
    }

    /// What leads inlined code to the frame's worker: the fiber's header, or in 2.0 the worker.
    #[inline]
    pub(super) fn owner(&self) -> &AtomicPtr<c_void> {
        let word = if is_2_0() {
            self.v2_0().worker.as_ptr().cast()
        } else {
            self.fields().fh.as_ptr().cast()
        };
        // SAFETY: it is an atomic pointer of the frame's.
        unsafe { AtomicPtr::from_ptr(word) }
    }

    pub(super) fn call_parent(&self) -> &AtomicPtr<StackFrame> {
        // SAFETY: only the type that it points to differs.
        let in_2_0 = || unsafe { AtomicPtr::from_ptr(self.v2_0().call_parent.as_ptr().cast()) };
        if is_2_0() { in_2_0() } else { &self.fields().call_parent }
    }

    /// Nothing but `seems_external` reads that word of such a frame.
    pub(super) fn stop_seeming_external(self) {
        self.fields().magic.store(0, Relaxed);
    }

    /// Whether this memory looks like a live frame that was entered while its thread was external.
    /// Leaving a frame clears its link.
    pub(super) fn seems_external(self) -> bool {
        let (magic, owner) = match is_2_0() {
            true => (layout_2_0::MAGIC, EXTERNAL.0.get() as usize),
            false => (layout::MAGIC, ptr::from_ref(&EXTERNAL_HEADER) as usize),
        };
        self.fields().magic.load(Relaxed) == magic
            && self.owner().load(Relaxed) as usize == owner
            && !self.call_parent().load(Relaxed).is_null()
    }
}
