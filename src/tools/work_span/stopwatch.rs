//! Times one thread's stretches of the program's code, less any wait for a processor.
//!
//! A span is a maximum, so it would find every stretch in which another process ran. The thread's own
//! clock leaves those out, but costs a system call. So it is read only after a stretch that is long
//! enough to hold such a wait. Time that the program spends blocked does count.

use core::mem::zeroed;
use nix::time::{ClockId, clock_gettime};

/// Nanoseconds, as are all times here. A shorter stretch is taken to have run throughout.
const LONG: i64 = 20_000;
/// Shorter waits would add up, and be taken from the next long stretch.
const STALE: i64 = 500_000;

fn read(clock: ClockId) -> i64 {
    clock_gettime(clock).map_or(0, |it| it.tv_sec() * 1_000_000_000 + it.tv_nsec())
}

pub fn now() -> i64 {
    read(ClockId::CLOCK_MONOTONIC)
}

/// What the kernel has counted for this thread.
#[derive(Clone, Copy, Default)]
struct Account {
    processor_time: i64,
    blocks: i64,
    switches: i64,
    /// How long it has been ready and not running, if the kernel says.
    queued: Option<i64>,
}

impl Account {
    fn update(&mut self) {
        self.processor_time = read(ClockId::CLOCK_THREAD_CPUTIME_ID);
        // SAFETY: the structure is plain numbers, and the pointer is to a local.
        let usage = unsafe {
            let mut usage = zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        let switches = usage.ru_nvcsw + usage.ru_nivcsw;
        if switches != self.switches {
            let line = std::fs::read_to_string("/proc/thread-self/schedstat").ok();
            self.queued = line.and_then(|it| it.split(' ').nth(1)?.parse().ok());
        }
        (self.blocks, self.switches) = (usage.ru_nvcsw, switches);
    }
}

pub struct Stopwatch {
    started: i64,
    account: Account,
    /// When `account` was true.
    settled: i64,
    /// What a stretch with nothing in it measures.
    pub overhead: i64,
}

impl Stopwatch {
    pub fn new() -> Stopwatch {
        let account = Account { switches: -1, ..Account::default() };
        let mut watch = Stopwatch { started: 0, account, settled: 0, overhead: 0 };
        watch.settle();
        watch
    }

    /// Gives the length of the stretch that ended `at`.
    pub fn stop(&mut self, at: i64) -> i64 {
        let elapsed = at - self.started;
        let waited = if elapsed > LONG { self.waited(at) } else { 0 };
        (elapsed - waited - self.overhead).max(0)
    }

    #[cold]
    fn waited(&mut self, until: i64) -> i64 {
        let (before, after) = (self.account, &mut self.account);
        after.update();
        let absent = until - self.settled - (after.processor_time - before.processor_time);
        if after.blocks == before.blocks {
            return absent.max(0);
        }
        after
            .queued
            .zip(before.queued)
            .map_or(0, |(after, before)| after - before)
            .min(absent)
            .max(0)
    }

    pub fn restart(&mut self) {
        let previous = core::mem::replace(&mut self.started, now());
        if self.started - previous > LONG || self.started - self.settled > STALE {
            self.settle();
        }
    }

    /// A system call is a likely place to lose the processor, and then the two clocks disagree.
    #[cold]
    fn settle(&mut self) {
        for _ in 0..4 {
            let before = now();
            self.account.update();
            self.settled = now();
            if self.settled - before <= LONG {
                break;
            }
        }
        self.started = self.settled;
    }
}
