//! Which earlier tasks are parallel with the one that is running.
//!
//! Tasks are numbered as they start, and a continuation keeps its task's number. So a child and its
//! descendants have an interval of numbers. That interval becomes parallel when the child returns,
//! and is in series again at the sync. One bit for each number says which it is now.

use super::past::Past;
use crate::calls::Site;

pub type Task = u32;

/// The task of an empty record, which is never parallel.
pub const NO_TASK: Task = 0;
/// Always parallel, so that a quick check gives up on a cell that holds it.
pub const MARKER: Task = 1;
const ROOT: Task = 2;

/// Beyond this many runs, which take 10 MB, a report does not say which iteration came first.
const MOST_RUNS: usize = 1 << 18;

/// Where a child came from.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Origin {
    pub site: Site,
    pub iteration: Option<i64>,
    /// Whether the iteration's bits are those of a `u64`.
    pub is_unsigned: bool,
}

impl Origin {
    pub fn index(&self) -> Option<i128> {
        self.iteration
            .map(|it| if self.is_unsigned { it.cast_unsigned().into() } else { it.into() })
    }
}

/// Children of one scope that came from one site. In a loop, each but the last took `stride`
/// numbers, and the index went up by `step`.
struct Run {
    first: Task,
    origin: Origin,
    /// The iterations after the first.
    more: u32,
    stride: u32,
    step: i32,
}

struct Scope {
    first: Task,
    /// The number at which the parent goes on.
    parent: Task,
    child: Option<(Task, Origin)>,
    /// The first number of the child that opened it, if a child did.
    owner: Task,
    first_run: usize,
}

/// The words of the bitmap from `start` on, as they were before a wait.
struct Wait {
    start: usize,
    words: Vec<u64>,
    /// The first number of the children that it spawns itself.
    next: Task,
    is_final: bool,
}

impl Wait {
    fn was_parallel(&self, task: Task) -> bool {
        let word = (task as usize / 64).checked_sub(self.start).and_then(|at| self.words.get(at));
        word.is_some_and(|word| word >> (task % 64) & 1 != 0)
    }
}

pub struct Order {
    pub current: Task,
    next: Task,
    /// Has a bit for each number below `next`.
    parallel: Vec<u64>,
    scopes: Vec<Scope>,
    /// The children that have returned.
    runs: Vec<Run>,
    waits: Vec<Wait>,
    /// The latest that was taken, the numbers used by then, and the first whose bit may since have changed.
    past: Past,
    past_time: Task,
    changed_from: Task,
}

impl Order {
    pub fn new() -> Order {
        let (parallel, scopes, runs, waits) = (vec![1 << MARKER], vec![], vec![], vec![]);
        let (past, past_time, changed_from) = (Past::default(), NO_TASK, ROOT);
        let (current, next) = (ROOT, ROOT + 1);
        Order { current, next, parallel, scopes, runs, waits, past, past_time, changed_from }
    }

    #[inline(always)]
    pub fn is_parallel(&self, task: Task) -> bool {
        debug_assert!(task < self.next);
        // SAFETY: every number comes from `take_number` or `renumber`, which make room for it.
        unsafe { self.parallel.get_unchecked(task as usize / 64) >> (task % 64) & 1 != 0 }
    }

    /// Whether a task will never be parallel with any that is yet to run.
    pub fn is_before_all(&self, task: Task) -> bool {
        self.scopes.first().is_none_or(|outermost| task < outermost.first)
    }

    /// The number of open scopes. With none, what runs now comes before all that is yet to run.
    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    /// The first number of the innermost scope's children.
    pub fn first_of_scope(&self) -> Task {
        self.scopes.last().map_or(self.next, |scope| scope.first)
    }

    pub fn numbers_used(&self) -> u32 {
        self.next
    }

    /// All that has come before the running strand. It and its ancestors go on under new numbers.
    pub fn take_past(&mut self) -> Past {
        let mut past = self.past.until(self.changed_from, self.next);
        let mut start = self.first_from(self.changed_from, 0);
        while start < self.next {
            let end = self.first_from(start, u64::MAX);
            past = past.with(start..end, self.next);
            start = self.first_from(end, 0);
        }
        (self.past, self.past_time, self.changed_from) = (past.clone(), self.next, self.next);
        self.take_number();
        past
    }

    /// The first number from `start` on whose bit is the one that fills `bits`, or else the next to be used.
    fn first_from(&self, start: Task, bits: u64) -> Task {
        let found = (start as usize / 64..self.parallel.len()).find_map(|index| {
            let first = start.max(64 * index as Task);
            let alike = !(self.parallel[index] ^ bits) >> (first % 64);
            (alike != 0).then(|| first + alike.trailing_zeros())
        });
        found.map_or(self.next, |it| it.min(self.next))
    }

