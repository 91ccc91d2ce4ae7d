//! x86-64.
//!
//! A spawning function addresses its locals from rbp, so its continuation can run with rsp on
//! another stack:
//!
//! ```text
//!        the victim's stack              the thief's stack
//!   | return address          |     | fiber header            |
//!   | caller's rbp            |<-+  | slack                   |
//!   | locals, with the frame  |  |  |                         |<- thief's rsp
//!   |                         |  |  | the continuation's      |
//!   | the child (home rsp)    |  |  | callees                 |
//!                                +---- thief's rbp
//! ```

use super::jump::{Context, FloatMode, Jump, Site};
use core::arch::{asm, naked_asm};
use core::mem::offset_of;

/// DWARF's number for rbp.
pub const FRAME_POINTER_REGISTER: i32 = 6;

/// Where `caracal_rt_save_and_call` keeps its return address in a frame.
pub const SAVED_RETURN_ADDRESS: usize = 80;

/// Bytes below the stack pointer that a function may use without moving it.
pub const RED_ZONE: usize = 128;

/// rbp, rbx and r12 to r15: the registers that a call preserves.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Preserved([usize; 6]);

pub type CallSite = Site<Preserved>;

impl Preserved {
    pub fn frame_pointer(&self) -> usize {
        self.0[0]
    }
}

// The accessors are not `pure`, so the compiler cannot reuse what one gave on another thread.

#[inline(always)]
pub fn own_worker() -> usize {
    let value;
    // SAFETY: an initial-exec read of the library's own thread-local word.
    unsafe {
        asm!(
            "mov {0}, [rip + caracal_own_worker@GOTTPOFF]",
            "mov {0}, fs:[{0}]",
            out(reg) value,
            options(nostack, preserves_flags),
        );
    }
    value
}

macro_rules! tls_setter {
    ($name:ident, $symbol:literal) => {
        #[inline(always)]
        pub fn $name(value: usize) {
            // SAFETY: an initial-exec write of the library's own thread-local word.
            unsafe {
                asm!(
                    concat!("mov {offset}, [rip + ", $symbol, "@GOTTPOFF]"),
                    "mov fs:[{offset}], {value}",
                    offset = out(reg) _,
                    value = in(reg) value,
                    options(nostack, preserves_flags),
                );
            }
        }
    };
}
tls_setter!(set_own_worker, "caracal_own_worker");
tls_setter!(set_tls_worker, "__cilkrts_tls_worker");
tls_setter!(set_tls_header, "__cilkrts_current_fh");

