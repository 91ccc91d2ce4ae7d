//! Blocks on the heap. A new one has no history, and a free is a write.
//!
//! If the block were used again at once, a later access to the old one would not be seen to race with
//! that free. So it waits in a quarantine while a parallel strand that may know of it is yet to run.
//!
//! Such a strand either comes after the allocation, or has read the address from where a parallel strand
//! put it. That is a race itself, unless the store was under a lock or atomic, and so *published* it.

use crate::calls::Site;
use crate::check::order::{NO_TASK, Task};
use crate::check::shadow::PAGE;
use crate::report::{self, Gap};
use crate::shared::shared;
use crate::thread::Thread;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;

/// Beyond the most that the program has had in use. With its shadow, this takes about 10 MB.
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
    /// The blocks of this region that are not published, each with the task that allocated it.
    private: FxHashMap<usize, Task>,
    /// Each block's end, by that task and its start. Other blocks have `NO_TASK`.
    quarantine: BTreeMap<(Task, usize), usize>,
    /// Where each of those was freed.
    pub freed: FxHashMap<usize, Site>,
    memory: usize,
    span: usize,
    /// The bytes of the program's blocks, with those in the quarantine, and the most that it has had without.
    allocated: usize,
    pub most_in_use: usize,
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

    /// For a block that the allocator has back.
    pub fn drop_block(&mut self, address: usize) {
        self.private.remove(&address);
        if let Some(block) = shared().blocks.remove(&address) {
            self.allocated = self.allocated.saturating_sub(block.size as usize + OVERHEAD);
        }
    }

    /// Task numbers are about to change.
    pub fn renumber(&mut self) {
        self.publish();
        let private = self.quarantine.split_off(&(NO_TASK + 1, 0));
        self.quarantine
            .extend(private.into_iter().map(|((_, start), end)| ((NO_TASK, start), end)));
    }
}

/// The block that has this address among its first words.
pub fn block_near(address: usize) -> Option<Range<usize>> {
    let (shared, word) = (shared(), size_of::<usize>());
    let mut starts = (0..3).map(|back| (address / word - back) * word);
    starts.find_map(|start| Some(start..start + shared.blocks.get(&start)?.size as usize))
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
                self.heap.private.insert(address, self.checker.order.current);
            }
        }
        let outer = self.allocating_call.take();
        let pc =
            if self.is_checked_code(pc) { pc } else { outer.unwrap_or(self.calls.top().function) };
        let block =
            Block { size: size.try_into().unwrap_or(u32::MAX), allocated: self.calls.site(pc) };
        shared().blocks.insert(address, block);
        let heap = &mut self.heap;
        heap.allocated += block.size as usize + OVERHEAD;
        let freed = heap.span + OVERHEAD * heap.quarantine.len();
        heap.most_in_use = heap.most_in_use.max(heap.allocated.saturating_sub(freed));
    }

    /// # Safety
    /// The address is that of a live block, which the program gives up.
    pub unsafe fn free(&mut self, address: usize, pc: usize) {
        // SAFETY: as the caller promises.
        let bytes = unsafe { usable(address) };
        let is_repeat = !self.heap.freed.is_empty() && self.heap.freed.contains_key(&address);
        let maker = self.heap.private.get(&address).copied().unwrap_or(NO_TASK);
        if self.is_checking() {
            let outer = self.allocating_call.unwrap_or(self.calls.top().function);
            let pc = if self.is_checked_code(pc) { pc } else { outer };
            let site = self.calls.site(pc);
            let may_be_used = self.checker.order.comes_before_others(maker);
            self.check_free(bytes.clone(), site, may_be_used || is_repeat);
            if may_be_used && !is_repeat {
                self.heap.freed.insert(address, site);
                return self.quarantine(bytes, maker);
            }
        }
        if !is_repeat {
            self.release(bytes);
        }
    }

    fn quarantine(&mut self, bytes: Range<usize>, maker: Task) {
        let unused = whole_pages(&bytes);
        if !unused.is_empty() {
            // SAFETY: the program has given these bytes up.
            unsafe {
                libc::madvise(unused.start as *mut c_void, unused.len(), libc::MADV_DONTNEED)
            };
        }
        self.heap.memory += memory_of(&bytes);
        self.heap.span += bytes.len();
        self.heap.quarantine.insert((maker, bytes.start), bytes.end);
        while (self.heap.memory > MOST_QUARANTINED + self.heap.most_in_use
            || self.heap.span > MOST_QUARANTINED_SPAN + self.heap.most_in_use)
            && let Some(((_, start), end)) = self.heap.quarantine.pop_first()
        {
            if !std::mem::replace(&mut self.heap.has_overflowed, true) {
                report::gap(Gap::Quarantine, None);
            }
            self.end_quarantine(start..end);
        }
    }

    fn end_quarantine(&mut self, bytes: Range<usize>) {
        self.heap.freed.remove(&bytes.start);
        self.heap.memory -= memory_of(&bytes);
        self.heap.span -= bytes.len();
        self.release(bytes);
    }

    /// For the end of a child: no strand that is yet to run is parallel with it and knows of its blocks.
    #[inline(always)]
    pub fn release_blocks_of_child(&mut self) {
        if !self.heap.quarantine.is_empty() {
            self.release_from(self.checker.order.running_child());
        }
    }

    #[inline(never)]
    fn release_from(&mut self, first: Task) {
        while let Some(last) = self.heap.quarantine.last_entry().filter(|it| it.key().0 >= first) {
            let ((_, start), end) = last.remove_entry();
            if self.heap.private.contains_key(&start) {
                self.end_quarantine(start..end);
            } else {
                self.heap.quarantine.insert((NO_TASK, start), end);
            }
        }
    }

    pub fn empty_quarantine(&mut self) {
        while let Some(((_, start), end)) = self.heap.quarantine.pop_first() {
            self.end_quarantine(start..end);
        }
        self.heap.publish();
    }

    fn release(&mut self, bytes: Range<usize>) {
        // With nothing parallel, old records do no harm, but a large block's take room.
        self.forget(if self.is_in_region() { bytes.clone() } else { whole_pages(&bytes) });
        self.heap.drop_block(bytes.start);
        // SAFETY: the program has given the block up.
        unsafe { __libc_free(bytes.start as *mut c_void) };
    }
}
