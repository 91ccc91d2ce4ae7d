//! Finds the code that reads a reducer before its sync, when the view has only part of the value.
//!
//! That is no race on memory, and `if (x > most) most = x` does it rightly. So the summary names only
//! a lookup after which no strand ever went on to write the view, and whose reducer does change its views
//! when it joins them, as a holder does not.

use crate::calls::Site;
use crate::check::order::Task;
use crate::report::{self, Gap};
use crate::thread::Thread;
use crate::views::View;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Default)]
pub struct Lookups {
    /// Each with its reduce function, until a write has followed.
    reads: FxHashMap<Site, Option<usize>>,
    /// The reduce functions that have written their left view.
    changing: FxHashSet<usize>,
    /// The running strand's other lookups, each with its view and the first task number after it.
    watched: Vec<((Site, Range<usize>), Task)>,
    /// The leftmost views that the running reduce function has looked up.
    pub leftmost: FxHashSet<Range<usize>>,
}

impl Lookups {
    pub fn finish(&mut self) {
        let all = std::mem::take(&mut self.reads);
        let is_partial = |site: &&Site| all[site].is_some_and(|it| self.changing.contains(&it));
        let mut reads: Vec<Site> = all.keys().filter(is_partial).copied().collect();
        // The optimiser makes copies of a lookup.
        for (&update, _) in all.iter().filter(|(_, reduce)| reduce.is_none()) {
            reads.retain(|&read| !report::log().is_one_line(read, update));
        }
        if let Some(&site) = reads.iter().min() {
            report::gap(Gap::EarlyRead, Some(site));
        }
    }
}

impl Thread {
    /// For a view other than the leftmost.
    pub fn watch_lookup(&mut self, view: View, pc: usize) {
        let lookup = (self.calls.site(pc), view.bytes());
        if self.is_checking()
            && self.lookups.reads.entry(lookup.0).or_insert(Some(view.reduce as usize)).is_some()
            && !self.lookups.watched.iter().any(|it| it.0 == lookup)
        {
            self.note_updates();
            self.checker.order.take_number();
            self.lookups.watched.push((lookup, self.checker.order.current));
        }
    }

    /// For an access that a reduce function makes, whose left view this is.
    pub fn note_reduction(
        &mut self,
        left: View,
        bytes: Range<usize>,
        is_write: bool,
        is_locked: bool,
        pc: usize,
    ) {
        if left.bytes().contains(&bytes.start) {
            self.lookups.changing.extend(is_write.then_some(left.reduce as usize));
        } else if !is_locked
            && self.is_checked_code(bytes.start)
            && !self.lookups.leftmost.iter().any(|view| view.contains(&bytes.start))
            && (is_write || self.checker.is_written(bytes, self.checker.order.first_of_scope()))
        {
            // Another order would give it other views, for which it may use the variable when here it did not.
            let site = self.calls.site(pc);
            self.note_once(Gap::Reduction, site);
        }
    }

    /// For a strand that is about to give up its views.
    #[inline(always)]
    pub fn end_lookups(&mut self) {
        if !self.lookups.watched.is_empty() {
            self.note_updates();
            self.lookups.watched.clear();
        }
    }

    #[inline(never)]
    fn note_updates(&mut self) {
        let Lookups { reads, watched, .. } = &mut self.lookups;
        for ((site, _), _) in watched
            .extract_if(.., |((_, view), since)| self.checker.is_written(view.clone(), *since))
        {
            reads.insert(site, None);
        }
    }
}
