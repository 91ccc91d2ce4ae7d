//! Landing pads outside their function's `cilk_scope`s.
//!
//! An unchanged binary begins each pad of a spawning function with a store through its frame's fiber
//! header, unless the entry flag is set. A function whose spawns are all in scopes has no frame
//! outside them, so there that pointer is garbage. The library cannot repair a frame whose address
//! it has never been told. It can only force the flag, from the personality until the pad has passed.
//!
//! No call marks that moment. But a thread is past its pad when it next calls the library, or when
//! its count of uncaught exceptions has fallen. A forced flag makes every entry a call, and those look.

use super::OpenRegions;
use crate::exception::ThreadState;
use crate::sync::{AtomicU32, AtomicUsize, Relaxed};

/// The store is among a pad's first instructions.
const PAD_START: usize = 256;
const ENTRIES_PER_LOOK: u32 = 64;
const NOT_FORCING: u32 = u32::MAX;

/// What keeps one thread's latest such pad safe.
pub struct PadGuard {
    /// Its count of uncaught exceptions when it forced the flag. Changed under the flag's lock.
    uncaught: AtomicU32,
    /// The pad, or 0 before there has been one.
    address: AtomicUsize,
    entries: AtomicU32,
}

impl PadGuard {
    pub fn new() -> PadGuard {
        let uncaught = AtomicU32::new(NOT_FORCING);
        PadGuard { uncaught, address: AtomicUsize::new(0), entries: AtomicU32::new(0) }
    }

    #[inline]
    pub fn is_forcing(&self) -> bool {
        self.uncaught.load(Relaxed) != NOT_FORCING
    }

    /// Gives the change in the number of threads that force the flag.
    fn set(&self, uncaught: u32) -> i32 {
        let was_forcing = self.is_forcing();
        self.uncaught.store(uncaught, Relaxed);
        i32::from(self.is_forcing()) - i32::from(was_forcing)
    }

    /// For a pad at `address` whose function has no frame just now.
    pub fn guard(&self, address: usize, thread: ThreadState, regions: &OpenRegions) {
        self.address.store(address, Relaxed);
        let uncaught = thread.get().uncaught;
        if regions.can_force() {
            regions.force(|| self.set(uncaught));
        }
    }

    /// Whether a fault at this instruction is the store of a pad that could not be guarded. That comes
    /// before the pad catches its exception.
    pub fn is_unguarded(&self, ip: usize, thread: ThreadState, regions: &OpenRegions) -> bool {
        let pad = self.address.load(Relaxed);
        let is_in_pad = pad != 0 && ip.wrapping_sub(pad) < PAD_START;
        is_in_pad && thread.peek().uncaught != 0 && !regions.can_force()
    }

    /// For a thread that is in the library, and so past any pad.
    #[inline]
    pub fn pass(&self, regions: &OpenRegions) {
        if self.is_forcing() {
            regions.force(|| self.set(NOT_FORCING));
        }
    }

    /// For an entry call while the flag is forced: does that for any thread that has caught its exception.
    #[cold]
    pub fn pass_all<'a>(
        &self,
        all: impl Iterator<Item = (&'a PadGuard, ThreadState<'a>)> + Clone,
        regions: &OpenRegions,
    ) {
        self.pass(regions);
        let entries = self.entries.load(Relaxed);
        self.entries.store(entries.wrapping_add(1), Relaxed);
        let forcing = all.filter(|(pad, _)| pad.is_forcing());
        if entries.is_multiple_of(ENTRIES_PER_LOOK) && forcing.clone().next().is_some() {
            // A thread passes its pad before it ends, so under the lock its state can be read.
            let passed =
                forcing.filter(|(pad, thread)| thread.peek().uncaught < pad.uncaught.load(Relaxed));
            regions.force(|| passed.map(|(pad, _)| pad.set(NOT_FORCING)).sum());
        }
    }
}
