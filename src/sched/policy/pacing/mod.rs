//! How finely a recompiled loop is cut, and whether it is shared at all.
//!
//! An owner claims a *chunk* of its slice at a time, and nobody can take what it has claimed. So a chunk
//! should be short, but not so short that claiming it shows. Each worker remembers how fast each loop ran
//! last time, and makes a chunk last microseconds. A loop that it does not know gets OpenCilk's grain.
//!
//! A steal balances a loop only to within microseconds, and iterations and processors are seldom equal. So after
//! each run the first cut moves a step towards the side that ended later. That makes loops of 3 to 50 µs 1.08
//! times as fast, and a triangle up to 1.6.
//!
//! A loop that is too short to share runs alone. Inside another loop it then gets an *allowance* of iterations,
//! which run with no call of the library. Sharing costs 1 to 3 µs, by where the threads are. So a loop of a few
//! microseconds also runs alone for a while once help has kept making it slower. Help slows the
//! iterations too, so only a *trial* tells how fast it is alone. Without either it gives 0.8 of serial, not 0.9.
//!
//! The past can mislead, so there are four limits. Each figure is the speed without that limit, on two workers.
//!
//! - A chunk is at most half of one worker's share of the loop.
//! - A loop that is to run alone first runs a *sample* of a few iterations. If that is slow, the rest is shared.
//! - A loop that was far slower than expected gets at most OpenCilk's grain, for several times as long as it took.
//!   (0.51, where every fourth run is heavy.)
//! - A loop with many more iterations than last time counts as a new one. (0.21, where 64 heavy iterations take
//!   turns with 2^20 light ones.)
//!
//! Times here are in nanoseconds.

mod table;

use super::team::{STEPS, Team};
use table::{Entry, Loop};

/// Over loops of 1 to 7 µs, a bound of 2, 3 or 4 µs is 0.98, 0.98 or 0.93 as fast as this.
const SHORT_LOOP: u64 = 2_500;
/// Any longer loop gains by help, even where sharing costs most.
const DOUBTFUL_LOOP: u64 = 6_000;
/// On two workers, such a loop's iterations have seemed up to this many times as long as they are alone.
const SLOWDOWN: u64 = 2;
/// What help costs after the loop's end, in cache misses.
const AFTERMATH: u64 = 300;
/// After this many losses, so many runs are alone. The losses then cost under 1%, and the helper has not parked.
const LOSSES: u8 = 4;
const RUNS_ALONE: u8 = 255;
/// A trial has this many runs, of which the last finds all the data in its cache. There is one soon, and then
/// seldom enough to cost under 1%.
const TRIAL: u8 = 3;
const FIRST_TRIAL: u16 = 16;
const BETWEEN_TRIALS: u16 = 1024;
/// How long a worker that has run its part spins for the other parts, or for the next loop. Stealing and being
/// resumed cost about as much.
pub const PATIENCE: u64 = 2_500;
/// Either side keeps a fifth of a worker's share.
const MOST_SHIFT: i8 = 100;
/// The longest chunk. Over loops of 4 to 500 µs, any bound from 2.5 µs up is as fast, and none at all gives 0.98.
const CHUNK: u64 = 10_000;
/// What a steal takes, so an owner leaves no less work than this. Four times as much is no faster.
const STEAL: u64 = 600;
/// Waiting for the other slices may take twice the patience, though none of them was slow.
const JOIN: u64 = 2 * PATIENCE;
/// Longer than most interrupts.
const LONG_LOOP: u64 = 200_000;
/// So runs that are cut too coarsely take a fifth of the time at most.
const PENALTY: u64 = 4;
/// A claim takes 20 ns, so this many times the last run's chunks add under 2% of that run's time.
const GROWTH: u64 = 8;
/// How long a nested loop's runs go on untimed. A timed one costs 0.1 µs more, of which the clock shows the second.
const UNTIMED: u64 = 20_000;
const CLOCK: u64 = 32;
/// In iterations, for a lone worker, which times nothing. Renewing it takes as long as 200 of the lightest.
pub const LONE_ALLOWANCE: u64 = 1 << 16;

