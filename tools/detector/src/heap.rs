//! Blocks on the heap. A new one has no history, and a free is a write.
//!
//! If the block were used again at once, a later access to the old one would not be seen to race with
//! that free. So it waits in a quarantine until nothing is parallel, unless no other task can know of it.

use crate::calls::Site;
use crate::check::shadow::PAGE;
use crate::report::{self, Gap};
use crate::shared::shared;
use crate::thread::Thread;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::ops::Range;

/// With its shadow, this takes about 10 MB.
const MOST_QUARANTINED: usize = 3 << 19;
/// A large block keeps only its ends in memory, but the kernel still has to promise the rest.
const MOST_QUARANTINED_SPAN: usize = 1 << 30;
const MOST_PRIVATE: usize = 100_000;
/// What the allocator and the tables take for each block.
const OVERHEAD: usize = 32;

unsafe extern "C" {
    pub safe fn __libc_memalign(alignment: usize, size: usize) -> usize;
    pub fn __libc_free(block: *mut c_void);
}

/// What a report needs. It is small, since a program's blocks may be too.
#[derive(Clone, Copy)]
pub struct Block {
    /// It saturates.
    pub size: u32,
    pub allocated: Site,
}

pub type Blocks = FxHashMap<usize, Block>;

#[derive(Default)]
pub struct Heap {
    /// Blocks that only the running strand can know of.
    private: FxHashSet<usize>,
    quarantine: VecDeque<Range<usize>>,
    /// Where each of those was freed.
    pub freed: FxHashMap<usize, Site>,
    memory: usize,
    span: usize,
    has_overflowed: bool,
}

impl Heap {
    /// Another task may come to know of any block so far, without a race.
    #[inline(always)]
    pub fn publish(&mut self) {
        if !self.private.is_empty() {
            self.private.clear();
            self.private.shrink_to(64);
        }
    }
}

/// The pages that lie wholly within the bytes.
fn whole_pages(bytes: &Range<usize>) -> Range<usize> {
    bytes.start.next_multiple_of(PAGE)..bytes.end / PAGE * PAGE
}

fn memory_of(bytes: &Range<usize>) -> usize {
    bytes.len() - whole_pages(bytes).len() + OVERHEAD
}

/// # Safety
/// The address is that of a live block.
pub unsafe fn usable(address: usize) -> Range<usize> {
    // SAFETY: as the caller promises.
    address..address + unsafe { libc::malloc_usable_size(address as *mut c_void) }
}

impl Thread {
    pub fn allocated(&mut self, address: usize, size: usize, pc: usize) {
        if self.is_in_region() {
            self.forget(address..address + size.next_multiple_of(8));
            if self.heap.private.len() < MOST_PRIVATE {
                self.heap.private.insert(address);
            }
        }
        let outer = self.allocating_call.take();
        let pc =
            if self.is_checked_code(pc) { pc } else { outer.unwrap_or(self.calls.top().function) };
        let block =
            Block { size: size.try_into().unwrap_or(u32::MAX), allocated: self.calls.site(pc) };
        shared().blocks.insert(address, block);
    }

    /// # Safety
    /// The address is that of a live block, which the program gives up.
    pub unsafe fn free(&mut self, address: usize, pc: usize) {
        // SAFETY: as the caller promises.
        let bytes = unsafe { usable(address) };
        let is_private = self.heap.private.remove(&address);
        if !self.is_checking() {
            return self.release(bytes);
        }
        let outer = self.allocating_call.unwrap_or(self.calls.top().function);
        let pc = if self.is_checked_code(pc) { pc } else { outer };
        let site = self.calls.site(pc);
        self.check_free(bytes.clone(), site, !is_private);
        if is_private {
            self.release(bytes);
        } else if let Entry::Vacant(first_free) = self.heap.freed.entry(address) {
            first_free.insert(site);
            self.quarantine(bytes);
        }
    }

    fn quarantine(&mut self, bytes: Range<usize>) {
        let unused = whole_pages(&bytes);
        if !unused.is_empty() {
            // SAFETY: the program has given these bytes up.
            unsafe {
                libc::madvise(unused.start as *mut c_void, unused.len(), libc::MADV_DONTNEED)
            };
        }
        self.heap.memory += memory_of(&bytes);
        self.heap.span += bytes.len();
        self.heap.quarantine.push_back(bytes);
        while self.heap.memory > MOST_QUARANTINED
            || self.heap.span > MOST_QUARANTINED_SPAN && self.heap.quarantine.len() > 1
        {
            if !std::mem::replace(&mut self.heap.has_overflowed, true) {
                report::gap(Gap::Quarantine, None);
            }
            self.release_oldest();
        }
    }

    fn release_oldest(&mut self) -> Option<()> {
        let bytes = self.heap.quarantine.pop_front()?;
        self.heap.freed.remove(&bytes.start);
        self.heap.memory -= memory_of(&bytes);
        self.heap.span -= bytes.len();
        self.release(bytes);
        Some(())
    }

    pub fn empty_quarantine(&mut self) {
        while self.release_oldest().is_some() {}
    }

    fn release(&mut self, bytes: Range<usize>) {
        // With nothing parallel, old records do no harm, but a large block's take room.
        self.forget(if self.is_in_region() { bytes.clone() } else { whole_pages(&bytes) });
        shared().blocks.remove(&bytes.start);
        // SAFETY: the program has given the block up.
        unsafe { __libc_free(bytes.start as *mut c_void) };
    }
}
