//! How an idle worker is handed a strand that must not be left waiting.
//!
//! A giver first *books* an open inbox, and then delivers. Unlike a mailbox, an inbox stays open while its
//! worker is parked, and nothing is ever withdrawn from it.
//!
//! **What has been delivered is taken exactly once**, by the worker or by anybody who is quicker.
//!
//! **It never waits for a worker that is busy.** The worker closes its inbox before it does other work. That
//! waits for a delivery that has been booked, and gives the worker what is there. Whoever brings work by
//! another way books the inbox too, so a worker never gets both.

use crate::sync::{
    AcqRel, Acquire, AtomicBool, AtomicUsize, Backoff, Cell, Relaxed, SpinLock, fence,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Item,
    /// Work that comes by another way.
    Other,
}

/// `Terms` says what the worker will take. Everything changes under the lock, and the flags may be read
/// without it as hints.
pub struct Inbox<Terms, Item> {
    lock: SpinLock,
    /// Only its worker changes this, or whoever starts that worker's thread.
    is_open: AtomicBool,
    is_booked: AtomicBool,
    purpose: Cell<Purpose>,
    terms: Cell<Option<Terms>>,
    item: Cell<Option<Item>>,
}

// SAFETY: the cells are used only under the lock.
unsafe impl<Terms, Item> Sync for Inbox<Terms, Item> {}

impl<Terms, Item> Default for Inbox<Terms, Item> {
    fn default() -> Self {
        Inbox {
            lock: SpinLock::default(),
            is_open: AtomicBool::new(false),
            is_booked: AtomicBool::new(false),
            purpose: Cell::new(Purpose::Item),
            terms: Cell::new(None),
            item: Cell::new(None),
        }
    }
}

impl<Terms: Copy, Item: Copy> Inbox<Terms, Item> {
    /// For its worker. False while it has an item that was booked under earlier terms.
    pub fn open(&self, terms: Terms) -> bool {
        self.lock.with(|| {
            self.terms.set(Some(terms));
            self.is_open.store(!self.is_booked(), Relaxed);
            self.is_open()
        })
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    /// For its worker, if that already has other work. Whatever has been booked is left for others to take.
    #[inline]
    pub fn leave(&self) {
        if self.is_open() {
            self.lock.with(|| self.is_open.store(false, Relaxed));
        }
    }

    /// For its worker, which has to run what this gives.
    pub fn close(&self) -> Option<Item> {
        let (was_open, mut backoff) = (self.is_open(), Backoff::default());
        self.leave();
        while was_open && self.is_booked() {
            match self.take(|_| true) {
                None => backoff.wait(),
                item => return item,
            }
        }
        None
    }

    /// From the booking until the item has been taken.
    #[inline]
    fn is_booked(&self) -> bool {
        self.is_booked.load(Relaxed)
    }

    pub fn is_free(&self) -> bool {
        self.is_open() && !self.is_booked()
    }

    /// If this gives true, the caller must deliver at once, or `cancel` if its purpose is another.
    pub fn book(&self, purpose: Purpose, suit: impl FnOnce(Terms) -> bool) -> bool {
        self.is_free()
            && self.lock.with(|| {
                let is_ours = self.is_free() && self.terms.get().is_some_and(suit);
                if is_ours {
                    self.purpose.set(purpose);
                    self.is_booked.store(true, Relaxed);
                }
                is_ours
            })
    }

    /// Ends any booking that is not for an item.
    pub fn cancel(&self) {
        self.lock.with(|| {
            if self.purpose.get() == Purpose::Other {
                self.is_booked.store(false, Relaxed);
            }
        });
    }

    pub fn deliver(&self, item: Item) {
        self.lock.with(|| self.item.set(Some(item)));
    }

    pub fn has(&self, is_wanted: impl FnOnce(&Item) -> bool) -> bool {
        self.is_booked() && self.lock.with(|| self.item.get()).filter(is_wanted).is_some()
    }

    /// For any worker. The inbox can then be booked again.
    pub fn take(&self, is_wanted: impl FnOnce(&Item) -> bool) -> Option<Item> {
        self.lock.with(|| {
            let item = self.item.get().filter(is_wanted)?;
            self.item.set(None);
            self.is_booked.store(false, Relaxed);
            Some(item)
        })
    }
}

/// A worker that takes from another's inbox closes its own and frees that one. A giver that looked at both
/// meanwhile could find neither free, and so run a long child while a worker is idle.
#[derive(Default)]
pub struct Swaps(AtomicUsize);

impl Swaps {
    /// The bits below this count the swaps in progress, and the rest those that have ended.
    const ENDED: usize = 1 << 16;

    #[cfg(not(loom))]
    pub const fn new() -> Swaps {
        Swaps(AtomicUsize::new(0))
    }

    pub fn during<R>(&self, swap: impl FnOnce() -> R) -> R {
        self.0.fetch_add(1, Relaxed);
        // Pairs with the fence below, for a giver that has seen any part of the swap.
        fence(AcqRel);
        let result = swap();
        self.0.fetch_add(Self::ENDED - 1, AcqRel);
        result
    }

    /// Repeats `look` until it has found something, or no swap has disturbed it.
    pub fn look_between<R>(&self, mut look: impl FnMut() -> Option<R>) -> Option<R> {
        let mut backoff = Backoff::default();
        loop {
            let (before, found) = (self.0.load(Acquire), look());
            fence(Acquire);
            if found.is_some() || before % Self::ENDED == 0 && self.0.load(Relaxed) == before {
                return found;
            }
            backoff.wait();
        }
    }

    /// For the child of a `fork`.
    pub fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}
