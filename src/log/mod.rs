//! One worker's counts, times and events, for `CARACAL_STATS` and `CARACAL_TRACE`.
//!
//! Each worker writes its own [`Log`] and two shared gauges, and only on the scheduler's slow paths.
//! With neither variable set, a hook is one test of a flag that never changes.

mod gauge;

use crate::abi::Place;
use crate::os::clock;
use crate::stack::Mapping;
use crate::sync::{Acquire, AtomicBool, AtomicU64, AtomicUsize, Relaxed, Release, SeqCst};
use core::fmt;
use gauge::Gauge;
use std::io::{Cursor, Write};
use std::sync::OnceLock;
use std::time::Instant;

/// A worker's buffer holds this many events, in 4 MiB. Later ones are counted and dropped.
const EVENTS_PER_WORKER: usize = 1 << 17;

/// A region shorter than this, in nanoseconds, is much of the way through before a woken worker joins.
const SHORT_REGION: u64 = 100_000;

static IS_ON: AtomicBool = AtomicBool::new(false);
static RECORDING: OnceLock<Recording> = OnceLock::new();

pub static OPEN_REGIONS: Gauge = Gauge::new();
pub static BUSY_WORKERS: Gauge = Gauge::new();

struct Recording {
    start: Instant,
    processor_time_before: u64,
    keeps_events: bool,
}

impl Recording {
    fn nanoseconds(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }
}

fn processor_time() -> Option<u64> {
    clock::process_time().map(|time| time.as_nanos() as u64)
}

pub fn start(keeps_events: bool) {
    let processor_time_before = processor_time().unwrap_or(0);
    RECORDING.get_or_init(|| Recording {
        start: Instant::now(),
        processor_time_before,
        keeps_events,
    });
    IS_ON.store(true, Relaxed);
}

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// The nanoseconds from the start of the logs to their end.
#[derive(Clone, Copy)]
pub struct End {
    pub wall: u64,
    pub processor: Option<u64>,
}

/// `None` unless the logs were on, so one caller gets to report.
pub fn stop() -> Option<End> {
    let recording = RECORDING.get().filter(|_| IS_ON.swap(false, SeqCst))?;
    let processor = processor_time().map(|it| it.saturating_sub(recording.processor_time_before));
    Some(End { wall: recording.nanoseconds(), processor })
}

/// A worker, as the reports see it. It displays as its name, without allocating.
pub struct Track<'a> {
    /// Unique among workers, and what [`Activity::Stolen`] refers to.
    pub id: usize,
    pub number: u32,
    /// For a caller, how many came before it.
    pub earlier_callers: usize,
    pub log: &'a Log,
}

impl fmt::Display for Track<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut name = Cursor::new([0; 32]);
        let _ = match self.earlier_callers {
            0 => write!(name, "worker {}", self.number),
            nth => write!(name, "worker 0.{nth}"),
        };
        f.pad(str::from_utf8(&name.get_ref()[..name.position() as usize]).unwrap_or_default())
    }
}

/// What a worker starts to do.
#[derive(Clone, Copy)]
pub enum Activity {
    /// A caller is outside regions, or a pool worker has no thread.
    Away,
    Root,
    Stolen {
        victim: u32,
    },
    Resumed,
    Searching,
    Asleep,
}

impl Activity {
    pub fn account(self) -> Account {
        match self {
            Activity::Away => Account::Away,
            Activity::Searching => Account::Searching,
            Activity::Asleep => Account::Asleep,
            Activity::Root | Activity::Stolen { .. } | Activity::Resumed => Account::Busy,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Account {
    Away,
    Busy,
    Searching,
    Asleep,
}

#[derive(Clone, Copy)]
pub enum Count {
    Regions,
    Steals,
    SuspendedSyncs,
    Views,
    /// Those under [`SHORT_REGION`], and their nanoseconds in all.
    ShortRegions,
    ShortTime,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub time: u64,
    pub activity: Activity,
    pub place: Place,
}

/// One worker's record. It has one writer, so no update needs to be atomic as a whole.
#[derive(Default)]
pub struct Log {
    pub counts: [AtomicU64; 6],
    /// Nanoseconds in each account, up to `since`, when the present `account` began.
    totals: [AtomicU64; 4],
    account: AtomicUsize,
    since: AtomicU64,
    has_open_region: AtomicBool,
    opened_at: AtomicU64,
    is_in_loop: AtomicBool,
    buffer: OnceLock<Option<Mapping>>,
    /// Events so far, including those that were dropped.
    events: AtomicUsize,
}

fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed) + amount, Relaxed);
}