#[inline(always)]
pub fn stack_pointer() -> usize {
    let sp;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// Starts to fetch the cache line at any address as its only holder. A read and then a write take two transfers.
#[inline(always)]
pub fn prefetch_to_write(address: usize) {
    // SAFETY: a prefetch never faults.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) };
}

/// The same for a line that others are reading too.
#[inline(always)]
pub fn prefetch_to_read(address: usize) {
    // SAFETY: as above.
    unsafe {
        asm!("prefetcht0 [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

/// A clock that costs under half of the system's. Its rate is taken to be 3 GHz.
#[inline(always)]
pub fn rough_nanoseconds() -> u64 {
    // SAFETY: reads a counter.
    unsafe { core::arch::x86_64::_rdtsc() / 3 }
}

/// The instruction and stack pointers of the code that a signal interrupted.
pub fn interrupted_at(context: &libc::ucontext_t) -> [usize; 2] {
    [libc::REG_RIP, libc::REG_RSP]
        .map(|register| context.uc_mcontext.gregs[register as usize] as usize)
}

impl FloatMode {
    #[inline]
    pub fn current() -> FloatMode {
        let mut mxcsr = 0u32;
        // SAFETY: stores four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mxcsr, options(nostack, preserves_flags)) };
        FloatMode(mxcsr as usize)
    }

    /// The mode that was saved with `context`. Under `-fcf-protection` a spawn overwrites it with
    /// the shadow-stack pointer, usually 0, and loading that would unmask every exception.
    #[inline]
    pub fn saved_in(context: &Context) -> Option<FloatMode> {
        let mxcsr = context.extra as u32 as usize;
        (1..=0xffff).contains(&mxcsr).then_some(FloatMode(mxcsr))
    }
}

/// Takes the jump that rax points at.
///
/// `fesetround` sets the rounding mode in MXCSR and in the x87 control word, and `fegetround` reads
/// the latter. Programs save only MXCSR, so a change of mode there is copied to the x87.
#[unsafe(naked)]
pub unsafe extern "C" fn jump() -> ! {
    naked_asm!(
        ".cfi_startproc",
        // There is no caller to unwind to.
        ".cfi_undefined rip",
        "stmxcsr [rsp - 8]",
        "mov ecx, [rax + {float}]",
        "xor ecx, [rsp - 8]",
        "jz 3f",
        "ldmxcsr [rax + {float}]",
        "test ecx, 0x6000",
        "jz 3f",
        "fnstcw [rsp - 8]",
        "and word ptr [rsp - 8], 0xf3ff",
        "mov ecx, [rax + {float}]",
        "shr ecx, 3",
        "and ecx, 0x0c00",
        "or [rsp - 8], cx",
        "fldcw [rsp - 8]",
        "3:",
        "mov rcx, [rax + {ip}]",
        "mov rbp, [rax + {fp}]",
        "mov rsp, [rax + {sp}]",
        "mov rdi, [rax + {argument}]",
        "mov rax, rdi",
        "jmp rcx",
        ".cfi_endproc",
        fp = const offset_of!(Jump, to.fp),
        ip = const offset_of!(Jump, to.ip),
        sp = const offset_of!(Jump, to.sp),
        float = const offset_of!(Jump, float),
        argument = const offset_of!(Jump, argument),
    )
}

/// The body of an entry point: passes its arguments to `$decide`, then returns or jumps as told.
macro_rules! return_or_jump {
    ($decide:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            // A real frame aligns the stack, and keeps frame-pointer profiles whole.
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            "call {decide}",
            "pop rbp",
            ".cfi_def_cfa_offset 8",
            ".cfi_restore rbp",
            "test rax, rax",
            "jnz {jump}",
            "ret",
            ".cfi_endproc",
            decide = sym $decide,
            jump = sym $crate::arch::jump,
        )
    };
}
pub(crate) use return_or_jump;

/// The body of a function that is jumped to, with an aligned stack and no caller. Calls
/// `$decide(argument, &Preserved)` and takes the jump that it returns.
macro_rules! call_then_jump {
    ($decide:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_undefined rip",
            "push r15",
            "push r14",
            "push r13",
            "push r12",
            "push rbx",
            "push rbp",
            "mov rdi, rax",
            "mov rsi, rsp",
            "call {decide}",
            "jmp {jump}",
            ".cfi_endproc",
            decide = sym $decide,
            jump = sym $crate::arch::jump,
        )
    };
}
pub(crate) use call_then_jump;

/// The body of a thread's start routine, or of a function that changes thread.
/// Calls `$start(argument, &Context)` and takes the jump that
/// it returns; a later jump to that context returns from the routine.
macro_rules! thread_routine {
    ($start:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_undefined rip",
            "push r15",
            "push r14",
            "push r13",
            "push r12",
            "push rbx",
            // Builds the context, and leaves the stack aligned.
            "mov rax, rsp",
            "lea rcx, [rip + 3f]",
            "push 0",
            "push rax",
            "push rcx",
            "push rbp",
            "mov rsi, rsp",
            "call {start}",
            "jmp {jump}",
            "3:",
            "pop rbx",
            "pop r12",
            "pop r13",
            "pop r14",
            "pop r15",
            "ret",
            ".cfi_endproc",
            start = sym $start,
            jump = sym $crate::arch::jump,
        )
    };
}
pub(crate) use thread_routine;

/// The body of a function that calls its second argument with its first. The unwinder calls
/// `$personality` when an exception reaches it.
macro_rules! call_with_personality {
    ($personality:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            // A 32-bit address, relative to its place.
            ".cfi_personality 0x1b, {personality}",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            "call rsi",
            "pop rbp",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            personality = sym $personality,
        )
    };
}
pub(crate) use call_with_personality;

