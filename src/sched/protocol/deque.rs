//! The handshake between a deque's owner and its thieves.
//!
//! The owner's half is compiled into programs. With `tail` the address of the first free slot:
//!
//! ```text
//! push                         pop                            steal
//!   *tail = frame                tail -= 1                      exc: head -> claim      (CAS)
//!   tail += 1     (release)      full fence                     full fence
//!                                if exc > tail: pop_slow()        if tail <= head: withdraw
//!                                                               exc: claim -> taking    (CAS)
//!                                                               ...set up the join...
//!                                                               exc = head + 1      (release)
//! ```
//!
//! `exc` is the whole of the thieves' side: head, lock and on-off switch. It holds one of
//!
//! | Value | Meaning | Who changes it |
//! |---|---|---|
//! | `head` | At rest. Slots below `head` were stolen. | a thief, by claiming; anybody, by requesting; the owner, by closing |
//! | `head`, `CALL_REQUESTED` | The same, but the owner is to call the library at its next pop. | a thief, by claiming; the owner, by clearing or closing |
//! | `head`, a thief's tag | *Claimed*: that thief wants slot `head`. | that thief; the owner, by cancelling or closing |
//! | the same, `TAKING` | The thief has won and is setting up. | only that thief |
//! | `CLOSED` | No stealing. | only the owner |
//!
//! A tag is in the high bits, so any value but the first sends every pop to [`Owner::pop_slow`].
//!
//! **No frame is both popped and stolen.** Owner and thief each write their word, fence, and read
//! the other's, so at least one sees the other. If the thief sees the lowered `tail`, it withdraws.
//! If the owner sees the claim, the two race on one compare-and-swap: cancel against take. Tags are
//! unique, so a claim that was cancelled is never mistaken for another thief's claim on that slot.
//!
//! A request and its clearing swap one word at rest for the other, so they neither disturb a claim nor
//! break a release sequence.
//!
//! The pop could leave its fence to the thief, which makes eager fib 1.4 times as fast. But each steal would then
//! need a `membarrier`, of 14 µs.
//!
//! A thief may read a `tail` that a deeper pop stored, so a pop's store is a release too.
//!
//! A thief that has won a slot may *give it back* untouched, by storing `head` in place of `head + 1`.
//! Until then nobody else can change `exc`, and the owner cannot pass its pop of that slot. So the
//! deque is as it was before the claim, and an owner that has waited finds the frame kept. That store is
//! a release too, since the thief has read the frame.
//!
//! **The owner never waits for a thief that has won nothing**, since it can cancel any claim. It also
//! opens and closes with plain stores. It closes only when the deque is empty; a claim that stands
//! then is one whose thief saw, or will see, an empty deque, or will fail its second swap.

use crate::sync::{
    Acquire, AtomicUsize, Backoff, Edge, Relaxed, Release, SeqCst, edge, edge_fence, fence, step,
};

/// The size of a slot.
pub const SLOT: usize = size_of::<usize>();

const CLOSED: usize = usize::MAX;
const TAKING: usize = 1;
/// Linux gives out addresses above this many bits only to a program that asks for them.
const TAG_SHIFT: u32 = 48;
const HEAD: usize = (1 << TAG_SHIFT) - SLOT;

/// Tags run from 1 to this. The top bit stays clear, so that recompiled code, which subtracts `exc`
/// from `tail`, sees a claimed deque as a short one.
pub const MAX_TAG: usize = 0x7ffe;

/// The tag of a deque that is at rest, but whose owner is to call the library at its next pop.
const CALL_REQUESTED: usize = (MAX_TAG + 1) << TAG_SHIFT;
/// The tag of a deque at rest. In a chaos build every pop calls the library.
const REST: usize = if cfg!(feature = "chaos") { CALL_REQUESTED } else { 0 };

fn is_at_rest(exc: usize) -> bool {
    matches!(exc & !HEAD, 0 | CALL_REQUESTED)
}

/// A deque, as the thread that pushes and pops sees it.
pub struct Owner<'a> {
    pub tail: &'a AtomicUsize,
    pub exc: &'a AtomicUsize,
}

/// What became of the frame that was just popped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Popped {
    Kept,
    /// Its slot holds whatever the thief left there.
    Stolen,
    /// Kept, because the deque is closed.
    Closed,
}

