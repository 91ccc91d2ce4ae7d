//! Parallel loops of recompiled code.
//!
//! A loop is cut into *pieces*, and each strand runs a contiguous *slice* of them, a chunk at a time from
//! the front. Another worker gets a slice in one of two ways.
//!
//! - **By an offer.** The loop's first strand gives the upper half to a worker that is spinning, through that
//!   one's mailbox, and both go on halving. So P workers have slices in log P steps, and nearly the same
//!   ones on every run, whose data is still in their caches.
//! - **By a steal.** A slice with unclaimed pieces is in its strand's deque. A thief takes the back half and
//!   leaves the rest there. This balances the loop, and brings in workers that were busy when it began.
//!
//! Whoever gives a part away joins it. If that part has ended, or soon does, the owner merges its views and
//! goes on. Otherwise the slice is suspended like any frame at a sync, and its worker becomes a thief.
//!
//! **A deque is empty at such a join.** Offers are made only from an empty deque, and a thief reaches a slice
//! only after all older frames. For the same reason an iteration's own spawns are stolen only once its slice
//! has nothing left, so no work is ever stuck in a suspended strand.
//!
//! The body may return on another thread, so no `Worker` is kept across it.

pub mod alone;
mod body;
pub mod shared;

use crate::sched::policy::pacing::Run;
use crate::sched::worker::{Peer, Worker};
pub use body::Body;

/// The program goes on under the worker that has ended the loop, or is handed back to the one that began it.
#[inline]
fn teach(planner: Peer, run: &Run, now: u64) {
    planner.loops().learn(run, now);
    let other = Worker::current().filter(|it| it.tag() != planner.tag());
    other.inspect(|it| it.loops().learn(run, now));
}
