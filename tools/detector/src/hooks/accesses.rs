//! ThreadSanitizer's hooks for calls and plain accesses. Nearly all of a run's time is spent here.

use crate::arch::{QUICK, THREAD};
use crate::check::quick::Series;
use crate::check::shadow::GRAIN;
use crate::thread::{self, Thread, note_if_on_stack};

#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {}

hook_with_frame!(__tsan_func_entry, 1, enter);

extern "C" fn enter(call: usize, function: usize, stack_pointer: usize, frame_pointer: usize) {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(call: usize, function: usize, stack_pointer: usize, frame_pointer: usize) {
        thread::with_started(|thread| {
            thread.calls.grow();
            thread.calls.enter(call, function, stack_pointer, frame_pointer);
        });
    }
    // SAFETY: nothing else is called meanwhile.
    match unsafe { thread::peek::<THREAD>() } {
        Some(thread) if !thread.calls.is_full() => {
            thread.calls.enter(call, function, stack_pointer, frame_pointer)
        }
        _ => slowly(call, function, stack_pointer, frame_pointer),
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_func_exit() {
    // SAFETY: nothing else is called meanwhile.
    if let Some(thread) = unsafe { thread::peek::<THREAD>() } {
        thread.calls.leave();
    }
}

#[inline(never)]
extern "C" fn access<const SIZE: usize, const IS_WRITE: bool>(address: usize, pc: usize) {
    // SAFETY: nothing else is called meanwhile.
    let Some(Thread { checker, calls, stack_low, .. }) = (unsafe { thread::peek::<QUICK>() })
    else {
        return check_in_region(address, SIZE, pc, IS_WRITE);
    };
    let is_done = if SIZE < GRAIN {
        address % GRAIN + SIZE <= GRAIN && checker.is_needless::<IS_WRITE>(address)
    } else {
        checker.access_quickly::<IS_WRITE>(address, SIZE / GRAIN, || {
            note_if_on_stack(stack_low, address);
            calls.site_quickly(pc)
        })
    };
    if !is_done {
        access_again::<SIZE, IS_WRITE>(address, pc);
    }
}

/// Mostly, all that was lacking was the site of a function's first access.
#[inline(never)]
extern "C" fn access_again<const SIZE: usize, const IS_WRITE: bool>(address: usize, pc: usize) {
    // SAFETY: nothing else is called meanwhile.
    let is_done = unsafe { thread::peek::<QUICK>() }.is_some_and(|thread| {
        note_if_on_stack(&mut thread.stack_low, address);
        let (bytes, checker) = (address..address + SIZE, &mut thread.checker);
        thread.calls.site_if_known(pc).is_some_and(|site| match SIZE {
            ..GRAIN => {
                address % GRAIN + SIZE <= GRAIN && checker.part_quickly::<IS_WRITE>(bytes, site)
            }
            _ => checker.access_quickly::<IS_WRITE>(address, SIZE / GRAIN, || Some(site)),
        })
    });
    if !is_done {
        sweep::<IS_WRITE>(address, SIZE, pc);
    }
}

#[inline(always)]
fn is_swept(series: Series, is_write: bool) -> bool {
    // SAFETY: nothing else is called meanwhile.
    unsafe { thread::peek::<QUICK>() }
        .is_some_and(|thread| thread.checker.swept.has(series, is_write))
}

#[inline(never)]
extern "C" fn sweep<const IS_WRITE: bool>(address: usize, size: usize, pc: usize) {
    // SAFETY: nothing else is called meanwhile.
    let Some(thread) = (unsafe { thread::peek::<QUICK>() }) else {
        return check_in_region(address, size, pc, IS_WRITE);
    };
    note_if_on_stack(&mut thread.stack_low, address);
    let bytes = address..address.wrapping_add(size);
    match thread.calls.site_if_known(pc) {
        Some(site) if thread.checker.sweep_quickly::<IS_WRITE>(bytes, site) => {
            thread.checker.swept.add(Series { address, size, stride: 0, count: 1 }, IS_WRITE);
        }
        _ => check(address, size, pc, IS_WRITE),
    }
}

#[inline(always)]
fn check_in_region(address: usize, size: usize, pc: usize, is_write: bool) {
    // SAFETY: nothing else is called meanwhile.
    if unsafe { thread::peek::<THREAD>() }.is_some_and(|thread| thread.is_in_region()) {
        check(address, size, pc, is_write);
    }
}

#[inline(never)]
extern "C" fn check(address: usize, size: usize, pc: usize, is_write: bool) {
    thread::with(|thread| thread.access(address, size, is_write, pc));
}

macro_rules! accesses {
    ($($size:literal: $($read:ident)*, $($write:ident)*;)*) => {$(
        $(hook!($read, 1, access::<$size, false>);)*
        $(hook!($write, 1, access::<$size, true>);)*
    )*};
}

accesses! {
    1: __tsan_read1 __tsan_volatile_read1, __tsan_write1 __tsan_volatile_write1 __tsan_read_write1;
    2: __tsan_read2 __tsan_volatile_read2 __tsan_unaligned_read2 __tsan_unaligned_volatile_read2,
       __tsan_write2 __tsan_volatile_write2 __tsan_unaligned_write2 __tsan_unaligned_volatile_write2
       __tsan_read_write2 __tsan_unaligned_read_write2;
    4: __tsan_read4 __tsan_volatile_read4 __tsan_unaligned_read4 __tsan_unaligned_volatile_read4,
       __tsan_write4 __tsan_volatile_write4 __tsan_unaligned_write4 __tsan_unaligned_volatile_write4
       __tsan_read_write4 __tsan_unaligned_read_write4;
    8: __tsan_read8 __tsan_volatile_read8 __tsan_unaligned_read8 __tsan_unaligned_volatile_read8 __tsan_vptr_read,
       __tsan_write8 __tsan_volatile_write8 __tsan_unaligned_write8 __tsan_unaligned_volatile_write8
       __tsan_read_write8 __tsan_unaligned_read_write8;
    16: __tsan_read16 __tsan_volatile_read16 __tsan_unaligned_read16 __tsan_unaligned_volatile_read16,
       __tsan_write16 __tsan_volatile_write16 __tsan_unaligned_write16 __tsan_unaligned_volatile_write16
       __tsan_read_write16 __tsan_unaligned_read_write16;
}

extern "C" fn sized<const IS_WRITE: bool>(address: usize, size: usize, pc: usize) {
    match size {
        4 => access::<4, IS_WRITE>(address, pc),
        8 => access::<8, IS_WRITE>(address, pc),
        16 => access::<16, IS_WRITE>(address, pc),
        _ if is_swept(Series { address, size, stride: 0, count: 1 }, IS_WRITE) => {}
        _ => sweep::<IS_WRITE>(address, size, pc),
    }
}

extern "C" fn strided<const IS_WRITE: bool>(
    address: usize,
    size: usize,
    stride: isize,
    count: usize,
    pc: usize,
) {
    #[inline(never)]
    extern "C" fn each<const IS_WRITE: bool>(
        address: usize,
        size: usize,
        stride: isize,
        count: usize,
        pc: usize,
    ) {
        // SAFETY: each reference is gone before the next call.
        unsafe {
            if thread::peek::<THREAD>().is_some_and(|thread| thread.is_checking()) {
                for index in 0..count as isize {
                    sized::<IS_WRITE>(address.wrapping_add_signed(index * stride), size, pc);
                }
            }
            if let Some(thread) = thread::peek::<QUICK>() {
                thread.checker.swept.add(Series { address, size, stride, count }, IS_WRITE);
            }
        }
    }
    if count <= 1 || stride == 0 {
        sized::<IS_WRITE>(address, size * count.min(1), pc);
    } else if stride.unsigned_abs() <= size {
        let span = stride.unsigned_abs() * (count - 1);
        sized::<IS_WRITE>(if stride < 0 { address - span } else { address }, span + size, pc);
    } else if !is_swept(Series { address, size, stride, count }, IS_WRITE) {
        each::<IS_WRITE>(address, size, stride, count, pc);
    }
}

hook!(__tsan_read_range, 2, sized::<false>);
hook!(__tsan_write_range, 2, sized::<true>);
hook!(caracal_race_read, 2, sized::<false>);
hook!(caracal_race_write, 2, sized::<true>);
hook!(caracal_race_read_strided, 4, strided::<false>);
hook!(caracal_race_write_strided, 4, strided::<true>);
hook!(__tsan_vptr_update, 2, update_vptr);

extern "C" fn update_vptr(address: usize, _: usize, pc: usize) {
    access::<8, true>(address, pc);
}

#[unsafe(no_mangle)]
extern "C" fn caracal_race_forget(address: usize, size: usize) {
    thread::with(|thread| thread.is_in_region().then(|| thread.forget(address..address + size)));
}

hook!(__tsan_memcpy, 3, copy);
hook!(__tsan_memmove, 3, copy);
hook!(__tsan_memset, 3, fill);

unsafe extern "C" fn copy(to: usize, from: usize, size: usize, pc: usize) -> usize {
    sized::<false>(from, size, pc);
    sized::<true>(to, size, pc);
    // SAFETY: the program asked for this.
    thread::unwatched(|| unsafe { libc::memmove(to as *mut _, from as *const _, size) }).addr()
}

unsafe extern "C" fn fill(to: usize, byte: i32, size: usize, pc: usize) -> usize {
    sized::<true>(to, size, pc);
    // SAFETY: the program asked for this.
    thread::unwatched(|| unsafe { libc::memset(to as *mut _, byte, size) }).addr()
}