/// The body of a function that calls its fourth argument with the other three, and returns 0. When an exception
/// reaches it, `$personality` may make it return that, by going on [`TO_CATCH`] bytes after the call.
macro_rules! call_and_catch {
    ($personality:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            "call rcx",
            "xor eax, eax",
            "pop rbp",
            ".cfi_def_cfa_offset 8",
            ".cfi_restore rbp",
            "ret",
            ".cfi_endproc",
            personality = sym $personality,
        )
    };
}
pub(crate) use call_and_catch;

pub const TO_CATCH: usize = 2;

/// The body of an entry point with up to five arguments. It passes them to `$run`, with its frame pointer as a
/// sixth. `$run` returns a result and an exception, which if it is not null goes to `$raise`.
macro_rules! return_or_raise {
    ($run:path, $raise:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            "mov r9, rbp",
            "call {run}",
            "pop rbp",
            ".cfi_def_cfa_offset 8",
            ".cfi_restore rbp",
            "mov rdi, rdx",
            "test rdx, rdx",
            "jnz {raise}",
            "ret",
            ".cfi_endproc",
            run = sym $run,
            raise = sym $raise,
        )
    };
}
pub(crate) use return_or_raise;

/// The body of a function that is jumped to on an empty stack, with the frame pointer that `return_or_raise`
/// gave. It calls `$run` and takes the jump that it returns. To an unwinder it has that entry point's caller.
macro_rules! strand_routine {
    ($run:path, $personality:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            ".cfi_def_cfa rbp, 16",
            ".cfi_offset rbp, -16",
            "call {run}",
            "jmp {jump}",
            ".cfi_endproc",
            run = sym $run,
            personality = sym $personality,
            jump = sym $crate::arch::jump,
        )
    };
}
pub(crate) use strand_routine;

/// The body of a function that raises the exception which `$choose` returns, given the function's
/// arguments, and passes it to `$uncaught` if it has no handler. An exception aborts the program
/// if it meets a Rust frame, so the only frame here is this one.
macro_rules! raise_chosen {
    ($choose:path, $uncaught:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "push rbx",
            ".cfi_def_cfa_offset 16",
            // The unwinder restores rbx from here for the handler.
            ".cfi_offset rbx, -16",
            "call {choose}",
            "mov rbx, rax",
            "mov rdi, rax",
            // Searches afresh for a thrown exception, and continues a forced unwind.
            "call _Unwind_Resume_or_Rethrow@PLT",
            "mov rdi, rbx",
            "call {uncaught}",
            "ud2",
            ".cfi_endproc",
            choose = sym $choose,
            uncaught = sym $uncaught,
        )
    };
}
pub(crate) use raise_chosen;

/// The target of a jump whose argument is a [`CallSite`] and whose `fp` is a function. Makes it
/// look as if the site had called that function, with the site's exception.
#[unsafe(naked)]
pub unsafe extern "C" fn call_from_site() -> ! {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "mov rcx, rbp",
        "mov rbp, [rax + {registers}]",
        "mov rbx, [rax + {registers} + 8]",
        "mov r12, [rax + {registers} + 16]",
        "mov r13, [rax + {registers} + 24]",
        "mov r14, [rax + {registers} + 32]",
        "mov r15, [rax + {registers} + 40]",
        "mov rdi, [rax + {exception}]",
        "push qword ptr [rax + {return_address}]",
        "jmp rcx",
        ".cfi_endproc",
        registers = const offset_of!(CallSite, registers),
        exception = const offset_of!(CallSite, exception),
        return_address = const offset_of!(CallSite, return_address),
    )
}

/// Makes a valgrind client request. On a real processor the sequence does nothing and gives 0.
#[inline]
pub fn valgrind_request(request: &[usize; 6]) -> usize {
    let mut result = 0;
    // SAFETY: the rotations of rdi add up to 128 bits, and rbx is exchanged with itself.
    unsafe {
        asm!(
            "rol rdi, 3",
            "rol rdi, 13",
            "rol rdi, 61",
            "rol rdi, 51",
            "xchg rbx, rbx",
            in("rax") request,
            inout("rdx") result,
            options(nostack),
        );
    }
    result
}
