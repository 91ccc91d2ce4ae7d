//! The allocator and mappings. Blocks are glibc's own, under the names that it keeps for wrappers.

use super::{Visit, after, before};
use crate::heap::{__libc_free, __libc_memalign, usable};
use crate::thread;
use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> usize;
    safe fn __libc_calloc(count: usize, size: usize) -> usize;
    fn __libc_realloc(block: usize, size: usize) -> usize;
}

/// The detector's own. A hook may run in the middle of a `malloc` that the program has written itself.
struct Direct;

#[global_allocator]
static ALLOCATOR: Direct = Direct;

// SAFETY: these are glibc's allocator.
unsafe impl GlobalAlloc for Direct {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        __libc_memalign(layout.align(), layout.size()) as *mut u8
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: as the caller promises.
        unsafe { __libc_free(block.cast()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        assert!(layout.align() <= align_of::<libc::max_align_t>());
        // SAFETY: as the caller promises.
        unsafe { __libc_realloc(block.addr(), size) as *mut u8 }
    }
}

hook!(malloc, 1, allocate);
hook!(calloc, 2, allocate_zeroed);
hook!(memalign, 2, allocate_aligned);
hook!(aligned_alloc, 2, allocate_aligned);
hook!(posix_memalign, 3, allocate_into);
hook!(realloc, 2, reallocate);
hook!(reallocarray, 3, reallocate_array);
hook!(free, 1, give_up);

fn noted(block: usize, size: usize, pc: usize) -> usize {
    if block != 0 {
        thread::with(|thread| thread.allocated(block, size, pc));
    }
    block
}

extern "C" fn allocate(size: usize, pc: usize) -> usize {
    noted(__libc_malloc(size), size, pc)
}

extern "C" fn allocate_zeroed(count: usize, size: usize, pc: usize) -> usize {
    noted(__libc_calloc(count, size), count.wrapping_mul(size), pc)
}

extern "C" fn allocate_aligned(alignment: usize, size: usize, pc: usize) -> usize {
    noted(__libc_memalign(alignment, size), size, pc)
}

extern "C" fn allocate_into(result: &mut usize, alignment: usize, size: usize, pc: usize) -> c_int {
    if !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return libc::EINVAL;
    }
    match allocate_aligned(alignment, size, pc) {
        0 => return libc::ENOMEM,
        block => *result = block,
    }
    let address = std::ptr::from_mut(result).addr();
    thread::with(|thread| {
        thread.is_checked_code(pc).then(|| thread.access(address, size_of::<usize>(), true, pc))
    });
    0
}

unsafe extern "C" fn give_up(block: usize, pc: usize) {
    // SAFETY: the program gives up a block of its own.
    unsafe {
        if block != 0 && thread::with(|thread| thread.free(block, pc)).is_none() {
            __libc_free(block as *mut c_void);
        }
    }
}

/// Where it could race, it always moves the block, as it might in another run.
unsafe extern "C" fn reallocate(old: usize, size: usize, pc: usize) -> usize {
    let could_race = thread::with(|thread| thread.is_in_region());
    // SAFETY: the program gives up a block of its own, and both blocks have the bytes that are copied.
    unsafe {
        if old == 0 || could_race != Some(true) {
            let new = __libc_realloc(old, size);
            if new != 0 || size == 0 {
                thread::with(|thread| thread.heap.drop_block(old));
            }
            return noted(new, size, pc);
        }
        let new = if size == 0 { 0 } else { allocate(size, pc) };
        if new != 0 {
            std::ptr::copy_nonoverlapping(
                old as *const u8,
                new as *mut u8,
                size.min(usable(old).len()),
            );
        }
        if new != 0 || size == 0 {
            give_up(old, pc);
        }
        new
    }
}

unsafe extern "C" fn reallocate_array(old: usize, count: usize, size: usize, pc: usize) -> usize {
    // SAFETY: as for `realloc`, which fails for so large a size.
    unsafe { reallocate(old, count.saturating_mul(size), pc) }
}

fn mapped(visit: &mut Visit, size: usize) {
    if visit.result() != libc::MAP_FAILED.addr() {
        visit.thread.forget(visit.result()..visit.result() + size);
    }
}

/// The write is kept for a call that may leave the bytes in use.
fn unmapped(visit: &mut Visit, is_kept: bool) {
    let bytes = visit[0]..visit[0].saturating_add(visit[1]);
    if visit.thread.is_checking() && visit.thread.is_checked_code(visit.call.caller) {
        let site = visit.thread.calls.site(visit.call.caller);
        visit.thread.check_free(bytes.clone(), site, is_kept);
    }
    if !is_kept {
        visit.thread.forget(bytes);
    }
}

fn is_fixed(visit: &Visit) -> bool {
    visit[3] as c_int & libc::MAP_FIXED != 0
}

fn remapped(visit: &mut Visit) {
    if visit.result() != visit[0] {
        mapped(visit, visit[2]);
    } else if visit[2] > visit[1] {
        visit.thread.forget(visit[0] + visit[1]..visit[0] + visit[2]);
    }
}

models! { Always:
    "mmap" "mmap64" => after(|v| if is_fixed(v) { unmapped(v, true) } else { mapped(v, v[1]) });
    "mremap" => super::around(|v| unmapped(v, true), remapped);
    "munmap" => before(|v| unmapped(v, false));
    // The forms of `new`.
    "_Znwm" "_Znam" "_ZnwmSt11align_val_t" "_ZnamSt11align_val_t" "_ZnwmRKSt9nothrow_t" "_ZnamRKSt9nothrow_t"
        => before(|v| v.allocates());
}
