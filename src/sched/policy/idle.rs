//! One worker's spell of idleness, as a state machine.
//!
//! ```text
//!   quick looks --> counted as idle --> spinning --+--> the poller, or a caller: timed park --+
//!                                          ^       |                                          |
//!                                          |       +--> any other: park ----------------------+
//!                                          +------------------ woken -------------------------+
//! ```
//!
//! A timed park that runs out is followed by one look, and then by a longer one. The spell ends when a
//! look finds work.
//!
//! A worker that has lately had work is *hot*: it spins for longer, and its timed parks are
//! shorter. So a program that alternates serial and parallel phases loses little at each start, and
//! the processor time that this costs is bounded by a multiple of the work done.

use super::back_off::BackOff;
use super::facts::Facts;
use super::victims::FEW;
use core::cell::Cell;
use core::time::Duration;

/// How long a worker spins before it parks. Being woken takes 30 to 60 µs, and costs the waker about 5.
const SPIN: Duration = Duration::from_micros(200);

/// A timed park ends some 80 µs late, which is 4% of a stretch of this length and a quarter more.
const HOT_SPIN: Duration = Duration::from_micros(1500);
/// A worker stays hot for this many times as long as it has worked, up to a limit.
const HOT_TIME_PER_WORK: u32 = 8;
const MOST_HOT_TIME: Duration = Duration::from_secs(1);
/// A timed park lasts one part in this many of the time that has been idle.
const PARTS: u32 = 4;
const HOT_PARTS: u32 = 64;

/// A worker that has just ended a strand makes about this many looks at deques, 4 µs worth,
/// before it counts as idle. A continuation that is passed back and forth is then caught at once.
const QUICK_LOOKS: u32 = 256;
/// Pauses between two later looks, about 0.2 µs. Each look costs a busy victim a cache miss.
const PAUSES: u32 = 8;
/// A group makes no more looks than this many spinning workers would. Only those that have just had work
/// spin beside them: one that has been woken for nothing parks again.
const SPINNERS: u32 = 2;
/// The fewest random victims in a look, if there are many deques.
const ATTEMPTS: u32 = 2;
/// A spinning thief yields after this many looks, in case it is in another thread's way.
const LOOKS_PER_YIELD: u32 = 128;

/// The longest timed park while the program is computing in a region. The kernel adds 50 µs, and each
/// costs 10 to 20 µs of processor time.
const SHORT_PARK: Duration = Duration::from_micros(950);
/// The limit when no region is open, or when the whole process is blocked. The program's next pop ends
/// the park, but a continuation whose first child is long can wait this long for a thief.
const LONG_PARK: Duration = Duration::from_millis(4);
/// The process is blocked if it uses under a tenth of a processor for this long. Its clock counts
/// other threads' time only at the kernel's ticks, which may be 10 ms apart.
const BLOCKED_WINDOW: Duration = Duration::from_millis(12);

/// How long the poller goes on after the last region, so that a program with frequent short regions
/// need not wake it for each.
const LINGER: Duration = Duration::from_millis(20);

/// How many looks in a row the poller of an oversubscribed pool may leave out, if one caller's region
/// could be waiting for help while another's keep ending.
const MOST_SKIPPED: u32 = 32;

/// What came of the last decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// The worker has ended a strand.
    Began,
    /// It has been counted as idle.
    Counted,
    FoundNothing,
    /// It has paused or yielded, or a timed park has run out.
    Waited,
    /// It has got the poller's job, failed to, or given it up.
    IsPoller(bool),
    /// It could not park, because it is the last searcher and one is needed.
    WasLast,
    Woken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// Try the nearest victims, and then this many random ones.
    Look(u32),
    /// Execute this many pause instructions.
    Pause(u32),
    Yield,
    /// Let the group know: turn its hiding off and, in a pool worker, become a searcher.
    CountAsIdle,
    TryToPoll,
    StopPolling,
    /// With `keep_searcher`, the last searcher must not.
    Park {
        keep_searcher: bool,
        release: Release,
    },
    /// With `request_call`, first ask each victim to call the library at its next pop.
    ParkFor {
        limit: Duration,
        request_call: bool,
        release: Release,
    },
}

/// The memory that a worker gives up before it parks. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Release {
    Nothing,
    /// Its spares go to the global free lists.
    Spares,
    /// Those lists are freed, unless they have been lately.
    GlobalIfDue,
    Global,
}

