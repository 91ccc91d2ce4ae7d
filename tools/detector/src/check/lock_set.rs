//! The locks that an access holds. Locks order nothing: they only keep two accesses apart.

use std::rc::Rc;

/// No two locks ever have one number, even if they have one address.
pub type Lock = u64;

/// Held by every atomic access.
pub const ATOMIC: Hold = Hold { lock: 0, mode: Mode::Exclusive };

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Shared,
    Exclusive,
    /// Exclusive, if the atomic variable turns out to be a lock.
    Presumed,
    /// Exclusive, and stands for the flag of an initialiser that runs once.
    Once,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Hold {
    pub lock: Lock,
    pub mode: Mode,
}

#[derive(Clone, Default, Debug)]
pub struct LockSet(Option<Rc<Vec<Hold>>>);

impl LockSet {
    pub fn of(holds: impl Iterator<Item = Hold>) -> LockSet {
        let holds: Vec<Hold> = holds.collect();
        LockSet((!holds.is_empty()).then(|| Rc::new(holds)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn holds(&self) -> &[Hold] {
        self.0.as_ref().map_or(&[], |holds| holds)
    }

    /// The hold of ours that keeps the two sets' holders apart: a certain one, if there is one.
    pub fn excludes(&self, other: &LockSet) -> Option<Hold> {
        let clashes = |own: &&Hold| {
            let is_apart = |hold: &Hold| hold.mode != Mode::Shared || own.mode != Mode::Shared;
            other.holds().iter().any(|hold| hold.lock == own.lock && is_apart(hold))
        };
        self.holds().iter().filter(clashes).min_by_key(|hold| hold.mode == Mode::Presumed).copied()
    }

    /// Whether `other` excludes every set that this one does.
    pub fn is_within(&self, other: &LockSet) -> bool {
        self.holds().iter().all(|own| {
            let is_as_strong = |hold: &Hold| hold.mode != Mode::Shared || own.mode == Mode::Shared;
            other.holds().iter().any(|hold| hold.lock == own.lock && is_as_strong(hold))
        })
    }
}