/// The most iterations in a sample, or in a piece. Cuts at multiples of it keep vectors aligned.
const VECTOR: u64 = 64;
const LOOPS: usize = 32;

/// OpenCilk's: eight pieces for each worker, of 1 to 2,048 iterations.
#[inline]
fn usual_grain(count: u64, workers: u32) -> u64 {
    (count / (8 * u64::from(workers))).clamp(1, 2048)
}

/// How one run of a loop is cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// The iterations in a *piece*, which is never divided.
    pub piece: u64,
    /// The bounds on the pieces in a chunk.
    least: u32,
    most: u32,
}

impl Cut {
    /// Each chunk is one piece.
    pub fn fixed(grain: u64) -> Cut {
        Cut { piece: grain, least: 1, most: 1 }
    }

    /// In iterations, as is `step`, the least by which a cut is to move.
    #[inline]
    fn between(least: u64, most: u64, step: u64) -> Cut {
        let shift = least.min(step).clamp(1, VECTOR).ilog2();
        let pieces = |iterations: u64| (iterations >> shift).min(1 << 30) as u32;
        Cut { piece: 1 << shift, least: pieces(least), most: pieces(most) }
    }

    /// The pieces to claim when so many are left: half, so that the owner and its thieves end together.
    #[inline]
    pub fn chunk(&self, left: u32) -> u32 {
        self.most.min(if left < 2 * self.least { left } else { left / 2 })
    }
}

/// A run of a loop that is expected to be too short to share.
pub struct Alone {
    /// The iterations to run first.
    pub sample: u64,
    pub began: u64,
    limit: u64,
    /// Whether its time is wanted, even if that is as expected.
    pub is_trial: bool,
}

impl Alone {
    #[inline]
    pub fn is_still_short(&self, now: u64) -> bool {
        now.wrapping_sub(self.began) <= self.limit
    }

    /// How many more iterations a nested loop may run untimed, now that it has run `count`.
    #[inline]
    pub fn allowance(&self, count: u64, now: u64) -> u64 {
        count.saturating_mul(UNTIMED / now.wrapping_sub(self.began).max(CLOCK))
    }
}

/// A run of a loop that has ended.
pub struct Run {
    pub body: usize,
    pub count: u64,
    pub workers: u32,
    /// The iterations that the loop's first strand ran, and the time that it spent on them.
    pub own: u64,
    pub busy: u64,
    pub elapsed: u64,
    /// Whether it then had to wait for the upper half, if that went by an offer.
    pub has_waited: Option<bool>,
}

impl Loop {
    #[inline]
    fn iterations_in(&self, time: u64) -> u64 {
        self.rate.saturating_mul(time) >> 20
    }

    /// Compares a run that was helped with the time that it would have taken alone. Only a run alone tells
    /// that, since the first strand's iterations may be the lightest.
    #[inline]
    fn judge(&mut self, run: &Run) {
        let alone = Loop { rate: self.rate_alone, ..*self };
        let is_loss = run.count < alone.iterations_in(run.elapsed + AFTERMATH);
        self.helped = (self.helped + 1) % BETWEEN_TRIALS;
        self.losses = if is_loss { self.losses + 1 } else { self.losses.saturating_sub(1) };
        if self.losses >= LOSSES {
            // A cold helper is late, so the shift would grow from one try to the next.
            (self.losses, self.runs_alone, self.shift) = (0, RUNS_ALONE, 0);
        } else if self.helped == FIRST_TRIAL {
            self.runs_alone = TRIAL;
        }
    }
}

/// One worker's.
#[derive(Default)]
pub struct Loops([Entry; LOOPS]);

