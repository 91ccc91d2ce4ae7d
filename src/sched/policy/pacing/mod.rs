//! How finely a recompiled loop is cut, and whether it is shared at all.
//!
//! An owner claims a *chunk* of its slice at a time, and nobody can take what it has claimed. So a chunk
//! should be short, but not so short that claiming it shows. Each worker remembers how fast each loop ran
//! last time, and makes a chunk last microseconds. A loop that it does not know gets OpenCilk's grain.
//!
//! A loop that is too short to share runs alone. What sharing costs depends on the machine, and on where the
//! threads are. So a loop of a few microseconds also runs alone for a while if help has kept making it slower.
//! Its data may pass between the workers' caches while it is shared, so only a *trial* tells how fast it is alone.
//!
//! The past can mislead, so there are four limits.
//!
//! - A chunk is at most half of one worker's share of the loop.
//! - A loop that is to run alone first runs a *sample* of a few iterations. If that is slow, the rest is shared.
//! - A loop that was far slower than expected gets at most OpenCilk's grain, for several times as long as it took.
//! - A loop with many more iterations than last time gets not many more chunks, unless OpenCilk's grain gives them.
//!
//! Times here are in nanoseconds.

mod table;

use table::{Entry, Loop};

/// Sharing a loop between two workers adds 0.6 to 2 µs, so no loop that is shorter than the first gains by it, and
/// any that is longer than the second does.
const SHORT_LOOP: u64 = 1_200;
const DOUBTFUL_LOOP: u64 = 6_000;
/// What help costs after the loop's end, in cache misses.
const AFTERMATH: u64 = 300;
/// A loop runs alone once its losses add up to this. A run that nobody helped with counts for 1, so that there
/// is time to wake a worker, and any other for or against by the second.
const LOSSES: u8 = 64;
const HELPED: u8 = 16;
/// How many times it then does. That is doubled, up to so many times, until help has been a gain.
const RUNS_ALONE: u16 = 256;
const MOST_DOUBLINGS: u8 = 4;
/// A trial has this many runs, of which the last finds all the data in its cache. There is one soon, and then
/// seldom enough to cost under 1%.
const TRIAL: u16 = 3;
const FIRST_TRIAL: u16 = 16;
const BETWEEN_TRIALS: u16 = 2048;
/// A shared loop's iterations have been seen to take up to this many times as long as they do alone.
const SLOWDOWN: u64 = 4;
/// How long a worker that has run its part spins for the other parts, or for the next loop. Stealing and being
/// resumed cost about as much.
pub const PATIENCE: u64 = 2_500;
/// The bounds on how long a chunk lasts.
const SHORT_CHUNK: u64 = 2_500;
const LONG_CHUNK: u64 = 10_000;
/// What the end of a chunk costs a loop that streams from memory.
const CHUNK_END: u64 = 128;
/// Less work than this is not worth a steal, so an owner leaves none.
const STEAL: u64 = 600;
/// Waiting for the other slices may take this long, though none of them was slow.
const JOIN: u64 = 5_000;
/// Longer than most interrupts.
const LONG_LOOP: u64 = 200_000;
const PENALTY: u64 = 4;
/// Claiming this many times the last run's chunks takes 5% of that run's time at most.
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

    /// In iterations.
    #[inline]
    fn between(least: u64, most: u64) -> Cut {
        let shift = least.min(VECTOR).ilog2();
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
}

impl Alone {
    #[inline]
    pub fn is_sample_quick(&self, now: u64) -> bool {
        now.wrapping_sub(self.began) <= SHORT_LOOP
    }

    #[inline]
    pub fn is_as_expected(&self, now: u64) -> bool {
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
}

impl Loop {
    #[inline]
    fn iterations_in(&self, time: u64) -> u64 {
        self.rate.saturating_mul(time) >> 20
    }

