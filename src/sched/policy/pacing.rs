//! How finely a recompiled loop is cut, if the program has left that open.
//!
//! OpenCilk's grain is a number of iterations, so the pieces of a light loop last less than a steal. Here a
//! worker remembers how long each loop took, and doubles its grain until a piece lasts microseconds. A
//! short loop then runs serially, and a longer one in a few pieces that go to the same workers each time.
//!
//! What sharing costs depends on the machine, and on where the threads are. So a loop of a few pieces is
//! tried both ways now and then, and runs in the way that was faster.
//!
//! The past can mislead, so there are two checks.
//!
//! - A loop with a raised grain first runs a *sample* of a few iterations. If that is slow, the rest has
//!   the usual grain.
//! - A loop whose pieces turn out long keeps the usual grain for several times as long as it took.
//!
//! Times here are in nanoseconds.

use core::cell::Cell;

/// A grain is doubled if its pieces are shorter than this, and halved if they are four times as long.
const SHORT_PIECE: u64 = 2_500;
/// The same, in the longest loops.
const MOST_SHORT_PIECE: u64 = 20_000;
/// What the end of a piece costs a loop that streams from memory.
const PIECE_END: u64 = 128;
/// What each halving of a loop adds to its time, by a steal and a join.
const LEVEL: u64 = 500;
const MOST_GRAIN: u64 = 1 << 18;

/// A loop with less work than this may be faster alone. Of each so many runs, the first few go the slower way.
const DOUBTFUL: u64 = 40_000;
const PERIOD: u32 = 256;
const TRIALS: u32 = 4;

const MOST_SAMPLE: u64 = 32;
const SLOW_SAMPLE: u64 = 2_000;
/// Longer than most interrupts.
const LONG_PIECE: u64 = 200_000;
const PENALTY: u64 = 4;

const LOOPS: usize = 32;

/// One run of a loop. It lives in the program's frame, as `struct caracal_pace`.
#[repr(C)]
pub struct Pace {
    /// Identifies the loop.
    pub body: usize,
    pub count: u64,
    /// OpenCilk's, and the one that this run has.
    pub usual_grain: u64,
    pub grain: u64,
    pub began: u64,
}

#[derive(Clone, Copy, Default)]
struct Loop {
    body: usize,
    grain: u64,
    /// The grain is not raised before this time.
    trusted_from: u64,
    contest: Contest,
}

impl Loop {
    /// Whether a run was whole, and so short that there is nothing to learn. Most nested loops are.
    #[inline]
    fn is_confirmed_by(&self, pace: &Pace, elapsed: u64) -> bool {
        (self.body, self.grain, self.contest.alone_up_to) == (pace.body, pace.grain, 0)
            && (pace.usual_grain + 1..=pace.grain).contains(&pace.count)
            && elapsed < SHORT_PIECE
            && elapsed * pace.grain < 4 * SHORT_PIECE * pace.count
    }
}

/// Between running a loop shared and alone.
#[derive(Clone, Copy, Default)]
struct Contest {
    /// The most iterations that are to run alone, whatever the grain.
    alone_up_to: u32,
    runs: u32,
    /// Of 1,024 iterations, lately, in each way.
    times: [u32; 2],
}

impl Contest {
    fn after(mut self, pace: &Pace, elapsed: u64) -> Contest {
        let (was_alone, time) = (pace.grain >= pace.count, (elapsed * 1024 / pace.count) as u32);
        let phase = self.runs % PERIOD;
        // After a change, the data takes a run or two to move.
        let is_fresh = phase < TRIALS + 2;
        let old = &mut self.times[usize::from(was_alone)];
        *old = if is_fresh { time } else { (7 * *old + time.min(2 * *old)) / 8 };
        self.runs = self.runs.wrapping_add(1);
        let is_close = self.times[1] < 2 * self.times[0];
        let is_alone = match (phase + 1) % PERIOD {
            0 if is_close || self.runs.is_multiple_of(16 * PERIOD) => !was_alone,
            0..TRIALS => was_alone,
            _ => self.times[1] != 0 && self.times[1] < self.times[0],
        };
        self.alone_up_to = if is_alone { (pace.count + pace.count / 4) as u32 } else { 0 };
        self
    }
}

/// One worker's. A loop that ends on another worker teaches that one, which is where the program goes on.
#[derive(Default)]
pub struct Loops([Cell<Loop>; LOOPS]);

