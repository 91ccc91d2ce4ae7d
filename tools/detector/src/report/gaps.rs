//! The ways in which a race could have gone unreported. The summary names each that the run met.

use super::source::demangled;
use crate::check::history::LONGEST_LIST;
use std::fmt::{self, Display};

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Gap {
    NothingChecked,
    NoInstrumentation,
    Unchecked(String),
    /// With the function's symbol.
    Call(String),
    /// The same, if it was given no memory.
    Function(String),
    /// The same, if a checked file has a copy too.
    Replaced(String),
    UncheckedCilk,
    UncheckedLoops(String),
    EarlyExit,
    Quarantine,
    ManyLocks,
    ThreadLocal,
    WorkerCount,
    WorkerNumber,
    TryLock,
    EarlyRead,
    Reduction,
    Initialiser,
    SpinLock,
    LastOwner,
    ManyOwners,
    Pedigrees,
}

impl Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Gap::Unchecked(what) => return write!(f, "Not checked: {what}"),
            Gap::Call(symbol) => {
                let name = super::text::short(&demangled(symbol));
                return write!(f, "`{name}` was given memory, but is neither checked nor modelled");
            }
            Gap::Function(symbol) => {
                let name = super::text::short(&demangled(symbol));
                return write!(f, "`{name}` was compiled without -fsanitize=cilk, so its accesses were not seen");
            }
            Gap::Replaced(symbol) => {
                let name = super::text::short(&demangled(symbol));
                return write!(f, "The linker took `{name}` from a file that was compiled without -fsanitize=cilk");
            }
            Gap::UncheckedLoops(file) => {
                return write!(f, "{file} has Cilk code that was compiled without -fsanitize=cilk, whose short loops run unseen");
            }
            Gap::WorkerCount => "The program asked for the number of workers, and may take another path on more than one",
            Gap::WorkerNumber => "A strand asked for its worker's number, and may take another path on another worker",
            Gap::TryLock => "Another strand may hold the lock that a call tries to take, but only one of its answers was followed",
            Gap::EarlyRead => "A reducer was read before its sync, where its value depends on the schedule",
            Gap::Reduction => "A reduce function used a changing variable other than its views, and only one order of reductions ran",
            Gap::UncheckedCilk => "Cilk code that was compiled without -fsanitize=cilk ran, and its spawns were not seen",
            Gap::EarlyExit => "A child or an iteration ended the program, so the code that is parallel with it did not all run",
            Gap::ManyLocks => {
                return write!(f, "A variable was used under more than {LONGEST_LIST} sets of locks, and the rest were dropped");
            }
            Gap::NothingChecked => "No checked code ran; compile every file again with -fsanitize=cilk",
            Gap::NoInstrumentation => "Code that spawns was compiled with no checks, so its accesses were not seen",
            Gap::Quarantine => "Freed memory had to be used again before the sync, so a later use of it may have been missed",
            Gap::ThreadLocal => "Parallel strands used one thread-local variable, which is not counted as a race",
            Gap::Initialiser => "Initialisers that run once wrote too much to record, so later code is trusted to wait for them",
            Gap::SpinLock => "An atomic variable was taken for a spin lock",
            Gap::LastOwner => "A free was taken for that of a reference count's last owner",
            Gap::ManyOwners => "A reference count had too much use to be followed, so a report about its last owner may be false",
            Gap::Pedigrees => "Pedigrees, and so the numbers drawn from them, differ from those of an ordinary run",
        })
    }
}
