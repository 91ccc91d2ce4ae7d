//! What fibers and workers know of pinned calls, which `region/pinned_call.rs` carries out.
//!
//! A call's *mark* is the slot of its first push. Two calls that are in progress have the same mark only
//! if one is directly within the other, and then all the strands of one are the other's too.

use crate::arch::{Context, FloatMode};
use crate::exception::State;
use crate::reducer::Views;
use crate::sync::{AtomicUsize, Cell, Relaxed};
use core::ffi::c_void;

/// Stands for no call, or an unknown one.
pub const NO_MARK: usize = 0;

/// The calls around a fiber's frames.
#[derive(Default)]
pub struct Marks {
    /// That of the frame which the fiber was started for.
    pub inherited: Cell<usize>,
    /// The latest call on the fiber itself. A thief may read it while the victim changes it, but only
    /// calls above the stolen slot come and go then.
    pub innermost: AtomicUsize,
}

impl Marks {
    /// The mark of a call that the frame in `slot` is within.
    #[inline]
    pub fn around(&self, slot: usize) -> usize {
        match self.innermost.load(Relaxed) {
            mark if mark != NO_MARK && mark <= slot => mark,
            _ => self.inherited.get(),
        }
    }
}

/// What a call that has ended on another thread passes to its own.
#[derive(Clone, Copy)]
pub struct SuspendedCall<Fiber> {
    pub fiber: Fiber,
    pub to: Context,
    pub float: FloatMode,
    pub views: Views,
    pub state: State,
    pub extension: *mut c_void,
    /// The function that was called.
    pub function: usize,
}
