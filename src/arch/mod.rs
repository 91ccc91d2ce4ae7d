//! Everything that depends on the processor: jumps, thread-local variables and unwind notes.
//!
//! Rust never changes stack itself. An entry point calls a Rust function, which *returns* a
//! [`Jump`]; assembly then takes it. So no Rust frame is abandoned.

mod jump;
pub use jump::{Context, FloatMode, Jump, Next};

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// For memory that another processor may have written. The transfers of its lines then overlap.
#[inline(always)]
pub fn prefetch_lines(start: usize, lines: usize) {
    (0..lines).for_each(|line| prefetch_to_write(start.wrapping_add(64 * line)));
}

/// The same for as many lines as a value would fill.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    prefetch_lines(value as usize, size_of::<T>().div_ceil(64));
}

/// The same for a function that is about to go on: the locals around its frame, and those of its next callees.
#[inline(always)]
pub fn prefetch_stack(frame: usize) {
    prefetch_lines(frame - 5 * 64, 8);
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
