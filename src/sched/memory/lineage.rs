//! What fibers and workers know of pinned frames, which `strand/pinned_frame.rs` carries out.
//!
//! A stolen frame is known by its *mark*, which `Home::mark` gives.

use super::marks::NO_MARK;
use crate::abi::vars::caracal_rt_plain_scopes;
use crate::sync::{AtomicBool, AtomicUsize, Relaxed};
use core::iter::{empty, repeat};

static ARE_FRAMES_PINNED: AtomicBool = AtomicBool::new(false);

/// There is no way back.
pub fn pin_frames() {
    ARE_FRAMES_PINNED.store(true, Relaxed);
}

#[inline]
pub fn are_frames_pinned() -> bool {
    ARE_FRAMES_PINNED.load(Relaxed)
}

/// The same, for `strand/tied.rs`.
pub fn tie_scopes() {
    pin_frames();
    caracal_rt_plain_scopes.store(true, Relaxed);
}

#[inline]
pub fn are_scopes_tied() -> bool {
    caracal_rt_plain_scopes.load(Relaxed)
}

/// The marks of the stolen frames that a fiber's strand is within, the innermost first. One that is left
/// out only loses the help of its waiting thread.
#[derive(Default)]
pub struct Lineage([AtomicUsize; 16]);

impl Lineage {
    pub fn has(&self, mark: usize) -> bool {
        self.marks().any(|it| it == mark)
    }

    pub fn clear(&self) {
        self.set(empty());
    }

    pub fn marks(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|it| it.load(Relaxed))
    }

    #[inline(never)]
    pub fn set(&self, marks: impl Iterator<Item = usize>) {
        let marks = marks.chain(repeat(NO_MARK));
        self.0.iter().zip(marks).for_each(|(to, mark)| to.store(mark, Relaxed));
    }
}

/// A frame's claim on the thread that entered it.
#[derive(Clone, Copy)]
pub struct FramePin {
    /// That thread's worker.
    pub tag: usize,
    /// What it was waiting for before.
    pub outer_mark: usize,
}
