//! One thread's checking. Each thread has its own tasks and shadow, so races between threads are not
//! looked for.
//!
//! Hooks find it through thread-local words. `THREAD` is null while the detector is at work, so that
//! its own calls of `malloc` and `memcpy`, and a signal's handler, pass through. `QUICK` is null too
//! unless accesses are being checked with no lock held.

use crate::arch::{self, IS_BUSY, QUICK, THREAD};
use crate::calls::Calls;
use crate::check::Checker;
use crate::check::order::Origin;
use crate::heap::Heap;
use crate::loaded;
use crate::locks::Locks;
use crate::lookups::Lookups;
use crate::once::Initialisers;
use crate::owners::Owners;
use crate::report::{self, Gap, Reporter};
use crate::trial::{self, Trial};
use crate::views::{View, Views};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::OnceLock;

pub struct Thread {
    pub checker: Checker,
    pub calls: Calls,
    /// No address on the stack below this has a record.
    pub stack_low: usize,
    pub stack: Range<usize>,
    pub locks: Locks,
    /// Only in a copy of the process, which checks nothing.
    pub trial: Option<Trial>,
    pub views: Views,
    pub lookups: Lookups,
    /// The left view, while a reduce function runs.
    pub reducing: Option<View>,
    /// Merged views that are not yet freed.
    pub retired: VecDeque<View>,
    pub heap: Heap,
    pub owners: Owners,
    pub reporter: Reporter,
    /// For each running child, where its parent's locks start.
    parents: Vec<usize>,
    pub disabled: u32,
    pub initialisers: Initialisers,
    /// Where checked code called a library's function that is about to call `malloc` or `free`.
    pub allocating_call: Option<usize>,
    checked_objects: Vec<Range<usize>>,
    pub spawns: u64,
}

/// Runs `work` with the detector marked as busy. Gives nothing if it is already, or the thread has
/// never run checked code.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let address = arch::word::<THREAD>();
    // SAFETY: the word is null for as long as this reference lives.
    let thread = unsafe { (address as *mut Thread).as_mut() }?;
    arch::set_word::<QUICK>(0);
    arch::set_word::<IS_BUSY>(1);
    arch::set_word::<THREAD>(0);
    thread.checker.swept.clear();
    let result = work(thread);
    let is_quick = thread.is_checking() && thread.is_plain();
    arch::set_word::<THREAD>(address);
    arch::set_word::<IS_BUSY>(0);
    arch::set_word::<QUICK>(if is_quick { address } else { 0 });
    Some(result)
}

/// The same for a hook of checked code, which may be the thread's first.
#[inline(always)]
pub fn with_started<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    if arch::word::<THREAD>() == 0 {
        start();
    }
    with(work)
}

/// Runs `work` as the detector's own, on any thread.
pub fn unwatched<R>(work: impl FnOnce() -> R) -> R {
    let words = (arch::word::<QUICK>(), arch::word::<IS_BUSY>(), arch::word::<THREAD>());
    arch::set_word::<QUICK>(0);
    arch::set_word::<IS_BUSY>(1);
    arch::set_word::<THREAD>(0);
    let result = work();
    arch::set_word::<THREAD>(words.2);
    arch::set_word::<IS_BUSY>(words.1);
    arch::set_word::<QUICK>(words.0);
    result
}

/// # Safety
/// The reference must be gone before the caller calls anything that could reach a hook.
#[inline(always)]
pub unsafe fn peek<'a, const WORD: usize>() -> Option<&'a mut Thread> {
    // SAFETY: a word that is not null points to this thread's state, which `with` has not lent out.
    unsafe { (arch::word::<WORD>() as *mut Thread).as_mut() }
}

/// For an address that is about to get a record.
#[inline(always)]
pub fn note_if_on_stack(stack_low: &mut usize, address: usize) {
    if address < *stack_low && address >= arch::stack_pointer() {
        *stack_low = address;
    }
}

static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

/// Whether any thread has run checked code.
pub fn has_any_started() -> bool {
    KEY.get().is_some()
}

#[cold]
fn start() {
    unsafe extern "C" fn end(thread: *mut c_void) {
        arch::set_word::<QUICK>(0);
        arch::set_word::<THREAD>(0);
        // SAFETY: the key holds the box that was made below, and no word points to it any more.
        unwatched(|| unsafe { Box::from_raw(thread.cast::<Thread>()) }.finish());
    }
    if arch::word::<IS_BUSY>() == 0 {
        arch::set_word::<THREAD>(unwatched(|| {
            let thread = Box::into_raw(Box::new(Thread::new()));
            // SAFETY: `end` takes such a box.
            unsafe {
                let key = KEY.get_or_init(|| {
                    let mut key = libc::pthread_key_t::MAX;
                    libc::pthread_key_create(&mut key, Some(end));
                    key
                });
                libc::pthread_setspecific(*key, thread.cast());
            }
            thread.expose_provenance()
        }));
    }
}

impl Thread {
    fn new() -> Thread {
        Thread {
            checker: Checker::new(),
            calls: Calls::new(),
            stack_low: usize::MAX,
            stack: 0..0,
            locks: Locks::default(),
            trial: None,
            views: Views::new(),
            lookups: Lookups::default(),
            reducing: None,
            retired: VecDeque::new(),
            heap: Heap::default(),
            owners: Owners::default(),
            reporter: Reporter::default(),
            parents: Vec::new(),
            disabled: 0,
            initialisers: Initialisers::default(),
            allocating_call: None,
            checked_objects: Vec::new(),
            spawns: 0,
        }
    }

