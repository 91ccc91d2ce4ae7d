//! The exception state at a spawn that did not record it.
//!
//! Recompiled code records the state, and needs none of this. For an unchanged binary the thief has
//! only its victim's present state. **It steals only if that is provably the state at the spawn too.**
//! Otherwise it gives the frame back, and a later look may do better.
//!
//! A child can add to the state that it began with, but can take nothing away. So an empty chain of
//! caught exceptions was empty at the spawn. Likewise a count of uncaught ones that is still what the
//! fiber's strand began with was that in between. Nearly always, that is all.
//!
//! A chain is as it was at the spawn if its innermost record is, since a child can reach no other.
//! There are two proofs of that:
//!
//! 1. The record is in a handler whose frame is on the victim's stack, at or above the spawn. The
//!    unwinder notes that frame's place in the record at every throw. So the child has neither thrown
//!    it nor caught it again.
//! 2. The strand began with the record, and it is in only one handler.
//!
//! No exception of the child's has either. Thieves take the oldest frame, so the child has never been
//! stolen from, and all its handlers are below the spawn or on a stack of the program's own. One that
//! it throws towards an older frame keeps the count of uncaught ones raised, because the theft holds the
//! child at its pop, and the thief reads that count last. For the same reason a record with a proof
//! stays alive.
//!
//! The victim does not stop for any of this, and may free and unmap a record of the child's while the
//! thief looks at it. So the thief has the kernel read for it, with `process_vm_readv`, and believes
//! only what two reads agree on. Where a sandbox or an emulator refuses that call the thief
//! reads for itself, which faults if the allocator has just given that page back.

use super::handlers::{AtSpawn, Inherited};
use super::object::is_cxx;
use super::record::{Record, candidates};
use super::thread::{State, ThreadState};
use crate::sync::{AtomicU32, AtomicUsize, Relaxed, SeqCst, fence, keeping_errno, unlikely};
use core::mem::MaybeUninit;
use core::ops::RangeInclusive;
use nix::errno::Errno;

impl Record {
    /// Copies the record at `start`, which may have been freed and unmapped.
    fn peek(start: usize) -> Option<Record> {
        let mut copy = MaybeUninit::<Record>::zeroed();
        let span = |base| libc::iovec { iov_base: base, iov_len: size_of::<Record>() };
        let (to, from) = (span(copy.as_mut_ptr().cast()), span(start as *mut _));
        // SAFETY: the kernel checks the source, and any bytes are a valid `Record`. The call names
        // this thread, because the process's first may have ended.
        let record = unsafe {
            let is_refused = keeping_errno(|| {
                libc::process_vm_readv(libc::gettid(), &to, 1, &from, 1, 0) < 0
                    && Errno::last() != Errno::EFAULT
            });
            if is_refused { (start as *const Record).read_volatile() } else { copy.assume_init() }
        };
        is_cxx(record.header.class).then_some(record)
    }
}

/// What a thief can learn of the exceptions on one fiber.
#[derive(Default)]
pub struct Evidence {
    /// The innermost caught exception with which the fiber's region began, if it is a region's.
    first_caught: AtomicUsize,
    /// The count of uncaught ones with which its strand began.
    first_uncaught: AtomicU32,
    pub inherited: Inherited,
}

impl Evidence {
    /// For a region's first strand, which cannot leave the handlers that it begins in.
    #[inline]
    pub fn begin_region(&self, state: State) {
        // Thieves keep this cache line as long as nobody writes to it.
        let (caught, uncaught) =
            (self.first_caught.load(Relaxed), self.first_uncaught.load(Relaxed));
        if unlikely(state != (State { caught, uncaught })) {
            self.first_caught.store(state.caught, Relaxed);
            self.first_uncaught.store(state.uncaught, Relaxed);
        }
    }

    /// Gives a thief's strand its own copy of a state. The victim must be held at its pop.
    #[inline]
    pub fn begin_stolen(&self, at_spawn: AtSpawn, top: usize) -> State {
        self.begin_region(State { caught: 0, ..at_spawn.state });
        self.inherited.begin(at_spawn, top)
    }

    /// The state that the fiber's thread had at the spawn whose frame a thief has won, if that can be
    /// known. `older` gives the part of the stack from that spawn up.
    #[inline]
    pub fn at_spawn(
        &self,
        thread: ThreadState,
        older: impl FnOnce() -> Option<RangeInclusive<usize>>,
    ) -> Option<AtSpawn> {
        let state = thread.peek();
        if state.uncaught != self.first_uncaught.load(Relaxed) {
            return None;
        }
        let handlers = if state.caught == 0 { 0 } else { self.handlers(state, thread, older()?)? };
        Some(AtSpawn { state, handlers })
    }

    /// The handlers that the innermost exception of `state` was in at the spawn, if it has a proof.
    #[cold]
    fn handlers(
        &self,
        state: State,
        thread: ThreadState,
        older: RangeInclusive<usize>,
    ) -> Option<i32> {
        let read = || {
            let record = candidates(state.caught).into_iter().find_map(Record::peek)?;
            fence(SeqCst);
            let is_inherited =
                state.caught == self.first_caught.load(Relaxed) || record.is_copy(*older.end());
            let has_proof = record.handlers > 0 && older.contains(&record.header.handler_sp)
                || record.handlers.abs() == 1 && is_inherited;
            (has_proof && thread.peek() == state).then_some(record.handlers.abs())
        };
        read().filter(|&first| read() == Some(first))
    }
}
