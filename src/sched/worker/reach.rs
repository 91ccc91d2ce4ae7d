//! Whose work an idle worker may take.

use super::handing::Reach;
use super::{Peer, Worker};
use crate::sched::memory::marks::NO_MARK;
use crate::sync::Relaxed;
use core::ptr;

impl Reach {
    #[inline]
    pub fn of(worker: Worker) -> Reach {
        match worker.local().pinned_by.get() {
            NO_MARK if worker.is_caller() => Reach::Region(worker.own_region()),
            NO_MARK if worker.is_retiring() => Reach::Nothing,
            NO_MARK => Reach::Everything,
            mark => Reach::Within(mark),
        }
    }

    /// Whether it includes the strand that `other` is running.
    #[inline]
    pub fn includes(self, other: Peer) -> bool {
        match self {
            Reach::Within(mark) => {
                other.within().load(Relaxed) == mark || other.lineage().has(mark)
            }
            Reach::Region(own) => other.region().is_some_and(|region| ptr::eq(region, own)),
            Reach::Everything => true,
            Reach::Nothing => false,
        }
    }
}
