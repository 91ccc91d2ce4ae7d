//! The locks that the running task holds.
//!
//! An atomic variable is presumed to be a spin lock from the time a task acquires it, by changing it from
//! zero, until that task releases it by a change back to zero. If the task does anything else with it, the
//! races that it excused are reported after all, and the next task that takes it gets another lock.

use crate::calls::Site;
use crate::check::lock_set::{ATOMIC, Hold, Lock, LockSet, Mode};
use crate::report::Race;
use rustc_hash::FxHashSet;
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
}

#[derive(Default)]
pub struct Locks {
    /// Those from `own` on are the running task's. A child starts with none.
    held: Vec<Held>,
    own: usize,
    pub set: LockSet,
    with_atomic: Option<LockSet>,
    numbers: BTreeMap<usize, Lock>,
    last_number: Lock,
    /// Code that took something for good, or did not wait for it.
    not_locking: FxHashSet<Site>,
    tried: FxHashSet<Site>,
}

impl Locks {
    fn holds(&self) -> impl Iterator<Item = Hold> {
        self.held[self.own..].iter().map(|held| held.hold)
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
    pub fn acquire(&mut self, address: usize, mode: Mode, site: Site) {
        let lock = if address == 0 { ATOMIC.lock } else { self.number(address) };
        self.held.push(Held { address, hold: Hold { lock, mode }, site, excused: None });
        self.update();
    }

    pub fn release(&mut self, address: usize) -> Option<Held> {
        let index = self.held.iter().rposition(|held| held.address == address)?;
        if index < self.own {
            self.held[index].address = RELEASED;
            return None;
        }
        let held = self.held.remove(index);
        self.update();
        Some(held)
    }

    fn presumed(&mut self) -> impl Iterator<Item = &mut Held> {
        self.held[self.own..].iter_mut().filter(|held| held.hold.mode == Mode::Presumed)
    }

    pub fn presume(&mut self, address: usize, site: Site) {
        if self.presumed().count() < MOST_PRESUMED && !self.not_locking.contains(&site) {
            self.acquire(address, Mode::Presumed, site);
        }
    }

    /// True the first time.
    pub fn is_untried(&mut self, site: Site) -> bool {
        self.tried.insert(site)
    }

    pub fn distrust(&mut self, site: Site) {
        self.not_locking.insert(site);
    }

    pub fn is_presumed(&mut self, address: usize) -> bool {
        self.presumed().any(|held| held.address == address)
    }

    /// Where to keep a race that the lock excuses.
    pub fn excused_by(&mut self, lock: Lock) -> Option<&mut Option<Box<Race>>> {
        self.presumed().find(|held| held.hold.lock == lock).map(|held| &mut held.excused)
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

    /// Gives what `end_child` needs.
    #[inline]
    pub fn begin_child(&mut self) -> usize {
        let parent = std::mem::replace(&mut self.own, self.held.len());
        if parent != self.own {
            self.update();
        }
        parent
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
            races.extend(
                self.release(address).and_then(|held| self.disprove(held)).map(|race| *race),
            );
        }
    }
}
