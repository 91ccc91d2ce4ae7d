//! The library's `sync` module, on loom.

use crate::explore::{RUNNING, WEAKENED};
use core::mem::take;
use core::time::Duration;
use loom::sync::atomic;
use loom::thread::{self, Thread};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::thread::panicking;

pub use crate::shipped::edge::Edge;
pub use crate::shipped::lock::SpinLock;
pub use loom::cell::Cell;
pub use loom::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
pub use loom::sync::atomic::fence;

pub fn edge(edge: Edge, ordering: Ordering) -> Ordering {
    if WEAKENED.get() == Some(edge) { Relaxed } else { ordering }
}

pub fn edge_fence(edge: Edge) {
    if WEAKENED.get() != Some(edge) {
        fence(SeqCst);
    }
}

/// Makes every step of a protocol conflict with every other, so that loom tries them in each order.
/// Left to itself it remembers only the last access to a word, and skips schedules in which a
/// thread's own load hides another's.
pub fn step() {
    loom::lazy_static! {
        static ref STEPS: atomic::AtomicUsize = atomic::AtomicUsize::new(0);
    }
    if !panicking() {
        STEPS.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// Two threads can yield to each other for ever. Such a run only repeats a shorter one, so it is
    /// finished without being varied.
    pub fn wait(&mut self) {
        self.0 += 1;
        if self.0 > 2 {
            loom::skip_branch();
        }
        thread::yield_now();
    }
}

/// One of loom's atomics, and the threads that are blocked on it.
#[derive(Default)]
pub struct Word<A> {
    atomic: A,
    blocked: RefCell<VecDeque<Thread>>,
}

impl<A> core::ops::Deref for Word<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.atomic
    }
}

macro_rules! words {
    ($($name:ident: $value:ty),+) => {$(
        pub type $name = Word<atomic::$name>;

        impl $name {
            #[allow(dead_code, reason = "not every width is made this way")]
            pub fn new(value: $value) -> Self {
                Word { atomic: atomic::$name::new(value), blocked: RefCell::default() }
            }

            /// A swap, because loom leaves a store unordered with another thread's swap, and would
            /// let a claim outlive the store that overwrote it.
            #[allow(dead_code, reason = "not every width is stored")]
            pub fn store(&self, value: $value, ordering: Ordering) {
                // A destructor must not switch threads while a model is failing.
                if panicking() {
                    return;
                }
                let atomic = &raw const self.atomic;
                // SAFETY: the models leak their words, so a store that is held finds its word.
                issue(ordering, Box::new(move || _ = unsafe { &*atomic }.swap(value, ordering)));
            }
        }
    )+};
}
words!(AtomicBool: bool, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);

type Store = Box<dyn FnOnce()>;

loom::thread_local! {
    /// Inside `reordering_stores`, the thread's relaxed stores that have yet to take effect.
    static HELD: RefCell<Option<Vec<Store>>> = RefCell::new(None);
}

fn issue(ordering: Ordering, store: Store) {
    HELD.with(|held| match held.borrow_mut().as_mut() {
        Some(held) if ordering == Relaxed => held.push(store),
        held => held.map(take).into_iter().flatten().chain([store]).for_each(|store| store()),
    });
}

/// Lets the relaxed stores of `work` take effect last first, as they may on aarch64; a release store
/// still follows all before it. loom shows such an order to loads, but never to a compare-and-swap.
/// `work` must not use a word twice.
pub fn reordering_stores(work: impl FnOnce()) {
    HELD.with(|held| held.replace(Some(Vec::new())));
    work();
    HELD.with(RefCell::take).into_iter().flatten().rev().for_each(|store| store());
}

/// A limit that is never reached, for models in which only a wake-up may end a timed park.
pub const FOREVER: Duration = Duration::MAX;

/// The kernel reads the word's latest value and joins the queue in one step. A wait with a limit
/// may end at any moment, with or without a wake-up.
pub fn futex_wait(word: &AtomicU32, expected: u32, limit: Option<Duration>) {
    if word.fetch_add(0, Relaxed) != expected {
        return;
    }
    if limit.is_some_and(|limit| limit != FOREVER) {
        return thread::yield_now();
    }
    word.blocked.borrow_mut().push_back(thread::current());
    RUNNING.set(RUNNING.get() - 1);
    thread::park();
}

pub fn futex_wake(word: &AtomicU32, threads: u32) {
    // Tells loom that this races with a wait.
    word.fetch_add(0, Relaxed);
    let mut blocked = word.blocked.borrow_mut();
    let woken = blocked.len().min(threads as usize);
    RUNNING.set(RUNNING.get() + woken);
    blocked.drain(..woken).for_each(|thread| thread.unpark());
}