    /// For a parent that is about to go on.
    #[inline(always)]
    fn leave_past(&mut self) {
        if self.current < self.past_time {
            self.take_number();
        }
    }

    /// The first number of the innermost child that is running, or `NO_TASK`.
    #[inline(always)]
    pub fn running_child(&self) -> Task {
        self.scopes.last().map_or(NO_TASK, |scope| scope.child.map_or(scope.owner, |it| it.0))
    }

    /// For a task that comes before the running strand: whether it also comes before some strand that is
    /// parallel with this one, and is yet to run.
    pub fn comes_before_others(&self, task: Task) -> bool {
        let wait = self.waits.last().filter(|wait| self.running_child() < wait.next);
        task < self.running_child() && !wait.is_some_and(|wait| wait.was_parallel(task))
    }

    /// Until `end_wait`, what runs comes after the children from `first` on, but not after earlier ones.
    /// Unless it is final, a later wait may be for only some of them.
    pub fn wait_for(&mut self, first: Task, is_final: bool) {
        self.leave_past();
        let (start, next) = (first as usize / 64, self.next);
        self.waits.push(Wait { start, words: self.parallel[start..].to_vec(), next, is_final });
        self.mark_from(first, 0);
    }

    pub fn end_wait(&mut self) {
        let Wait { start, words, .. } = self.waits.pop().expect("a wait has begun");
        self.parallel[start..][..words.len()].copy_from_slice(&words);
        self.changed_from = self.changed_from.min(ROOT.max(64 * start as Task));
    }

    pub fn is_waiting(&self) -> bool {
        !self.waits.is_empty()
    }

    /// Whether `covers` and `outlasts` may say more than `is_parallel`.
    #[inline]
    pub fn has_partial_wait(&self) -> bool {
        self.waits.iter().any(|wait| !wait.is_final)
    }

    /// Only then may `outlasts` say more than `covers`.
    #[inline]
    pub fn is_in_child_of_wait(&self) -> bool {
        self.waits.first().is_some_and(|wait| self.running_child() >= wait.next)
    }

    /// Whether each later strand that is parallel with the running one is parallel with the task too.
    #[inline(always)]
    pub fn covers(&self, task: Task) -> bool {
        let is_awaited = |wait: &Wait| {
            !wait.is_final && wait.was_parallel(task) && self.running_child() < wait.next
        };
        self.is_parallel(task) || self.waits.iter().any(is_awaited)
    }

    /// Whether a later strand may be parallel with the task, but not with the running one.
    #[inline]
    pub fn outlasts(&self, task: Task) -> bool {
        self.is_parallel(task)
            || self.waits.iter().any(|wait| !wait.is_final && wait.was_parallel(task))
    }

    /// Also tells a task's later accesses from its earlier ones.
    pub fn take_number(&mut self) {
        self.current = self.next;
        self.next += 1;
        if self.current as usize / 64 == self.parallel.len() {
            self.parallel.push(0);
        }
    }

    pub fn open_scope(&mut self) {
        let (first, parent, first_run) = (self.next, self.current, self.runs.len());
        let owner = self.running_child();
        self.scopes.push(Scope { first, parent, child: None, owner, first_run });
    }

    pub fn has_running_child(&self) -> bool {
        self.scopes.last().is_some_and(|scope| scope.child.is_some())
    }

    /// Starts a child of the innermost scope.
    #[inline(always)]
    pub fn spawn(&mut self, origin: Origin) {
        let (parent, child) = (self.current, self.next);
        self.take_number();
        let scope = self.scopes.last_mut().expect("a spawn has a scope");
        (scope.parent, scope.child) = (parent, Some((child, origin)));
    }

    /// Gives the running iteration the number by which the program knows it.
    #[inline(always)]
    pub fn name_iteration(&mut self, index: i64, is_unsigned: bool) {
        if let Some((_, origin)) = self.scopes.last_mut().and_then(|scope| scope.child.as_mut()) {
            (origin.iteration, origin.is_unsigned) = (Some(index), is_unsigned);
        }
    }

