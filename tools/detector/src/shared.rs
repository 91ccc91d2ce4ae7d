//! What all threads' reports need. Only a thread that is busy in the detector may lock it, since the
//! allocator would otherwise come back for it.

use crate::calls::Nodes;
use crate::heap::Blocks;
use rustc_hash::FxHashSet;
use std::ffi::CStr;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Shared {
    pub nodes: Nodes,
    pub blocks: Blocks,
    /// The symbols that checked files define.
    pub checked_functions: FxHashSet<Box<CStr>>,
    /// Those for which the linker has taken another file's definition, which is not checked.
    pub replaced_functions: FxHashSet<Box<CStr>>,
}

pub fn shared() -> MutexGuard<'static, Shared> {
    static SHARED: LazyLock<Mutex<Shared>> = LazyLock::new(Mutex::default);
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}
