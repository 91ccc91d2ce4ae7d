//! A *pinned call*, which returns on the thread that made it even inside a region.
//!
//! The function runs as any other does, with the strand's views and pedigree. If it ends on another
//! worker, that one hands the strand back, as it would a region to its caller.
//!
//! Until then the thread behaves as a caller does: it takes only the call's own strands. So its calls
//! end in the reverse of the order in which they began, which an interpreter's stack needs, and it never
//! runs a strand that wants a lock which it holds. It cannot leave the call in any other way, since no
//! older frame can pass its sync.

use crate::abi::Place;
use crate::arch::{Context, Next};
use crate::free_list::Ref;
use crate::log::Activity;
use crate::os::tsan;
use crate::sched::memory::full_frame::Fiber;
use crate::sched::memory::marks::slot_of;
use crate::sched::sanitizer;
use crate::sched::worker::caller::Region;
use crate::sched::worker::{AfterSwitch, Worker};
use crate::sync::Relaxed;
use core::ptr;

pub struct Pin {
    /// Stands for the thread that made the call, and has its latch.
    owner: &'static Region,
    fiber: Ref<Fiber>,
    function: usize,
    /// What the thread and the fiber had before.
    outer_marks: [usize; 2],
}

impl Pin {
    /// For a worker in a region.
    pub(in crate::sched) fn new(worker: Worker, function: usize) -> Pin {
        let fiber = worker.fiber();
        let mark = fiber.strand.marks.next(worker.deque().tail());
        let outer_marks = [
            worker.local().pinned_by.replace(mark),
            fiber.strand.marks.innermost.swap(mark, Relaxed),
        ];
        Pin { owner: worker.own_region(), fiber, function, outer_marks }
    }

    pub fn is_of(&self, worker: Worker) -> bool {
        ptr::eq(self.owner, worker.own_region())
    }

    /// For any other worker, at the function's return. The strand is to go on at `to`.
    pub(in crate::sched) fn hand_back(&self, worker: Worker, to: Context) -> AfterSwitch {
        worker.deque().close();
        self.owner.suspended_call.set(Some((worker.suspend_strand(to), self.function)));
        AfterSwitch::HandBack(self.owner)
    }

    /// For the thread that made the call.
    pub fn end(self, worker: Worker) {
        let (mark, marks) =
            (worker.local().pinned_by.replace(self.outer_marks[0]), &self.fiber.strand.marks);
        marks.innermost.store(self.outer_marks[1], Relaxed);
        // Its deque is empty in that case, so no thief can act on the old value.
        if worker.within().load(Relaxed) == mark {
            worker.within().store(marks.around(slot_of(mark)), Relaxed);
        }
    }
}

/// For a worker whose latch was set. `None` if that was for the end of its region.
pub fn take_back(worker: Worker) -> Next {
    tsan::get().inspect(|&tsan| sanitizer::taking_back(tsan, worker));
    let (strand, function) = worker.own_region().suspended_call.take()?;
    worker.log().begin_at(Activity::Resumed, || Place { ip: function, hint: 0 });
    sanitizer::change_stack(worker.scheduler_stack(), &strand.fiber.stack);
    worker.resume_strand(strand, slot_of(worker.local().pinned_by.get()))
}
