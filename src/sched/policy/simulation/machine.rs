//! What things cost, in nanoseconds. They were measured on the machine of docs/performance.md, except
//! for the two longer transfers, which are assumed.

use super::super::victims::Place;

pub type Time = u64;

pub const HIT: Time = 2;
/// To move a cache line within a block of eight processors, within a node, and between nodes.
const TRANSFER: [Time; 3] = [33, 100, 200];
pub const PAUSE: Time = 25;
pub const YIELD: Time = 650;
pub const CLOCK: Time = 25;
pub const SPAWN: Time = 10;
/// The cache misses of a steal, and of a join, on lines that nobody else wants.
pub const STEAL: Time = 500;
pub const JOIN: Time = 200;
/// A wake-up's cost to its sender, and the time until its receiver runs.
pub const WAKE: Time = 5_000;
pub const WAKE_LATENCY: Time = 50_000;
/// How late a timed park ends.
pub const TIMER_SLACK: Time = 80_000;

/// Each worker keeps to a processor, and a node has 64.
pub fn place(worker: usize) -> Place {
    Place::new(worker as u32 / 64, worker as u32)
}

/// A cache line. It serves one write at a time, or four reads. An access joins its queue at `now`, which
/// must never go back, and gives the time that it takes.
#[derive(Clone)]
pub struct Line {
    pub writes: u64,
    /// For each worker, the count of writes when it last had the line.
    seen: Vec<u64>,
    writer: usize,
    is_shared: bool,
    free_at: Time,
}

impl Line {
    pub fn new(workers: usize) -> Line {
        Line { writes: 0, seen: vec![0; workers], writer: 0, is_shared: true, free_at: 0 }
    }

    fn fetch(&mut self, worker: usize, now: Time, side_by_side: u64) -> Time {
        let (to, from) = (place(worker), place(self.writer));
        let distance = usize::from(to != from) + usize::from(to.node() != from.node());
        let (start, cost) = (now.max(self.free_at), TRANSFER[distance]);
        self.free_at = start + cost / side_by_side;
        start - now + cost
    }

    pub fn read(&mut self, worker: usize, now: Time) -> Time {
        if std::mem::replace(&mut self.seen[worker], self.writes) == self.writes {
            return HIT;
        }
        self.is_shared = true;
        self.fetch(worker, now, 4)
    }

    pub fn write(&mut self, worker: usize, now: Time) -> Time {
        let is_own = self.writer == worker && !self.is_shared;
        let time = if is_own { HIT } else { self.fetch(worker, now, 1) };
        self.writes += 1;
        (self.seen[worker], self.writer, self.is_shared) = (self.writes, worker, false);
        time
    }
}
