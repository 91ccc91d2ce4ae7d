//! What came before each decrement of a count, and the accesses that histories have left out since.
//!
//! An access is left out only for a parallel one. If that came before a later decrement, then so did this. So
//! what is left out needs a record only between a count's first decrement and its end.

use crate::calls::Site;
use crate::check::history::{Access, Conflict};
use crate::check::order::{NO_TASK, Order, Task};
use crate::check::past::Past;
use crate::check::pieces;
use crate::check::shadow::Record;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

const LINE: usize = 64;
/// Bounds on memory and on time. Either ends a generation, and a count that outlives two is given up. There is
/// room for one more entry for each line of the heap.
const MOST_ENTRIES: usize = 1 << 16;
const STEPS_PER_ENTRY: usize = 32;
const MOST_INHERITED: usize = 32;

/// An access to a line: its task, its site and whether it wrote.
type Kind = (Task, Site, bool);
const FIRST_KIND: Kind = (NO_TASK, 0, false);

/// For each, the numbers that had been used, and what came before it.
type Decrements = Rc<Vec<(Task, Past)>>;

#[derive(Default)]
struct Count {
    /// That of the first of all these.
    generation: u32,
    own: Decrements,
    /// Those of the objects whose disposals have decremented it.
    inherited: Vec<Decrements>,
}

#[derive(Default)]
pub struct Counts {
    /// By line: a bit for each byte, and the generation of the latest access.
    left_out: BTreeMap<(usize, Kind), (u64, u32)>,
    /// By address. One that has been given up has no decrements.
    counts: BTreeMap<usize, Count>,
    /// The number of the others.
    followed: usize,
    pub has_given_up: bool,
    generation: u32,
    /// What this generation has added to the two maps, and has done.
    entries: usize,
    steps: usize,
    heap_lines: usize,
}

impl Count {
    fn all(&self) -> impl Iterator<Item = &Decrements> {
        std::iter::once(&self.own).chain(&self.inherited)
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

impl Counts {
    pub fn is_watching(&self) -> bool {
        self.followed > 0
    }

    pub fn has(&self, count: usize) -> bool {
        self.counts.contains_key(&count)
    }

    pub fn give_up(&mut self) {
        self.end_generation();
        self.end_generation();
    }

    pub fn clear(&mut self) {
        if !self.counts.is_empty() || self.has_given_up {
            *self = Counts::default();
        }
    }

    #[cold]
    fn end_generation(&mut self) {
        let last = self.generation;
        for count in self.counts.values_mut().filter(|it| it.generation < last) {
            if !count.own.is_empty() {
                (self.followed, self.has_given_up) = (self.followed - 1, true);
                *count = Count::default();
            }
        }
        self.left_out.retain(|_, (_, generation)| *generation == last);
        (self.generation, self.entries, self.steps) = (last + 1, 0, 0);
    }

    fn spend(&mut self, is_entry: bool) {
        (self.entries, self.steps) = (self.entries + usize::from(is_entry), self.steps + 1);
        let most = MOST_ENTRIES + self.heap_lines;
        if self.entries > most || self.steps > most * STEPS_PER_ENTRY {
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

    /// `disposing` has the counts of the disposals under way.
    pub fn decrement(
        &mut self,
        address: usize,
        disposing: impl DoubleEndedIterator<Item = usize>,
        heap: usize,
        order: &mut Order,
    ) {
        if self.counts.get(&address).is_some_and(|it| it.own.is_empty()) {
            return;
        }
        let new = || Count { generation: self.generation, ..Count::default() };
        let mut count = self.counts.remove(&address).unwrap_or_else(new);
        let outer = disposing.rev().take(MOST_INHERITED).filter_map(|it| self.counts.get(&it));
        for outer in outer.filter(|it| !it.own.is_empty()) {
            count.generation = count.generation.min(outer.generation);
            for new in outer.all() {
                if count.inherited.len() == MOST_INHERITED {
                    self.has_given_up = true;
                } else if !count.inherited.iter().any(|it| Rc::ptr_eq(it, new)) {
                    count.inherited.push(new.clone());
                }
            }
        }
        let (time, past) = (order.numbers_used(), order.take_past());
        self.has_given_up |= !past.is_whole();
        self.followed += usize::from(count.own.is_empty());
        Rc::make_mut(&mut count.own).push((time, past));
        self.counts.insert(address, count);
        self.heap_lines = heap / LINE;
        self.spend(true);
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
            self.followed -= usize::from(!count.own.is_empty());
            removed += count.own.len();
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

    /// Whether the task came before one of its own decrements, or else one that it has inherited.
    pub fn covers(&self, count: usize, task: Task, may_inherit: bool) -> bool {
        let all = self.counts.get(&count).into_iter().flat_map(Count::all);
        all.take(if may_inherit { usize::MAX } else { 1 }).any(|decrements| {
            let later = &decrements[decrements.partition_point(|it| it.0 <= task)..];
            let mut since = NO_TASK;
            later.iter().any(|(time, past)| past.has(task, std::mem::replace(&mut since, *time)))
        })
    }

    pub fn left_out(&self, bytes: Range<usize>) -> impl Iterator<Item = Conflict> {
        self.left_out.range(lines(&bytes)).filter_map(move |(&(line, kind), &(touched, _))| {
            let ((task, site, is_write), common) = (kind, touched & bits(line, &bytes));
            let address = line * LINE + common.trailing_zeros() as usize;
            let record = Record::new(task, site);
            (common != 0).then_some(Conflict { address, record, is_write, unless: None })
        })
    }
}
