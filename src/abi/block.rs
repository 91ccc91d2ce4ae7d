//! The part of a worker that programs read and write, and its list of frames.
//!
//! In 2.1 the list is the fiber's, and frames reach their worker through the fiber's header, so one
//! store moves them all. In 2.0 the list is the worker's, and each frame names the worker itself. So
//! the list moves in and out of the header as a fiber stops and starts. And when a frame goes on under
//! another worker its callers still name the old one: each is put right as the call returns to it.

use super::allowances::Allowances;
use super::choice::is_2_0;
use super::frame::Frame;
use super::layout::{
    DETACHED, ExceptionState, FiberHeader, MOVED, NO_ALLOWANCES, STOLEN, StackFrame, Table, Worker,
};
use super::layout_2_0;
use super::vars::{self, Aligned, EXTERNAL, NO_FRAME, UNREGISTERED};
use crate::arch;
use crate::sync::{AtomicPtr, AtomicUsize, Relaxed};
use core::ffi::c_void;
use core::ptr;

/// Apart from `tail`, `exc` and the countdown, only the worker's own thread changes it.
#[repr(transparent)]
pub struct WorkerBlock(Worker);

/// What 2.0 sees in its place. Each block that is not external comes straight after one, which also
/// aligns it.
#[repr(transparent)]
pub struct Block2_0(Aligned<layout_2_0::Worker>);

impl Block2_0 {
    pub const fn new() -> Block2_0 {
        Block2_0(Aligned(layout_2_0::Worker::new()))
    }
}

impl WorkerBlock {
    /// A block whose every pop calls the library.
    pub const fn new(number: u32, views: *const Table) -> WorkerBlock {
        WorkerBlock(Worker::new(number, views, &vars::NO_EXCEPTIONS))
    }

