//! Everything that depends on the processor: jumps, thread-local variables and unwind notes.
//!
//! Rust never changes stack itself. An entry point calls a Rust function, which *returns* a
//! [`Jump`]; assembly then takes it. So no Rust frame is abandoned or changes thread.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// The first four words of a frame's `ctx`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Context {
    pub fp: usize,
    pub ip: usize,
    pub sp: usize,
    /// MXCSR on x86-64, and x19 on aarch64.
    pub extra: usize,
}

/// The floating-point control register: rounding mode and exception masks.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct FloatMode(usize);

/// Where a thread goes when the library is done with it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Jump {
    pub to: Context,
    pub float: FloatMode,
    /// Passed in the first argument register and the result register. Recompiled code relies on
    /// getting its frame this way.
    pub argument: usize,
}

/// What an entry point's Rust half returns: a jump, or `None` for an ordinary return.
pub type Next = Option<core::ptr::NonNull<Jump>>;

/// A call in a frame that is being unwound, with all that it takes to raise an exception as if that
/// call had thrown it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CallSite {
    pub return_address: usize,
    pub exception: usize,
    pub registers: Preserved,
}

/// Defines a function that gives the address of each symbol, or 0 where the process lacks it.
macro_rules! weak_symbols {
    ($(#[$doc:meta])* fn $name:ident() -> [$($symbol:literal),+]) => {
        core::arch::global_asm!(
            ".pushsection .data.rel.ro.caracal_weak, \"aw\"",
            ".balign 8",
            concat!(".globl caracal_weak_", stringify!($name)),
            concat!(".hidden caracal_weak_", stringify!($name)),
            concat!("caracal_weak_", stringify!($name), ":"),
            $(concat!(".weak ", $symbol), concat!(".quad ", $symbol),)+
            ".popsection",
        );

        $(#[$doc])*
        #[inline]
        fn $name() -> [usize; [$($symbol),+].len()] {
            unsafe extern "C" {
                #[link_name = concat!("caracal_weak_", stringify!($name))]
                safe static TABLE: [usize; [$($symbol),+].len()];
            }
            TABLE
        }
    };
}
pub(crate) use weak_symbols;
