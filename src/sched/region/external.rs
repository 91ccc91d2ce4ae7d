//! The deque that external threads share.
//!
//! A thread that the library has not registered is *external*: its thread-local variables still have
//! their initial values, which point at one block for all such threads. That block is in no registry,
//! so nobody reads its slots, and the threads may race on its tail. Its deque is closed, so every pop
//! calls the library, which puts the tail back and registers the thread.

use crate::abi::external_words;
use crate::abi::layout::PedigreeFrame;
use crate::abi::vars::__cilkrts_use_extension;
use crate::report;
use crate::sched::protocol::deque::SLOT;
use crate::sched::shared::SHARED;
use crate::stack::Mapping;
use crate::sync::Relaxed;
use core::ops::Range;
use std::sync::OnceLock;

/// How deep all external threads together can nest spawns before any of them finishes one: as deep as
/// four full 8 MiB stacks allow, or less if memory is short.
const DEPTH: usize = 1 << 19;

/// The area less a margin at each end, since racing pops can overshoot by one for each thread.
fn usable(area: &OnceLock<Mapping>, item: usize) -> Range<usize> {
    let area = area.get_or_init(|| {
        Mapping::up_to(DEPTH * item).unwrap_or_else(|| report::out_of_memory("a deque"))
    });
    let margin = (area.end() - area.start()) / 16;
    area.start() + margin..area.end() - margin
}

/// Puts the deque at its start. It must have been, once, before any region opens.
pub fn reset() {
    external_words().0.store(usable(&SHARED.config.external_slots, SLOT).start, Relaxed);
    prepare_pedigrees();
}

pub(super) fn prepare_pedigrees() {
    if __cilkrts_use_extension.load(Relaxed) {
        let ((_, extension, stack), config) = (external_words(), &SHARED.config);
        stack.store(usable(&config.external_pedigrees, size_of::<PedigreeFrame>()).end, Relaxed);
        extension.store(config.root_extension.load(Relaxed), Relaxed);
    }
}
