//! How the strands of a stolen frame share the handlers that were running at its spawn.
//!
//! They do not: the first child keeps the chain of caught exceptions, and each thief makes a *copy*
//! of it, whose records hold references to the same objects. So any strand may rethrow, or leave a
//! handler, without touching a record that another can see. A strand that ends reports its
//! [`Change`]: the handlers that it left and those that it entered. The join applies the changes in
//! serial order to the first child's chain, which is then what the serial program would have.

use super::object::Exception;
use super::record::Live;
use super::thread::{State, ThreadState};
use crate::sync::Cell;

/// A thread's state at a spawn.
pub struct AtSpawn {
    pub state: State,
    /// The handlers that the innermost exception was in. A child may rethrow that one and catch it
    /// again, and can reach no other.
    pub handlers: i32,
}

/// The state with which a thief's strand began.
#[derive(Default)]
pub struct Inherited {
    /// Each copy's link and its count of handlers, the outermost first.
    copies: Cell<Vec<(usize, i32)>>,
    stamp: Cell<usize>,
    uncaught: Cell<u32>,
}

/// What a run of neighbouring strands did to the state that it began with.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Change {
    /// The handlers that it left, of those that it inherited.
    left: u32,
    /// A chain of the exceptions whose handlers it entered, and has not left.
    entered: usize,
    /// What it added to the count of uncaught exceptions, modulo 2^32.
    uncaught: u32,
}

/// The records of a chain that the caller keeps alive, the outermost first.
fn outermost_first(caught: usize) -> Vec<Live> {
    // SAFETY: every chain here is the running strand's, a finished strand's, or older than a spawn
    // whose child is held at its pop.
    let mut chain = Vec::from_iter(unsafe { Live::at(caught) }.into_iter().flat_map(Live::chain));
    chain.reverse();
    chain
}

impl Inherited {
    /// Gives a thief its own copy of a state, stamped with the `top` of its stack. The victim must be
    /// held at its pop.
    #[inline]
    pub fn begin(&self, AtSpawn { state, handlers }: AtSpawn, top: usize) -> State {
        self.stamp.set(top);
        self.uncaught.set(state.uncaught);
        match state.caught {
            0 => state,
            caught => State { caught: self.copy(caught, handlers), ..state },
        }
    }

    #[cold]
    fn copy(&self, caught: usize, innermost: i32) -> usize {
        let mut link = 0;
        let copies = outermost_first(caught).into_iter().map(|record| {
            let handlers =
                if record.link() == caught { innermost } else { record.read().handlers.abs() };
            let copy = record.copy(link, handlers, self.stamp.get());
            link = copy.link();
            (link, copy.read().handlers)
        });
        self.copies.set(copies.collect());
        link
    }

    /// Frees the copies of a strand that has ended in `state`.
    #[inline]
    pub fn end(&self, state: State) -> Change {
        let uncaught = state.uncaught.wrapping_sub(self.uncaught.get());
        let (copies, change) = (self.copies.take(), Change { uncaught, ..Change::first(state) });
        if copies.is_empty() { change } else { self.unlink(&copies, change) }
    }

    #[cold]
    fn unlink(&self, copies: &[(usize, i32)], mut change: Change) -> Change {
        let chain = outermost_first(change.entered);
        // A copy that has been freed may have given its address to another exception.
        let is_kept = |(record, copy): &(&Live, &(usize, i32))| {
            record.link() == copy.0 && record.read().is_copy(self.stamp.get())
        };
        let kept = chain.iter().zip(copies).take_while(is_kept).count();
        change.left = copies[kept..].iter().map(|&(_, handlers)| handlers as u32).sum();
        let mut entered = chain[kept..].to_vec();
        for (&record, &(_, inherited)) in chain.iter().zip(&copies[..kept]).rev() {
            let handlers = record.read().handlers;
            let gained = handlers.abs() - inherited;
            change.left += gained.min(0).unsigned_abs();
            // One that is in flight, or has been caught again, is an exception in its own right now.
            record.set_handlers(gained.max(0) * handlers.signum());
            if gained > 0 {
                entered.insert(0, record);
            } else if handlers > 0 {
                record.free();
            }
        }
        change.entered = entered.into_iter().fold(0, |link, record| {
            record.set_next_caught(link);
            record.link()
        });
        change
    }
}

impl Change {
    /// The first child's: all that it has.
    #[inline]
    pub fn first(state: State) -> Change {
        Change { left: 0, entered: state.caught, uncaught: state.uncaught }
    }

    /// The state after a run of strands that begins with the first child.
    #[inline]
    pub fn into_state(self) -> State {
        State { caught: self.entered, uncaught: self.uncaught }
    }

    /// This change and then `later`. Leaving a handler may destroy its exception, on `thread`.
    pub fn then(mut self, later: Change, thread: ThreadState) -> Change {
        for _ in 0..later.left {
            match self.entered {
                0 => self.left += 1,
                caught => self.entered = thread.end_handler(caught),
            }
        }
        if later.entered != 0 {
            if let Some(outermost) = outermost_first(later.entered).first() {
                outermost.set_next_caught(self.entered);
            }
            self.entered = later.entered;
        }
        Change { uncaught: self.uncaught.wrapping_add(later.uncaught), ..self }
    }
}

impl Exception {
    /// Destroys an exception that lost to a serially earlier one, as `catch (...) {}` would.
    pub fn discard(self, thread: ThreadState) {
        match Live::of(self).map(|record| (record, record.read().handlers)) {
            // It was rethrown, and is destroyed when its handler ends.
            Some((record, handlers @ ..0)) => record.set_handlers(-handlers),
            _ => thread.catch_and_drop(self),
        }
    }
}
