//! The C++ runtime's per-thread exception state, which must follow a strand from thread to thread.
//!
//! Layouts are those of the Itanium C++ ABI, chapter 2, which libstdc++ and libc++abi share.

mod evidence;
mod handlers;
mod object;
mod record;
mod runtime;
mod thread;

pub use evidence::Evidence;
pub use handlers::{AtSpawn, Change};
pub use object::Exception;
pub use record::handlers_of;
pub use runtime::{Runtime, learn_runtime, raise_from_site};
pub use thread::{State, ThreadState};
