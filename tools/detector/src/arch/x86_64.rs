use super::Call;
use std::arch::asm;

#[inline(always)]
pub fn word<const OFFSET: usize>() -> usize {
    let value;
    // SAFETY: reads this thread's own word.
    unsafe {
        asm!("mov {0}, [rip + caracal_race_words@gottpoff]", "mov {0}, fs:[{0} + {1}]",
            out(reg) value, const OFFSET, options(nostack, preserves_flags, readonly));
    }
    value
}

#[inline(always)]
pub fn set_word<const OFFSET: usize>(value: usize) {
    let offset: usize;
    // SAFETY: writes this thread's own word.
    unsafe {
        asm!("mov {}, [rip + caracal_race_words@gottpoff]", out(reg) offset, options(nostack, pure, nomem));
        asm!("mov fs:[{} + {}], {}", in(reg) offset, const OFFSET, in(reg) value, options(nostack, preserves_flags));
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let value;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) value, options(nostack, preserves_flags, nomem)) };
    value
}

/// DWARF's numbers for the stack pointer and the frame pointer.
pub const FRAME_REGISTERS: [u16; 2] = [7, 6];

macro_rules! jump {
    () => {
        "jmp {}"
    };
}

macro_rules! pass_caller {
    (0) => {
        "mov rdi, [rsp]"
    };
    (1) => {
        "mov rsi, [rsp]"
    };
    (2) => {
        "mov rdx, [rsp]"
    };
    (3) => {
        "mov rcx, [rsp]"
    };
    (4) => {
        "mov r8, [rsp]"
    };
    (5) => {
        "mov r9, [rsp]"
    };
}

macro_rules! pass_frame {
    (1) => {
        "lea rdx, [rsp + 8]; mov rcx, rbp"
    };
    (2) => {
        "lea rcx, [rsp + 8]; mov r8, rbp"
    };
}

/// Goes to `caracal_race_intercept` with the address of a model.
macro_rules! intercept {
    () => {
        "lea r11, [rip + {}]; jmp caracal_race_intercept"
    };
}

/// Defines `caracal_race_intercept`. A model's first word is its library's function, once that is known.
///
/// It calls `$before` with the `Call`, and then the target. If that gave false it jumps to the target,
/// which so finds any arguments on the stack. Otherwise it calls `$after` at the end. No Rust frame is on
/// the stack while the target runs, so the target may throw or be cancelled.
macro_rules! define_interception {
    ($before:path, $after:path) => {
        std::arch::global_asm!(
            ".pushsection .text.caracal_race_intercept,\"ax\",@progbits",
            ".globl caracal_race_intercept; .hidden caracal_race_intercept",
            "caracal_race_intercept: .cfi_startproc",
            "mov r10, [rip + caracal_race_words@gottpoff]",
            "cmp qword ptr fs:[r10 + {thread}], 0; jne 2f",
            "mov r10, [r11]; test r10, r10; jz 2f",
            "jmp r10",
            "2: sub rsp, 248; .cfi_adjust_cfa_offset 248",
            "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movaps [rsp + 48 + 16 * \\n], xmm\\n; .endr",
            "mov [rsp + 224], rax; mov [rsp + 232], r11",
            "mov rax, [rsp + 248]; mov [rsp + 200], rax",
            "mov rdi, rsp; call {before}",
            "test al, al",
            "mov rdi, [rsp]; mov rsi, [rsp + 8]; mov rdx, [rsp + 16]",
            "mov rcx, [rsp + 24]; mov r8, [rsp + 32]; mov r9, [rsp + 40]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movaps xmm\\n, [rsp + 48 + 16 * \\n]; .endr",
            "mov rax, [rsp + 224]; mov r11, [rsp + 192]",
            "jnz 3f",
            "add rsp, 248; .cfi_adjust_cfa_offset -248",
            "jmp r11",
            ".cfi_adjust_cfa_offset 248",
            "3: call r11",
            "mov [rsp + 208], rax; mov [rsp + 224], rdx; movaps [rsp + 48], xmm0",
            "mov rdi, rsp; call {after}",
            "mov rax, [rsp + 208]; mov rdx, [rsp + 224]; movaps xmm0, [rsp + 48]",
            "add rsp, 248; .cfi_adjust_cfa_offset -248",
            "ret; .cfi_endproc; .popsection",
            thread = const crate::arch::THREAD, before = sym $before, after = sym $after,
        );
    };
}

/// C's `va_list`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    vector_offset: u32,
    stack: usize,
    registers: usize,
}

impl VaList {
    /// The arguments that follow `fixed` integers. It reads the registers from `copy`.
    pub fn of(call: &Call, copy: &Call, fixed: usize) -> VaList {
        let start = std::ptr::from_ref(copy).expose_provenance();
        VaList {
            integer_offset: 8 * fixed as u32,
            vector_offset: 48,
            stack: std::ptr::from_ref(call).addr() + 256,
            registers: start,
        }
    }

    /// # Safety
    /// The list has such an argument next.
    pub unsafe fn integer(&mut self) -> usize {
        let at = if self.integer_offset < 48 {
            self.integer_offset += 8;
            self.registers + self.integer_offset as usize - 8
        } else {
            self.stack += 8;
            self.stack - 8
        };
        // SAFETY: as the caller promises.
        unsafe { *(at as *const usize) }
    }

    pub fn skip_float(&mut self, is_long: bool) {
        if is_long {
            self.stack = self.stack.next_multiple_of(16) + 16;
        } else if self.vector_offset < 176 {
            self.vector_offset += 16;
        } else {
            self.stack += 8;
        }
    }
}
