//! The scheduler. `docs/architecture.md` defines its words, and gives an order in which to read it.
//!
//! It is in layers, and each uses only those below it. `make test-layers` checks this table.
//!
//! | Layer | Holds |
//! |---|---|
//! | `loops` | Parallel loops |
//! | `entry`, `unwinding`, `process` | What the rest of the library calls |
//! | `threads` | The pool, the program's own threads, and what both do between strands |
//! | `region` | How a region and a pinned call begin and end |
//! | `strand` | How a strand begins with a steal, and ends at a join |
//! | `sanitizer` | What ThreadSanitizer is told |
//! | `shared` | All that the workers share |
//! | `worker` | A worker, its parts and its handles |
//! | `entry_flag` | The flag that unchanged binaries test as they enter a function |
//! | `memory` | Fibers, full frames and loops' slices |
//! | `protocol`, `policy` | The deque, the join and sleep; when to look, park, wake and hide |

// Unsafe code is for the few files that turn raw memory into handles.
#![deny(unsafe_code)]

pub mod entry;
mod entry_flag;
#[allow(unsafe_code)]
pub mod loops;
mod memory;
mod policy;
pub mod process;
#[allow(unsafe_code)]
mod protocol;
pub mod region;
pub mod sanitizer;
mod shared;
pub mod strand;
pub mod threads;
mod unwinding;
#[allow(unsafe_code)]
mod worker;

pub use memory::full_frame::Interrupted;
pub use memory::lineage::{are_frames_pinned, are_scopes_tied, pin_frames, tie_scopes};
pub use region::pinned_call::Pin;
pub use worker::Worker;