impl Pace {
    /// The iterations to run before `end_sample`, if any. It is a power of two.
    #[inline]
    pub fn sample(&self) -> u64 {
        let most = (self.usual_grain / 8).clamp(1, MOST_SAMPLE);
        if self.grain > self.usual_grain { 1 << most.ilog2() } else { 0 }
    }

    #[inline]
    pub fn end_sample(&mut self, now: u64) {
        if now.saturating_sub(self.began) > SLOW_SAMPLE {
            self.grain = self.usual_grain;
        }
    }

    /// How long a whole grain takes, at most.
    #[inline]
    fn piece(&self, elapsed: u64, workers: u32) -> u64 {
        if self.grain >= self.count {
            return elapsed.saturating_mul(self.grain) / self.count;
        }
        let pieces = self.count.div_ceil(self.grain).next_power_of_two();
        let side_by_side = pieces.min(workers.into());
        let working = elapsed.saturating_sub(LEVEL * u64::from(side_by_side.ilog2()));
        working.saturating_mul(side_by_side).saturating_mul(self.grain) / self.count
    }
}

/// In a long loop, the ends of all the pieces should cost no more than the wait for the last one.
#[inline]
fn is_short(piece: u64, elapsed: u64) -> bool {
    piece < SHORT_PIECE || (piece < MOST_SHORT_PIECE && piece * piece / PIECE_END < elapsed)
}

