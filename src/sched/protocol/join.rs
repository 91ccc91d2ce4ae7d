//! How the strands of a stolen frame combine their results, and agree on who goes on.
//!
//! A join lists its *running* strands in serial order. The gap after each one, and the gap before
//! them all, holds the combined result of the finished strands that belong there:
//!
//! ```text
//!   [gap]  strand  [gap]  strand  [gap]  continuation
//! ```
//!
//! A strand that finishes takes the gaps on both its sides, merges them with its own result outside
//! the lock, and looks again. When both are empty it puts its result in the left one and leaves the
//! list, which makes the two gaps one.
//!
//! **Serial order is kept.** Everything that a strand has taken is serially next to it, and it stays
//! in the list while it merges, so whatever is put in a gap meanwhile is on the proper side of it.
//!
//! **Results do not pile up.** There is one for each running strand and one more, however many
//! steals there have been.
//!
//! **Exactly one strand goes on, and last.** Leaving the list is not enough: the first child runs on
//! the frame's home stack, and must be off it before anybody resumes there. So each strand
//! *arrives* as a separate, final step, and the one that brings the count to zero resumes the frame.
//! The count cannot reach zero early: the continuation is counted until it syncs, and a thief adds
//! the new continuation while its victim, the old one, is held at its pop.
//!
//! A loop's slice has no continuation. Its first strand is counted until it has run all that it has
//! kept, and strands are added only before then: each comes straight after it, or is expected last.

use crate::sync::{AcqRel, Acquire, AtomicUsize, Cell, Edge, Relaxed, SpinLock, edge, step};
use core::iter::successors;
use core::ptr;

/// A strand's place in a join's list, guarded by that join's lock.
pub struct Place<T> {
    left: Cell<*const Place<T>>,
    right: Cell<*const Place<T>>,
    /// The gap to the right.
    gap: Cell<Option<T>>,
}

impl<T> Default for Place<T> {
    fn default() -> Self {
        Place { left: Cell::new(ptr::null()), right: Cell::new(ptr::null()), gap: Cell::new(None) }
    }
}

#[repr(C)]
pub struct Join<T> {
    lock: SpinLock,
    unarrived: AtomicUsize,
    /// Not a strand: it heads the list, and holds the first gap.
    start: Place<T>,
    /// The child that was running when the frame was first stolen.
    pub first: Place<T>,
}

impl<T> Default for Join<T> {
    fn default() -> Self {
        Join {
            lock: SpinLock::default(),
            unarrived: AtomicUsize::new(0),
            start: Place::default(),
            first: Place::default(),
        }
    }
}

impl<T> Join<T> {
    /// Starts a join, which no other thread knows yet, with its first child and a continuation.
    ///
    /// # Safety
    /// The join and `continuation` stay where they are, and `continuation` in no other list, until
    /// that strand has finished.
    pub unsafe fn begin(&self, continuation: &Place<T>) {
        self.unarrived.store(2, Relaxed);
        self.start.right.set(&self.first);
        self.first.left.set(&self.start);
        Self::link(&self.first, continuation);
    }

    /// Records another steal: `last` becomes a child, and `continuation` follows it.
    ///
    /// # Safety
    /// As for `begin`. `last` is the last strand in the list, and cannot finish during the call.
    pub unsafe fn extend(&self, last: &Place<T>, continuation: &Place<T>) {
        let unarrived = self.unarrived.fetch_add(1, Relaxed);
        debug_assert!(unarrived > 0, "the continuation is counted until it syncs");
        // No lock is needed. Only `last` itself reads the link that is changed, and nobody else
        // knows `continuation` yet.
        Self::link(last, continuation);
    }

    /// Starts a slice's join, which no other thread knows yet, with only its first strand.
    ///
    /// # Safety
    /// The join is new, and stays where it is.
    #[inline]
    pub unsafe fn begin_alone(&self) {
        self.unarrived.store(1, Relaxed);
        self.start.right.set(&self.first);
        self.first.left.set(&self.start);
    }

