//! Random traces, each judged both by the checker and by comparing every pair of accesses.
//!
//! The oracle knows nothing of task numbers. Each strand has the set of the strands that precede it.

use super::Checker;
use super::history::Access;
use super::lock_set::{Hold, Loan, Lock, LockSet, Mode};
use super::order::{NO_TASK, Origin, Task};
use super::past::Past;
use super::shadow::{GRAIN, PAGE, Record};
use fastrand::Rng;
use std::ops::Range;

const MOST_STRANDS: usize = 120;

/// A lock that a task holds as it spawns.
#[derive(Clone)]
struct Lent {
    lock: Lock,
    mode: Mode,
    /// Tells it from the other times that the lock is held.
    number: usize,
    lasts_until_sync: bool,
    /// The children that were running when it was taken.
    level: usize,
    loan: Loan,
}

/// A lock that is held throughout an access in every schedule, with a number for that time of holding it.
type Guard = (Lock, Mode, usize);

struct Done {
    bytes: Range<usize>,
    is_write: bool,
    holds: Vec<Guard>,
    strand: usize,
    task: Task,
    /// The children that it ran in, from the outermost on.
    children: Vec<Origin>,
    /// Bytes that have since become a new object.
    forgotten: Vec<Range<usize>>,
}

struct Trace<'a> {
    random: Rng,
    checker: &'a mut Checker,
    /// Accesses start here, and often straddle the end of a page.
    memory: Range<usize>,
    lock_chance: f32,
    write_chance: f32,
    may_renumber: bool,
    /// An access's site is its index here.
    past: Vec<Done>,
    /// Each with the accesses so far, and the strands that preceded it.
    taken: Vec<(Past, usize, u128)>,
    strands: usize,
    /// A bit for the running strand, which is the latest, and for each that precedes it.
    preceding: u128,
    children: Vec<Origin>,
    lent: Option<Lent>,
    has_race: bool,
}

fn are_apart(a: &[Guard], b: &[Guard]) -> bool {
    let clash = |a: &Guard, b: &Guard| {
        a.0 == b.0 && a.2 != b.2 && (a.1, b.1) != (Mode::Shared, Mode::Shared)
    };
    a.iter().any(|a| b.iter().any(|b| clash(a, b)))
}