impl Log {
    #[inline]
    pub fn count(&self, what: Count) {
        if IS_ON.load(Relaxed) {
            add(&self.counts[what as usize], 1);
        }
    }

    #[inline]
    pub fn begin(&self, activity: Activity) {
        self.begin_at(activity, Place::default);
    }

    /// For an activity that runs the program's code.
    #[inline]
    pub fn begin_at(&self, activity: Activity, place: impl FnOnce() -> Place) {
        if IS_ON.load(Relaxed) {
            self.record(activity, place());
        }
    }

    /// A loop that runs alone counts as one region, whatever real ones its iterations open.
    pub fn begin_loop(&self, body: usize) {
        self.is_in_loop.store(true, Relaxed);
        self.begin_at(Activity::Root, || Place { ip: body, hint: 0 });
    }

    #[inline]
    pub fn end_loop(&self) {
        if self.is_in_loop.load(Relaxed) {
            self.is_in_loop.store(false, Relaxed);
            self.begin(Activity::Away);
        }
    }

    #[cold]
    #[inline(never)]
    fn record(&self, activity: Activity, place: Place) {
        let Some(recording) = RECORDING.get() else { return };
        let activity = match activity {
            Activity::Away if self.is_in_loop.load(Relaxed) => Activity::Resumed,
            other => other,
        };
        let (account, before) = (activity.account(), self.account.load(Relaxed));
        // A row of timed parks is one sleep.
        if before == account as usize && account != Account::Busy {
            return;
        }
        let time = recording.nanoseconds();
        match activity {
            Activity::Root if !self.has_open_region.load(Relaxed) => {
                self.count(Count::Regions);
                self.opened_at.store(time, Relaxed);
                self.has_open_region.store(true, Relaxed);
                OPEN_REGIONS.change(1, time);
            }
            Activity::Away if self.has_open_region.load(Relaxed) => {
                self.has_open_region.store(false, Relaxed);
                OPEN_REGIONS.change(-1, time);
                let length = time - self.opened_at.load(Relaxed);
                if length < SHORT_REGION {
                    self.count(Count::ShortRegions);
                    add(&self.counts[Count::ShortTime as usize], length);
                }
            }
            Activity::Stolen { .. } => self.count(Count::Steals),
            _ => {}
        }
        match (before == Account::Busy as usize, account == Account::Busy) {
            (false, true) => BUSY_WORKERS.change(1, time),
            (true, false) => BUSY_WORKERS.change(-1, time),
            _ => {}
        }
        add(&self.totals[before], time - self.since.load(Relaxed));
        self.since.store(time, Relaxed);
        self.account.store(account as usize, Relaxed);
        if recording.keeps_events {
            let buffer =
                self.buffer.get_or_init(|| Mapping::new(EVENTS_PER_WORKER * size_of::<Event>()));
            let index = self.events.load(Relaxed);
            if let Some(buffer) = buffer.as_ref().filter(|_| index < EVENTS_PER_WORKER) {
                // SAFETY: the place is in the buffer, and is not read until the store below.
                unsafe {
                    (buffer.start() as *mut Event).add(index).write(Event { time, activity, place })
                };
            }
            // Pairs with the load in `events`.
            self.events.store(index + 1, Release);
        }
    }

    /// The events that were kept, and how many more were dropped.
    pub fn events(&self) -> (&[Event], usize) {
        let total = self.events.load(Acquire);
        let kept = self.buffer.get().and_then(Option::as_ref).map_or(&[][..], |buffer| {
            // SAFETY: this many have been written, and never change.
            unsafe {
                core::slice::from_raw_parts(
                    buffer.start() as *const Event,
                    total.min(EVENTS_PER_WORKER),
                )
            }
        });
        (kept, total - kept.len())
    }

    pub fn nanoseconds(&self, account: Account, end: u64) -> u64 {
        let is_present = self.account.load(Relaxed) == account as usize;
        let running = if is_present { end.saturating_sub(self.since.load(Relaxed)) } else { 0 };
        self.totals[account as usize].load(Relaxed) + running
    }
}
