//! How many iterations of a nested loop recompiled code may run without calling the library.
//!
//! `caracal_is_plain_loop`, in `include/caracal/detail/loop.h`, spends them. A worker's block points at its own
//! table only while that is valid, so one store ends all its allowances.

use super::layout::{ALLOWANCES, Allowance};
use crate::sync::{AtomicUsize, Relaxed};

#[repr(transparent)]
pub struct Allowances([Allowance; ALLOWANCES]);

/// No loop matches an entry of this one, so nothing writes to it.
pub static NO_ALLOWANCES: Allowances = Allowances::new();

impl Allowances {
    pub const fn new() -> Allowances {
        Allowances(
            [const { Allowance { body: AtomicUsize::new(0), left: AtomicUsize::new(0) } };
                ALLOWANCES],
        )
    }

    pub(super) const fn first(&self) -> *mut Allowance {
        self.0.as_ptr().cast_mut()
    }

    pub(super) fn clear(&self) {
        self.0.iter().for_each(|it| it.body.store(0, Relaxed));
    }

    pub(super) fn set(&self, body: usize, iterations: u64) {
        let entry = &self.0[(body >> 4 ^ body >> 8) % ALLOWANCES];
        entry.body.store(body, Relaxed);
        entry.left.store(iterations as usize, Relaxed);
    }
}