    #[inline(always)]
    pub fn end_child(&mut self) {
        let scope = self.scopes.last_mut().expect("a child has a scope");
        let (child, origin) = scope.child.take().expect("a child is running");
        let (is_iteration, is_full) = (origin.iteration.is_some(), self.runs.len() >= MOST_RUNS);
        let origin = Origin { iteration: origin.iteration.filter(|_| !is_full), ..origin };
        if !self.runs[scope.first_run..].last_mut().is_some_and(|run| run.extend(child, origin)) {
            self.runs.push(Run::new(child, origin));
        }
        self.current = scope.parent;
        self.mark_from(child, u64::MAX);
        // Nothing runs between two iterations.
        if !is_iteration {
            self.leave_past();
        }
    }

    /// Ends the innermost scope, whose children have all returned.
    #[inline(always)]
    pub fn sync(&mut self) {
        let scope = self.scopes.pop().expect("a sync has a scope");
        self.runs.truncate(scope.first_run);
        self.mark_from(scope.first, 0);
        self.leave_past();
    }

    /// Gives each number from `first` on the bit that fills `bits`.
    #[inline]
    fn mark_from(&mut self, first: Task, bits: u64) {
        self.changed_from = self.changed_from.min(first);
        let (last, earlier) =
            self.parallel[first as usize / 64..].split_last_mut().expect("it has a bit");
        let mut mask = u64::MAX << (first % 64);
        if let Some((word, between)) = earlier.split_first_mut() {
            *word = *word & !mask | bits & mask;
            between.fill(bits);
            mask = u64::MAX;
        }
        mask &= u64::MAX >> (63 - (self.next - 1) % 64);
        *last = *last & !mask | bits & mask;
    }

    /// For a parallel task: the child that it ran in, and the child of the same scope that is running.
    pub fn explain(&self, task: Task) -> Option<(Origin, Option<Origin>)> {
        let scope = self.scopes.iter().rfind(|scope| scope.first <= task)?;
        let run = self.runs[scope.first_run..].iter().rfind(|run| run.first <= task)?;
        let count = (task - run.first).checked_div(run.stride).unwrap_or(0).min(run.more);
        let offset = i64::from(count) * i64::from(run.step);
        let iteration = run.origin.iteration.map(|first| first.wrapping_add(offset));
        Some((Origin { iteration, ..run.origin }, scope.child.map(|child| child.1)))
    }

    /// Starts the numbers afresh, and gives the map from old to new.
    ///
    /// Only whole segments between the starts of scopes and running children ever change their bits.
    /// So each needs two numbers: one for its tasks that are in series now, and one for the others.
    pub fn renumber(&mut self) -> impl Fn(Task) -> Task + use<> {
        let mut starts = vec![ROOT];
        for scope in &self.scopes {
            starts.push(scope.first);
            starts.extend(scope.child.map(|child| child.0));
        }
        starts.dedup();
        let next = ROOT + 2 * starts.len() as Task;
        let series = move |task| ROOT + 2 * (starts.partition_point(|&s| s <= task) as Task - 1);
        let old = std::mem::replace(self, Order::new());
        self.parallel = vec![0xAAAA_AAAA_AAAA_AAAA; next.div_ceil(64) as usize];
        self.parallel[(next as usize - 1) / 64] &= u64::MAX >> (63 - (next - 1) % 64);
        (self.current, self.next) = (series(old.current), next);
        for scope in &old.scopes {
            let (first, first_run) = (series(scope.first), self.runs.len());
            let origin = scope.child.map_or_else(|| old.runs[scope.first_run].origin, |it| it.1);
            self.runs.push(Run::new(first, Origin { iteration: None, ..origin }));
            let child = scope.child.map(|(child, origin)| (series(child), origin));
            let (parent, owner) = (series(scope.parent), self.running_child());
            self.scopes.push(Scope { first, parent, child, owner, first_run });
        }
        move |task| if task < ROOT { task } else { series(task) + old.is_parallel(task) as Task }
    }
}

/// After a renumbering, the first number of a task's segment.
pub fn start_of_segment(task: Task) -> Task {
    task & !1
}

impl Run {
    fn new(first: Task, origin: Origin) -> Run {
        Run { first, origin, more: 0, stride: 0, step: 0 }
    }

    /// Whether the run describes this child too.
    #[inline]
    fn extend(&mut self, child: Task, origin: Origin) -> bool {
        let (Some(first), Some(index)) = (self.origin.iteration, origin.iteration) else {
            return self.origin == origin;
        };
        let (tasks, distance) = (child - self.first, index.wrapping_sub(first));
        if self.more == 0 {
            (self.stride, self.step) = (tasks, distance as i32);
        }
        let more = self.more + 1;
        let fits = Some(tasks) == self.stride.checked_mul(more)
            && distance == i64::from(self.step) * i64::from(more);
        self.more += u32::from(fits);
        fits
    }
}
