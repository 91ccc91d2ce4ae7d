//! How a worker is offered work while it spins, without looking for it.
//!
//! ```text
//!             its worker               a sender                the same sender
//!   CLOSED -- opens it --> OPEN -- claims it --> WRITING -- puts its ticket --> ticket
//!      ^                    |                                                     |
//!      +---- closes it -----+---------- accepted, or else withdrawn --------------+
//! ```
//!
//! **An offer is accepted or withdrawn, and never both.** Each is a compare-and-swap from the sender's
//! ticket, which no other sender uses.
//!
//! **No offer is left behind.** A worker closes its mailbox before it does anything but look for work,
//! and has to accept what it finds there.
//!
//! **Nobody waits for a worker that did not come.** The sender withdraws an offer that is still there
//! when it could start on that work itself. That closes the mailbox, so a worker that has lost its
//! processor gets no more offers until it runs again.

use crate::sync::{Acquire, AtomicUsize, Backoff, Cell, Edge, Relaxed, Release, edge, step};

const CLOSED: usize = 0;
const OPEN: usize = 1;
const WRITING: usize = 2;

#[repr(C)]
pub struct Mailbox<T> {
    state: AtomicUsize,
    offer: Cell<Option<T>>,
}

// SAFETY: the sender has the cell while the state is `WRITING`, and the worker after it has accepted.
unsafe impl<T> Sync for Mailbox<T> {}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Mailbox { state: AtomicUsize::new(CLOSED), offer: Cell::new(None) }
    }
}

impl<T: Copy> Mailbox<T> {
    /// For its worker. Accepts an offer, or else leaves the mailbox open.
    #[inline]
    pub fn poll(&self) -> Option<T> {
        // Pairs with `withdraw`, since the next sender must write after the last.
        match self.state.load(Acquire) {
            OPEN | WRITING => None,
            CLOSED => {
                step();
                self.state.store(OPEN, edge(Edge::ReadBeforeOpening, Release));
                None
            }
            ticket => self.accept(ticket),
        }
    }

    /// For its worker. Gives the offer that has come, if one has.
    #[inline]
    pub fn close(&self) -> Option<T> {
        let mut backoff = Backoff::default();
        loop {
            step();
            match self.state.load(Relaxed) {
                CLOSED => return None,
                OPEN if self.state.compare_exchange(OPEN, CLOSED, Relaxed, Relaxed).is_ok() => {
                    return None;
                }
                OPEN | WRITING => backoff.wait(),
                ticket => return self.accept(ticket),
            }
        }
    }

    #[inline]
    fn accept(&self, ticket: usize) -> Option<T> {
        step();
        self.state.compare_exchange(ticket, CLOSED, Acquire, Relaxed).ok()?;
        self.offer.get()
    }

    /// False if the mailbox is not open. `ticket` is an address of the sender's.
    #[inline]
    pub fn offer(&self, ticket: usize, offer: T) -> bool {
        step();
        if self.state.compare_exchange(OPEN, WRITING, Acquire, Relaxed).is_err() {
            return false;
        }
        self.offer.set(Some(offer));
        step();
        self.state.store(ticket, edge(Edge::OfferBeforeTicket, Release));
        true
    }

    /// False if the offer has been accepted.
    #[inline]
    pub fn withdraw(&self, ticket: usize) -> bool {
        step();
        self.state.load(Relaxed) == ticket
            && self.state.compare_exchange(ticket, CLOSED, Release, Relaxed).is_ok()
    }
}
