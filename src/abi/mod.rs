//! What programs bake in, and the one place that knows where a release keeps it.
//!
//! `layout` and `layout_2_0` have the offsets, `choice` says which apply, and `vars` has the exported
//! variables. The rest of the library reaches a
//! program's frames through [`Frame`], and its own half of a worker through [`WorkerBlock`].

mod allowances;
mod block;
pub mod choice;
mod frame;
pub mod layout;
mod layout_2_0;
pub mod library;
pub mod objects;
pub mod parent;
pub mod unwinder;
pub mod vars;

pub use allowances::Allowances;
pub use block::{Block2_0, WorkerBlock, external_words};
pub use frame::{Frame, Place};
pub use layout::FiberHeader;
pub use library::Library;
