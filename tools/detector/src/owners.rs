//! Reference counts: the one case in which an atomic operation orders accesses.
//!
//! Whichever strand drops the last reference does so after every other owner has dropped its own. So its
//! *disposal* of the object does not race with what an owner did before that. A race is excused only if
//!
//! - the earlier access is *covered*, which is to say that it came before a decrement of the count,
//! - so is every other parallel access to those bytes, even one that their history left out, and
//! - the disposal goes on to free both those bytes and the count.

use crate::check::history::{Access, Conflict};
use crate::check::order::{Order, Task};
use crate::check::pieces;
use crate::check::shadow::Record;
use crate::report::Race;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

const LINE: usize = 64;
/// Bounds on memory and on time. Past either, nothing is excused until nothing is parallel.
const MOST_ENTRIES: usize = 1 << 16;
const MOST_STEPS: usize = 1 << 21;

#[derive(Default)]
pub struct Owners {
    /// From this task on, each access that a history leaves out is in `left_out`.
    since: Option<Task>,
    has_given_up: bool,
    /// By line and task: one of the accesses, which is a write if any was, whether it wrote, and a bit for each byte of them all.
    left_out: BTreeMap<(usize, Task), (Record, bool, u64)>,
    /// By the address of a count.
    covered: FxHashMap<usize, Vec<Range<Task>>>,
    decrements: usize,
    steps: usize,
    /// The counts of the disposals under way.
    disposing: Vec<usize>,
    /// Each with whether its bytes have been freed.
    excused: Vec<(Race, bool)>,
}

fn bits(part: &Range<usize>) -> u64 {
    u64::MAX >> (LINE - part.len()) << (part.start % LINE)
}

impl Owners {
    pub fn is_watching(&self) -> bool {
        self.since.is_some()
    }

    pub fn give_up(&mut self) {
        let excused = std::mem::take(&mut self.excused);
        *self = Owners { has_given_up: true, excused, ..Owners::default() };
    }

    pub fn end_region(&mut self) {
        if self.is_watching() || self.has_given_up {
            *self = Owners::default();
        }
    }

    fn spend(&mut self) {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.left_out.len() + self.decrements > MOST_ENTRIES {
            self.give_up();
        }
    }

    pub fn leave_out(&mut self, bytes: Range<usize>, access: &Access) {
        for part in pieces(bytes, LINE) {
            if self.is_watching() {
                let key = (part.start / LINE, access.record.task());
                let entry = self.left_out.entry(key).or_insert((access.record, false, 0));
                if access.is_write && !entry.1 {
                    (entry.0, entry.1) = (access.record, true);
                }
                entry.2 |= bits(&part);
                self.spend();
            }
        }
    }

    /// For a decrement that releases. The task goes on under a new number, which is not covered.
    pub fn decrement(&mut self, count: usize, order: &mut Order) {
        if !self.has_given_up {
            let covered = order.own_numbers();
            self.since.get_or_insert(covered.start);
            self.covered.entry(count).or_default().push(covered);
            order.take_number();
            self.decrements += 1;
            self.spend();
        }
    }

    /// The running task has seen that no other owner is left.
    pub fn begin_disposal(&mut self, count: usize) {
        if self.covered.contains_key(&count) && !self.disposing.contains(&count) {
            self.disposing.push(count);
        }
    }

    fn covers(&self, task: Task) -> bool {
        let has_it = |count| {
            self.covered.get(count).is_some_and(|all| all.iter().any(|r| r.contains(&task)))
        };
        self.since.is_some_and(|since| task >= since) && self.disposing.iter().any(has_it)
    }

    /// Whether the conflict may be excused. The caller then also adds `uncovered`.
    #[inline]
    pub fn may_excuse(&self, conflict: &Conflict) -> bool {
        !self.disposing.is_empty()
            && self.excused.len() < MOST_ENTRIES
            && self.covers(conflict.record.task())
    }

    /// A parallel access to the bytes that their history left out, that is not covered, and that
    /// conflicts with the present one.
    pub fn uncovered(
        &self,
        bytes: Range<usize>,
        is_writing: bool,
        order: &Order,
    ) -> Option<Conflict> {
        let lines = (bytes.start / LINE, 0)..(bytes.end.div_ceil(LINE), 0);
        self.left_out.range(lines).find_map(|(&(line, task), &(record, is_write, touched))| {
            let common =
                touched & bits(&(bytes.start.max(line * LINE)..bytes.end.min((line + 1) * LINE)));
            let address = line * LINE + common.trailing_zeros() as usize;
            (common != 0
                && (is_write || is_writing)
                && order.is_parallel(task)
                && !self.covers(task))
            .then_some(Conflict { address, record, is_write, unless: None })
        })
    }

    pub fn excuse(&mut self, race: Race) {
        self.excused.push((race, false));
    }

    /// Adds the races that are not excused after all. Gives one that is.
    pub fn free(&mut self, bytes: Range<usize>, races: &mut Vec<Race>) -> Option<Race> {
        if self.disposing.is_empty() {
            return None;
        }
        self.excused
            .iter_mut()
            .for_each(|(race, is_freed)| *is_freed |= bytes.contains(&race.address));
        let counts: Vec<usize> =
            self.disposing.extract_if(.., |count| bytes.contains(count)).collect();
        counts.iter().for_each(|count| _ = self.covered.remove(count));
        let example =
            self.excused.extract_if(.., |(_, is_freed)| *is_freed && !counts.is_empty()).last();
        if self.disposing.is_empty() {
            self.end_disposals(races);
        }
        example.map(|(race, _)| race)
    }

    /// At a spawn, a return or a sync.
    #[inline]
    pub fn end_disposals(&mut self, races: &mut Vec<Race>) {
        if !self.disposing.is_empty() || !self.excused.is_empty() {
            self.revoke(races);
        }
    }

    #[cold]
    fn revoke(&mut self, races: &mut Vec<Race>) {
        self.disposing.clear();
        races.extend(self.excused.drain(..).map(|(race, _)| race));
    }
}
