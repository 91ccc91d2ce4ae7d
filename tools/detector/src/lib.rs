//! The race detector behind `-fsanitize=cilk`. docs/race-detector-design.md is the map.

// A test program must keep the C library's `malloc`, so it has only the algorithm's callers.
#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

#[macro_use]
mod arch;
mod calls;
mod check;
mod heap;
#[cfg(not(test))]
mod hooks;
mod judge;
mod loaded;
mod locks;
mod lookups;
#[cfg(not(test))]
mod models;
mod once;
mod owners;
#[cfg(not(test))]
mod process;
mod report;
mod settings;
mod shared;
mod thread;
mod trial;
mod views;

/// Builds it on the heap, since the program's thread may have a small stack.
fn boxed_array<T: Clone, const N: usize>(value: T) -> Box<[T; N]> {
    vec![value; N].try_into().unwrap_or_else(|_| unreachable!("the length is N"))
}
