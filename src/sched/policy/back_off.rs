//! When a thief should stop stealing, because it only makes a run of tiny regions slower.
//!
//! Every few strands it works out how often regions end. If that is every few microseconds, it looks at no
//! deque for a while, and goes on so for as long as they then end more often than before.

use super::facts::Facts;
use core::cell::Cell;
use core::time::Duration;

const STRANDS_PER_SAMPLE: i32 = 8;
/// A region that has a few steals, each moving its data, can lose half of this to them.
const SHORT_PERIOD: Duration = Duration::from_micros(12);
/// No region that is shorter gains by a steal. Many thieves must back off before any sees the gain.
const FUTILE_PERIOD: Duration = Duration::from_micros(2);
/// The periods between two samples while it is on. A long region gets its help up to twice that late.
const WINDOW: u32 = 3;
/// Fewer may be chance.
const WINS: u32 = 3;
/// After a trial that was no gain. Each such in a row doubles it, up to so many times.
const STRANDS_TO_WAIT: i32 = 32;
const MOST_DOUBLINGS: u32 = 7;

/// One pool worker's.
#[derive(Default)]
pub struct BackOff {
    strands_left: Cell<i32>,
    failures: Cell<u32>,
    /// The time and the count of region events at the last sample.
    sample: Cell<(Duration, u32)>,
    /// While it is on: the period to beat, and the windows in which it has been.
    trial: Cell<Option<(Duration, u32)>>,
}

impl BackOff {
    /// The mean time from one region to the next, since the last sample.
    fn period(&self, now: Duration, facts: &impl Facts) -> Option<Duration> {
        let events = facts.region_events();
        let (then, before) = self.sample.replace((now, events));
        now.saturating_sub(then).checked_div(events.wrapping_sub(before) / 2)
    }

    /// Says whether to back off. One caller's tiny regions say nothing about another's.
    #[inline]
    pub fn strand_ended(&self, facts: &impl Facts) -> bool {
        self.strands_left.set(self.strands_left.get() - 1);
        if self.strands_left.get() > 0 {
            return false;
        }
        self.strands_left.set(STRANDS_PER_SAMPLE);
        let period = self.period(facts.rough_now(), facts);
        let period = period.filter(|&it| it < SHORT_PERIOD && facts.has_one_caller());
        self.trial.set(period.map(|it| (it.max(FUTILE_PERIOD), 0)));
        period.is_some()
    }

    /// For an idle worker that is about to look.
    #[inline]
    pub fn is_on(&self, facts: &impl Facts) -> bool {
        let Some((helped, wins)) = self.trial.get() else { return false };
        let now = facts.rough_now();
        if now.abs_diff(self.sample.get().0) < WINDOW * helped {
            return true;
        }
        let is_gain = self.period(now, facts).is_some_and(|it| it < helped);
        let is_gain = is_gain && facts.has_one_caller();
        self.trial.set(is_gain.then_some((helped, wins.saturating_add(1))));
        if !is_gain && wins < WINS {
            self.strands_left.set(STRANDS_TO_WAIT << self.failures.get());
            self.failures.set(MOST_DOUBLINGS.min(self.failures.get() + 1));
        } else if wins == WINS {
            self.failures.set(0);
        }
        is_gain
    }

    pub fn end(&self) {
        self.trial.set(None);
    }
}
