//! Caracal: a work-stealing runtime with the binary interface of OpenCilk's `libopencilk.so.1`.
//!
//! [`sched`] defines the nouns and is the place to start reading. The modules below are in layers:
//! each may use those after it and none before it.

#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("caracal: only x86-64 and aarch64 Linux with glibc are supported");

mod exports;

mod lifecycle;

mod unwind;

mod sched;

mod exception;
mod observe;
mod pedigree;
mod reducer;

mod recycle;
mod settings;
mod stack;

mod abi;

mod arch;

mod report;
mod sync;
