//! Reference counts: the one case in which an atomic operation orders accesses.
//!
//! Whichever strand drops the last reference does so after every other owner has dropped its own. So its
//! *disposal* of the object does not race with what an owner did before that. A race is excused only if
//!
//! - the earlier access is *covered*, which is to say that it came before a decrement of the count,
//! - so is every other parallel access to those bytes, even one that their history left out, and
//! - the disposal goes on to free both those bytes and the count, or to leave the count's block to weak references.

mod counts;
mod retains;

use crate::calls::Site;
use crate::check::history::{Access, Conflict};
use crate::check::order::{Order, Task};
use crate::check::shadow::Record;
use crate::report::Race;
use counts::Counts;
use retains::Retains;
use std::collections::BTreeMap;
use std::ops::Range;

/// The races of one disposal whose bytes are yet to be freed.
const MOST_PENDING: usize = 1 << 16;
/// The allocator's alignment, so no two blocks share one of these.
const UNIT: usize = 16;

struct Disposal {
    count: usize,
    /// The running child, with which it ends at the latest.
    child: Task,
    /// What it has excused: by unit until those bytes are freed, and then one for each pair of sites.
    pending: BTreeMap<(usize, [Site; 2]), Race>,
    freed: BTreeMap<[Site; 2], Race>,
}

impl Disposal {
    fn note_free(&mut self, bytes: &Range<usize>) {
        let units = (bytes.start / UNIT, [0; 2])..(bytes.end.div_ceil(UNIT), [0; 2]);
        let freed = self.pending.extract_if(units, |_, _| true);
        self.freed.extend(freed.map(|((_, sites), race)| (sites, race)));
    }

    fn revoke(self, races: &mut Vec<Race>) {
        races.extend(self.freed.into_values().chain(self.pending.into_values()));
    }
}

/// Where the count of owners may be, if this is the count of weak references.
fn strong_places(weak: usize) -> Range<usize> {
    weak - 8..weak
}

#[derive(Default)]
pub struct Owners {
    counts: Counts,
    retains: Retains,
    /// Those under way, the innermost last.
    disposals: Vec<Disposal>,
}

impl Owners {
    /// Whether the accesses that a history leaves out are wanted.
    pub fn is_watching(&self) -> bool {
        self.counts.is_watching()
    }

    pub fn leave_out(&mut self, bytes: Range<usize>, access: &Access) {
        self.counts.leave_out(bytes, access);
    }

    /// Whether a race that is found now may be one that would have been excused, but for a limit.
    pub fn is_in_doubt(&self) -> bool {
        let is_doubtful =
            |it: &Disposal| self.counts.has_given_up || it.pending.len() >= MOST_PENDING;
        self.disposals.last().is_some_and(is_doubtful)
    }

    /// Task numbers are about to change.
    pub fn renumber(&mut self, races: &mut Vec<Race>) {
        self.revoke_from(0, races);
        self.counts.give_up();
        self.retains.clear();
    }

    pub fn end_region(&mut self, races: &mut Vec<Race>) {
        self.revoke_from(0, races);
        self.counts.clear();
        self.retains.clear();
    }

    #[inline(always)]
    pub fn end_child(&mut self, child: Task, races: &mut Vec<Race>) {
        if self.disposals.last().is_some_and(|it| it.child >= child) {
            self.revoke_from(child, races);
        }
    }

    #[inline(never)]
    fn revoke_from(&mut self, child: Task, races: &mut Vec<Race>) {
        while let Some(disposal) = self.disposals.pop_if(|it| it.child >= child) {
            disposal.revoke(races);
        }
    }

