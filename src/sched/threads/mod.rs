//! The threads that run Cilk code, and what they do while they have none to run.

pub mod pool;
pub mod registration;
pub(super) mod search;
