//! How a strand leaves one thread and goes on under another.

use super::Worker;
use crate::arch::{Context, FloatMode, Jump, Next};
use crate::reducer::Views;
use crate::sched::memory::full_frame::Suspended;
use crate::sync::Relaxed;

impl Worker {
    /// The running strand, which is to go on at `to`. The deque is closed.
    pub fn suspend_strand(self, to: Context) -> Suspended {
        Suspended {
            fiber: self.fiber(),
            to,
            float: FloatMode::current(),
            views: Views::of(self.block()),
            state: self.exceptions().get(),
            extension: self.block().extension().load(Relaxed),
        }
    }

    /// The jump from the scheduler's stack. The strand's next push goes to `tail`.
    pub fn resume_strand(self, strand: Suspended, tail: usize) -> Next {
        let Suspended { fiber, to, float, views, state, extension } = strand;
        self.exceptions().set(state);
        self.block().extension().store(extension, Relaxed);
        views.install(self.block());
        self.attach(fiber, tail);
        self.block().return_to_caller();
        self.deque().open(tail);
        self.jump(self.scheduler_stack(), &fiber.stack, Jump { to, float, argument: 0 })
    }
}