impl Loops {
    #[inline]
    fn slot(&self, body: usize) -> &Cell<Loop> {
        &self.0[body.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - LOOPS.ilog2())]
    }

    #[inline]
    pub fn begin(&self, body: usize, count: u64, usual_grain: u64, now: u64) -> Pace {
        let known = self.slot(body).get();
        let grain = match known {
            _ if known.body != body => usual_grain,
            _ if count <= known.contest.alone_up_to.into() => count,
            _ => known.grain.max(usual_grain),
        };
        Pace { body, count, usual_grain, grain, began: now }
    }

    #[inline]
    pub fn end(&self, pace: &Pace, workers: u32, now: u64) {
        let (slot, elapsed) = (self.slot(pace.body), now.saturating_sub(pace.began));
        if !slot.get().is_confirmed_by(pace, elapsed) {
            Self::learn(slot, pace, workers, now, elapsed);
        }
    }

    #[inline(never)]
    fn learn(slot: &Cell<Loop>, pace: &Pace, workers: u32, now: u64, elapsed: u64) {
        let mut known = if slot.get().body == pace.body { slot.get() } else { Loop::default() };
        let piece = pace.piece(elapsed, workers);
        let was_alone = pace.grain == pace.count && pace.count <= known.contest.alone_up_to.into();
        let is_doubtful = (was_alone || pace.grain < pace.count)
            && (SHORT_PIECE..DOUBTFUL).contains(&elapsed)
            && piece.saturating_mul(pace.count) < DOUBTFUL.saturating_mul(pace.grain);
        known.contest = match is_doubtful && now >= known.trusted_from {
            true => known.contest.after(pace, elapsed),
            false => Contest { alone_up_to: 0, ..known.contest },
        };
        let grain = if piece.min(elapsed) > LONG_PIECE {
            if known.grain.max(pace.grain) > pace.usual_grain || was_alone {
                known.trusted_from = now.saturating_add(elapsed.saturating_mul(PENALTY));
            }
            0
        } else if was_alone {
            // Slow steals made its pieces seem long.
            if piece < SHORT_PIECE { pace.grain } else { known.grain }
        } else if !is_short(piece / 4, elapsed) {
            pace.grain / 2
        } else if is_short(piece, elapsed) && pace.grain < pace.count && now >= known.trusted_from {
            MOST_GRAIN.min(2 * pace.grain)
        } else {
            pace.grain
        };
        // The usual grain of a longer run is no lesson for a shorter one.
        let grain = if grain > pace.usual_grain { grain } else { 0 };
        slot.set(Loop { body: pace.body, grain, ..known });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Machine {
        loops: Loops,
        workers: u32,
        steal: u64,
        now: u64,
    }

    impl Machine {
        fn new(workers: u32) -> Machine {
            Machine { loops: Loops::default(), workers, steal: 1000, now: 0 }
        }

        /// Runs a loop whose first iterations take `first` picoseconds each, and the others `rest`.
        /// Gives the number of pieces.
        fn run(&mut self, count: u64, first: u64, rest: u64) -> u64 {
            let usual = (count / 8 / u64::from(self.workers)).clamp(1, 2048);
            let mut pace = self.loops.begin(0x1000, count, usual, self.now);
            self.now += pace.sample() * first / 1000;
            pace.end_sample(self.now);
            let pieces = count.div_ceil(pace.grain).next_power_of_two();
            let side_by_side = pieces.min(self.workers.into());
            self.now +=
                count * rest / 1000 / side_by_side + self.steal * u64::from(side_by_side.ilog2());
            self.loops.end(&pace, self.workers, self.now);
            pieces
        }

        fn settle(&mut self, count: u64, each: u64) -> u64 {
            (0..30).map(|_| self.run(count, each, each)).last().unwrap()
        }
    }

    #[test]
    fn pieces_come_to_last_microseconds() {
        for workers in [2, 16] {
            let pieces = |count, each| Machine::new(workers).settle(count, each);
            assert!(pieces(1 << 12, 100) <= workers.into());
            assert!((16..=64).contains(&pieces(1 << 20, 100)));
            assert_eq!(pieces(1 << 12, 1_000_000), 8 * u64::from(workers));
        }
        assert_eq!(Machine::new(2).settle(1 << 12, 100), 1);
    }

    #[test]
    fn a_long_loop_has_longer_pieces() {
        let piece = |count: u64| count / Machine::new(2).settle(count, 100) / 10;
        assert!((5_000..10_000).contains(&piece(1 << 22)));
        assert!((10_000..40_000).contains(&piece(1 << 25)));
    }

    #[test]
    fn a_loop_is_shared_only_where_that_is_faster() {
        for (steal, is_shared) in [(1000, true), (8000, false)] {
            let mut machine = Machine { steal, ..Machine::new(2) };
            (0..PERIOD).for_each(|_| _ = machine.run(1 << 17, 100, 100));
            let agreeing = (0..1000).filter(|_| (machine.run(1 << 17, 100, 100) > 1) == is_shared);
            assert!(agreeing.count() > 950);
        }
    }

    #[test]
    fn a_tiny_loop_stays_alone_where_steals_are_slow() {
        let mut machine = Machine { steal: 8000, ..Machine::new(2) };
        (0..2 * PERIOD).for_each(|_| _ = machine.run(1 << 12, 100, 100));
        assert!((0..1000).all(|_| machine.run(1 << 12, 100, 100) == 1));
    }

    #[test]
    fn a_run_that_confirms_would_have_taught_nothing() {
        let mut confirmed = 0;
        for count in [4, 5, 64, 1000, 1024, 1025] {
            for elapsed in (0..4000).step_by(7) {
                let pace = Pace { body: 0x1000, count, usual_grain: 4, grain: 1024, began: 0 };
                let slot = Cell::new(Loop { body: 0x1000, grain: 1024, ..Loop::default() });
                if slot.get().is_confirmed_by(&pace, elapsed) {
                    Loops::learn(&slot, &pace, 2, elapsed, elapsed);
                    let Loop { grain, trusted_from, contest, .. } = slot.get();
                    assert_eq!((grain, trusted_from, contest.runs), (1024, 0, 0));
                    confirmed += 1;
                }
            }
        }
        assert!(confirmed > 100);
    }

    #[test]
    fn the_sample_catches_a_loop_that_has_become_heavy() {
        let mut machine = Machine::new(2);
        machine.settle(1 << 12, 100);
        assert_eq!(machine.run(1 << 12, 1_000_000, 1_000_000), 16);
    }

    #[test]
    fn a_worker_that_only_ends_a_long_run_pays_too() {
        let mut thief = Machine::new(2);
        thief.now = 4_000_000;
        let pace = Pace { body: 0x1000, count: 1 << 12, usual_grain: 256, grain: 2048, began: 0 };
        thief.loops.end(&pace, 2, thief.now);
        assert_eq!(thief.settle(1 << 12, 100), 16);
    }

    #[test]
    fn a_loop_that_fools_the_sample_pays_for_it() {
        let mut machine = Machine::new(2);
        machine.settle(1 << 12, 100);
        assert_eq!(machine.run(1 << 12, 100, 1_000_000), 1);
        assert_eq!(machine.settle(1 << 12, 100), 16);
        machine.now += 20_000_000;
        assert_eq!(machine.settle(1 << 12, 100), 1);
    }
}