impl Trace<'_> {
    fn begin_strand(&mut self, preceding: u128) {
        self.preceding = preceding | 1 << self.strands;
        self.strands += 1;
    }

    fn some_bytes(&mut self) -> Range<usize> {
        let size = [1, 1, 2, 3, 4, 4, 4, 8, 8, 16, 21, 36, 72][self.random.usize(..13)];
        let start = self.random.usize(self.memory.clone());
        let start = if self.random.u8(..4) == 0 {
            start
        } else {
            start / size.min(GRAIN) * size.min(GRAIN)
        };
        start..start + size
    }

    fn some_mode(&mut self) -> Mode {
        if self.random.u8(..4) == 0 { Mode::Shared } else { Mode::Exclusive }
    }

    /// For an access: what the checker is told, and the truth.
    fn some_locks(&mut self) -> (Vec<Hold>, Vec<Guard>) {
        let (mut holds, mut guards) = (Vec::new(), Vec::new());
        for lock in 0..3 {
            if let Some(lent) = self.lent.as_ref().filter(|lent| lent.lock == lock) {
                let loan = (self.children.len() > lent.level).then(|| lent.loan.clone());
                let is_guarded = loan.is_none() || lent.lasts_until_sync;
                guards.extend(is_guarded.then_some((lock, lent.mode, lent.number)));
                holds.push(Hold { lock, mode: lent.mode, loan });
            } else if self.random.f32() < self.lock_chance {
                let mode = self.some_mode();
                guards.push((lock, mode, MOST_STRANDS + self.past.len()));
                holds.push(Hold::new(lock, mode));
            }
        }
        (holds, guards)
    }

    fn access(&mut self) {
        // No later reduction uses what one has freed, unless the serial program is wrong too.
        let is_free = self.random.u32(..400) == 0 && !self.checker.order.is_waiting();
        let bytes = if is_free { PAGE - 8..2 * PAGE + 8 } else { self.some_bytes() };
        let is_write = is_free || self.random.f32() < self.write_chance;
        let (holds, guards) = self.some_locks();
        let site = self.past.len() as u32;
        let record = Record::new(self.checker.order.current, site);
        let access = Access { record, is_write, locks: LockSet::of(holds.iter().cloned()) };
        let quickly =
            if is_write { Self::is_done_quickly::<true> } else { Self::is_done_quickly::<false> };
        let may_be_quick = holds.is_empty() && !self.checker.order.is_waiting();
        if is_free {
            self.checker.free(bytes.clone(), &access, true);
        } else if !(may_be_quick && quickly(self, &bytes, site)) {
            self.checker.access(bytes.clone(), &access, true);
        }
        let (strand, children) = (self.strands - 1, self.children.clone());
        let (task, forgotten) = (record.task(), Vec::new());
        let new = Done { bytes, is_write, holds: guards, strand, task, children, forgotten };
        self.judge(&new);
        self.past.push(new);
    }

    fn is_done_quickly<const IS_WRITE: bool>(&mut self, bytes: &Range<usize>, site: u32) -> bool {
        let (address, count) = (bytes.start, bytes.len() / GRAIN);
        if count > 0 && bytes.len().is_multiple_of(GRAIN) && self.random.bool() {
            self.checker.access_quickly::<IS_WRITE>(address, count, || Some(site))
        } else {
            self.checker.sweep_quickly::<IS_WRITE>(bytes.clone(), site)
        }
    }

    fn races_at(&self, old: &Done, new: &Done, address: usize) -> bool {
        (old.is_write || new.is_write)
            && self.preceding & 1 << old.strand == 0
            && !are_apart(&old.holds, &new.holds)
            && old.bytes.contains(&address)
            && new.bytes.contains(&address)
            && !old.forgotten.iter().any(|bytes| bytes.contains(&address))
    }

    /// Each conflict must be a race, and the trace's first race must give a conflict.
    fn judge(&mut self, new: &Done) {
        let mut conflicts = std::mem::take(&mut self.checker.histories.conflicts);
        let is_kept = self.lent.as_ref().is_some_and(|lent| lent.lasts_until_sync);
        conflicts.retain(|conflict| conflict.unless.is_none() || !is_kept);
        let near = || (self.memory.start - 24..self.memory.end + 72).chain([PAGE + PAGE / 2]);
        let is_racing = self.past.iter().any(|old| {
            old.bytes.start < new.bytes.end
                && new.bytes.start < old.bytes.end
                && near().any(|at| self.races_at(old, new, at))
        });
        assert!(self.has_race || is_racing != conflicts.is_empty(), "the verdicts differ");
        self.has_race |= is_racing;
        for conflict in conflicts {
            let old = &self.past[conflict.record.site() as usize];
            assert!(self.races_at(old, new, conflict.address), "{conflict:?} is no race");
            let common = old.children.iter().zip(&new.children).take_while(|(a, b)| a == b).count();
            let explained =
                self.checker.order.explain(conflict.record.task()).expect("a scope is open");
            if !self.may_renumber {
                assert_eq!(explained.0, old.children[common]);
            }
        }
    }

    /// At the end of a child, after the latest of its siblings. A later one that comes after this child need
    /// not come after those, since no schedule has both.
    fn reduce(&mut self, siblings: &[(Task, u128)], depth: usize) {
        let before = self.preceding;
        let awaited = siblings.iter().fold(before, |all, sibling| all | sibling.1);
        self.checker.order.wait_for(siblings[0].0, false);
        self.begin_strand(awaited);
        self.access();
        self.body(depth);
        self.checker.order.end_wait();
        self.preceding = before | self.preceding & !awaited;
    }

    fn scope(&mut self, depth: usize) {
        let (site, is_loop) = (self.strands as u32 * 8, self.random.bool());
        let lends = self.lent.is_none() && self.random.f32() < self.lock_chance / 2.0;
        if lends {
            self.lent = Some(Lent {
                lock: self.random.u64(..3),
                mode: self.some_mode(),
                number: self.strands,
                lasts_until_sync: self.random.u8(..4) != 0,
                level: self.children.len(),
                loan: Loan::default(),
            });
        }
        // Each child's number, and the strands that a wait for it adds.
        let (mut ends, mut returned) = (0, Vec::new());
        for index in 0..self.random.u32(1..5) {
            if self.strands + 3 * depth + 5 > MOST_STRANDS {
                break;
            }
            if ends == 0 {
                self.checker.order.open_scope();
            }
            let iteration = is_loop.then_some(7 - 3 * i64::from(index));
            let site = if is_loop { site } else { site + index };
            let origin = Origin { site, iteration, is_unsigned: false };
            let parent = self.preceding;
            self.checker.order.spawn(origin);
            self.children.push(origin);
            self.begin_strand(parent);
            let child = self.checker.order.running_child();
            self.body(depth + 1);
            if !self.may_renumber && index > 0 && self.random.bool() {
                let first = self.random.usize(..returned.len());
                self.reduce(&returned[first..], depth + 1);
            }
            returned.push((child, self.preceding));
            self.children.pop();
            self.checker.order.end_child();
            ends |= self.preceding;
            self.begin_strand(parent);
            if !is_loop {
                self.body(depth + 1);
            }
        }
        if let Some(lent) = self.lent.take_if(|_| lends) {
            lent.loan.end(lent.lasts_until_sync);
            // Unlike any program, this goes on after a loop's last iteration and before its sync.
            self.checker.order.take_number();
            (0..2).filter(|_| !lent.lasts_until_sync).for_each(|_| self.access());
        }
        if ends != 0 {
            self.checker.order.sync();
            self.begin_strand(self.preceding | ends);
        }
    }

    fn body(&mut self, depth: usize) {
        for _ in 0..self.random.u8(..4) {
            match self.random.u8(..20) {
                0..5 if depth < 4 => self.scope(depth),
                5 if self.may_renumber => drop(self.checker.renumber()),
                6 => self.checker.order.take_number(),
                7 => {
                    let bytes = self.some_bytes();
                    self.past.iter_mut().for_each(|old| old.forgotten.push(bytes.clone()));
                    self.checker.forget(bytes);
                }
                8 if !self.may_renumber => {
                    self.taken.push((
                        self.checker.order.take_past(),
                        self.past.len(),
                        self.preceding,
                    ));
                }
                _ => self.access(),
            }
        }
    }
}

