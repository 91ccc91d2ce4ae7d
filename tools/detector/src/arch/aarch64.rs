//! x86_64.rs says what each of these is for.

use super::Call;
use std::arch::asm;

#[inline(always)]
fn words() -> *mut usize {
    let address;
    // SAFETY: only computes this thread's address of the words.
    unsafe {
        asm!("mrs {0}, tpidr_el0", "adrp {1}, :gottprel:caracal_race_words",
            "ldr {1}, [{1}, :gottprel_lo12:caracal_race_words]", "add {0}, {0}, {1}",
            out(reg) address, out(reg) _, options(nostack, preserves_flags, pure, nomem));
    }
    address
}

#[inline(always)]
pub fn word<const OFFSET: usize>() -> usize {
    // SAFETY: reads this thread's own word.
    unsafe { words().byte_add(OFFSET).read_volatile() }
}

#[inline(always)]
pub fn set_word<const OFFSET: usize>(value: usize) {
    // SAFETY: writes this thread's own word.
    unsafe { words().byte_add(OFFSET).write_volatile(value) }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let value;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) value, options(nostack, preserves_flags, nomem)) };
    value
}

pub const FRAME_REGISTERS: [u16; 2] = [31, 29];

macro_rules! jump {
    () => {
        "b {}"
    };
}

macro_rules! pass_caller {
    ($count:tt) => {
        concat!("mov x", $count, ", x30")
    };
}

macro_rules! pass_frame {
    (1) => {
        "mov x2, sp; mov x3, x29"
    };
    (2) => {
        "mov x3, sp; mov x4, x29"
    };
}

macro_rules! intercept {
    () => {
        "adrp x9, {0}; add x9, x9, :lo12:{0}; b caracal_race_intercept"
    };
}

macro_rules! define_interception {
    ($before:path, $after:path) => {
        std::arch::global_asm!(
            ".pushsection .text.caracal_race_intercept,\"ax\",%progbits; .p2align 2",
            ".globl caracal_race_intercept; .hidden caracal_race_intercept",
            "caracal_race_intercept: .cfi_startproc",
            "mrs x10, tpidr_el0; adrp x11, :gottprel:caracal_race_words",
            "ldr x11, [x11, :gottprel_lo12:caracal_race_words]; add x10, x10, x11",
            "ldr x10, [x10, {thread}]; cbnz x10, 2f",
            "ldr x16, [x9]; cbz x16, 2f",
            "br x16",
            "2: sub sp, sp, 240; .cfi_adjust_cfa_offset 240",
            "str x30, [sp, 200]; .cfi_offset x30, -40",
            "stp x0, x1, [sp]; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]",
            "stp q0, q1, [sp, 64]; stp q2, q3, [sp, 96]; stp q4, q5, [sp, 128]; stp q6, q7, [sp, 160]",
            "stp x8, x9, [sp, 224]",
            "mov x0, sp; bl {before}",
            "tst w0, 1",
            "ldp x0, x1, [sp]; ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]",
            "ldp q0, q1, [sp, 64]; ldp q2, q3, [sp, 96]; ldp q4, q5, [sp, 128]; ldp q6, q7, [sp, 160]",
            "ldr x8, [sp, 224]; ldp x16, x30, [sp, 192]",
            "b.eq 3f",
            "blr x16",
            "str x0, [sp, 208]; str x1, [sp, 224]; str q0, [sp, 64]",
            "mov x0, sp; bl {after}",
            "ldr x0, [sp, 208]; ldr x1, [sp, 224]; ldr q0, [sp, 64]; ldr x30, [sp, 200]",
            "adr x16, 4f",
            "3: add sp, sp, 240; .cfi_adjust_cfa_offset -240; .cfi_restore x30",
            "br x16",
            "4: ret; .cfi_endproc; .popsection",
            thread = const crate::arch::THREAD, before = sym $before, after = sym $after,
        );
    };
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    stack: usize,
    integers_end: usize,
    vectors_end: usize,
    integer_offset: i32,
    vector_offset: i32,
}

impl VaList {
    pub fn of(call: &Call, copy: &Call, fixed: usize) -> VaList {
        let start = std::ptr::from_ref(copy).expose_provenance();
        let (integers_end, vectors_end) = (start + 64, start + 192);
        let integer_offset = 8 * fixed as i32 - 64;
        VaList {
            stack: std::ptr::from_ref(call).addr() + 240,
            integers_end,
            vectors_end,
            integer_offset,
            vector_offset: -128,
        }
    }

    /// # Safety
    /// The list has such an argument next.
    pub unsafe fn integer(&mut self) -> usize {
        let at = if self.integer_offset < 0 {
            self.integer_offset += 8;
            self.integers_end.wrapping_add_signed(self.integer_offset as isize - 8)
        } else {
            self.stack += 8;
            self.stack - 8
        };
        // SAFETY: as the caller promises.
        unsafe { *(at as *const usize) }
    }

    pub fn skip_float(&mut self, is_long: bool) {
        if self.vector_offset < 0 {
            self.vector_offset += 16;
        } else if is_long {
            self.stack = self.stack.next_multiple_of(16) + 16;
        } else {
            self.stack += 8;
        }
    }
}
