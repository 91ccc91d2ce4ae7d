//! What the personality and the fault handler ask about the running strand. They know a function's
//! activation by its frame pointer, which every spawning function has.

use super::memory::full_frame;
use super::region;
use super::shared::SHARED;
use super::worker::Worker;
use crate::abi::layout::DETACHED;
use crate::abi::{Frame, parent};

impl Worker {
    /// Whether that function has been stolen since its last sync. Only the one that this fiber was
    /// started for can be: any other that a strand unwinds was either synced or never stolen.
    pub fn is_unsynched(self, fp: usize) -> bool {
        self.fiber().strand.home().is_some_and(|home| home.fp == fp)
    }

    /// Whether that function is the root of the worker's region.
    pub fn is_root(self, fp: usize) -> bool {
        self.region().is_some_and(|region| region.root().fp == fp)
    }

    /// That function's frame, if it is linked.
    pub fn linked_frame(self, sp: usize, fp: usize) -> Option<Frame> {
        self.block().innermost(&self.fiber().header).filter(|frame| match frame.has_context() {
            true => frame.context().fp == fp,
            false => (sp..fp).contains(&frame.address()),
        })
    }

    /// A helper's pad unlinks its frame for itself.
    pub fn unlink_frame(self, frame: Frame) {
        if !frame.is(DETACHED) {
            self.block().unlink(&self.fiber().header, frame);
        }
    }

    /// For a function that an exception is leaving. Only a caller outside its region can be in one that it entered
    /// while it was external.
    pub fn forget_external_frames(self, sp: usize, fp: usize) {
        if self.region().is_none() {
            parent::forget_unwound(sp..fp, self.fiber().stack.bounds());
        }
    }

    /// For a landing pad at `address` whose function has no frame just now.
    pub fn guard_pad(self, address: usize) {
        self.pad_guard().guard(address, self.exceptions(), &SHARED.regions);
    }

    pub fn is_unguarded_pad(self, ip: usize) -> bool {
        self.pad_guard().is_unguarded(ip, self.exceptions(), &SHARED.regions)
    }

    /// Whether a fault on this worker's thread means that its stack is full.
    pub fn is_overflow(self, address: usize, sp: usize) -> bool {
        region::is_in_cilk_code(self)
            && self.try_fiber().is_some_and(|it| it.is_overflow(address, sp))
    }

    /// If `address` is on one of our stacks that hold the running strand's frames and callers, runs
    /// `survey`, and makes that stack executable if glibc's now are. Says whether that changed it.
    pub fn follow_glibc(self, address: usize, survey: impl FnOnce()) -> bool {
        let mut fibers = self.try_fiber().into_iter().flat_map(full_frame::with_homes);
        let holder = fibers.find(|it| it.has_own_stack() && it.stack.bounds().contains(&address));
        holder.inspect(|_| survey()).is_some_and(|fiber| fiber.stack.follow_glibc())
    }
}
