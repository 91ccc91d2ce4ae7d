//! What fibers and workers know of pinned calls, which `region/pinned_call.rs` carries out.
//!
//! No two calls that are in progress have the same *mark*. It is the slot of the call's first push, and in
//! its high bits the number of calls around it that have the same slot.

use crate::sync::{AtomicUsize, Cell, Relaxed};

/// Stands for no call, or an unknown one.
pub const NO_MARK: usize = 0;

const NESTED: usize = 1 << 48;

#[inline]
pub fn slot_of(mark: usize) -> usize {
    mark % NESTED
}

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
    /// For a call that is about to begin on the fiber.
    pub fn next(&self, slot: usize) -> usize {
        let outer = self.innermost.load(Relaxed);
        if slot_of(outer) == slot { outer.wrapping_add(NESTED) } else { slot }
    }

    /// The mark of a call that the frame in `slot` is within.
    #[inline]
    pub fn around(&self, slot: usize) -> usize {
        match self.innermost.load(Relaxed) {
            mark if mark != NO_MARK && slot_of(mark) <= slot => mark,
            _ => self.inherited.get(),
        }
    }
}
