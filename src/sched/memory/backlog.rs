//! Strands that are between threads, and the queue in which a tied frame's children wait for one.
//! `strand/tied.rs` has the argument.

use crate::arch::{Context, FloatMode};
use crate::exception::State;
use crate::reducer::Views;
use crate::sync::{AtomicU32, Cell, Relaxed, SpinLock};
use core::ffi::c_void;

/// `F` is a handle to a fiber.
#[derive(Clone, Copy)]
pub struct Suspended<F> {
    pub fiber: F,
    pub to: Context,
    pub float: FloatMode,
    pub views: Views,
    pub state: State,
    pub extension: *mut c_void,
}

/// A child's place in the queue, on its own fiber.
pub struct Waiting<F> {
    child: Cell<Option<Suspended<F>>>,
    next: Cell<Option<F>>,
}

impl<F> Default for Waiting<F> {
    fn default() -> Self {
        Waiting { child: Cell::new(None), next: Cell::new(None) }
    }
}

pub trait Queued: Copy {
    fn waiting(&self) -> &Waiting<Self>;
}

/// All of it is used only under its lock. It is empty, and has no runners, once the frame has synced.
pub struct Backlog<F> {
    lock: SpinLock,
    /// The frame's children that have a worker, and have not ended.
    runners: Cell<u16>,
    /// It may also be read as a hint.
    len: AtomicU32,
    ends: Cell<Option<[F; 2]>>,
}

impl<F> Default for Backlog<F> {
    fn default() -> Self {
        let (runners, len) = Default::default();
        Backlog { lock: SpinLock::default(), runners, len, ends: Cell::new(None) }
    }
}

impl<F: Queued> Backlog<F> {
    pub fn add_runner(&self) {
        self.lock.with(|| self.runners.update(|it| it + 1));
    }

    /// Whether a child may wait here. If so the lock is kept until `push`, so that no runner leaves meanwhile.
    pub fn reserve(&self, most: u32) -> bool {
        self.lock.lock();
        let has_room = self.runners.get() > 0 && self.len.load(Relaxed) < most;
        if !has_room {
            self.lock.unlock();
        }
        has_room
    }

    pub fn push(&self, child: Suspended<F>) {
        let new = child.fiber;
        new.waiting().child.set(Some(child));
        self.ends.get().inspect(|[_, last]| last.waiting().next.set(Some(new)));
        self.ends.update(|ends| Some([ends.map_or(new, |[first, _]| first), new]));
        self.len.fetch_add(1, Relaxed);
        self.lock.unlock();
    }

    /// Runs `look` if a child is waiting, and so while the frame cannot pass its sync.
    pub fn if_any(&self, look: impl FnOnce() -> bool) -> bool {
        let has_any = || self.len.load(Relaxed) > 0;
        has_any() && self.lock.with(|| has_any() && look())
    }

    /// For a worker that has ended a strand of the frame, or is idle. It must run the child that this gives.
    pub fn take_next(
        &self,
        was_runner: bool,
        is_wanted: impl FnOnce() -> bool,
    ) -> Option<Suspended<F>> {
        self.lock.with(|| {
            self.runners.update(|it| it - u16::from(was_runner));
            let [first, last] = self.ends.get().filter(|_| is_wanted())?;
            self.ends.set(first.waiting().next.take().map(|next| [next, last]));
            self.len.fetch_sub(1, Relaxed);
            self.runners.update(|it| it + 1);
            first.waiting().child.take()
        })
    }
}
