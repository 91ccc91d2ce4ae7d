//! The pieces of a loop's slice that nobody has claimed yet.
//!
//! ```text
//!   | claimed by the owner -> | next ... end | <- taken by thieves |
//! ```
//!
//! Both bounds are in one word, and each change is a compare-and-swap of it. So every piece goes to
//! exactly one taker, the owner's pieces are contiguous, and each thief's come before the last thief's.
//! The word orders nothing else. A thief uses it only while it holds the slice's slot in the deque.

use crate::sync::{AtomicU64, Relaxed, step};
use core::ops::Range;

pub struct Unclaimed(AtomicU64);

fn word(Range { start, end }: Range<u32>) -> u64 {
    u64::from(end) << 32 | u64::from(start)
}

fn bounds(word: u64) -> Range<u32> {
    word as u32..(word >> 32) as u32
}

/// Pieces that have just been claimed, and whether they were the last.
pub struct Claimed {
    pub pieces: Range<u32>,
    pub is_last: bool,
}

impl Unclaimed {
    pub fn new(pieces: Range<u32>) -> Unclaimed {
        Unclaimed(AtomicU64::new(word(pieces)))
    }

    /// For the owner. `how_many` is given the number that are left, and answers from 1 up to that.
    #[inline]
    pub fn claim_front(&self, how_many: impl Fn(u32) -> u32) -> Option<Claimed> {
        self.claim(|Range { start, end }| {
            let cut = start + how_many(end - start);
            (start..cut, cut..end)
        })
    }

    /// For a thief, which takes the larger half.
    #[inline]
    pub fn take_back(&self) -> Option<Claimed> {
        self.claim(|Range { start, end }| {
            let cut = start + (end - start) / 2;
            (cut..end, start..cut)
        })
    }

    /// `split` gives what is claimed, and what is left.
    #[inline]
    fn claim(&self, split: impl Fn(Range<u32>) -> (Range<u32>, Range<u32>)) -> Option<Claimed> {
        let mut seen = self.0.load(Relaxed);
        while !bounds(seen).is_empty() {
            let (pieces, left) = split(bounds(seen));
            let is_last = left.is_empty();
            step();
            match self.0.compare_exchange(seen, word(left), Relaxed, Relaxed) {
                Ok(_) => return Some(Claimed { pieces, is_last }),
                Err(now) => seen = now,
            }
        }
        None
    }
}
