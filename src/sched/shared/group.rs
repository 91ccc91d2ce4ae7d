//! What the workers of one group share, and what the policies are told of it.
//!
//! `protocol::sleep` keeps a searcher in each group that has had one since a region opened. A caller
//! sees to the first group, and every thief to the groups next to its own. So a group with a parked worker
//! has a searcher, unless one nearer the root has, which will find the work and wake the next.

use super::{REGISTRY, SHARED};
use crate::arch;
use crate::os::clock;
use crate::sched::policy::Facts;
use crate::sched::policy::groups::{self, Layout};
use crate::sched::policy::wake::{History, Wake};
use crate::sched::protocol::sleep::Sleep;
use crate::sched::worker::Peer;
use crate::sync::{AtomicU32, Padded, Relaxed};
use core::time::Duration;

pub struct Group {
    /// Written by its workers, when they become idle or stop being so.
    pub sleep: Padded<Sleep>,
    /// Written at most once for each park or wake-up, and read at each region.
    pub wake_history: Padded<History>,
    /// Its idle workers that wait for a region or a pinned call of their own, and so are no searchers.
    isolated: Padded<AtomicU32>,
    threads: AtomicU32,
    processors: AtomicU32,
}

/// All zeroes, which cost nothing in the file.
static GROUPS: [Group; groups::MOST] = [const {
    Group {
        sleep: Padded(Sleep::new()),
        wake_history: Padded(History::new()),
        isolated: Padded(AtomicU32::new(0)),
        threads: AtomicU32::new(0),
        processors: AtomicU32::new(0),
    }
}; _];

pub fn layout() -> Layout {
    Layout::new(SHARED.config.processors.load(Relaxed))
}

#[inline]
pub fn of(worker: Peer) -> &'static Group {
    &GROUPS[worker.group().load(Relaxed)]
}

/// Those that have ever had a thread, since a dismissed one may still be parked.
#[inline]
pub fn all() -> &'static [Group] {
    &GROUPS[..SHARED.config.groups.load(Relaxed)]
}

/// Called under the lock of `SHARED.threads`, with the pool's threads and one for a caller.
pub fn set_threads(threads: u32) {
    let layout = layout();
    SHARED.config.groups.fetch_max(layout.count(threads), Relaxed);
    for (index, group) in all().iter().enumerate() {
        group.threads.store(layout.threads_in(index, threads), Relaxed);
        group.processors.store(layout.processors_in(index), Relaxed);
    }
    SHARED.config.running.store(threads, Relaxed);
}

/// For the child of a `fork`, which has no pool.
pub fn reset_after_fork() {
    for group in all() {
        group.sleep.reset();
        group.isolated.store(0, Relaxed);
    }
    set_threads(1);
}

/// For a worker that has found work, or has seen that its program spawns.
#[inline]
pub fn wake_neighbours(worker: Peer) {
    #[inline(never)]
    fn spread(own: usize) {
        groups::spread(own, all().len(), &mut |index| {
            let group = &GROUPS[index];
            if !group.sleep.region_opened(|| ()) && group.wake_history.stole(group) == Wake::Now {
                group.sleep.end_timed_park();
            }
            group.searchers() + group.parked() > 0
        });
    }

    if all().len() > 1 {
        spread(worker.group().load(Relaxed));
    }
}

impl Group {
    pub fn add_idle(&self, is_isolated: bool) {
        if is_isolated {
            self.isolated.fetch_add(1, Relaxed);
        } else {
            self.sleep.start_searching();
        }
    }

    pub fn remove_idle(&self, is_isolated: bool, fan_out: bool) {
        if is_isolated {
            self.isolated.fetch_sub(1, Relaxed);
        } else {
            self.sleep.stop_searching(fan_out);
        }
    }
}

impl Facts for Group {
    #[inline]
    fn now(&self) -> Duration {
        clock::now()
    }

    #[inline]
    fn rough_now(&self) -> Duration {
        Duration::from_nanos(arch::rough_nanoseconds())
    }

    fn process_time(&self) -> Option<Duration> {
        clock::process_time()
    }

    #[inline]
    fn processors(&self) -> u32 {
        self.processors.load(Relaxed)
    }

    #[inline]
    fn threads(&self) -> u32 {
        self.threads.load(Relaxed)
    }

    #[inline]
    fn all_threads(&self) -> u32 {
        SHARED.config.running.load(Relaxed)
    }

    #[inline]
    fn deques(&self) -> u32 {
        REGISTRY.len() as u32
    }

    /// Either count may be too high: the first by a thread that only loaded the library, and the second by
    /// threads that have ended.
    #[inline]
    fn has_one_caller(&self) -> bool {
        SHARED.config.users.load(Relaxed) <= 1 || self.deques() <= self.all_threads()
    }

    #[inline]
    fn searchers(&self) -> u32 {
        self.sleep.idle().searchers()
    }

    #[inline]
    fn parked(&self) -> u32 {
        self.sleep.idle().parked()
    }

    #[inline]
    fn has_idle(&self) -> bool {
        self.searchers() + self.parked() + self.isolated.load(Relaxed) > 0
    }

    #[inline]
    fn is_in_timed_park(&self) -> bool {
        self.sleep.is_in_timed_park()
    }

    #[inline]
    fn is_any_region_open(&self) -> bool {
        SHARED.regions.any()
    }

    #[inline]
    fn region_events(&self) -> u32 {
        SHARED.regions.events()
    }
}
