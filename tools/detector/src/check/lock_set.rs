//! The locks that an access holds. Locks order nothing: they only keep two accesses apart.

use std::cell::Cell;
use std::rc::Rc;

/// No two locks ever have one number, even if they have one address.
pub type Lock = u64;

/// Held by every atomic access.
pub const ATOMIC: Hold = Hold { lock: 0, mode: Mode::Exclusive, loan: None };

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Shared,
    Exclusive,
    /// Exclusive, if the atomic variable turns out to be a lock.
    Presumed,
    /// Exclusive, and stands for the flag of an initialiser that runs once.
    Once,
}

#[derive(Clone, Copy, PartialEq, Default, Debug)]
enum State {
    #[default]
    Open,
    Kept,
    Broken,
}

/// A task's hold, as lent to the children of one of its scopes. It keeps them apart from the lock's other
/// holders if it lasts until their sync. It never keeps them apart from each other, or from that task.
#[derive(Clone, Default, Debug)]
pub struct Loan(Rc<Cell<State>>);

impl Loan {
    pub fn is_open(&self) -> bool {
        self.0.get() == State::Open
    }

    /// At the sync, or at a release that comes before it.
    pub fn end(&self, is_kept: bool) {
        if self.is_open() {
            self.0.set(if is_kept { State::Kept } else { State::Broken });
        }
    }
}

#[derive(Clone, Debug)]
pub struct Hold {
    pub lock: Lock,
    pub mode: Mode,
    pub loan: Option<Loan>,
}

impl Hold {
    pub fn new(lock: Lock, mode: Mode) -> Hold {
        Hold { lock, mode, loan: None }
    }

    /// Whether it may yet turn out to keep nothing apart.
    pub fn is_in_doubt(&self) -> bool {
        self.mode == Mode::Presumed || self.state() == State::Open
    }

    fn state(&self) -> State {
        self.loan.as_ref().map_or(State::Kept, |loan| loan.0.get())
    }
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

    /// The hold of ours that keeps us apart from an earlier access: a certain one, if there is one.
    pub fn excludes(&self, earlier: &LockSet) -> Option<&Hold> {
        let clashes = |own: &&Hold| {
            let is_apart = |hold: &Hold| hold.mode != Mode::Shared || own.mode != Mode::Shared;
            // While a loan is open, all that runs is under the same hold.
            let mut kept = earlier.holds().iter().filter(|hold| hold.state() == State::Kept);
            kept.any(|hold| hold.lock == own.lock && is_apart(hold))
        };
        self.holds().iter().filter(clashes).min_by_key(|hold| hold.is_in_doubt())
    }

    /// Whether `other` excludes every set that this one does, however their loans end.
    pub fn is_within(&self, other: &LockSet) -> bool {
        self.holds().iter().filter(|own| own.state() != State::Broken).all(|own| {
            let is_as_strong = |hold: &Hold| hold.mode != Mode::Shared || own.mode == Mode::Shared;
            let is_as_sure = |hold: &Hold| match (&hold.loan, &own.loan) {
                (Some(a), Some(b)) if Rc::ptr_eq(&a.0, &b.0) => true,
                _ => hold.state() == State::Kept,
            };
            other.holds().iter().any(|it| it.lock == own.lock && is_as_strong(it) && is_as_sure(it))
        })
    }

    pub fn has_loan(&self) -> bool {
        self.holds().iter().any(|hold| hold.loan.is_some())
    }
}