impl Loops {
    #[inline]
    fn slot(&self, body: usize) -> &Entry {
        &self.0[body.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - LOOPS.ilog2())]
    }

    #[inline]
    fn known(&self, body: usize) -> Option<Loop> {
        Some(self.slot(body).get()).filter(|it| it.body == body)
    }

    /// `None` if the loop is to be shared. So is an outermost one whose usual grain is 1, since its iterations
    /// may wait for each other.
    #[inline]
    pub fn alone(
        &self,
        body: usize,
        count: u64,
        workers: u32,
        is_nested: bool,
        now: impl FnOnce() -> u64,
    ) -> Option<Alone> {
        let fewest = if is_nested { 2 } else { 16 * u64::from(workers) };
        let known = self.known(body).filter(|_| count >= fewest)?;
        let (limit, slowdown) =
            if known.runs_alone > 0 { (DOUBTFUL_LOOP, SLOWDOWN) } else { (SHORT_LOOP, 1) };
        let is_short = count <= known.iterations_in(limit * slowdown);
        let began = is_short.then(now).filter(|&it| it >= known.trusted_from)?;
        if known.runs_alone > 0 {
            self.slot(body).set(Loop { runs_alone: known.runs_alone - 1, ..known });
        }
        let most = count >> (64 * workers).next_power_of_two().ilog2();
        Some(Alone {
            sample: 1 << most.clamp(1, VECTOR).ilog2(),
            began,
            limit,
            is_trial: known.runs_alone == 1,
        })
    }

    /// How to cut a loop that is shared, and among how many workers, from number 0, to divide it at first.
    #[inline]
    pub fn plan(&self, body: usize, count: u64, workers: u32, now: u64) -> (Cut, Team) {
        let team =
            |size: u64, shift| Team { first: 0, size: size.clamp(1, workers.into()) as u16, shift };
        let usual = usual_grain(count, workers);
        let known = self.known(body).filter(|it| usual > 1 && count / GROWTH <= it.count);
        let Some(known) = known else {
            return (Cut::between(usual.div_ceil(8), usual, usual), team(workers.into(), 0));
        };
        let limit = if now < known.trusted_from { usual } else { count / u64::from(2 * workers) };
        let most = known.iterations_in(CHUNK).clamp(1, limit);
        let least = known.iterations_in(STEAL).max(1);
        let step = count / u64::from(workers) / u64::from(STEPS);
        (Cut::between(least.min(most), most, step), team(count / least, known.shift))
    }

    #[inline]
    pub fn learn(&self, run: &Run, now: u64) {
        let time = run.busy.max(run.elapsed.saturating_sub(JOIN)).max(1);
        let before = self.known(run.body);
        let mut now_known = Loop { body: run.body, ..before.unwrap_or_default() };
        // A run with no help may have been only a sample.
        now_known.count = run.count.max(if run.workers == 1 { now_known.count } else { 0 });
        let share = run.count / u64::from(run.workers);
        let share = share
            - share.saturating_mul(now_known.shift.min(0).unsigned_abs().into()) / u64::from(STEPS);
        now_known.rate = run.own.max(share).max(1).saturating_mul(1 << 20) / time;
        if run.workers == 1 {
            // It may have been interrupted, so a trial soon follows.
            if now_known.rate < now_known.rate_alone / 4 * 3 {
                now_known.helped = 0;
            }
            now_known.rate_alone = now_known.rate;
        } else if run.own < run.count && run.elapsed < DOUBTFUL_LOOP {
            now_known.judge(run);
        }
        let step = run.has_waited.map_or(0, |it| if it { 1 } else { -1 });
        now_known.shift = (now_known.shift + step).clamp(-MOST_SHIFT, MOST_SHIFT);
        if time > LONG_LOOP && before.is_some_and(|it| it.rate / 8 > now_known.rate) {
            now_known.trusted_from = now.saturating_add(time.saturating_mul(PENALTY));
        }
        self.slot(run.body).set(now_known);
    }
}

#[cfg(test)]
mod tests;
