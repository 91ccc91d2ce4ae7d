//! Runs a model under loom.
//!
//! loom's threads are coroutines on the test's own thread. So `std`'s thread-locals and cells are
//! shared by all of them, and can keep the books without ordering anything in the model.

use crate::sync::Edge;
use loom::thread::JoinHandle;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

thread_local! {
    /// The one ordering that is taken away, if any.
    pub static WEAKENED: Cell<Option<Edge>> = const { Cell::new(None) };
    /// The threads that have neither ended nor blocked on a futex.
    pub static RUNNING: Cell<usize> = const { Cell::new(0) };
    static OUTCOMES: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) };
}

/// Runs `model` under every schedule with up to that many preemptions. Each run says how it ended,
/// and those endings must be exactly `outcomes`: a model cannot pass by missing the race it is about.
pub fn explore(
    preemptions: usize,
    outcomes: &[&str],
    model: impl Fn() -> String + Send + Sync + 'static,
) {
    let mut builder = loom::model::Builder::new();
    let is_brief = std::env::var_os("MODELS_TWO_PREEMPTIONS").is_some();
    let preemptions = if is_brief { preemptions.min(2) } else { preemptions };
    builder.preemption_bound = builder.preemption_bound.max(Some(preemptions));
    OUTCOMES.take();
    builder.check(move || {
        RUNNING.set(1);
        // Makes the word behind `step` while there is one thread, so that making it orders nothing.
        crate::sync::step();
        let outcome = model();
        OUTCOMES.with_borrow_mut(|seen| seen.insert(outcome));
    });
    assert_eq!(OUTCOMES.take(), outcomes.iter().map(ToString::to_string).collect());
}

/// A value for all the threads of one run. It is leaked, since an `Arc` would order them.
pub fn shared<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub struct Thread<T>(JoinHandle<T>);

pub fn spawn<T: 'static>(work: impl FnOnce() -> T + 'static) -> Thread<T> {
    RUNNING.set(RUNNING.get() + 1);
    Thread(loom::thread::spawn(move || {
        let result = work();
        RUNNING.set(RUNNING.get() - 1);
        result
    }))
}

impl<T> Thread<T> {
    pub fn join(self) -> T {
        self.0.join().expect("a panic ends the whole model")
    }
}

/// Returns once no other thread can take a step. What follows is run under one schedule only.
pub fn await_standstill() {
    while RUNNING.get() > 1 {
        loom::thread::yield_now();
    }
    loom::stop_exploring();
}
