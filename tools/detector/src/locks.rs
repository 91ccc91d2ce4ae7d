//! The locks that the running task holds, and those that its ancestors have lent it.
//!
//! An atomic variable is presumed to be a spin lock from the time a task acquires it, by changing it from
//! zero, until that task releases it by a change back to zero. If the task does anything else with it, the
//! races that it excused are reported after all, and the next task that takes it gets another lock.

use crate::calls::Site;
use crate::check::lock_set::{ATOMIC, Hold, Loan, Lock, LockSet, Mode};
use crate::report::Race;
use crate::thread::Thread;
use crate::trial::{self, Outcome};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;

/// A task that marks many things as visited would otherwise hold a lock for each.
const MOST_PRESUMED: usize = 8;
/// The address of a lock that one of its holder's children has released.
const RELEASED: usize = usize::MAX;

pub struct Held {
    pub address: usize,
    pub hold: Hold,
    /// Where a presumed one was taken.
    pub site: Site,
    /// A race that only this lock excuses.
    pub excused: Option<Box<Race>>,
    /// Not if it was taken while nothing was parallel, since no other holder can then be.
    is_to_lend: bool,
    /// One for each of its holder's open scopes that has spawned under it.
    lent: Vec<Lent>,
}

struct Lent {
    depth: usize,
    loan: Loan,
    /// A race that only the loan excuses.
    excused: Option<Box<Race>>,
}

impl Held {
    fn break_loans(&mut self, races: &mut Vec<Race>) {
        self.is_to_lend = false;
        for Lent { loan, excused, .. } in self.lent.drain(..) {
            loan.end(false);
            races.extend(excused.map(|race| *race));
        }
    }
}

#[derive(Default)]
pub struct Locks {
    /// Those from `own` on are the running task's.
    held: Vec<Held>,
    own: usize,
    pub set: LockSet,
    with_atomic: Option<LockSet>,
    numbers: BTreeMap<usize, Lock>,
    last_number: Lock,
    /// Code that took something for good, or did not wait for it.
    not_locking: FxHashSet<Site>,
    tried: FxHashSet<Site>,
    /// The locks that this region has taken by a call that could have failed, each with its place.
    pub fallible: FxHashMap<usize, Site>,
}

impl Locks {
    fn holds(&self) -> impl Iterator<Item = Hold> {
        let (ancestors, own) = self.held.split_at(self.own);
        let borrow = |held: &Held| {
            held.lent.last().map(|lent| Hold { loan: Some(lent.loan.clone()), ..held.hold.clone() })
        };
        own.iter().map(|held| held.hold.clone()).chain(ancestors.iter().filter_map(borrow))
    }

    #[inline(never)]
    fn update(&mut self) {
        (self.set, self.with_atomic) = (LockSet::of(self.holds()), None);
    }

    /// The set for an atomic access.
    pub fn with_atomic(&mut self) -> LockSet {
        let set =
            self.with_atomic.take().unwrap_or_else(|| LockSet::of(self.holds().chain([ATOMIC])));
        self.with_atomic.insert(set).clone()
    }

    pub fn number(&mut self, address: usize) -> Lock {
        *self.numbers.entry(address).or_insert_with(|| {
            self.last_number += 1;
            self.last_number
        })
    }

    pub fn known_number(&self, address: usize) -> Option<Lock> {
        self.numbers.get(&address).copied()
    }

    /// Address zero stands for the lock of atomic accesses.
    fn acquire(&mut self, address: usize, mode: Mode, site: Site, is_in_region: bool) {
        let lock = if address == 0 { ATOMIC.lock } else { self.number(address) };
        let (hold, is_to_lend) = (Hold::new(lock, mode), is_in_region && address != 0);
        self.held.push(Held { address, hold, site, excused: None, is_to_lend, lent: Vec::new() });
        self.update();
    }

    /// Adds the races that were excused by a loan of it.
    fn release(&mut self, address: usize, races: &mut Vec<Race>) -> Option<Held> {
        let index = self.held.iter().rposition(|held| held.address == address)?;
        self.held[index].break_loans(races);
        self.held[index].address = if index < self.own { RELEASED } else { address };
        let held = (index >= self.own).then(|| self.held.remove(index));
        self.update();
        held
    }

    fn presumed(&mut self) -> impl Iterator<Item = &mut Held> {
        self.held[self.own..].iter_mut().filter(|held| held.hold.mode == Mode::Presumed)
    }

    pub fn presume(&mut self, address: usize, site: Site) {
        if self.presumed().count() < MOST_PRESUMED && !self.is_distrusted(site) {
            self.acquire(address, Mode::Presumed, site, true);
        }
    }

    pub fn is_distrusted(&self, site: Site) -> bool {
        self.not_locking.contains(&site)
    }

    fn distrust(&mut self, site: Site) {
        self.not_locking.insert(site);
    }

