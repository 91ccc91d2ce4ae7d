//! What a worker does between strands, on its scheduler's stack: arrive, look for work, rest.

use super::fiber::Fiber;
use super::pool::{self, SLEEP};
use super::record::Record;
use super::{Worker, hiding, region, signals, steal, strand};
use crate::arch::{self, Next};
use crate::observe::{Activity, Count};
use crate::recycle::Recycled;
use crate::reducer::Table;
use crate::report;
use crate::sync::{AtomicU64, Relaxed};

use std::time::{Duration, Instant, UNIX_EPOCH};

/// How long a worker looks for work before it rests. Being woken takes 30 to 60 µs on a virtual
/// machine, and costs the waker about 5.
const SPIN: Duration = Duration::from_micros(200);
/// Pauses between two sweeps, about half a microsecond. Each look costs the victim a cache miss.
const PAUSES: u32 = 24;
/// A spinning thief yields after this many sweeps, in case it is in another thread's way.
const SWEEPS_PER_YIELD: u32 = 32;
/// Naps last a quarter of the time that has been idle, up to this.
const LONGEST_NAP: Duration = Duration::from_micros(900);
/// How long the last lookout keeps napping after the last region, so that a program with frequent
/// short regions need not wake it for each.
const LINGER: Duration = Duration::from_millis(20);
/// How often a worker that is never idle for long gives memory back.
const POOL_TRIM_PERIOD: Duration = Duration::from_millis(100);
/// A caller has no idle time to do that in. It costs about 1 µs a fiber.
const CALLER_TRIM_PERIOD: Duration = Duration::from_millis(2);

/// What a worker must do as soon as it is off the fiber that it was on.
#[derive(Clone, Copy)]
pub enum Departure {
    Arrive {
        record: &'static Record,
        release: Option<&'static Fiber>,
        is_sync: bool,
    },
    /// Tell this caller that its region has ended.
    HandBack(&'static Worker),
}

/// Leaves the running fiber. The deque is closed.
#[inline]
pub fn depart(worker: &'static Worker, departure: Departure) -> Next {
    #[unsafe(naked)]
    unsafe extern "C" fn scheduler() -> ! {
        arch::call_then_jump!(schedule)
    }

    let from = &worker.fiber().stack;
    worker.detach();
    worker.own.departure.set(Some(departure));
    worker.jump_to_scheduler(from, scheduler)
}

extern "C" fn schedule(worker: &'static Worker) -> Next {
    let resumed = match worker.own.departure.take() {
        Some(Departure::Arrive { record, release, is_sync }) => {
            let resumed = strand::arrive(worker, record, release);
            if is_sync && resumed.is_none() {
                worker.log.count(Count::SuspendedSyncs);
            }
            resumed
        }
        Some(Departure::HandBack(caller)) => {
            caller.region.latch.set();
            None
        }
        None => None,
    };
    if resumed.is_some() {
        return resumed;
    }
    worker.log.begin(Activity::Searching);
    if region::is_orphan() {
        report::fatal(format_args!(
            "a process forked inside a parallel region needs a thread that it does not have; \
             fork between regions, or call exec or _exit in the child"
        ));
    }
    // Only a worker that has looked and found nothing writes to anything that all workers share.
    if let Some(jump) = steal::sweep(worker) {
        pool::found_work(worker);
        return Some(jump);
    }
    hiding::add_idle();
    if worker.is_caller() {
        wait_as_caller(worker)
    } else {
        SLEEP.become_lookout();
        wait_as_lookout(worker, false)
    }
}

/// One spell of idleness.
struct Search {
    since: Instant,
    sweeps: u32,
}

impl Search {
    fn new() -> Search {
        Search { since: Instant::now(), sweeps: 0 }
    }

    /// Waits a moment before the next sweep, or gives the length of the nap that is due instead.
    fn pause(&mut self) -> Option<Duration> {
        let idle = self.since.elapsed();
        if idle > SPIN {
            return Some((idle / 4).min(LONGEST_NAP));
        }
        self.sweeps += 1;
        if pool::is_crowded() || self.sweeps.is_multiple_of(SWEEPS_PER_YIELD) {
            std::thread::yield_now();
        } else {
            (0..PAUSES).for_each(|_| core::hint::spin_loop());
        }
        None
    }
}

/// A caller is its own region's lookout, and never parks.
fn wait_as_caller(caller: &'static Worker) -> Next {
    let mut search = Search::new();
    let jump = loop {
        if caller.region.latch.take() {
            break region::come_back(caller, &caller.own.scheduler);
        } else if let Some(jump) = steal::sweep(caller) {
            pool::found_work(caller);
            break Some(jump);
        } else if let Some(nap) = search.pause() {
            caller.log.begin(Activity::Asleep);
            caller.region.latch.nap(nap);
        }
    };
    hiding::remove_idle();
    jump
}

/// For a pool worker that is counted as idle, and as a lookout.
pub fn wait_as_lookout(worker: &'static Worker, mut just_woken: bool) -> Next {
    worker.serve(None);
    let mut search = Search::new();
    trim_every(POOL_TRIM_PERIOD, worker, search.since);
    let mut activity = (region::activity(), search.since);
    loop {
        let stolen = steal::sweep(worker);
        if stolen.is_some() || worker.abi.self_ >= pool::size() {
            hiding::remove_idle();
            SLEEP.stop_looking(just_woken);
            pool::found_work(worker);
            return stolen.or_else(|| pool::retire(worker));
        }
        let Some(nap) = search.pause() else { continue };

        let now = Instant::now();
        if activity.0 != region::activity() {
            activity = (region::activity(), now);
        }
        let keep_watch = region::any_open() || now - activity.1 < LINGER;
        signals::block_all(worker);
        if SLEEP.idle().lookouts() > 1 || now - search.since > LINGER {
            worker.share_spares();
        }
        if SLEEP.idle().lookouts() == 1 && now - search.since > LINGER {
            empty_depots();
        }
        just_woken = true;
        worker.log.begin(Activity::Asleep);
        if SLEEP.park(keep_watch, region::any_open) || SLEEP.nap(nap) {
            worker.log.begin(Activity::Searching);
            search = Search::new();
            activity.1 = search.since;
        }
    }
}

/// A caller's share of giving memory back, at the end of a region.
#[inline]
pub fn trim_after_region(caller: &Worker) {
    let mut fibers = caller.own.fibers.iter().chain(caller.region.larger.get());
    if fibers.any(Fiber::is_used_since_trim) {
        trim_every(CALLER_TRIM_PERIOD, caller, Instant::now());
    }
}

fn trim_every(period: Duration, worker: &Worker, now: Instant) {
    if worker.own.last_trim.get().is_some_and(|last| now - last < period) {
        return;
    }
    worker.own.last_trim.set(Some(now));
    for fiber in worker.own.fibers.iter().chain(worker.region.larger.get()) {
        // SAFETY: spare fibers are unused, and the larger one's root frame has just ended.
        unsafe { fiber.trim() };
    }
    // One pool worker in each period does the same for the depots.

    static PERIODS: AtomicU64 = AtomicU64::new(0);
    if !worker.is_caller() {
        let periods = UNIX_EPOCH.elapsed().unwrap_or_default().div_duration_f64(period) as u64;
        if PERIODS.swap(periods, Relaxed) != periods {
            empty_depots();
        }
    }
}

pub fn empty_depots() {
    // SAFETY: what is in a depot belongs to nobody.
    unsafe {
        Fiber::depot().drain(|fiber| Fiber::free(fiber));
        Table::depot().drain(|table| table.free());
    }
}
