//! Worker numbers: how many programs are told that there are, and who holds which.
//!
//! With P workers and `CARACAL_CALLERS=N` there are P + N - 1. Each has a word that names its holder,
//! and a worker takes one by a compare-and-swap, so no two hold the same. `strand::number` says when.
//!
//! Workers that find none free wait in a queue. Its first keeps looking, with a timer, so a wake-up that is
//! lost costs only time. Others may overtake it until it says that it is *starving*.

use crate::abi::vars::{__cilkrts_nproc, cilkg_nproc};
use crate::sched::protocol::sleep::Latch;
use crate::settings::MAX_WORKERS;
use crate::sync::{
    AcqRel, Acquire, AtomicBool, AtomicU32, Relaxed, Release, futex_wait, futex_wake,
};
use core::time::Duration;

/// A number's word is 0, or its holder's tag. Above that is a count, if the number is on *lease*.
const TAG: u32 = 0xffff;
const RENEWAL: u32 = TAG + 1;

pub struct Numbers {
    /// N - 1.
    extra: AtomicU32,
    /// Whether every strand takes a number, and not only one that asks.
    are_eager: AtomicBool,
}

impl Numbers {
    pub const fn new() -> Numbers {
        Numbers { extra: AtomicU32::new(0), are_eager: AtomicBool::new(false) }
    }

    pub fn reserve(&self, callers: u32) {
        self.extra.store(callers - 1, Relaxed);
    }

    #[inline]
    pub fn are_eager(&self) -> bool {
        self.are_eager.load(Relaxed)
    }

    pub fn make_eager(&self) {
        self.are_eager.store(true, Relaxed);
    }

    /// Tells programs how many numbers there are, given P.
    pub fn publish(&self, workers: u32) {
        for count in [&cilkg_nproc, &__cilkrts_nproc] {
            count.store(workers + self.extra.load(Relaxed), Relaxed);
        }
    }

    /// P, as it was last published.
    pub fn workers(&self) -> u32 {
        count() - self.extra.load(Relaxed)
    }
}

pub fn count() -> u32 {
    __cilkrts_nproc.load(Relaxed)
}

/// All zeroes, which cost nothing in the file.
static WORDS: [AtomicU32; 2 * MAX_WORKERS as usize] = [const { AtomicU32::new(0) }; _];

/// A number's word, as it was at one moment.
#[derive(Clone, Copy)]
pub struct Seen {
    number: u32,
    word: u32,
}

impl Seen {
    /// Pairs with `replace`: what a number indexes passes to its next holder.
    pub fn now(number: u32) -> Seen {
        Seen { number, word: WORDS[number as usize].load(Acquire) }
    }

    pub fn holder(self) -> Option<usize> {
        (self.word != 0).then_some((self.word & TAG) as usize)
    }

    pub fn is_leased(self) -> bool {
        self.word >= RENEWAL
    }

    // Each of these fails if the word has changed since.

    pub fn take(self, tag: usize) -> bool {
        self.replace(tag as u32)
    }

    /// Takes the number on lease, or renews that.
    pub fn lease(self, tag: usize) -> bool {
        self.replace((self.word & !TAG).checked_add(RENEWAL).unwrap_or(RENEWAL) | tag as u32)
    }

    pub fn free(self) -> bool {
        self.replace(0)
    }

    fn replace(self, word: u32) -> bool {
        WORDS[self.number as usize].compare_exchange(self.word, word, AcqRel, Relaxed).is_ok()
    }
}

pub struct Queue {
    joined: AtomicU32,
    left: AtomicU32,
    /// Each waiter sleeps on one of these, so that a turn wakes few.
    turns: [AtomicU32; 32],
    first: Latch,
    pub is_starving: AtomicBool,
}

pub static QUEUE: Queue = Queue {
    joined: AtomicU32::new(0),
    left: AtomicU32::new(0),
    turns: [const { AtomicU32::new(0) }; _],
    first: Latch::new(),
    is_starving: AtomicBool::new(false),
};

impl Queue {
    /// Runs `work` once all who came before have run theirs.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> T) -> T {
        let turn_of = |ticket: u32| &self.turns[ticket as usize % self.turns.len()];
        let ticket = self.joined.fetch_add(1, Relaxed);
        // Pairs with the store below. The first ticket finds a zero.
        while let turn = turn_of(ticket).load(Acquire)
            && turn != ticket
        {
            futex_wait(turn_of(ticket), turn, None);
        }
        let result = work();
        let next = ticket.wrapping_add(1);
        self.is_starving.store(false, Relaxed);
        self.left.store(next, Relaxed);
        turn_of(next).store(next, Release);
        futex_wake(turn_of(next), i32::MAX as u32);
        result
    }

    /// For the first in the queue.
    pub fn await_a_number(&self, limit: Duration) {
        self.first.park_for(limit);
    }

    pub fn number_freed(&self) {
        if self.joined.load(Relaxed) != self.left.load(Relaxed) {
            self.first.end_timed_park();
        }
    }
}

/// For the child of a `fork`, which has only the worker with that tag, if any.
pub fn reset_after_fork(survivor: Option<usize>) {
    for seen in (0..count()).map(Seen::now).filter(|seen| seen.holder() != survivor) {
        seen.free();
    }
    let counters = [&QUEUE.joined, &QUEUE.left].into_iter().chain(&QUEUE.turns);
    counters.for_each(|counter| counter.store(0, Relaxed));
    QUEUE.is_starving.store(false, Relaxed);
    QUEUE.first.end_timed_park();
}
