//! What fibers and workers know of pinned frames, which `strand/pinned_frame.rs` carries out.
//!
//! A stolen frame is known by its *mark*, which `Home::mark` gives.

use super::marks::NO_MARK;
use crate::sync::{AtomicBool, AtomicUsize, Relaxed};

static ARE_FRAMES_PINNED: AtomicBool = AtomicBool::new(false);

/// There is no way back.
pub fn pin_frames() {
    ARE_FRAMES_PINNED.store(true, Relaxed);
}

#[inline]
pub fn are_frames_pinned() -> bool {
    ARE_FRAMES_PINNED.load(Relaxed)
}

/// The marks of the stolen frames that a fiber's strand is within, the innermost first. One that is left
/// out only loses the help of its waiting thread.
#[derive(Default)]
pub struct Lineage([AtomicUsize; 16]);

impl Lineage {
    pub fn has(&self, mark: usize) -> bool {
        self.0.iter().any(|it| it.load(Relaxed) == mark)
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|it| it.store(NO_MARK, Relaxed));
    }

    #[inline(never)]
    pub fn copy(&self, other: &Lineage) {
        copy(&self.0, &other.0);
    }

    /// For a continuation of the frame with that mark, whose home has the lineage `outer`.
    #[inline(never)]
    pub fn descend(&self, mark: usize, outer: &Lineage) {
        self.0[0].store(mark, Relaxed);
        copy(&self.0[1..], &outer.0);
    }
}

fn copy(to: &[AtomicUsize], from: &[AtomicUsize]) {
    to.iter().zip(from).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
}

/// A frame's claim on the thread that ran its first child.
#[derive(Clone, Copy)]
pub struct FramePin {
    /// That thread's worker.
    pub tag: usize,
    /// What it was waiting for before.
    pub outer_mark: usize,
}
