//! The simulated programs, as binary trees of tasks. A leaf stands for all that hidden spawns run in one
//! piece, which is a few microseconds' worth.

use super::machine::{SPAWN, Time};

/// What each spawn adds to the span: a steal and a join.
pub const BURDEN: Time = 1_000;

#[derive(Clone, Copy, Debug)]
pub enum Task {
    Fib(u32),
    /// The benchmark's unbalanced tree: a seed, and a number of leaves.
    Tree(u64, u64),
    /// A number of pieces, and the time that each takes.
    Loop(u64, Time),
}

/// A region's task, run over and over, with serial time before each.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub serial: Time,
    pub task: Task,
    pub repeats: u32,
}

impl Task {
    /// Its own time, and then the child that it spawns and its continuation.
    pub fn expand(self) -> (Time, Option<(Task, Task)>) {
        match self {
            Task::Fib(n @ ..=16) => (3 * (1.618f64.powi(n as i32) / 1.38) as Time, None),
            Task::Fib(n) => (SPAWN, Some((Task::Fib(n - 1), Task::Fib(n - 2)))),
            Task::Tree(_, leaves @ ..=128) => (30 * leaves, None),
            Task::Tree(seed, leaves) => {
                let hash = (0..2).fold(seed, |x, _| {
                    let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    x ^ (x >> 29)
                });
                let share = (0..3).fold(hash >> 32, |share, _| (share * share) >> 32);
                let few = 1 + ((share * (leaves - 1)) >> 32);
                let left = if hash & 1 == 1 { few } else { leaves - few };
                (30, Some((Task::Tree(hash, left), Task::Tree(!hash, leaves - left))))
            }
            Task::Loop(1, time) => (time, None),
            Task::Loop(pieces, time) => {
                (SPAWN, Some((Task::Loop(pieces / 2, time), Task::Loop(pieces - pieces / 2, time))))
            }
        }
    }

    /// Its work and its burdened span.
    pub fn measure(self) -> (Time, Time) {
        let (own, parts) = self.expand();
        let Some((child, continuation)) = parts else { return (own, own) };
        let (child, continuation) = (child.measure(), continuation.measure());
        (own + child.0 + continuation.0, own + child.1.max(BURDEN + continuation.1))
    }
}
