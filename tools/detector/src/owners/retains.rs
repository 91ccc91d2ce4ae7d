//! Finds an increment that may come after its count has reached zero.
//!
//! A strand may take a reference only while another is sure to be held. So the increment must be followed,
//! in every schedule, by more decrements than increments, its own included. One that first compares the
//! count with zero is safe in itself, but what its strand did before it is not.

use crate::check::history::Conflict;
use crate::check::order::{Order, Task};
use crate::check::shadow::Record;
use std::collections::BTreeMap;
use std::ops::Range;

/// Most counters are no reference counts. Beyond either of these, increments are trusted.
const MOST_COUNTS: usize = 1 << 14;
const MOST_FOR_ONE: usize = 32;

struct Retain {
    record: Record,
    /// The increments that it is known to come before, less the decrements.
    excess: usize,
    compares: bool,
}

/// By count, in serial order: the increments that are not yet known to be safe.
#[derive(Default)]
pub struct Retains(BTreeMap<usize, Vec<Retain>>);

impl Retains {
    #[inline(always)]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            self.0.clear();
        }
    }

    #[inline]
    pub fn forget(&mut self, bytes: &Range<usize>) {
        if !self.0.is_empty() {
            self.0.extract_if(bytes.clone(), |_, _| true).for_each(drop);
        }
    }

    pub fn increment(&mut self, count: usize, record: Record, compares: bool, order: &Order) {
        if self.0.len() >= MOST_COUNTS {
            self.clear();
        }
        let all = self.0.entry(count).or_default();
        // Of two that are parallel with this, the later is followed by all that follows the earlier.
        let is_parallel = |it: &Retain| order.is_parallel(it.record.task());
        all.dedup_by(|later, it| {
            is_parallel(it) && is_parallel(later) && later.excess <= it.excess
        });
        let mut is_needless = false;
        for earlier in all.iter_mut().filter(|it| !is_parallel(it)) {
            earlier.excess += 1;
            is_needless |= earlier.record.task() >= order.running_child();
        }
        if !is_needless && all.len() < MOST_FOR_ONE {
            all.push(Retain { record, excess: 1, compares });
        }
    }

    pub fn decrement(&mut self, count: usize, follows: impl Fn(Task) -> bool) {
        let Some(all) = self.0.get_mut(&count) else { return };
        all.retain_mut(|it| {
            !follows(it.record.task())
                || it.excess.checked_sub(1).map(|less| it.excess = less).is_some()
        });
    }

    /// Whether the task ended at such a comparison, and may have had no reference until then.
    pub fn was_no_owner(&self, counts: Range<usize>, task: Task) -> bool {
        self.0.range(counts).flat_map(|it| it.1).any(|it| it.compares && it.record.task() == task)
    }

    pub fn of(&self, address: usize) -> impl Iterator<Item = Conflict> {
        let all = self.0.get(&address).into_iter().flatten().filter(|it| !it.compares);
        all.map(move |it| Conflict { address, record: it.record, is_write: true, unless: None })
    }
}