    /// Adds a strand that is serially before all that the first has given away so far.
    ///
    /// # Safety
    /// As for `extend`. The first strand cannot finish during the call.
    pub unsafe fn insert_second(&self, new: &Place<T>) {
        self.unarrived.fetch_add(1, Relaxed);
        self.lock.with(|| {
            let right = self.first.right.get();
            Self::link(&self.first, new);
            new.gap.set(self.first.gap.take());
            new.right.set(right);
            // SAFETY: strands leave the list only under the lock, and are alive until they do.
            unsafe { right.as_ref() }.inspect(|right| right.left.set(new));
        });
    }

    /// Counts a strand that will `append` itself. No other thread knows the join yet.
    #[inline]
    pub fn expect_last(&self) {
        self.unarrived.store(self.unarrived.load(Relaxed) + 1, Relaxed);
    }

    /// # Safety
    /// The strand has been expected, and `new` stays where it is until it has finished.
    pub unsafe fn append(&self, new: &Place<T>) {
        self.lock.with(|| {
            // SAFETY: as in `insert_second`.
            let places = successors(Some(&self.start), |it| unsafe { it.right.get().as_ref() });
            Self::link(places.last().unwrap_or(&self.start), new);
        });
    }

    /// For the first strand, once no more can be added. Whether all the others have arrived.
    #[inline]
    pub fn is_first_alone(&self) -> bool {
        step();
        // Pairs with their arrivals.
        self.unarrived.load(Acquire) == 1
    }

    /// The result of all the others. It stands in for the first strand's `finish` and arrival, so that one takes
    /// no lock and keeps its stack.
    ///
    /// # Safety
    /// The first strand has not finished, and has been found to be alone.
    #[inline]
    pub unsafe fn take_rest(&self) -> Option<T> {
        self.first.gap.take()
    }

    fn link(last: &Place<T>, new: &Place<T>) {
        last.right.set(new);
        new.left.set(last);
        new.right.set(ptr::null());
    }

    /// Leaves `result` in the strand's place. `merge` gets a left and a right result.
    ///
    /// # Safety
    /// `strand` is in this join's list, and the caller was running it.
    pub unsafe fn finish(
        &self,
        strand: &Place<T>,
        mut result: Option<T>,
        mut merge: impl FnMut(T, T) -> T,
    ) {
        while let Some((before, after)) = self.lock.with(|| {
            // SAFETY: strands leave the list only under the lock, and are alive until they do.
            let (left, right) = unsafe { (&*strand.left.get(), strand.right.get().as_ref()) };
            let gaps = (left.gap.take(), strand.gap.take());
            if gaps.0.is_some() || gaps.1.is_some() {
                return Some(gaps);
            }
            left.gap.set(result.take());
            left.right.set(strand.right.get());
            if let Some(right) = right {
                right.left.set(left);
            }
            None
        }) {
            result = [before, result.take(), after].into_iter().flatten().reduce(&mut merge);
        }
    }

    /// Shows `look` the result of all the strands before `strand`, under the lock. `None` while one of
    /// them is running.
    pub fn before<R>(&self, strand: &Place<T>, look: impl FnOnce(Option<T>) -> R) -> Option<R>
    where
        T: Copy,
    {
        let is_first = || ptr::eq(strand.left.get(), &self.start);
        self.lock.with(|| is_first().then(|| look(self.start.gap.get())))
    }

    /// Counts a finished strand out. The last one gets the result of them all, and the join.
    ///
    /// # Safety
    /// Called once for each strand, after `finish`, which an expected strand with no result may skip. Unless this is the last, the join may be reused
    /// the instant that the count drops, which is why it is passed as a pointer.
    pub unsafe fn arrive(join: *const Self) -> Option<Option<T>> {
        step();
        // SAFETY: the caller's strand is still counted; afterwards, nobody else is left.
        unsafe {
            // Each arrival releases its strand's work, and the last acquires them all.
            let is_last = (*join).unarrived.fetch_sub(1, edge(Edge::Arrival, AcqRel)) == 1;
            is_last.then(|| (*join).start.gap.take())
        }
    }
}
