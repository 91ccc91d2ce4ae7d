//! Caracal: a work-stealing runtime with the binary interface of OpenCilk's `libopencilk.so.1`.
//!
//! `docs/architecture.md` defines the words, gives the layers, and says where to start reading.

mod abi;
mod arch;
mod exception;
mod exports;
mod free_list;
mod lifecycle;
mod log;
mod os;
mod pedigree;
mod reducer;
mod report;
mod sched;
mod settings;
mod stack;
mod sync;
mod tools;
mod unwind;
