//! The protocols, each with its argument at the top of its file. They know nothing of workers
//! and use only `sync`, so loom checks these very files.

pub mod deque;
pub mod inbox;
pub mod join;
pub mod mailbox;
pub mod range;
pub mod sleep;
