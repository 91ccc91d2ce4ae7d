//! Caracal: a work-stealing runtime with the binary interface of OpenCilk's `libopencilk.so.1`.
//!
//! [`sched`] defines the nouns and is the place to start reading. The modules below are in layers:
//! each may use those after it and none before it.

mod exports;

mod unwind;

mod lifecycle;

mod tools;

mod sched;

mod exception;
mod log;
mod pedigree;
mod reducer;

mod free_list;
mod os;
mod settings;
mod stack;

mod abi;

mod arch;

mod report;
mod sync;
