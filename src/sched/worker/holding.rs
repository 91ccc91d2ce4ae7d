//! A worker's side of `strand::number`.

use crate::abi::parent::Watch;
use crate::sync::{AtomicU8, AtomicU32};

/// What one worker holds. Only its own thread changes it.
#[derive(Default)]
pub struct Holding {
    pub state: AtomicU8,
    /// The kernel's number for that thread.
    pub thread: AtomicU32,
    /// For a lease.
    pub watch: Watch,
}
