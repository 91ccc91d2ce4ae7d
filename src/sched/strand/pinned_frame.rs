//! *Pinned* frames, which go on after their sync on the thread that entered them.
//!
//! A compiler that knows nothing of Cilk keeps a thread-local's address across a call. So where its code
//! has scopes and thread-locals, every frame of the process is pinned. Nothing changes until one is stolen.
//!
//! The child that was running then ends on the frame's own thread, because its callees are pinned too. That
//! thread notes a `FramePin` in the full frame before it arrives. Whichever strand arrives last therefore sees
//! it, and passes the resumption to that thread through its latch. The first child of a tied frame runs
//! elsewhere, so there the thread does this at its own first arrival.
//!
//! Meanwhile the thread waits as in a pinned call, and takes only strands that are within the frame.
//!
//! - The frame cannot pass its sync while the thread runs one of those. So the thread is between strands
//!   when its latch is set, and the latch is always for the latest of its waits, pinned calls and region.
//! - A frame waits only for strands that are running, and for frames within it whose latch has been set.
//!   Those have a thread that is looking at it. A continuation that nobody takes is popped by its victim.
//!   So some strand can always go on.

use crate::sched::memory::full_frame::{Finished, Resumption};
use crate::sched::memory::lineage::FramePin;
use crate::sched::shared::REGISTRY;
use crate::sched::worker::Worker;
use crate::sync::orphan;

/// For a strand that is about to arrive.
pub fn pin_if_leaving(worker: Worker, finished: &Finished) {
    finished.pin(worker.tag(), |mark| FramePin {
        tag: worker.tag(),
        outer_mark: worker.local().pinned_by.replace(mark),
    });
}

/// Gives the resumption back if it is this worker's to carry out.
#[inline(never)]
pub fn pass_to_owner(worker: Worker, pin: FramePin, resumption: Resumption) -> Option<Resumption> {
    if pin.tag == worker.tag() {
        worker.local().pinned_by.set(pin.outer_mark);
        return Some(resumption);
    }
    // The child of a `fork` has no other thread.
    let Some(owner) = REGISTRY.by_tag(pin.tag).filter(|_| !orphan::is_set()) else {
        return Some(resumption);
    };
    owner.own_region().resumption.set(Some(resumption));
    owner.own_region().latch.set();
    None
}

/// For a worker whose latch was set. `None` if that was for something else.
pub fn take_back(worker: Worker) -> Option<Resumption> {
    let resumption = worker.own_region().resumption.take()?;
    pass_to_owner(worker, resumption.pin?, resumption)
}
