//! How many iterations of a nested loop recompiled code may run without calling the library.
//!
//! `caracal_is_plain_loop`, in `include/caracal/detail/loop.h`, spends them. A worker's block points at its own
//! table only while that is valid, so one store ends all its allowances.

use super::layout::{ALLOWANCES, Allowance};
use crate::sync::Relaxed;

#[repr(transparent)]
pub struct Allowances([Allowance; ALLOWANCES]);

impl Allowances {
    pub fn new() -> Allowances {
        Allowances([const { Allowance::none() }; ALLOWANCES])
    }

    pub(super) fn first(&self) -> *mut Allowance {
        self.0.as_ptr().cast_mut()
    }

    pub(super) fn clear(&self) {
        self.0.iter().for_each(|it| it.body.store(0, Relaxed));
    }

    pub(super) fn set(&self, body: usize, iterations: u64) {
        let entry = &self.0[body / 64 % ALLOWANCES];
        entry.body.store(body, Relaxed);
        entry.left.store(iterations as usize, Relaxed);
    }
}