    /// For the end of the thread, or of the process.
    pub fn finish(&mut self) {
        if !self.parents.is_empty() {
            report::gap(Gap::EarlyExit, None);
        }
        self.end_region();
        self.retire_views(0);
        self.end_lookups();
        self.lookups.finish();
        report::count_spawns(std::mem::take(&mut self.spawns));
    }

    /// Outside a region, an access comes before all that is yet to run, and after all that has run.
    #[inline(always)]
    pub fn is_in_region(&self) -> bool {
        self.checker.order.depth() > 0
    }

    #[inline(always)]
    pub fn is_checking(&self) -> bool {
        self.is_in_region() && self.disabled == 0
    }

    /// Whether an access would hold no lock, and be no reduction's.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.locks.set.is_empty() && self.initialisers.running.is_empty() && self.reducing.is_none()
    }

    /// Whether the address is in the executable or library of the running checked function, or of an earlier one.
    pub fn is_checked_code(&mut self, pc: usize) -> bool {
        let has = |objects: &[Range<usize>], pc| objects.iter().any(|span| span.contains(&pc));
        let function = self.calls.top().function;
        has(&self.checked_objects, pc)
            || function != 0 && !has(&self.checked_objects, function) && {
                self.checked_objects
                    .push(loaded::object_at(function).map_or(function..function + 1, |o| o.span));
                has(&self.checked_objects, pc)
            }
    }

    // ---- Tasks ----

    /// Gives the new depth.
    #[inline(always)]
    pub fn open_scope(&mut self, stack: usize) -> usize {
        if !self.is_in_region() {
            self.begin_region(stack);
        }
        self.checker.order.open_scope();
        self.checker.order.depth()
    }

    #[inline(never)]
    fn begin_region(&mut self, stack: usize) {
        if self.stack.is_empty() {
            self.stack = loaded::own_stack();
        }
        if self.stack.contains(&stack) {
            self.calls.unwind_to(stack);
        }
        if self.calls.depth() == 0 {
            report::gap(Gap::NoInstrumentation, None);
        }
        self.stack_low = usize::MAX;
    }

    #[inline(always)]
    pub fn spawn(&mut self, pc: usize, iteration: Option<i64>) {
        let site = self.calls.site(pc);
        self.checker.order.spawn(Origin { site, iteration, is_unsigned: false });
        self.parents.push(self.locks.begin_child(self.checker.order.depth()));
        self.spawns += 1;
        self.renumber_if_due();
    }

    #[inline(always)]
    pub fn renumber_if_due(&mut self) {
        if self.checker.is_due_to_renumber() {
            self.renumber();
        }
    }

    #[cold]
    fn renumber(&mut self) {
        self.owners.renumber(&mut self.reporter.due);
        self.heap.renumber();
        let map = self.checker.renumber();
        self.initialisers.renumber(&map);
        self.views.renumber(&map);
    }

    /// For the end of a task, which has then done without the lock.
    #[inline(always)]
    fn end_trial(&self) {
        if self.trial.is_some() {
            trial::end(0);
        }
    }

    /// The stack below `stack` is dead. If this leaves views to merge, it must be called again after that.
    #[inline(always)]
    pub fn end_child(&mut self, stack: usize) {
        self.end_trial();
        self.end_lookups();
        self.views.end_child(self.checker.order.depth(), self.checker.order.running_child());
        if !self.views.merges.is_empty() {
            return;
        }
        let parent = self.parents.pop().expect("a child is running");
        self.owners.end_child(self.checker.order.running_child(), &mut self.reporter.due);
        self.locks.end_child(parent, &mut self.reporter.due);
        self.report_due();
        self.release_blocks_of_child();
        self.checker.order.end_child();
        if self.stack_low < stack {
            // A signal's handler may have run on another stack.
            let end = if self.stack.contains(&stack) { self.stack.start } else { 0 };
            self.forget(self.stack_low.max(end)..stack);
            self.stack_low = stack;
        }
    }

    /// Ends the innermost scope, whose children have returned. False if views must first be merged.
    #[inline(always)]
    pub fn sync(&mut self) -> bool {
        self.end_lookups();
        self.views.sync(self.checker.order.depth());
        if !self.views.merges.is_empty() {
            return false;
        }
        self.locks.sync(self.checker.order.depth());
        self.checker.order.sync();
        if !self.is_in_region() {
            self.end_region();
        }
        true
    }

    #[inline(never)]
    fn end_region(&mut self) {
        self.end_trial();
        self.owners.end_region(&mut self.reporter.due);
        self.initialisers.end_region();
        self.checker.watches_left_out = false;
        self.locks.end_region(&mut self.reporter.due);
        self.report_due();
        self.empty_quarantine();
    }

    /// Frees all but the latest merged views. A pointer to one of those is still seen to race.
    pub fn retire_views(&mut self, kept: usize) {
        while self.retired.len() > kept
            && let Some(view) = self.retired.pop_front()
        {
            self.forget(view.bytes());
            // SAFETY: the detector allocated the view, and has merged it.
            unsafe { crate::heap::__libc_free(view.address as *mut c_void) };
        }
    }

    #[inline]
    pub fn forget(&mut self, bytes: Range<usize>) {
        if !bytes.is_empty() {
            self.locks.forget(bytes.clone());
            self.owners.forget(&bytes);
            self.checker.forget(bytes);
        }
    }
}
