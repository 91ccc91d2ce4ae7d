//! The general way to check an access, and to decide which of its conflicts are races.

use crate::calls::Site;
use crate::check::history::{Access, Conflict};
use crate::check::lock_set::{Hold, LockSet, Mode};
use crate::check::shadow::Record;
use crate::once::MOST_RECORDED;
use crate::report::{Gap, Race};
use crate::thread::{Thread, note_if_on_stack};
use std::ops::Range;

impl Thread {
    /// An access by the running task, which holds its locks and no more.
    #[inline]
    pub fn access(&mut self, address: usize, size: usize, is_write: bool, pc: usize) {
        if !self.is_checking() {
            return;
        }
        let bytes = address..address.saturating_add(size);
        note_if_on_stack(&mut self.stack_low, address);
        let is_done = self.is_plain()
            && match (is_write, self.calls.site(pc)) {
                (true, site) => self.checker.sweep_quickly::<true>(bytes.clone(), site),
                (false, site) => self.checker.sweep_quickly::<false>(bytes.clone(), site),
            };
        if !is_done {
            self.access_holding(bytes, is_write, self.locks.set.clone(), pc);
        }
    }

    pub fn access_holding(
        &mut self,
        bytes: Range<usize>,
        is_write: bool,
        mut locks: LockSet,
        pc: usize,
    ) {
        note_if_on_stack(&mut self.stack_low, bytes.start);
        let is_kept = self.initialisers.running.is_empty()
            || self.hold_flag(&bytes, is_write, &mut locks, pc);
        if is_write && !(self.locks.set.is_empty() && self.initialisers.running.is_empty()) {
            self.heap.publish();
        }
        if let Some(left) = self.reducing {
            self.note_reduction(left, bytes.clone(), is_write, !locks.is_empty(), pc);
        }
        let access = Access {
            record: Record::new(self.checker.order.current, self.calls.site(pc)),
            is_write,
            locks,
        };
        self.checker.access(bytes.clone(), &access, is_kept);
        self.settle(bytes, &access, false);
    }

    pub fn check_free(&mut self, bytes: Range<usize>, site: Site, is_kept: bool) {
        let (record, mut locks) =
            (Record::new(self.checker.order.current, site), self.locks.set.clone());
        let pc = self.calls.top().function;
        let is_kept = (self.initialisers.running.is_empty()
            || self.hold_flag(&bytes, is_kept, &mut locks, pc))
            && is_kept;
        let access = Access { record, is_write: true, locks };
        self.checker.free(bytes.clone(), &access, is_kept);
        self.settle(bytes.clone(), &access, true);
        let order = &self.checker.order;
        let late = self.owners.late_retains(&bytes, order);
        self.reporter.due.extend(late.iter().map(|it| Race::new(it, &access, true, order)));
        self.owners.forget(&bytes);
        self.end_object(&bytes);
    }

    /// For bytes that no owner will use again.
    pub fn end_object(&mut self, bytes: &Range<usize>) {
        if let Some(race) = self.owners.end_object(bytes, &mut self.reporter.due) {
            self.note_once(Gap::LastOwner, race.later.site);
        }
        self.report_due();
    }

    /// Adds the flag of the running initialiser. False if the access is not to be recorded.
    #[cold]
    fn hold_flag(
        &mut self,
        bytes: &Range<usize>,
        is_write: bool,
        locks: &mut LockSet,
        pc: usize,
    ) -> bool {
        let Some(lock) = self.initialisers.innermost(&self.calls) else { return true };
        *locks = LockSet::of(locks.holds().iter().cloned().chain([Hold::new(lock, Mode::Once)]));
        if is_write && !self.stack.contains(&bytes.start) {
            self.initialisers.written += bytes.len();
        }
        if self.initialisers.written > MOST_RECORDED {
            let site = self.calls.site(pc);
            self.note_once(Gap::Initialiser, site);
        }
        self.initialisers.written <= MOST_RECORDED
    }

    /// The running strand has waited for whatever initialiser has this flag.
    pub fn pass_flag(&mut self, address: usize) {
        if let Some(flag) = self.locks.known_number(address) {
            self.initialisers.pass(flag, &self.checker.order);
        }
    }

    /// Takes what a check has found.
    #[inline]
    fn settle(&mut self, bytes: Range<usize>, access: &Access, is_free: bool) {
        let histories = &mut self.checker.histories;
        if std::mem::take(&mut histories.has_left_out) && self.checker.watches_left_out {
            // Only what a disposal frees is excused.
            if !self.stack.contains(&bytes.start) {
                self.owners.leave_out(bytes.clone(), access);
            }
            self.checker.watches_left_out = self.owners.is_watching();
        }
        if !histories.conflicts.is_empty() || histories.is_incomplete {
            self.judge(bytes, access, is_free);
        }
    }

    #[cold]
    fn judge(&mut self, bytes: Range<usize>, access: &Access, is_free: bool) {
        let mut conflicts = std::mem::take(&mut self.checker.histories.conflicts);
        if std::mem::take(&mut self.checker.histories.is_incomplete) {
            self.note_once(Gap::ManyLocks, access.record.site());
        }
        if conflicts.iter().any(|conflict| self.owners.may_excuse(conflict)) {
            conflicts.extend(self.owners.uncovered(bytes, access.is_write, &self.checker.order));
        }
        for conflict in conflicts.drain(..) {
            self.judge_one(&conflict, access, is_free);
        }
        self.checker.histories.conflicts = conflicts;
    }

    fn judge_one(&mut self, conflict: &Conflict, access: &Access, is_free: bool) {
        let order = &self.checker.order;
        if conflict.unless.is_some_and(|flag| self.initialisers.has_passed(flag, order)) {
            return;
        }
        let race = || Race::new(conflict, access, is_free, order);
        if let Some(excused) = conflict.unless.and_then(|lock| self.locks.excused_by(lock)) {
            excused.get_or_insert_with(|| Box::new(race()));
        } else if self.owners.may_excuse(conflict) {
            self.owners.excuse(race(), is_free);
        } else if self.is_news(conflict.address, conflict.record.site(), access.record.site()) {
            let race = Race::new(conflict, access, is_free, &self.checker.order);
            self.report(&race);
            if self.owners.is_in_doubt() {
                self.note_once(Gap::ManyOwners, access.record.site());
            }
        }
    }
}
