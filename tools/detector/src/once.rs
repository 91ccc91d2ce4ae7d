//! Initialisers that run once, for whichever strand comes first: `call_once` and static variables.
//!
//! An initialiser's accesses hold a lock that stands for its flag. They do not race with those of a strand
//! that has *passed* the flag, and so waited for them. They race with any other's as usual.

use crate::calls::Calls;
use crate::check::lock_set::Lock;
use crate::check::order::{Order, Task};
use rustc_hash::FxHashMap;

/// Each four bytes that are recorded under a lock take about a hundred.
pub const MOST_RECORDED: usize = 1 << 16;

pub struct Running {
    pub flag: Lock,
    pub depth: usize,
    /// A library that calls the initialiser may be unwound without a word. It is over once no checked
    /// frame is below this.
    pub stack_pointer: Option<usize>,
}

#[derive(Default)]
struct Flag {
    /// If any strand that has passed is in series with the running one, then this one is.
    passer: Option<Task>,
    /// The flags that its initialiser passed.
    inner: Vec<Lock>,
}

#[derive(Default)]
pub struct Initialisers {
    pub running: Vec<Running>,
    /// Those that have run in this region.
    flags: FxHashMap<Lock, Flag>,
    /// The bytes that they have written.
    pub written: usize,
}

impl Initialisers {
    /// The innermost that is running. It now has accesses to be waited for.
    pub fn innermost(&mut self, calls: &Calls) -> Option<Lock> {
        let frames = calls.frames();
        self.running.retain(|once| match once.stack_pointer {
            Some(above) => frames.get(once.depth).is_some_and(|frame| frame.stack_pointer < above),
            None => frames.len() >= once.depth,
        });
        let flag = self.running.last()?.flag;
        self.flags.entry(flag).or_default();
        Some(flag)
    }

    pub fn pass(&mut self, flag: Lock, order: &Order) {
        if !self.flags.contains_key(&flag) {
            return;
        }
        if let Some(outer) = self.running.last().filter(|outer| outer.flag != flag) {
            let inner = &mut self.flags.entry(outer.flag).or_default().inner;
            inner.extend((!inner.contains(&flag)).then_some(flag));
        }
        let mut passed = vec![flag];
        while let Some(flag) = passed.pop() {
            if !self.has_passed(flag, order) {
                let flag = self.flags.entry(flag).or_default();
                flag.passer = Some(order.current);
                passed.extend(&flag.inner);
            }
        }
    }

    pub fn has_passed(&self, flag: Lock, order: &Order) -> bool {
        self.flags
            .get(&flag)
            .and_then(|flag| flag.passer)
            .is_some_and(|task| !order.is_parallel(task))
    }

    pub fn renumber(&mut self, map: impl Fn(Task) -> Task) {
        self.flags.values_mut().for_each(|flag| flag.passer = flag.passer.map(&map));
    }

    pub fn end_region(&mut self) {
        self.flags.clear();
        self.written = 0;
    }
}
