//! The tasks that came before some strand, kept for after the order has changed.
//!
//! The order changes only from some number on. So a past is a list of intervals, the latest first, which
//! shares its tail with the pasts before it.

use super::order::Task;
use std::iter::successors;
use std::ops::Range;
use std::rc::Rc;

/// A list starts afresh after this many intervals.
const MOST_INTERVALS: u32 = 1 << 16;

#[derive(Clone, Default)]
pub struct Past(Option<Rc<Interval>>);

struct Interval {
    tasks: Range<Task>,
    /// The numbers that had been used when it was made.
    time: Task,
    count: u32,
    earlier: Past,
}

/// A recursion might overflow the stack.
impl Drop for Interval {
    fn drop(&mut self) {
        while let Some(mut next) = self.earlier.0.take().and_then(Rc::into_inner) {
            self.earlier.0 = next.earlier.0.take();
        }
    }
}

impl Past {
    fn intervals(&self) -> impl Iterator<Item = &Rc<Interval>> {
        successors(self.0.as_ref(), |it| it.earlier.0.as_ref())
    }

    /// Without the tasks from `end` on.
    pub fn until(&self, end: Task, time: Task) -> Past {
        match self.intervals().find(|it| it.tasks.start < end) {
            Some(cut) if cut.tasks.end > end => cut.earlier.with(cut.tasks.start..end, time),
            whole => Past(whole.cloned()),
        }
    }

    /// With some that follow all of its own.
    pub fn with(&self, tasks: Range<Task>, time: Task) -> Past {
        if let Some(last) = self.0.as_ref().filter(|last| last.tasks.end == tasks.start) {
            return last.earlier.with(last.tasks.start..tasks.end, time);
        }
        let count = self.0.as_ref().map_or(0, |last| last.count) + 1;
        let earlier =
            if count.is_multiple_of(MOST_INTERVALS) { Past::default() } else { self.clone() };
        Past(Some(Rc::new(Interval { tasks, time, count, earlier })))
    }

    pub fn is_whole(&self) -> bool {
        self.0.as_ref().is_none_or(|last| last.count < MOST_INTERVALS)
    }

    /// Leaves out what it shares with the past of that earlier time.
    pub fn has(&self, task: Task, since: Task) -> bool {
        let mut own = self.intervals().take_while(|it| it.time > since);
        own.find(|it| it.tasks.start <= task).is_some_and(|it| task < it.tasks.end)
    }
}
