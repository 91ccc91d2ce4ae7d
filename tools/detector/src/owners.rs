//! Reference counts: the one case in which an atomic operation orders accesses.
//!
//! Whichever strand drops the last reference does so after every other owner has dropped its own. So its
//! *disposal* of the object does not race with what an owner did before that. A race is excused only if
//!
//! - the earlier access is *covered*, which is to say that it came before a decrement of the count,
//! - so is every other parallel access to those bytes, even one that their history left out, and
//! - the disposal goes on to free both those bytes and the count.
//!
//! An access is left out only for a parallel one. If that came before a later decrement, then so did this. So
//! what is left out needs a record only between a count's first decrement and its end.

use crate::calls::Site;
use crate::check::history::{Access, Conflict};
use crate::check::order::{NO_TASK, Order, Task};
use crate::check::past::Past;
use crate::check::pieces;
use crate::check::shadow::Record;
use crate::report::Race;
use std::collections::BTreeMap;
use std::ops::Range;

const LINE: usize = 64;
/// Bounds on memory and on time. Either ends a generation, and a count that outlives two is given up.
const MOST_ENTRIES: usize = 1 << 16;
const MOST_STEPS: usize = 1 << 21;

/// An access to a line: its task, its site and whether it wrote.
type Kind = (Task, Site, bool);
const FIRST_KIND: Kind = (NO_TASK, 0, false);

struct Count {
    /// That of its first decrement.
    generation: u32,
    /// For each, the numbers that had been used, and what came before it.
    decrements: Vec<(Task, Past)>,
}

#[derive(Default)]
pub struct Owners {
    /// By line: a bit for each byte, and the generation of the latest access.
    left_out: BTreeMap<(usize, Kind), (u64, u32)>,
    /// By address. One that has been given up has no decrements.
    counts: BTreeMap<usize, Count>,
    /// The number of the others.
    followed: usize,
    has_given_up: bool,
    generation: u32,
    /// What this generation has added to the two maps, and has done.
    entries: usize,
    steps: usize,
    /// The counts of the disposals under way.
    disposing: Vec<usize>,
    /// Each with whether its bytes have been freed.
    excused: Vec<(Race, bool)>,
}

impl Count {
    fn covers(&self, task: Task) -> bool {
        let later = &self.decrements[self.decrements.partition_point(|it| it.0 <= task)..];
        let mut since = NO_TASK;
        later.iter().any(|(time, past)| past.has(task, std::mem::replace(&mut since, *time)))
    }
}

fn lines(bytes: &Range<usize>) -> Range<(usize, Kind)> {
    (bytes.start / LINE, FIRST_KIND)..(bytes.end.div_ceil(LINE), FIRST_KIND)
}

/// Those of the line's bytes that are among these, as some are.
fn bits(line: usize, bytes: &Range<usize>) -> u64 {
    let part = bytes.start.max(line * LINE)..bytes.end.min((line + 1) * LINE);
    u64::MAX >> (LINE - part.len()) << (part.start % LINE)
}

impl Owners {
    pub fn is_watching(&self) -> bool {
        self.followed > 0
    }

    /// Whether a race that is found now may be one that would have been excused, but for a limit.
    pub fn is_in_doubt(&self) -> bool {
        self.has_given_up && !self.disposing.is_empty()
    }

    /// Task numbers are about to change.
    pub fn renumber(&mut self) {
        self.end_generation();
        self.end_generation();
    }

    pub fn end_region(&mut self) {
        if !self.counts.is_empty() || self.has_given_up {
            *self = Owners::default();
        }
    }

    #[cold]
    fn end_generation(&mut self) {
        let last = self.generation;
        for count in self.counts.values_mut().filter(|it| it.generation < last) {
            if !std::mem::take(&mut count.decrements).is_empty() {
                (self.followed, self.has_given_up) = (self.followed - 1, true);
            }
        }
        self.left_out.retain(|_, (_, generation)| *generation == last);
        (self.generation, self.entries, self.steps) = (last + 1, 0, 0);
    }

    fn spend(&mut self, is_entry: bool) {
        (self.entries, self.steps) = (self.entries + usize::from(is_entry), self.steps + 1);
        if self.entries > MOST_ENTRIES || self.steps > MOST_STEPS {
            self.end_generation();
        }
    }

    pub fn leave_out(&mut self, bytes: Range<usize>, access: &Access) {
        let kind = (access.record.task(), access.record.site(), access.is_write);
        for line in pieces(bytes.clone(), LINE).map(|part| part.start / LINE) {
            if !self.is_watching() {
                break;
            }
            let entry = self.left_out.entry((line, kind)).or_default();
            let before = std::mem::replace(entry, (entry.0 | bits(line, &bytes), self.generation));
            self.spend(before.0 == 0 || before.1 != self.generation);
        }
    }

    /// For a decrement that releases.
    pub fn decrement(&mut self, address: usize, order: &mut Order) {
        let is_first = !self.counts.contains_key(&address);
        let new = Count { generation: self.generation, decrements: Vec::new() };
        let count = self.counts.entry(address).or_insert(new);
        if is_first || !count.decrements.is_empty() {
            let (time, past) = (order.numbers_used(), order.take_past());
            self.has_given_up |= !past.is_whole();
            count.decrements.push((time, past));
            self.followed += usize::from(is_first);
            self.spend(true);
        }
    }

    /// The running task has seen that no other owner is left.
    pub fn begin_disposal(&mut self, count: usize) {
        if self.counts.contains_key(&count) && !self.disposing.contains(&count) {
            self.disposing.push(count);
        }
    }

    /// The bytes' life has ended.
    #[inline]
    pub fn forget(&mut self, bytes: &Range<usize>) {
        if !self.counts.is_empty() && !bytes.is_empty() {
            self.remove(bytes);
        }
    }

    #[inline(never)]
    fn remove(&mut self, bytes: &Range<usize>) {
        let mut removed = 0;
        for (_, count) in self.counts.extract_if(bytes.clone(), |_, _| true) {
            self.followed -= usize::from(!count.decrements.is_empty());
            removed += count.decrements.len();
        }
        let is_used_up = |&(line, _): &(usize, Kind), (touched, _): &mut (u64, u32)| {
            *touched &= !bits(line, bytes);
            *touched == 0
        };
        removed += self.left_out.extract_if(lines(bytes), is_used_up).count();
        self.entries = self.entries.saturating_sub(removed);
        if !self.is_watching() {
            self.left_out.clear();
            (self.entries, self.steps) = (0, 0);
        }
    }

    fn covers(&self, task: Task) -> bool {
        self.disposing.iter().filter_map(|it| self.counts.get(it)).any(|count| count.covers(task))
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
        self.left_out.range(lines(&bytes)).find_map(|(&(line, kind), &(touched, _))| {
            let ((task, site, is_write), common) = (kind, touched & bits(line, &bytes));
            let record = Record::new(task, site);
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
        self.forget(&bytes);
        if self.disposing.is_empty() {
            return None;
        }
        self.excused
            .iter_mut()
            .for_each(|(race, is_freed)| *is_freed |= bytes.contains(&race.address));
        let ended = self.disposing.extract_if(.., |count| bytes.contains(count)).count();
        let example = self.excused.extract_if(.., |(_, is_freed)| *is_freed && ended > 0).last();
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