impl Owner<'_> {
    #[inline]
    pub fn tail(&self) -> usize {
        self.tail.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.exc.load(Relaxed) == CLOSED
    }

    /// The oldest slot that has not been stolen, in an open deque. It may rise at any moment.
    pub fn head(&self) -> usize {
        self.exc.load(Relaxed) & HEAD
    }

    /// Moves a closed deque.
    #[inline]
    pub fn set_tail(&self, tail: usize) {
        #[cfg(not(loom))]
        debug_assert!(self.is_closed(), "only a closed deque moves");
        // A thief with a stale claim may read this, and must then find its claim gone.
        self.tail.store(tail, edge(Edge::TailAfterClose, Release));
    }

    /// Lets thieves take slots from `head` on.
    #[inline]
    pub fn open(&self, head: usize) {
        step();
        // Pairs with the swap in `claim`.
        self.exc.store(head | REST, edge(Edge::OpenAfterSetUp, Release));
    }

    /// The deque must be empty.
    #[inline]
    pub fn close(&self) {
        #[cfg(not(loom))]
        debug_assert!(self.exc.load(Relaxed) & HEAD >= self.tail(), "only an empty deque closes");
        step();
        self.exc.store(CLOSED, Relaxed);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        // Pairs with the store that ended the last theft, which the owner may overwrite before its pop.
        self.exc.load(Acquire) & HEAD >= self.tail()
    }

    /// The second half of a push, for the library's own frames. The first is to fill the slot at the tail.
    #[inline]
    pub fn publish(&self) {
        step();
        self.tail.store(self.tail() + SLOT, Release);
    }

    /// A whole pop, for the same.
    #[inline]
    pub fn pop(&self) -> Popped {
        step();
        self.tail.store(self.tail() - SLOT, Release);
        fence(SeqCst);
        self.pop_slow()
    }

    /// The slow path of a pop.
    #[inline]
    pub fn pop_slow(&self) -> Popped {
        let tail = self.tail();
        let mut backoff = Backoff::default();
        loop {
            step();
            // Pairs with the store that ends a theft.
            let exc = self.exc.load(Acquire);
            let head = exc & HEAD;
            if exc == CLOSED {
                return Popped::Closed;
            } else if tail < head {
                return Popped::Stolen;
            } else if tail > head || is_at_rest(exc) {
                return Popped::Kept;
            } else if exc & TAKING != 0 {
                backoff.wait();
            } else if self.exc.compare_exchange(exc, head | REST, Relaxed, Relaxed).is_ok() {
                return Popped::Kept;
            }
        }
    }

    #[inline]
    pub fn is_call_requested(&self) -> bool {
        self.exc.load(Relaxed) & !HEAD == CALL_REQUESTED
    }

    pub fn clear_request(&self) {
        let cleared = |exc| (exc & !HEAD == CALL_REQUESTED).then_some(exc & HEAD | REST);
        let _ = self.exc.fetch_update(Relaxed, Relaxed, cleared);
    }

    /// Undoes a pop that was kept, gives thieves a turn, and pops again.
    #[cfg(feature = "chaos")]
    pub fn tempt_thieves(&self) -> Popped {
        let tail = self.tail();
        self.tail.store(tail + SLOT, Release);
        std::thread::yield_now();
        (0..50).for_each(|_| core::hint::spin_loop());
        self.tail.store(tail, Release);
        fence(SeqCst);
        self.pop_slow()
    }
}

/// A deque, as any other thread sees it.
#[derive(Clone, Copy)]
pub struct Stealer<'a> {
    pub tail: &'a AtomicUsize,
    pub exc: &'a AtomicUsize,
}

impl<'a> Stealer<'a> {
    /// The slot that a claim on what `peek` saw would be for.
    #[inline]
    pub fn slot(seen: usize) -> usize {
        seen & HEAD
    }

    #[inline]
    pub fn is_closed(self) -> bool {
        self.exc.load(Relaxed) == CLOSED
    }

    /// The state of a deque that seems worth a claim. Writes nothing, and may be wrong either way.
    #[inline]
    pub fn peek(self) -> Option<usize> {
        let exc = self.exc.load(Relaxed);
        (is_at_rest(exc) && exc & HEAD < self.tail.load(Relaxed)).then_some(exc)
    }

    /// Whether no thief has taken the slot that `peek` saw, or is taking it. It may be wrong either way.
    #[inline]
    pub fn is_still(self, seen: usize) -> bool {
        self.exc.load(Relaxed) == seen
    }

    /// Asks for a call at the owner's next pop. It is only a hint: a claim takes the request away.
    pub fn request_call(self) {
        let requested = |exc| (exc & !HEAD == 0).then_some(exc | CALL_REQUESTED);
        let _ = self.exc.fetch_update(Relaxed, Relaxed, requested);
    }

    /// Claims the oldest slot of the deque that `peek` saw, if it still holds a frame. No other thief
    /// may use `tag`.
    #[inline]
    pub fn claim(self, seen: usize, tag: usize) -> Option<Claim<'a>> {
        debug_assert!((1..=MAX_TAG).contains(&tag) && is_at_rest(seen));
        step();
        let head = seen & HEAD;
        let word = head | tag << TAG_SHIFT;
        // Pairs with the stores that open the deque and that end a theft.
        self.exc.compare_exchange(seen, word, Acquire, Relaxed).ok()?;
        let claim = Claim { exc: self.exc, word };
        edge_fence(Edge::ClaimBeforeTail);
        step();
        // Pairs with the store that ends a push.
        (self.tail.load(edge(Edge::TailAfterPush, Acquire)) > head).then_some(claim)
    }
}

/// A claim on a slot that held a frame. Dropping it withdraws it.
///
/// What a thief reads of its victim between `claim` and a successful `take` was true all that time,
/// if the victim changes it only while its deque is closed.
pub struct Claim<'a> {
    exc: &'a AtomicUsize,
    word: usize,
}

impl<'a> Claim<'a> {
    /// Fails if the owner has cancelled the claim.
    #[inline]
    pub fn take(self) -> Option<Theft<'a>> {
        step();
        let (exc, word) = (self.exc, self.word);
        core::mem::forget(self);
        exc.compare_exchange(word, word | TAKING, Relaxed, Relaxed).ok()?;
        Some(Theft { exc, slot: word & HEAD })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        step();
        let _ = self.exc.compare_exchange(self.word, self.word & HEAD | REST, Relaxed, Relaxed);
    }
}

/// A slot that has been won. Until this is dropped, the owner cannot get past its pop of that slot.
pub struct Theft<'a> {
    exc: &'a AtomicUsize,
    slot: usize,
}

impl Theft<'_> {
    pub fn slot(&self) -> usize {
        self.slot
    }

    pub fn give_back(self) {
        step();
        self.exc.store(self.slot | REST, edge(Edge::ReadBeforeGivingBack, Release));
        core::mem::forget(self);
    }
}

impl Drop for Theft<'_> {
    #[inline]
    fn drop(&mut self) {
        step();
        self.exc.store((self.slot + SLOT) | REST, edge(Edge::TheftBeforeHead, Release));
    }
}
