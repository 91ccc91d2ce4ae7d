//! Tells ThreadSanitizer how the scheduler orders threads, since it cannot see our atomics.
//!
//! A push comes before its steal, and each strand's end before what follows the sync. Between strands the
//! sanitizer ignores a worker, and so it does not check the merging of views.

use super::worker::Worker;
use super::worker::caller::Region;
use crate::abi::Frame;
use crate::abi::layout::SANITIZED;
use crate::os::tsan::{self, Tsan};
use crate::stack::Stack;
use core::ptr::from_ref;

/// Not the frame's own address, or a steal would come after the children that have ended.
fn join_of(frame: Frame) -> usize {
    frame.address() + size_of::<usize>()
}

/// For a thread that is about to jump from one stack to another.
pub fn change_stack(from: &Stack, to: &Stack) {
    tsan::get().inspect(|tsan| tsan.switch_stack(from_ref(from).addr(), from_ref(to).addr()));
}

fn end_strand(tsan: Tsan, worker: Worker, follower: usize) {
    tsan.release(follower);
    change_stack(&worker.fiber().stack, worker.scheduler_stack());
    tsan.begin_ignoring();
}

/// The last step of a steal. Code that was built without the sanitizer does not announce its push.
#[cold]
pub fn stolen(tsan: Tsan, thief: Worker, frame: Frame) {
    tsan.end_ignoring();
    change_stack(thief.scheduler_stack(), &thief.fiber().stack);
    if frame.is(SANITIZED) { tsan.acquire(frame.address()) } else { tsan.acquire_from_all() }
}

/// The first step of the end of one of the frame's strands.
#[cold]
pub fn ending(tsan: Tsan, worker: Worker, frame: Frame) {
    end_strand(tsan, worker, join_of(frame));
}

/// The last step before `frame` goes on after its sync.
#[cold]
pub fn resumed(tsan: Tsan, worker: Worker, frame: Frame) {
    tsan.end_ignoring();
    change_stack(worker.scheduler_stack(), &worker.fiber().stack);
    tsan.acquire(join_of(frame));
}

/// For a tied spawn. Its child keeps the stack, and with it all that has come before.
#[cold]
pub fn leaving_child(tsan: Tsan, worker: Worker) {
    change_stack(&worker.fiber().stack, worker.scheduler_stack());
    tsan.begin_ignoring();
}

/// For the end of a region or a pinned call on another thread than its owner's.
#[cold]
pub fn handing_back(tsan: Tsan, worker: Worker, to: &Region) {
    end_strand(tsan, worker, from_ref(to).addr());
}

#[cold]
pub fn taking_back(tsan: Tsan, owner: Worker) {
    tsan.end_ignoring();
    tsan.acquire(from_ref(owner.own_region()).addr());
}

/// Runs `gather`, which closes a reducer before the sync. The program then reads what the earlier
/// strands have written.
pub fn closing_early(gather: impl FnOnce()) {
    tsan::unseen(gather);
    tsan::get().inspect(|tsan| tsan.acquire_from_all());
}
