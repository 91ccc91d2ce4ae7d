//! Guarded, lazily committed memory, and the one place through which every change of stack goes.

mod checkers;

pub use checkers::{declare_root, has_fake_frames, under_valgrind};

use crate::sync::{AtomicBool, AtomicUsize, Cell, Relaxed, keeping_errno};
use core::ffi::c_void;
use core::num::NonZeroUsize;
use core::ops::Range;
use core::ptr::{self, NonNull};
use nix::sys::mman::{MapFlags, MmapAdvise, ProtFlags, madvise, mmap_anonymous, mprotect, munmap};
use nix::sys::resource::{Resource, getrlimit};

/// The inaccessible gap below a mapping. A frame larger than the gap could step over it.
pub const GUARD: usize = 256 << 10;

/// Bytes of address space in all mappings.
static MAPPED: AtomicUsize = AtomicUsize::new(0);

static ARE_EXECUTABLE: AtomicBool = AtomicBool::new(false);

/// Makes the stacks that are mapped from now on executable, as gcc's trampolines need.
pub fn make_executable() {
    ARE_EXECUTABLE.store(true, Relaxed);
}

pub fn are_executable() -> bool {
    ARE_EXECUTABLE.load(Relaxed)
}

/// How much of the process's memory limits (`ulimit -v` and `-d`) all our mappings may add up to.
#[derive(Clone, Copy)]
pub enum Share {
    Any,
    OnePartIn(u64),
}

impl Share {
    fn allows(self, bytes: usize) -> bool {
        let Share::OnePartIn(parts) = self else { return true };
        [Resource::RLIMIT_AS, Resource::RLIMIT_DATA]
            .into_iter()
            .all(|limit| getrlimit(limit).is_ok_and(|(soft, _)| bytes as u64 <= soft / parts))
    }
}

/// Whether the process has a limit on memory.
pub fn is_limited() -> bool {
    !Share::OnePartIn(1).allows(usize::MAX)
}

pub fn page_size() -> usize {
    // SAFETY: `getauxval` has no precondition.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Zeroed memory that costs nothing until it is touched, with a guard at each end.
pub struct Mapping(Range<usize>);

impl Mapping {
    /// `None` when the kernel refuses.
    pub fn new(len: usize) -> Option<Mapping> {
        Mapping::placed(len, 0, Share::Any)
    }

    /// Asks for a mapping that ends at or below `limit`, unless that is 0; the kernel may put it
    /// elsewhere. Also `None` if it would exceed `share`.
    pub fn placed(len: usize, limit: usize, share: Share) -> Option<Mapping> {
        let len = len.next_multiple_of(page_size());
        let whole = NonZeroUsize::new(GUARD + len + page_size())?;
        let hint = NonZeroUsize::new(limit.saturating_sub(whole.get()));
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE | MapFlags::MAP_STACK;
        // SAFETY: without MAP_FIXED the mapping is new, and only its own pages are changed.
        keeping_errno(|| unsafe {
            // Counted first, so that a crowd of thieves cannot all take the last of the share.
            let total = MAPPED.fetch_add(whole.get(), Relaxed) + whole.get();
            let map = || mmap_anonymous(hint, whole, ProtFlags::PROT_NONE, flags).ok();
            let Some(base) = share.allows(total).then(map).flatten() else {
                MAPPED.fetch_sub(whole.get(), Relaxed);
                return None;
            };
            let start = base.byte_add(GUARD);
            let mapping = Mapping(start.as_ptr() as usize..start.as_ptr() as usize + len);
            mprotect(start, len, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE).ok()?;
            // A huge page would commit 2 MiB for a stack that uses 4 KiB. A kernel without huge
            // pages rejects the advice.
            let _ = madvise(start, len, MmapAdvise::MADV_NOHUGEPAGE);
            Some(mapping)
        })
    }

    /// The largest mapping that the kernel grants, of `len` bytes, or half that, and so on.
    pub fn up_to(len: usize) -> Option<Mapping> {
        let halves = core::iter::successors(Some(len), |len| Some(len / 2));
        halves.take_while(|&len| len >= page_size()).find_map(Mapping::new)
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn end(&self) -> usize {
        self.0.end
    }

    pub fn is_in_upper_guard(&self, address: usize) -> bool {
        (self.end()..self.end() + page_size()).contains(&address)
    }

    /// Gives the whole pages of `range` back to the kernel.
    ///
    /// # Safety
    /// Nothing may need their contents.
    pub unsafe fn decommit(&self, range: Range<usize>) {
        let start = range.start.max(self.start()).next_multiple_of(page_size());
        let end = range.end.min(self.end()) / page_size() * page_size();
        if let Some(pages) = NonNull::new(start as *mut c_void).filter(|_| start < end) {
            // SAFETY: the pages are this mapping's, and unused. Locked pages just stay.
            let _ =
                keeping_errno(|| unsafe { madvise(pages, end - start, MmapAdvise::MADV_DONTNEED) });
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let whole = GUARD + self.0.len() + page_size();
        MAPPED.fetch_sub(whole, Relaxed);
        if let Some(base) = NonNull::new((self.start() - GUARD) as *mut c_void) {
            // SAFETY: exactly the range that `placed` mapped.
            let _ = unsafe { munmap(base, whole) };
        }
    }
}

/// A range of memory that threads run on, one at a time.
pub struct Stack {
    bounds: Range<usize>,
    is_executable: AtomicBool,
    valgrind_id: Option<usize>,
    /// AddressSanitizer's side stack for the frames here, while no thread is on this stack.
    fake_stack: Cell<*mut c_void>,
}

impl Stack {
    /// A thread's own stack, which checkers know about already.
    pub fn native(bounds: Range<usize>) -> Stack {
        Stack {
            bounds,
            is_executable: AtomicBool::new(false),
            valgrind_id: None,
            fake_stack: Cell::new(ptr::null_mut()),
        }
    }

    pub fn new(bounds: Range<usize>) -> Stack {
        let mut stack = Stack::native(bounds);
        stack.valgrind_id = Some(checkers::register(&stack.bounds));
        stack.follow_glibc();
        stack
    }

    /// Makes one of our stacks executable if they are to be. True if that changed it.
    pub fn follow_glibc(&self) -> bool {
        if !are_executable() || self.is_executable.swap(true, Relaxed) {
            return false;
        }
        let start = NonNull::new(self.bounds.start as *mut c_void);
        let all = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE | ProtFlags::PROT_EXEC;
        // SAFETY: the pages are this stack's, and lose no permission.
        let protect = |start| unsafe { mprotect(start, self.bounds.len(), all) };
        start.is_some_and(|start| keeping_errno(|| protect(start)).is_ok())
    }

    pub fn bounds(&self) -> &Range<usize> {
        &self.bounds
    }

    /// Declares that the frames below `sp` on this stack, the running one, will never return.
    #[inline]
    pub fn abandon_below(&self, sp: usize) {
        checkers::forget_frames(crate::arch::stack_pointer()..sp);
    }

    /// Declares that the thread is about to jump from this stack to `sp` on `other`.
    #[inline]
    pub fn switch_to(&self, other: &Stack, sp: usize) {
        checkers::switch(&self.fake_stack, &other.bounds, &other.fake_stack, sp);
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if let Some(id) = self.valgrind_id {
            checkers::deregister(id, self.fake_stack.get());
        }
    }
}
