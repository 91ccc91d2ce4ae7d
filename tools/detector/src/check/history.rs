//! The earlier accesses to some bytes that a later access could race with.
//!
//! A new access replaces an earlier one that is in series with it, since whatever is parallel with
//! the earlier one from now on is parallel with the new one too. For the converse reason, a parallel
//! one makes the new one needless. So a cell's writer and reader are enough, until locks differ. Then
//! the same two rules prune a list, as in the ALL-SETS algorithm of Cheng and others (1998).
//!
//! A reduction does not replace the accesses of the children that it waits for, since a later one may wait
//! for fewer of them.

use super::lock_set::{Hold, Lock, LockSet, Mode};
use super::order::{NO_TASK, Order, Task};
use super::shadow::{Cell, GRAIN, Record};
use std::ops::Range;

/// Each access searches its list, and a variable may be read under any number of locks.
pub const LONGEST_LIST: usize = 64;

#[derive(Clone, Debug)]
pub struct Access {
    pub record: Record,
    pub is_write: bool,
    pub locks: LockSet,
}

impl Access {
    /// Whether it conflicts with all that `other` does.
    fn is_as_exposed_as(&self, other: &Access) -> bool {
        self.is_write >= other.is_write && self.locks.is_within(&other.locks)
    }
}

/// An earlier access that races with the one being checked.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub address: usize,
    pub record: Record,
    pub is_write: bool,
    /// There is no race if the hold on this lock proves good, or if the strand has passed this flag.
    pub unless: Option<Lock>,
}

#[derive(Clone, Default)]
struct List {
    accesses: Vec<Access>,
    /// Whether an access did not fit, and whether a write did not.
    lost: Option<bool>,
}

impl List {
    /// An access under a loan may become needless when that ends.
    fn drop_needless(&mut self, order: &Order) {
        for index in (1..self.accesses.len()).rev() {
            let (earlier, access) = (&self.accesses[..index], &self.accesses[index]);
            let covers =
                |old: &Access| order.is_parallel(old.record.task()) && old.is_as_exposed_as(access);
            if earlier.iter().any(covers) {
                self.accesses.remove(index);
            }
        }
    }
}

/// What does not fit in a cell.
#[derive(Clone)]
enum Long {
    /// A cell for each byte. None of them is split again.
    Split([Cell; GRAIN]),
    List(List),
}

#[derive(Default)]
pub struct Histories {
    long: Vec<Long>,
    unused: Vec<usize>,
    /// What the checks have found, for the caller to take.
    pub conflicts: Vec<Conflict>,
    /// A check was made against a list that had lost an access which could have raced.
    pub is_incomplete: bool,
    /// An access was needless, and so is not in its history.
    pub has_left_out: bool,
}

impl Histories {
    fn keep(&mut self, long: Long) -> Cell {
        let index = self.unused.pop().unwrap_or(self.long.len());
        match self.long.get_mut(index) {
            Some(slot) => *slot = long,
            None => {
                self.long.push(long);
                self.unused.reserve(self.long.len());
            }
        }
        Cell::pointing_to(index)
    }

    /// For a cell that is about to be overwritten.
    #[inline]
    pub fn release(&mut self, cell: Cell) {
        if let Some(index) = cell.index() {
            self.release_long(index);
        }
    }

    #[inline]
    pub fn release_all(&mut self, cells: &[Cell]) {
        if self.long.len() != self.unused.len() {
            let is_long = |cell: &Cell| cell.index().is_some();
            for some in cells.chunks(16).filter(|some| some.iter().any(is_long)) {
                some.iter().for_each(|cell| self.release(*cell));
            }
        }
    }

    fn release_long(&mut self, index: usize) {
        self.unused.push(index);
        match &mut self.long[index] {
            &mut Long::Split(bytes) => bytes.into_iter().for_each(|byte| self.release(byte)),
            Long::List(list) => *list = List::default(),
        }
    }

    /// The cells of a cell's bytes, unless it has a list or they would need an allocation.
    #[inline(always)]
    pub fn split_quickly(&mut self, cell: &mut Cell) -> Option<&mut [Cell; GRAIN]> {
        if cell.index().is_none() {
            let index = self.unused.pop()?;
            // What is unused owns nothing.
            std::mem::forget(std::mem::replace(&mut self.long[index], Long::Split([*cell; GRAIN])));
            *cell = Cell::pointing_to(index);
        }
        match &mut self.long[cell.index()?] {
            Long::Split(bytes) => Some(bytes),
            Long::List(_) => None,
        }
    }

    /// It never allocates, since `keep` has made room.
    #[inline(always)]
    pub fn join_if_alike(&mut self, cell: &mut Cell) {
        if let Some(index) = cell.index()
            && let Long::Split([first, others @ ..]) = &self.long[index]
            && others.iter().rev().all(|byte| byte == first)
        {
            *cell = *first;
            self.unused.push(index);
        }
    }

    /// Lets `change` at the history of some of a cell's bytes. It also gets their first one's offset.
    #[inline]
    pub fn change(
        &mut self,
        cell: &mut Cell,
        part: Range<usize>,
        mut change: impl FnMut(&mut Self, &mut Cell, usize),
    ) {
        let mut bytes = match cell.index().map(|index| &self.long[index]) {
            Some(Long::Split(bytes)) => *bytes,
            _ if part.len() == GRAIN => return change(self, cell, 0),
            None => [*cell; GRAIN],
            Some(list) => {
                let list = list.clone();
                let bytes = std::array::from_fn(|_| self.keep(list.clone()));
                self.release(std::mem::replace(cell, Cell::EMPTY));
                bytes
            }
        };
        for offset in part {
            change(self, &mut bytes[offset], offset);
        }
        match cell.index() {
            Some(index) => self.long[index] = Long::Split(bytes),
            None => *cell = self.keep(Long::Split(bytes)),
        }
        self.join_if_alike(cell);
    }

