//! aarch64.
//!
//! A spawning function addresses its locals from x29, or from x19 if its frame is realigned, so its
//! continuation can run with sp on another stack:
//!
//! ```text
//!        the victim's stack              the thief's stack
//!   | saved registers         |     | fiber header            |
//!   | caller's x29, and x30   |<-+  | slack                   |
//!   | locals, with the frame  |  |  |                         |<- thief's sp
//!   |                         |<-|--|------------------------------ thief's x19, if used
//!   | the child (home sp)     |  |  | the continuation's      |
//!                                |  | callees                 |
//!                                +---- thief's x29
//! ```

use super::jump::{Context, FloatMode, Jump, Site};
use core::arch::{asm, naked_asm};
use core::mem::offset_of;

/// DWARF's number for x29.
pub const FRAME_POINTER_REGISTER: i32 = 29;

/// Where `caracal_rt_save_and_call` keeps its return address in a frame.
pub const SAVED_RETURN_ADDRESS: usize = 152;

/// Bytes below the stack pointer that a function may use without moving it.
pub const RED_ZONE: usize = 0;

/// x29, padding, x19 to x28 and d8 to d15: the registers that a call preserves.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Preserved([usize; 20]);

pub type CallSite = Site<Preserved>;

impl Preserved {
    pub fn frame_pointer(&self) -> usize {
        self.0[0]
    }
}

/// Stores (`"stp"`) or loads (`"ldp"`) a [`Preserved`] at the address in a register. x30 goes to or
/// comes from the padding.
macro_rules! transfer_preserved {
    ($op:literal, $base:literal) => {
        $crate::arch::transfer_preserved!(@ $op, $base, "x29, x30" 0, "x19, x20" 16, "x21, x22" 32,
            "x23, x24" 48, "x25, x26" 64, "x27, x28" 80, "d8, d9" 96, "d10, d11" 112, "d12, d13" 128,
            "d14, d15" 144)
    };
    (@ $op:literal, $base:literal, $($pair:literal $offset:literal),+) => {
        concat!($($op, " ", $pair, ", [", $base, ", #", $offset, "]\n"),+)
    };
}
pub(crate) use transfer_preserved;

/// The address of a thread-local word, by the initial-exec model. The assembly is not `pure`, so the
/// compiler cannot reuse what it gave on another thread.
macro_rules! tls_address {
    ($symbol:literal) => {{
        let address: *mut usize;
        // SAFETY: only computes an address.
        unsafe {
            asm!(
                concat!("adrp {offset}, :gottprel:", $symbol),
                concat!("ldr {offset}, [{offset}, #:gottprel_lo12:", $symbol, "]"),
                "mrs {address}, tpidr_el0",
                "add {address}, {address}, {offset}",
                offset = out(reg) _,
                address = out(reg) address,
                options(nostack, preserves_flags),
            );
        }
        address
    }};
}

#[inline(always)]
pub fn own_worker() -> usize {
    let address = tls_address!("caracal_own_worker");
    // SAFETY: the word is the calling thread's.
    unsafe { address.read() }
}