    /// The calling thread's. An external thread's has the number 0 and a leftmost table, and no more.
    #[inline]
    pub fn current() -> &'static WorkerBlock {
        // SAFETY: the variable only ever holds a block, and none is ever freed.
        unsafe { &*(arch::own_worker() as *const WorkerBlock) }
    }

    #[inline]
    pub fn is_external(&self) -> bool {
        ptr::eq(&self.0, &UNREGISTERED)
    }

    /// Whether the first argument of `Cilk_exception_handler` is not the worker that it should be. The
    /// call is then from 2.0 code that the library has not heard of.
    #[inline]
    pub fn is_unexpected_pop(&self, first: usize) -> bool {
        first != ptr::from_ref(self) as usize && first != EXTERNAL.0.get() as usize && !is_2_0()
    }

    /// What the two arguments of `Cilk_exception_handler` mean: whether the pop was of a deque other
    /// than the external one, and the exception.
    ///
    /// 2.0 passes no worker. But a frame that is popped from the thread's own deque is in its list.
    #[inline]
    pub fn read_pop(&self, first: usize, second: usize) -> (bool, usize) {
        match is_2_0() {
            true => (
                !self.is_external() && !ptr::eq(self.v2_0_innermost().load(Relaxed), &NO_FRAME),
                first,
            ),
            false => (first != EXTERNAL.0.get() as usize, second),
        }
    }

    #[inline]
    fn v2_0(&self) -> &layout_2_0::Worker {
        debug_assert!(!self.is_external());
        let before = ptr::from_ref(self) as usize - size_of::<Block2_0>();
        // SAFETY: the contract of `Block2_0`.
        unsafe { &*(before as *const layout_2_0::Worker) }
    }

    fn v2_0_innermost(&self) -> &AtomicPtr<StackFrame> {
        // SAFETY: only the type that it points to differs.
        unsafe { AtomicPtr::from_ptr(self.v2_0().current_stack_frame.as_ptr().cast()) }
    }

    pub fn bind_thread(&'static self) {
        arch::set_own_worker(ptr::from_ref(self) as usize);
        if !is_2_0() {
            arch::set_tls_worker(ptr::from_ref(self) as usize);
        }
    }

    /// Makes the calling thread, which is in no Cilk code, an external one again.
    pub fn unbind_thread() {
        arch::set_own_worker(ptr::from_ref(&UNREGISTERED) as usize);
        arch::set_tls_worker(if is_2_0() { 0 } else { EXTERNAL.0.get() as usize });
        arch::set_tls_header(ptr::from_ref(&vars::EXTERNAL_HEADER.0) as usize);
    }

    /// For a thread that goes on as an external one, in frames that need a worker.
    pub fn enter_as_external() {
        arch::set_tls_worker(EXTERNAL.0.get() as usize);
    }

    /// For a caller whose region has ended. 2.0 will announce the next one if the thread
    /// `has_no_frames`; any that it has would need their worker.
    #[inline]
    pub fn leave_region(&self, has_no_frames: impl FnOnce() -> bool) {
        self.0.countdown.store(0, Relaxed);
        self.0.allowances.store(NO_ALLOWANCES.as_ptr().cast_mut(), Relaxed);
        if is_2_0() && has_no_frames() {
            arch::set_tls_worker(0);
        }
    }

    /// For a caller whose region is opening.
    #[inline]
    pub fn enter_region(&self) {
        if is_2_0() {
            arch::set_tls_worker(ptr::from_ref(self.v2_0()) as usize);
        }
    }

    #[inline]
    pub fn tail_and_exc(&self) -> (&AtomicUsize, &AtomicUsize) {
        if is_2_0() { (&self.v2_0().tail, &self.v2_0().exc) } else { (&self.0.tail, &self.0.exc) }
    }

    /// Makes recompiled code decide afresh at its next spawn or loop. It writes only if those are being hidden.
    #[inline]
    pub fn stop_hiding(&self) {
        self.end_allowances();
        if !is_2_0() && self.0.countdown.load(Relaxed) > 0 {
            self.0.countdown.store(0, Relaxed);
        }
    }

    /// Lets recompiled code run so many iterations of a loop by itself. `own` is this worker's table.
    #[inline]
    pub fn allow(&self, own: &'static Allowances, body: usize, iterations: u64) {
        if self.0.allowances.load(Relaxed) != own.first() {
            own.clear();
            self.0.allowances.store(own.first(), Relaxed);
        }
        own.set(body, iterations);
    }

    /// It writes only if there are any, since thieves read that cache line.
    #[inline]
    pub fn end_allowances(&self) {
        let none = NO_ALLOWANCES.as_ptr().cast_mut();
        if self.0.allowances.load(Relaxed) != none {
            self.0.allowances.store(none, Relaxed);
        }
    }

    /// Replaces the credit, and starts a countdown, as `decide` says.
    pub fn refill(&self, decide: impl FnOnce(i32) -> (i32, i32)) {
        let (credit, countdown) = decide(self.0.credit.load(Relaxed));
        self.0.credit.store(credit, Relaxed);
        self.0.countdown.store(countdown, Relaxed);
    }

    pub fn number(&self) -> u32 {
        self.0.self_.load(Relaxed)
    }

    pub fn set_number(&self, number: u32) {
        self.0.self_.store(number, Relaxed);
    }

    #[inline]
    pub fn views(&self) -> &AtomicPtr<Table> {
        &self.0.hyper_table
    }

    #[inline]
    pub fn exceptions(&self) -> &AtomicPtr<ExceptionState> {
        &self.0.exceptions
    }

    /// The running strand's pedigree frame.
    #[inline]
    pub fn extension(&self) -> &AtomicPtr<c_void> {
        if is_2_0() { &self.v2_0().extension } else { &self.0.extension }
    }

    /// The end of the room for its next child's.
    #[inline]
    pub fn extension_stack(&self) -> &AtomicUsize {
        if is_2_0() { &self.v2_0().ext_stack } else { &self.0.ext_stack }
    }

    /// Makes the fiber with this header the running one, in the program's eyes.
    #[inline]
    pub fn attach(&self, header: &FiberHeader) {
        if is_2_0() {
            self.v2_0_innermost().store(header.current_stack_frame.load(Relaxed), Relaxed);
            self.enter_region();
        } else {
            header.worker.store(ptr::from_ref(&self.0).cast_mut(), Relaxed);
            arch::set_tls_header(ptr::from_ref(header) as usize);
        }
    }

    /// For a worker that is leaving the running fiber.
    #[inline]
    pub fn detach(&self, header: &FiberHeader) {
        if is_2_0() {
            header.current_stack_frame.store(self.v2_0_innermost().load(Relaxed), Relaxed);
        }
    }

    /// Where the running fiber's list of frames starts.
    #[inline]
    fn list<'a>(&'a self, header: &'a FiberHeader) -> &'a AtomicPtr<StackFrame> {
        if is_2_0() { self.v2_0_innermost() } else { &header.current_stack_frame }
    }

    /// What a frame on the running fiber has in its `owner`.
    #[inline]
    fn as_owner(&self, header: &FiberHeader) -> *mut c_void {
        match is_2_0() {
            true => ptr::from_ref(self.v2_0()).cast_mut().cast(),
            false => ptr::from_ref(header).cast_mut().cast(),
        }
    }

    /// Makes `frame`, which has been stolen, the only one of the running fiber.
    #[inline]
    pub fn start_frame(&self, header: &FiberHeader, frame: Frame) {
        self.resume_frame(header, frame);
        self.list(header).store(frame.as_ptr(), Relaxed);
    }

    /// Brings a stolen frame back to its home, the running fiber. The list of frames needs no repair:
    /// the first child left it as it was at the spawn.
    #[inline]
    pub fn resume_frame(&self, header: &FiberHeader, frame: Frame) {
        frame.owner().store(self.as_owner(header), Relaxed);
    }

    /// For a frame with `STOLEN` that has just been unlinked. If its caller names another worker, so
    /// may the caller's, and the flag brings us back when it is left in turn. A helper's parent has
    /// been stolen in that case, and this worker never returns to it.
    #[inline]
    pub fn return_to_caller(&self) {
        if !is_2_0() {
            return;
        }
        let owner = ptr::from_ref(self.v2_0()).cast_mut().cast();
        // SAFETY: linked frames are alive.
        let caller = unsafe { Frame::linked(self.v2_0_innermost().load(Relaxed)) };
        if let Some(caller) = caller.filter(|caller| caller.owner().load(Relaxed) != owner) {
            caller.owner().store(owner, Relaxed);
            if !caller.is(DETACHED | STOLEN) {
                caller.change_flags(STOLEN | MOVED, 0);
            }
        }
    }

    /// The running fiber's innermost linked frame. Recompiled code links none.
    pub fn innermost(&self, header: &FiberHeader) -> Option<Frame> {
        // SAFETY: linked frames are alive.
        unsafe { Frame::linked(self.list(header).load(Relaxed)) }
    }

    /// Whether a frame from the running fiber's deque was linked there on its entry.
    pub fn has_entered(&self, header: &FiberHeader, frame: Frame) -> bool {
        frame.owner().load(Relaxed) == self.as_owner(header)
    }

    /// Makes `frame` the running fiber's innermost.
    pub fn link(&self, header: &FiberHeader, frame: Frame) {
        frame.call_parent().store(self.list(header).load(Relaxed), Relaxed);
        self.start_frame(header, frame);
    }

    /// Takes the innermost frame off the running fiber's list.
    pub fn unlink(&self, header: &FiberHeader, frame: Frame) {
        self.list(header).store(frame.call_parent().load(Relaxed), Relaxed);
        self.return_to_caller();
    }
}

/// The tail of the deque that external threads share, its extension and its extension stack.
pub fn external_words() -> (&'static AtomicUsize, &'static AtomicPtr<c_void>, &'static AtomicUsize)
{
    // SAFETY: it has the layout that was chosen, and these fields are atomic.
    unsafe {
        if is_2_0() {
            let worker = &*EXTERNAL.0.get().cast::<layout_2_0::Worker>();
            (&worker.tail, &worker.extension, &worker.ext_stack)
        } else {
            let worker = &*EXTERNAL.0.get();
            (&worker.tail, &worker.extension, &worker.ext_stack)
        }
    }
}

impl FiberHeader {
    pub const fn empty() -> FiberHeader {
        FiberHeader::new(ptr::null(), &NO_FRAME)
    }

    /// Empties the list of a fiber that is not running, which may name the frames of an earlier use.
    pub fn forget_frames(&self) {
        self.current_stack_frame.store(ptr::from_ref(&NO_FRAME).cast_mut(), Relaxed);
    }
}