    /// Whether it has a write by a task with that number, or a later one.
    pub fn has_write(&self, cell: Cell, since: Task) -> bool {
        match cell.index().map(|index| &self.long[index]) {
            None => cell.writer.task() >= since,
            Some(Long::Split(bytes)) => bytes.iter().any(|byte| self.has_write(*byte, since)),
            Some(Long::List(list)) => {
                list.accesses.iter().any(|it| it.is_write && it.record.task() >= since)
            }
        }
    }

    /// Finds the conflicts with a cell that is not split.
    #[inline]
    pub fn check(&mut self, order: &Order, cell: Cell, address: usize, new: &Access) {
        if let Some(index) = cell.index() {
            return self.check_long(order, index, address, new);
        }
        if order.is_parallel(cell.writer.task()) {
            self.conflicts.push(Conflict {
                address,
                record: cell.writer,
                is_write: true,
                unless: None,
            });
        }
        if new.is_write && cell.reader != cell.writer && order.is_parallel(cell.reader.task()) {
            self.conflicts.push(Conflict {
                address,
                record: cell.reader,
                is_write: false,
                unless: None,
            });
        }
    }

    fn check_long(&mut self, order: &Order, index: usize, address: usize, new: &Access) {
        let list = match &self.long[index] {
            Long::List(list) => list,
            &Long::Split(bytes) => {
                return (0..GRAIN).for_each(|at| self.check(order, bytes[at], address + at, new));
            }
        };
        self.is_incomplete |= list.lost.is_some_and(|was_write| was_write || new.is_write);
        for &Access { record, is_write, ref locks } in &list.accesses {
            if (is_write || new.is_write) && order.is_parallel(record.task()) {
                let hold = new.locks.excludes(locks);
                if hold.is_none_or(Hold::is_in_doubt) {
                    let once = || locks.holds().iter().find(|hold| hold.mode == Mode::Once);
                    let unless = hold.or_else(once).map(|hold| hold.lock);
                    self.conflicts.push(Conflict { address, record, is_write, unless });
                }
            }
        }
    }

    /// Adds to a cell that is not split.
    #[inline]
    pub fn add(&mut self, order: &Order, cell: &mut Cell, new: &Access) {
        if cell.index().is_some()
            || !new.locks.is_empty()
            || order.is_in_child_of_wait()
                && [cell.writer, cell.reader].iter().any(|old| order.outlasts(old.task()))
        {
            return self.add_to_list(order, cell, new);
        }
        let is_write = new.is_write && !order.covers(cell.writer.task());
        if is_write {
            cell.writer = new.record;
        }
        if !order.covers(cell.reader.task()) {
            cell.reader = new.record;
        } else if !is_write {
            self.has_left_out = true;
        }
    }

    fn add_to_list(&mut self, order: &Order, cell: &mut Cell, new: &Access) {
        if cell.index().is_none() {
            let is_needless =
                order.covers(if new.is_write { cell.writer } else { cell.reader }.task());
            if is_needless {
                self.has_left_out = true;
                return;
            }
            let mut accesses = Vec::with_capacity(1);
            for (record, is_write) in [(cell.writer, true), (cell.reader, false)] {
                if record.task() != NO_TASK && (is_write || record != cell.writer) {
                    accesses.push(Access { record, is_write, locks: LockSet::default() });
                }
            }
            *cell = self.keep(Long::List(List { accesses, lost: None }));
        }
        let Some(Long::List(list)) = cell.index().map(|index| &mut self.long[index]) else {
            unreachable!("the cell is not split")
        };
        let covers = |old: &Access| order.covers(old.record.task()) && old.is_as_exposed_as(new);
        if list.accesses.iter().any(covers) {
            self.has_left_out = true;
            return;
        }
        list.accesses.retain(|old| {
            order.outlasts(old.record.task())
                || !new.is_as_exposed_as(old) && !order.is_before_all(old.record.task())
        });
        if new.locks.has_loan() {
            list.drop_needless(order);
        }
        if list.accesses.is_empty() && list.lost.is_none() && new.locks.is_empty() {
            let writer = if new.is_write { new.record } else { Cell::EMPTY.writer };
            self.release(std::mem::replace(cell, Cell { writer, reader: new.record }));
        } else if list.accesses.len() < LONGEST_LIST || new.locks.is_empty() {
            list.accesses.reserve_exact(1);
            list.accesses.push(new.clone());
        } else {
            list.lost = list.lost.max(Some(new.is_write));
        }
    }

    pub fn renumber(&mut self, map: &impl Fn(Task) -> Task) {
        self.unused.iter().for_each(|&index| self.long[index] = Long::List(List::default()));
        for long in &mut self.long {
            match long {
                Long::Split(bytes) => bytes.iter_mut().for_each(|byte| renumber_cell(byte, map)),
                Long::List(list) => {
                    list.accesses.iter_mut().for_each(|old| renumber(&mut old.record, map))
                }
            }
        }
    }
}

fn renumber(record: &mut Record, map: &impl Fn(Task) -> Task) {
    *record = Record::new(map(record.task()), record.site());
}

pub fn renumber_cell(cell: &mut Cell, map: &impl Fn(Task) -> Task) {
    renumber(&mut cell.writer, map);
    renumber(&mut cell.reader, map);
}