    /// Compares a shared run with the time that it would have taken alone.
    #[inline]
    fn judge(&mut self, run: &Run) {
        if run.own == run.count {
            self.losses += 1;
        } else if run.count
            < self.rate.max(self.rate_alone).saturating_mul(run.elapsed + AFTERMATH) >> 20
        {
            self.losses += HELPED;
        } else if let Some(fewer) = self.losses.checked_sub(HELPED) {
            self.losses = fewer;
        } else {
            self.doublings = 0;
        }
        self.judged = (self.judged + 1) % BETWEEN_TRIALS;
        if self.judged == FIRST_TRIAL {
            self.runs_alone = self.runs_alone.max(TRIAL);
        }
        if self.losses >= LOSSES {
            (self.losses, self.runs_alone) = (0, RUNS_ALONE << self.doublings);
            self.doublings = MOST_DOUBLINGS.min(self.doublings + 1);
        }
    }

    #[inline]
    fn time_of(&self, count: u64) -> u64 {
        count.saturating_mul(1 << 20) / self.rate.max(1)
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
        let limit = match known.runs_alone {
            0 => SHORT_LOOP,
            _ if count <= known.count => SLOWDOWN * DOUBTFUL_LOOP,
            _ => DOUBTFUL_LOOP,
        };
        let began = (count <= known.iterations_in(limit))
            .then(now)
            .filter(|&it| it >= known.trusted_from)?;
        if known.runs_alone > 0 {
            self.slot(body).set(Loop { runs_alone: known.runs_alone - 1, ..known });
        }
        let most = count >> (64 * workers).next_power_of_two().ilog2();
        // The last of its runs alone is always timed.
        let limit = if known.runs_alone == 1 { 0 } else { limit.min(DOUBTFUL_LOOP) };
        Some(Alone { sample: 1 << most.clamp(1, VECTOR).ilog2(), began, limit })
    }

    /// How to cut a loop that is shared, and among how many workers to divide it at first.
    #[inline]
    pub fn plan(&self, body: usize, count: u64, workers: u32, now: u64) -> (Cut, u32) {
        let usual = usual_grain(count, workers);
        let Some(known) = self.known(body).filter(|_| usual > 1) else {
            return (Cut::between(usual.div_ceil(8), usual), workers);
        };
        let time = known.time_of(count);
        // The ends of all the chunks should cost no more than the wait for the last one.
        let balanced =
            1 << (CHUNK_END.saturating_mul(time / u64::from(workers)).max(1).ilog2() / 2);
        let limit = if now < known.trusted_from { usual } else { count / u64::from(2 * workers) };
        let most =
            known.iterations_in(u64::clamp(balanced, SHORT_CHUNK, LONG_CHUNK)).clamp(1, limit);
        let team = (time / STEAL).clamp(1, workers.into()) as u32;
        let least = known.iterations_in(STEAL).clamp(1, most);
        if count / GROWTH <= known.count {
            return (Cut::between(least, most), team);
        }
        let scaled =
            |it: u64| it.saturating_mul(count / GROWTH / known.count.max(1)).min(usual).max(it);
        (Cut::between(scaled(least), scaled(most)), team)
    }

    #[inline]
    pub fn learn(&self, run: &Run, now: u64) {
        let time = run.busy.max(run.elapsed.saturating_sub(JOIN)).max(1);
        let iterations = run.own.max(run.count / u64::from(run.workers)).max(1);
        let before = self.known(run.body);
        let mut now_known = Loop { body: run.body, ..before.unwrap_or_default() };
        // A run with no help may have been only a sample.
        now_known.count = run.count.max(if run.workers == 1 { now_known.count } else { 0 });
        now_known.rate = iterations.saturating_mul(1 << 20) / time;
        if run.workers == 1 {
            now_known.rate_alone = now_known.rate;
        } else if run.elapsed < 2 * DOUBTFUL_LOOP {
            now_known.judge(run);
        }
        if time > LONG_LOOP && before.is_some_and(|it| it.rate / 8 > now_known.rate) {
            now_known.trusted_from = now.saturating_add(time.saturating_mul(PENALTY));
        }
        self.slot(run.body).set(now_known);
    }
}

#[cfg(test)]
mod tests;
