//! What Rust cannot say: a caller's address, cheap thread-locals, and calls with any arguments.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[macro_use]
mod processor;

pub use processor::*;

/// The thread-local words, by offset. They start as zero.
pub const QUICK: usize = 0;
pub const THREAD: usize = 8;
pub const IS_BUSY: usize = 16;

std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",%nobits",
    ".p2align 3",
    ".globl caracal_race_words",
    ".hidden caracal_race_words",
    ".type caracal_race_words, %object",
    "caracal_race_words: .zero 24",
    ".popsection",
);

/// A call of a library's function, as `intercept!` keeps it on the stack.
#[derive(Clone)]
#[repr(C)]
pub struct Call {
    pub arguments: [usize; 6],
    /// The other registers that may hold arguments, where a `va_list` wants them.
    others: [u128; 9],
    /// The function to go on to.
    pub target: usize,
    pub caller: usize,
    /// For the second visit, the function's result.
    pub result: usize,
    /// For the model, from one visit to the next.
    pub kept: usize,
    /// One more register that the function may need.
    extra: usize,
    pub model: usize,
}

const _: () = assert!(size_of::<Call>() == 240 && std::mem::offset_of!(Call, target) == 192);

/// Exports `$name`, which runs `$body` with the caller's address as one more argument.
macro_rules! hook {
    ($name:ident, $count:tt, $body:path) => {
        hook!(named stringify!($name), $count, $body);
    };
    (named $name:expr, $count:tt, $body:path) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            extern "C" fn exported() {
                std::arch::naked_asm!(pass_caller!($count), jump!(), sym $body)
            }
        };
    };
}

/// The same, with the caller's stack pointer and frame pointer after that.
macro_rules! hook_with_frame {
    ($name:ident, $count:tt, $body:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            std::arch::naked_asm!(pass_caller!($count), pass_frame!($count), jump!(), sym $body)
        }
    };
}