/// What a worker remembers from one spell to the next.
#[derive(Default)]
pub struct RecentWork {
    busy_since: Cell<Option<Duration>>,
    until: Cell<Duration>,
    back_off: BackOff,
}

impl RecentWork {
    /// The worker, which had been counted as idle, has found work.
    pub fn begin_work(&self, facts: &impl Facts) {
        self.busy_since.set(Some(facts.now()));
    }

    fn end_work(&self, now: Duration) {
        if let Some(since) = self.busy_since.take() {
            let (left, worked) =
                (self.until.get().saturating_sub(since), now.saturating_sub(since));
            self.until.set(now + MOST_HOT_TIME.min(left + worked * HOT_TIME_PER_WORK));
        }
    }
}

pub struct Idle<'a> {
    recent_work: &'a RecentWork,
    /// A caller searches its own region only, and never parks without a timer.
    is_caller: bool,
    /// The quick looks that have been made, until the worker is counted.
    quick_looks: Option<u32>,
    spell: Spell,
    is_poller: bool,
    has_parked: bool,
    /// The latest count of region events, and when it was first seen.
    regions: (u32, Duration),
    /// Whether a searcher was needed when the worker last decided to park.
    keep_searcher: bool,
}

/// The time since the worker was counted, or was last woken.
#[derive(Default)]
struct Spell {
    since: Duration,
    looks: u32,
    skipped: u32,
    /// Whether the next look follows a park.
    has_rested: bool,
    /// The idle time and the process's processor time when the latter was last read.
    usage: Option<(Duration, Duration)>,
    is_process_blocked: bool,
}

impl<'a> Idle<'a> {
    pub fn new(is_caller: bool, recent_work: &'a RecentWork) -> Self {
        Idle {
            recent_work,
            is_caller,
            quick_looks: Some(0),
            spell: Spell::default(),
            is_poller: false,
            has_parked: false,
            regions: (0, Duration::ZERO),
            keep_searcher: false,
        }
    }

    pub fn is_counted(&self) -> bool {
        self.quick_looks.is_none()
    }

    pub fn is_poller(&self) -> bool {
        self.is_poller
    }

    pub fn has_parked(&self) -> bool {
        self.has_parked
    }

    #[inline(always)]
    pub fn on(&mut self, event: Event, facts: &impl Facts) -> Decision {
        match (event, self.quick_looks) {
            (Event::Began, _)
                if !self.is_caller && self.recent_work.back_off.strand_ended(facts) =>
            {
                Decision::CountAsIdle
            }
            (Event::Began, _) | (Event::Waited, Some(_)) => Decision::Look(facts.deques().min(FEW)),
            (Event::FoundNothing, Some(looks)) => {
                self.quick_looks = Some(looks + 1);
                let is_last = (looks + 1) * facts.deques().min(FEW) >= QUICK_LOOKS;
                if is_last { Decision::CountAsIdle } else { Decision::Pause(1) }
            }
            (Event::Counted | Event::Woken, _) => {
                let has_rested = event == Event::Woken;
                self.spell = Spell { since: facts.now(), has_rested, ..Spell::default() };
                if self.quick_looks.take().is_some() && !self.is_caller {
                    self.regions.0 = facts.region_events();
                }
                self.recent_work.end_work(self.spell.since);
                self.regions.1 = self.spell.since;
                self.look_or_skip(facts)
            }
            (Event::Waited, None) => self.look_or_skip(facts),
            (Event::FoundNothing, None) => self.spin_or_rest(facts),
            (Event::IsPoller(is_poller), _) => {
                self.is_poller = is_poller;
                self.park(facts)
            }
            (Event::WasLast, _) => self.park_for_a_while(Release::Nothing, facts),
        }
    }

    /// If every processor has a worker and regions keep ending, one more worker would only be in the
    /// way, and would wake two others.
    #[inline]
    fn look_or_skip(&mut self, facts: &impl Facts) -> Decision {
        if self.spell.has_rested {
            self.recent_work.back_off.end();
        } else if self.recent_work.back_off.is_on(facts) {
            return self.spin_or_rest(facts);
        }
        let is_needless = self.is_poller
            && (facts.has_one_caller() || self.spell.skipped < MOST_SKIPPED)
            && facts.subscription().is_gt()
            && facts.region_events() != self.regions.0;
        self.spell.skipped = if is_needless { self.spell.skipped.saturating_add(1) } else { 0 };
        if is_needless { self.spin_or_rest(facts) } else { Decision::Look(self.attempts(facts)) }
    }