    pub fn is_presumed(&mut self, address: usize) -> bool {
        self.presumed().any(|held| held.address == address)
    }

    /// Where to keep a race that the lock excuses.
    pub fn excused_by(&mut self, lock: Lock) -> Option<&mut Option<Box<Race>>> {
        let latest = self.held.iter().rposition(|held| held.hold.lock == lock)?;
        // A recursive lock stays lent for as long as its outermost hold does.
        let lender =
            self.held.iter().position(|held| held.hold.lock == lock && !held.lent.is_empty());
        let index = lender.filter(|_| latest < self.own).unwrap_or(latest);
        let Held { hold, excused, lent, .. } = &mut self.held[index];
        if index < self.own {
            lent.last_mut().map(|lent| &mut lent.excused)
        } else {
            (hold.mode == Mode::Presumed).then_some(excused)
        }
    }

    /// It was no lock.
    pub fn disprove(&mut self, held: Held) -> Option<Box<Race>> {
        self.numbers.remove(&held.address);
        self.distrust(held.site);
        held.excused
    }

    /// A lock that comes to be in these bytes is another one.
    #[inline]
    pub fn forget(&mut self, bytes: Range<usize>) {
        if !self.numbers.is_empty() {
            self.forget_all(bytes);
        }
    }

    #[inline(never)]
    fn forget_all(&mut self, bytes: Range<usize>) {
        while let Some((&address, _)) = self.numbers.range(bytes.clone()).next() {
            self.numbers.remove(&address);
        }
    }

    /// For a child of the scope at this depth. Gives what `end_child` needs.
    #[inline]
    pub fn begin_child(&mut self, depth: usize) -> usize {
        let parent = std::mem::replace(&mut self.own, self.held.len());
        if parent != self.own {
            self.lend(parent, depth);
        }
        parent
    }

    #[cold]
    fn lend(&mut self, parent: usize, depth: usize) {
        for held in self.held[parent..].iter_mut().filter(|held| held.is_to_lend) {
            if held.lent.last().is_none_or(|lent| lent.depth != depth) {
                held.lent.push(Lent { depth, loan: Loan::default(), excused: None });
            }
        }
        self.update();
    }

    /// For the scope at this depth.
    #[inline]
    pub fn sync(&mut self, depth: usize) {
        if self.held.len() != self.own {
            self.keep_loans(depth);
        }
    }

    #[cold]
    fn keep_loans(&mut self, depth: usize) {
        for held in &mut self.held[self.own..] {
            if let Some(lent) = held.lent.pop_if(|lent| lent.depth == depth) {
                lent.loan.end(true);
                held.excused = held.excused.take().or(lent.excused);
            }
        }
    }

    /// Adds the races that were excused by something that the child never released.
    #[inline]
    pub fn end_child(&mut self, parent: usize, races: &mut Vec<Race>) {
        if self.held.len() != parent {
            self.drop_own(parent, races);
        }
    }

    #[cold]
    fn drop_own(&mut self, parent: usize, races: &mut Vec<Race>) {
        for held in self.held.split_off(self.own) {
            if held.hold.mode == Mode::Presumed {
                races.extend(self.disprove(held).map(|race| *race));
            }
        }
        self.own = parent;
        self.held.extract_if(parent.., |held| held.address == RELEASED).for_each(drop);
        self.update();
    }

    /// The same for the outermost task, at a sync after which nothing is parallel.
    pub fn end_region(&mut self, races: &mut Vec<Race>) {
        while let Some(address) = { self.presumed().next().map(|held| held.address) } {
            let held = self.release(address, races);
            races.extend(held.and_then(|held| self.disprove(held)).map(|race| *race));
        }
        if !self.fallible.is_empty() {
            self.fallible.clear();
        }
    }
}

impl Thread {
    pub fn acquire_lock(&mut self, address: usize, mode: Mode) {
        // If a child can take a lock that its ancestor holds, that hold does not keep it out.
        let Locks { held, own, .. } = &mut self.locks;
        for held in held[..*own].iter_mut().filter(|held| held.address == address) {
            if mode != Mode::Shared || held.hold.mode != Mode::Shared {
                held.break_loans(&mut self.reporter.due);
            }
        }
        self.locks.acquire(address, mode, 0, self.checker.order.depth() > 0);
    }

    pub fn release_lock(&mut self, address: usize) -> Option<Held> {
        let held = self.locks.release(address, &mut self.reporter.due);
        self.report_due();
        held
    }

    /// For a lock that has just been taken by a call that could have failed. True if the program is to be
    /// told that it did.
    pub fn is_on_trial(&mut self, address: usize, site: Site) -> bool {
        if self.locks.tried.insert(site) {
            match trial::begin(address) {
                Outcome::Trying(trial) => (self.trial, self.disabled) = (Some(trial), u32::MAX / 2),
                Outcome::BargesIn => self.locks.distrust(site),
                Outcome::Trusted => {}
            }
        }
        self.trial.is_some()
    }
}