/// Gives whether the trace has a race.
fn run(seed: u64, checker: &mut Checker) -> bool {
    let mut random = Rng::with_seed(seed);
    let width = 4 << random.u8(..7);
    let mut trace = Trace {
        memory: PAGE - width..PAGE + width,
        lock_chance: [0.0, 0.3, 0.9][random.usize(..3)],
        write_chance: [0.05, 0.2, 0.6][random.usize(..3)],
        may_renumber: random.u8(..16) == 0,
        random,
        checker,
        past: Vec::new(),
        taken: Vec::new(),
        strands: 1,
        preceding: 1,
        children: Vec::new(),
        lent: None,
        has_race: false,
    };
    trace.scope(0);
    trace.body(0);
    for (past, accesses, preceding) in &trace.taken {
        for (index, it) in trace.past.iter().enumerate() {
            assert_eq!(
                past.has(it.task, NO_TASK),
                index < *accesses && preceding >> it.strand & 1 != 0
            );
        }
    }
    trace.has_race
}

/// Set `TRACES` for a longer run.
#[test]
fn the_checker_agrees_with_the_oracle() {
    let traces =
        std::env::var("TRACES").map_or(400, |count| count.parse().expect("TRACES is a number"));
    let mut checker = Checker::new();
    let racy = (0..traces)
        .filter(|&seed| {
            // A failure then shows its seed last.
            println!("seed {seed}");
            checker.forget(0..3 * PAGE);
            run(seed, &mut checker)
        })
        .count() as u64;
    assert!((traces / 4..traces * 3 / 4).contains(&racy), "{racy} had races");
}