macro_rules! tls_setter {
    ($name:ident, $symbol:literal) => {
        #[inline(always)]
        pub fn $name(value: usize) {
            let address = tls_address!($symbol);
            // SAFETY: the word is the calling thread's.
            unsafe { address.write(value) }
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
    unsafe { asm!("mov {}, sp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// Starts to fetch the cache line at any address as its only holder.
#[inline(always)]
pub fn prefetch_to_write(address: usize) {
    // SAFETY: a prefetch never faults.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

/// The same for a line that others are reading too.
#[inline(always)]
pub fn prefetch_to_read(address: usize) {
    // SAFETY: as above.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

/// A clock that costs less than the system's.
#[inline(always)]
pub fn rough_nanoseconds() -> u64 {
    let (count, hertz): (u64, u64);
    // SAFETY: Linux lets programs read both registers.
    unsafe {
        asm!("mrs {}, cntvct_el0", "mrs {}, cntfrq_el0", out(reg) count, out(reg) hertz,
            options(nomem, nostack, preserves_flags));
    }
    count.wrapping_mul((1_000_000_000 / hertz.max(1)).max(1))
}

/// The instruction and stack pointers of the code that a signal interrupted.
pub fn interrupted_at(context: &libc::ucontext_t) -> [usize; 2] {
    [context.uc_mcontext.pc as usize, context.uc_mcontext.sp as usize]
}

impl FloatMode {
    #[inline]
    pub fn current() -> FloatMode {
        let fpcr;
        // SAFETY: reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nomem, nostack, preserves_flags)) };
        FloatMode(fpcr)
    }

    /// Programs do not save FPCR.
    #[inline]
    pub fn saved_in(_: &Context) -> Option<FloatMode> {
        None
    }
}

/// Takes the jump that x0 points at.
#[unsafe(naked)]
pub unsafe extern "C" fn jump() -> ! {
    naked_asm!(
        ".cfi_startproc",
        // There is no caller to unwind to.
        ".cfi_undefined x30",
        // Writing FPCR drains the pipeline on some processors, so it is compared first.
        "ldr x1, [x0, #{float}]",
        "mrs x2, fpcr",
        "cmp x1, x2",
        "b.eq 3f",
        "msr fpcr, x1",
        "3:",
        "ldr x16, [x0, #{ip}]",
        "ldr x29, [x0, #{fp}]",
        // The resumed code does not reload its base pointer.
        "ldr x19, [x0, #{extra}]",
        "ldr x1, [x0, #{sp}]",
        "ldr x0, [x0, #{argument}]",
        "mov sp, x1",
        "br x16",
        ".cfi_endproc",
        fp = const offset_of!(Jump, to.fp),
        ip = const offset_of!(Jump, to.ip),
        sp = const offset_of!(Jump, to.sp),
        extra = const offset_of!(Jump, to.extra),
        float = const offset_of!(Jump, float),
        argument = const offset_of!(Jump, argument),
    )
}

/// The body of an entry point: passes its arguments to `$decide`, then returns or jumps as told.
macro_rules! return_or_jump {
    ($decide:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "mov x29, sp",
            "bl {decide}",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "cbz x0, 3f",
            "b {jump}",
            "3:",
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
            ".cfi_undefined x30",
            "sub sp, sp, #160",
            $crate::arch::transfer_preserved!("stp", "sp"),
            "mov x1, sp",
            "bl {decide}",
            "b {jump}",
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
            ".cfi_undefined x30",
            "sub sp, sp, #160",
            $crate::arch::transfer_preserved!("stp", "sp"),
            // Builds the context.
            "mov x2, sp",
            "adr x3, 3f",
            "stp x2, xzr, [sp, #-16]!",
            "stp x29, x3, [sp, #-16]!",
            "mov x1, sp",
            "bl {start}",
            "b {jump}",
            "3:",
            $crate::arch::transfer_preserved!("ldp", "sp"),
            "add sp, sp, #160",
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
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "mov x29, sp",
            "blr x1",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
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
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "mov x29, sp",
            "blr x3",
            "mov x0, xzr",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            personality = sym $personality,
        )
    };
}
pub(crate) use call_and_catch;

pub const TO_CATCH: usize = 4;

/// The body of an entry point with up to five arguments. It passes them to `$run`, with its frame pointer as a
/// sixth. `$run` returns a result and an exception, which if it is not null goes to `$raise`.
macro_rules! return_or_raise {
    ($run:path, $raise:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "mov x29, sp",
            "mov x5, x29",
            "bl {run}",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "cbnz x1, 3f",
            "ret",
            "3:",
            "mov x0, x1",
            "b {raise}",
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
            ".cfi_def_cfa x29, 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "bl {run}",
            "b {jump}",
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
            "stp x29, x30, [sp, #-32]!",
            ".cfi_def_cfa_offset 32",
            // The unwinder finds the caller, and its frame pointer, here.
            ".cfi_offset x29, -32",
            ".cfi_offset x30, -24",
            "mov x29, sp",
            "bl {choose}",
            "str x0, [sp, #16]",
            // Searches afresh for a thrown exception, and continues a forced unwind.
            "bl _Unwind_Resume_or_Rethrow",
            "ldr x0, [sp, #16]",
            "bl {uncaught}",
            "brk #1",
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
        ".cfi_undefined x30",
        "mov x16, x29",
        "add x1, x0, #{registers}",
        transfer_preserved!("ldp", "x1"),
        "ldr x30, [x0, #{return_address}]",
        "ldr x0, [x0, #{exception}]",
        "br x16",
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
    // SAFETY: the rotations of x12 add up to 128 bits, and x10 is combined with itself.
    unsafe {
        asm!(
            "ror x12, x12, #3",
            "ror x12, x12, #13",
            "ror x12, x12, #51",
            "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") request,
            inout("x3") result,
            options(nostack),
        );
    }
    result
}
