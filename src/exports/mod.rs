//! The C entry points. Each translates its arguments and calls down.
//!
//! They are sound only when called as the ABI says, by compiled Cilk code or through the headers.

#![allow(non_snake_case)]

mod api;
mod cilk_plus;
mod loading;
mod loops;
mod pedigrees;
mod pinned;
mod reducers;
mod spawns;
mod threads;
mod tied;
mod work_span;