    /// The bytes' life has ended.
    #[inline]
    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.counts.forget(bytes);
        self.retains.forget(bytes);
    }

    // ---- Operations on a count ----

    /// For an increment with no lock held.
    pub fn retain(&mut self, count: usize, site: Site, compares: bool, order: &mut Order) {
        self.retains.increment(count, Record::new(order.current, site), compares, order);
        if compares {
            order.take_number();
        }
    }

    /// For a decrement that releases, in a program whose heap has had that many bytes. Adds the races
    /// that are not excused after all.
    pub fn release(
        &mut self,
        count: usize,
        is_last: bool,
        heap: usize,
        order: &mut Order,
        races: &mut Vec<Race>,
    ) {
        self.drop_reference(count, order, races);
        // With no other owner, there is nothing to excuse.
        if !is_last || self.counts.has(count) {
            self.counts.decrement(count, self.disposals.iter().map(|it| it.count), heap, order);
        }
    }

    /// For a load that finds one owner, who may dispose of the object with no decrement.
    pub fn see_sole_owner(&mut self, counts: &[usize], order: &Order, races: &mut Vec<Race>) {
        for &count in counts {
            self.drop_reference(count, order, races);
            self.begin_disposal(count, order);
        }
    }

    /// For an increment from zero. What came before was no owner's of this object.
    pub fn restart(&mut self, count: usize) {
        self.counts.forget(&(count..count + 1));
    }

    fn drop_reference(&mut self, count: usize, order: &Order, races: &mut Vec<Race>) {
        // What followed an earlier load was no disposal, or the count would not be used again.
        self.disposals.extract_if(.., |it| it.count == count).for_each(|it| it.revoke(races));
        let Owners { counts, retains, disposals } = self;
        let is_covered =
            |task| disposals.iter().rev().any(|it| counts.covers(it.count, task, true));
        retains.decrement(count, |task| !order.is_parallel(task) || is_covered(task));
    }

    /// The running task has seen that no other owner is left.
    pub fn begin_disposal(&mut self, count: usize, order: &Order) {
        if self.counts.has(count) {
            let (pending, freed) = (BTreeMap::new(), BTreeMap::new());
            self.disposals.push(Disposal { count, child: order.running_child(), pending, freed });
        }
    }

    /// The count of the innermost disposal, if this is the one beside it, for weak references.
    pub fn strong_count_beside(&self, weak: usize) -> Option<usize> {
        self.disposals.last().map(|it| it.count).filter(|it| strong_places(weak).contains(it))
    }

    // ---- Excuses ----

    fn covers(&self, task: Task) -> bool {
        let mut counts = self.disposals.iter().rev().map(|it| it.count);
        counts.any(|count| {
            let was_owner = |it| !self.retains.was_no_owner(it, task);
            was_owner(count..count + 1)
                && self.counts.covers(count, task, was_owner(strong_places(count)))
        })
    }

    /// Whether the conflict may be excused. The caller then also adds `uncovered`.
    #[inline]
    pub fn may_excuse(&self, conflict: &Conflict) -> bool {
        self.disposals.last().is_some_and(|it| it.pending.len() < MOST_PENDING)
            && self.covers(conflict.record.task())
    }

    /// A parallel access to the bytes that their history left out, that is not covered, and that
    /// conflicts with the present one.
    pub fn uncovered(
        &self,
        bytes: Range<usize>,
        is_write: bool,
        order: &Order,
    ) -> Option<Conflict> {
        self.counts.left_out(bytes).find(|it| {
            (is_write || it.is_write)
                && order.is_parallel(it.record.task())
                && !self.covers(it.record.task())
        })
    }

    pub fn excuse(&mut self, race: Race, is_free: bool) {
        let (disposal, sites) =
            (self.disposals.last_mut().expect("it may be excused"), race.sites());
        match is_free {
            true => _ = disposal.freed.insert(sites, race),
            false => _ = disposal.pending.insert((race.address / UNIT, sites), race),
        }
    }

    /// The increments that the free of these bytes may come before, of the counts that it disposes of.
    pub fn late_retains(&self, bytes: &Range<usize>, order: &Order) -> Vec<Conflict> {
        let counts = self.disposals.iter().map(|it| it.count).filter(|it| bytes.contains(it));
        let all = counts.flat_map(|count| self.retains.of(count));
        all.filter(|it| order.is_parallel(it.record.task())).collect()
    }

    /// Ends the disposals of the counts in the bytes, which no owner will use again. Adds the races that are
    /// not excused after all, and gives one that is.
    pub fn end_object(&mut self, bytes: &Range<usize>, races: &mut Vec<Race>) -> Option<Race> {
        self.disposals.iter_mut().for_each(|it| it.note_free(bytes));
        let mut example = None;
        while let Some(index) = self.disposals.iter().rposition(|it| bytes.contains(&it.count)) {
            let Disposal { pending, mut freed, .. } = self.disposals.remove(index);
            example = example.or(freed.pop_first().map(|it| it.1));
            match self.disposals.last_mut() {
                Some(outer) => outer.pending.extend(pending),
                None => races.extend(pending.into_values()),
            }
        }
        example
    }
}