    /// A worker that has been parked looks at every deque. Those that spin share them out, on the guess
    /// that each group has as many searchers as this one.
    #[inline]
    fn attempts(&mut self, facts: &impl Facts) -> u32 {
        let deques = facts.deques();
        if deques <= FEW || core::mem::take(&mut self.spell.has_rested) {
            return deques;
        }
        let searchers = facts.searchers() * facts.all_threads() / facts.threads().max(1);
        (deques / searchers.max(1)).max(ATTEMPTS)
    }

    fn is_hot(&self, now: Duration) -> bool {
        now < self.recent_work.until.get()
    }

    fn spin_or_rest(&mut self, facts: &impl Facts) -> Decision {
        let (now, is_oversubscribed) = (facts.now(), facts.subscription().is_gt());
        // Of several pool workers that spin without a processor each, all but one give way.
        let spinning = facts.searchers().saturating_sub(facts.is_in_timed_park().into());
        let (spin, spinners) = match (is_oversubscribed, self.is_hot(now)) {
            (true, _) => (SPIN, 1),
            (false, false) => (SPIN, if self.has_parked { SPINNERS } else { u32::MAX }),
            (false, true) => (HOT_SPIN, u32::MAX),
        };
        if now - self.spell.since > spin || spinning > spinners && !self.is_caller {
            self.spell.has_rested = true;
            return self.rest(now, facts);
        }
        self.spell.looks += 1;
        if is_oversubscribed || self.spell.looks.is_multiple_of(LOOKS_PER_YIELD) {
            Decision::Yield
        } else {
            Decision::Pause(PAUSES * spinning.div_ceil(SPINNERS).max(1))
        }
    }

    fn rest(&mut self, now: Duration, facts: &impl Facts) -> Decision {
        if self.is_caller {
            return self.park_for_a_while(Release::Nothing, facts);
        }
        if self.regions.0 != facts.region_events() {
            self.regions = (facts.region_events(), now);
        }
        self.has_parked = true;
        self.keep_searcher = facts.is_any_region_open() || now - self.regions.1 < LINGER;
        match (self.keep_searcher, self.is_poller) {
            (true, false) => Decision::TryToPoll,
            (false, true) => Decision::StopPolling,
            _ => self.park(facts),
        }
    }

    fn park(&mut self, facts: &impl Facts) -> Decision {
        let keep_searcher = self.keep_searcher;
        let release = match (keep_searcher, facts.now() - self.spell.since > LINGER) {
            (false, _) => Release::Global,
            (true, true) => Release::GlobalIfDue,
            (true, false) if self.is_poller => Release::Nothing,
            (true, false) => Release::Spares,
        };
        match self.is_poller {
            true => self.park_for_a_while(release, facts),
            false => Decision::Park { keep_searcher, release },
        }
    }

    fn park_for_a_while(&mut self, release: Release, facts: &impl Facts) -> Decision {
        let now = facts.now();
        let idle = now - self.spell.since;
        let wanted = (idle / if self.is_hot(now) { HOT_PARTS } else { PARTS }).max(SPIN / PARTS);
        let request_call = wanted > SHORT_PARK;
        let is_computing = request_call
            && facts.is_any_region_open()
            && !self.spell.is_process_blocked(idle, facts);
        let limit = wanted.min(if is_computing { SHORT_PARK } else { LONG_PARK });
        Decision::ParkFor { limit, request_call, release }
    }
}

impl Spell {
    fn is_process_blocked(&mut self, idle: Duration, facts: &impl Facts) -> bool {
        if self.usage.is_none_or(|(then, _)| idle - then > BLOCKED_WINDOW) {
            let (before, now) = (self.usage, facts.process_time().map(|used| (idle, used)));
            self.is_process_blocked = before.zip(now).is_some_and(|(before, now)| {
                now.1.saturating_sub(before.1) * 10 < now.0 - before.0
            });
            self.usage = now;
        }
        self.is_process_blocked
    }
}
