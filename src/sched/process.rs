//! The scheduler's part in the life of the process: start-up, `fork` and exit.

use super::shared::{REGISTRY, SHARED, Threads, group, numbers};
use super::strand::{adoption, number};
use super::threads::{pool, registration};
use super::worker::Worker;
use crate::log::Track;
use crate::os::{affinity, thread};
use crate::settings::{self, Settings};
use crate::sync::{Alone, ForkLock, Relaxed, orphan};

/// Called once. Starts no thread, and gives the number of workers.
pub fn configure(settings: &Settings, has_cilk_code: bool) -> u32 {
    affinity::note_load();
    if has_cilk_code {
        affinity::note_openmp();
    }
    let (config, workers) = (&SHARED.config, settings::default_workers());
    if has_cilk_code {
        // Usually this is the main thread, which keeps the pool between other threads' calls.
        SHARED.threads.with(|_| registration::count_as_user());
    }
    // The statistics name them even if no thread starts.
    if let Some(processors) = settings.stats.then(affinity::processors).flatten() {
        config.processors.store(processors, Relaxed);
    }
    config.numbers.reserve(settings.callers());
    if settings.callers() > 1 {
        number::make_eager();
        number::expect_callers();
    }
    pool::resize(workers, true);
    if settings.eager {
        config.hiding.forbid();
    }
    workers
}

pub fn has_had_a_region() -> bool {
    SHARED.regions.has_had_any()
}

/// The workers in a region, as programs were last told, less the numbers reserved for callers.
pub fn published_workers() -> u32 {
    SHARED.config.numbers.workers()
}

/// Whether any thread has run Cilk code.
pub fn has_workers() -> bool {
    REGISTRY.len() != 0
}

pub fn is_any_region_open() -> bool {
    SHARED.regions.any()
}

#[inline]
pub fn expect_reducers() {
    SHARED.regions.expect_reducers();
}

#[inline]
pub fn expects_reducers() -> bool {
    SHARED.regions.expects_reducers()
}

/// An upper bound on the thread-local variables that a new thread gets.
pub fn note_thread_locals(bytes: usize) {
    SHARED.config.thread_local_bytes.store(bytes, Relaxed);
}

/// Every worker, for the statistics and the trace. Neither this nor `pool_facts` allocates or locks.
pub fn tracks() -> impl Iterator<Item = Track<'static>> + Clone {
    REGISTRY.all().scan(0, |callers, worker| {
        let earlier_callers = if worker.is_caller() { *callers } else { 0 };
        *callers += usize::from(worker.is_caller());
        Some(Track {
            id: worker.tag(),
            number: worker.number(),
            earlier_callers,
            log: worker.log(),
        })
    })
}

pub struct PoolFacts {
    pub workers: u32,
    pub processors: u32,
    pub peak_stacks: usize,
}

pub fn pool_facts() -> PoolFacts {
    PoolFacts {
        workers: SHARED.config.size.load(Relaxed),
        processors: SHARED.config.processors.load(Relaxed),
        peak_stacks: SHARED.spares.placement.peak(),
    }
}

/// Runs set-up that a `fork` must not catch half done.
pub fn set_up(work: impl FnOnce()) {
    SHARED.threads.with(|_| work());
}

/// To be held across a `fork`.
pub fn set_up_lock() -> &'static ForkLock {
    &SHARED.threads.lock
}

/// Starts over in the child of a `fork`, where only the calling thread exists. What the others held
/// is left as it is: it may be half changed, and it costs nothing while it stays shared.
pub fn reset_after_fork(alone: &Alone) {
    let (config, survivor) = (&SHARED.config, Worker::current());
    let is_user = config.exit_hook.get().copied().flatten().is_some_and(|hook| hook.is_set());
    SHARED.threads.reset(alone, Threads { pool: Vec::new(), unbound: Vec::new() });
    config.users.store(is_user.into(), Relaxed);
    REGISTRY.reset_after_fork(survivor.as_deref().copied());
    config.started.store(1, Relaxed);
    numbers::reset_after_fork(survivor.map(|worker| worker.tag()));
    survivor.inspect(|worker| worker.holding().thread.store(thread::own_id(), Relaxed));
    group::reset_after_fork();
    adoption::reset_after_fork();
    crate::os::tsan::reset_after_fork(alone);
    SHARED.spares.reset_after_fork(alone);

    let is_in_region = survivor.is_some_and(|worker| worker.region().is_some());
    let is_forcing = survivor.is_some_and(|worker| worker.pad_guard().is_forcing());
    orphan::set(is_in_region);
    survivor.inspect(|worker| worker.local().caller.is_orphan.set(is_in_region));
    SHARED.regions.reset_after_fork(is_in_region, is_forcing.into());
}
