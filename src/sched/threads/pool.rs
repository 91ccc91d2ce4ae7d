//! The pool's threads: starting them, ending them, and changing their number.

use super::search::search;
use crate::arch::Next;
use crate::log::Activity;
use crate::os::{affinity, signal, thread, tsan};
use crate::sched::memory::lineage::are_scopes_tied;
use crate::sched::policy::idle::Event;
use crate::sched::region;
use crate::sched::shared::{REGISTRY, SHARED, Threads, group};
use crate::sched::worker::handing::Reach;
use crate::sched::worker::{Running, ThreadStart, Worker};
use crate::sync::{Relaxed, orphan, unnoticed};
use core::time::Duration;
use std::sync::OnceLock;

/// Why only one worker may run, if that is so.
static CONFINED: OnceLock<&str> = OnceLock::new();

/// From now on one worker runs, whatever programs ask for and are told. False if a region is open.
pub fn confine(cause: &'static str) -> bool {
    let is_confined = confined_because().is_some() || resize(1, false);
    if is_confined {
        _ = CONFINED.set(cause);
    }
    is_confined
}

pub fn confined_because() -> Option<&'static str> {
    CONFINED.get().copied()
}

/// Sets the number of workers that regions use, and perhaps tells programs of it. Threads start with
/// the next region. False, with nothing changed, if a region is open or this thread is in a loop.
pub fn resize(workers: u32, is_published: bool) -> bool {
    if region::is_in_short_loop() {
        return false;
    }
    let config = &SHARED.config;
    let running = if confined_because().is_some() { 1 } else { workers };
    let surplus = SHARED.threads.with(|threads| {
        SHARED.regions.between(|| {
            config.size.store(running, Relaxed);
            config.hiding.set_workers(running);
            if is_published {
                config.numbers.publish(workers);
            }
            dismiss(threads, running)
        })
    });
    surplus.map(join).is_some()
}

/// Ends the pool's threads and frees what they kept, if `is_wanted` says so under the lock. The next
/// region starts them again.
pub fn stop(is_wanted: impl FnOnce() -> bool) {
    let stop = |threads: &mut _| is_wanted().then(|| (dismiss(threads, 1), SHARED.regions.any()));
    match SHARED.threads.with(stop) {
        // That region's caller has ended inside it, and its strands may never.
        Some((_, true)) => wake_all(),
        Some((dismissed, false)) => {
            join(dismissed);
            SHARED.spares.free();
        }
        None => {}
    }
}

/// The same, unless a region is open.
pub fn stop_between_regions() {
    if region::is_in_short_loop() {
        return;
    }
    let dismissed = SHARED.threads.with(|threads| SHARED.regions.between(|| dismiss(threads, 1)));
    if let Some(dismissed) = dismissed {
        join(dismissed);
        SHARED.spares.free();
    }
}

/// Tells the threads of all but that many workers to end.
fn dismiss(threads: &mut Threads, kept: u32) -> Vec<Running> {
    let surplus = threads.pool.split_off(threads.pool.len().min(kept as usize - 1));
    surplus.iter().for_each(Running::dismiss);
    SHARED.config.started.fetch_min(kept, Relaxed);
    group::set_threads(threads.pool.len() as u32 + 1);
    surplus
}

fn wake_all() {
    for group in group::all() {
        group.sleep.wake(u32::MAX);
        group.sleep.end_timed_park();
    }
}

/// No lock may be held, since the threads' destructors are the program's.
fn join(dismissed: Vec<Running>) {
    for running in dismissed {
        let worker = running.join(|| {
            wake_all();
            unnoticed(|| std::thread::sleep(Duration::from_micros(20)));
        });
        SHARED.threads.with(|threads| threads.unbound.push(worker));
    }
}

/// Starts the pool's threads if that has not been tried for the present size.
#[inline]
pub fn ensure_started() {
    #[cold]
    #[inline(never)]
    fn start() {
        unnoticed(|| SHARED.threads.with(start_threads));
    }

    if SHARED.config.started.load(Relaxed) != SHARED.config.size.load(Relaxed) && !orphan::is_set()
    {
        start();
    }
}

/// Starts as many of the missing threads as the system allows.
#[cold]
fn start_threads(threads: &mut Threads) {
    let (config, size) = (&SHARED.config, SHARED.config.size.load(Relaxed));
    // A running thread keeps its group.
    if let Some(processors) = threads.pool.is_empty().then(affinity::processors).flatten() {
        config.processors.store(processors, Relaxed);
    }
    group::set_threads(size);
    SHARED.spares.placement.decide();
    if config.started.load(Relaxed) < size {
        signal::with_all_blocked(|| {
            while threads.pool.len() as u32 + 1 < size && start_thread(threads).is_some() {}
        });
    }
    config.started.store(size, Relaxed);
    group::set_threads(threads.pool.len() as u32 + 1);
}

fn start_thread(threads: &mut Threads) -> Option<()> {
    let worker = threads.unbound_worker(threads.pool.len() as u32 + 1)?;
    worker.peer().group().store(group::layout().group_of(worker.peer().number()), Relaxed);
    REGISTRY.set_pool_worker(worker.peer());
    // Counted before it runs, so that the region which starts it hides nothing from it.
    let group = group::of(worker.peer());
    group.add_idle(false);
    if are_scopes_tied() {
        worker.peer().inbox().open(Reach::Everything);
    }
    let started = worker.start::<PoolThread>().map_err(|worker| {
        group.remove_idle(false, false);
        worker.peer().inbox().leave();
        threads.unbound.push(worker);
    });
    started.map(|running| threads.pool.push(running)).ok()
}

struct PoolThread;

impl ThreadStart for PoolThread {
    fn run(worker: Worker) -> Next {
        tsan::get().inspect(|tsan| tsan.begin_ignoring());
        watch_exit(true);
        affinity::apply();
        thread::set_name(format_args!("caracal-{}", worker.number()));
        search(worker, Event::Counted).or_else(|| retire(worker))
    }
}

/// The hook tells of a task that ends a pool worker's thread.
fn watch_exit(is_wanted: bool) {
    SHARED.config.exit_hook.get().copied().flatten().map(|hook| hook.set(is_wanted));
}

/// Ends the calling pool worker's thread.
pub(in crate::sched) fn retire(worker: Worker) -> Next {
    worker.log().begin(Activity::Away);
    worker.local().signal_mask.block_all(&SHARED.mask_epoch);
    worker.local().spares.share();
    watch_exit(false);
    tsan::get().inspect(|tsan| tsan.end_ignoring());
    worker.exit_thread()
}
