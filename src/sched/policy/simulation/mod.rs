//! The policies on a large machine, in a deterministic simulation. docs/performance.md has its figures,
//! which `cargo test -p caracal simulation -- --nocapture` prints.

mod machine;
mod pool;
mod programs;
mod slices;

use super::idle::RecentWork;
use machine::{Line, Time};
use pool::Pool;
use programs::{Program, Task};

/// The c of T1/P + c·T∞.
const C: f64 = 3.0;
/// What the first region may take on top of that, to wake the pool.
const WAKING: Time = 500_000;

struct Outcome {
    /// The least c that bounds the regions after the first, taken together.
    c: f64,
    /// How much longer the first took than those.
    waking: Time,
    /// For each kind of line, the most writes to one in a millisecond, over the whole run.
    rates: [f64; 3],
}

fn run(program: Program, workers: usize, group_lines: usize) -> Outcome {
    let recent_work = Vec::from_iter((0..workers).map(|_| RecentWork::default()));
    let mut pool = Pool::new(program, &recent_work, group_lines);
    pool.run();
    let (first, last) = (pool.ends[0], pool.ends[pool.ends.len() - 1]);
    let each = (last - first) / Time::from(program.repeats - 1) - program.serial;
    let (work, span) = program.task.measure();
    let rate =
        |lines: &[Line]| lines.iter().map(|it| it.writes).max().unwrap() as f64 * 1e6 / last as f64;
    let lines = pool.lines;
    let outcome = Outcome {
        c: (each as f64 - work as f64 / workers as f64) / span as f64,
        waking: (first - program.serial).saturating_sub(each),
        rates: [&lines.deques[..], &lines.groups, &[lines.regions]].map(rate),
    };
    println!(
        "{program:?} on {workers}: T1/P {} µs, T∞ {} µs, T {} µs, c {:.1}, waking {} µs, writes per ms {:.0?}",
        work / workers as Time / 1000,
        span / 1000,
        each / 1000,
        outcome.c,
        outcome.waking / 1000,
        outcome.rates
    );
    outcome
}

/// Whether a kind of line is written half as often again, and more than once in 20 µs.
fn has_grown(few: &Outcome, many: &Outcome) -> bool {
    few.rates.iter().zip(many.rates).any(|(few, many)| many > (1.5 * few).max(50.0))
}

/// The program grows with the machine, so that each worker has as much to do.
fn scales(program: impl Fn(u32) -> Program) {
    let outcomes = [16, 64, 256].map(|workers| run(program(workers), workers as usize, usize::MAX));
    assert!(outcomes.iter().all(|it| it.c <= C && it.waking <= WAKING));
    assert!(!has_grown(&outcomes[0], &outcomes[2]));
}

fn phases(serial: Time, repeats: u32) -> impl Fn(u32) -> Program {
    move |workers| Program { serial, task: Task::Loop(8 * u64::from(workers), 5_000), repeats }
}

#[test]
fn fib_scales() {
    scales(|workers| Program {
        serial: 0,
        task: Task::Fib(26 + 3 * workers.ilog2() / 2),
        repeats: 4,
    });
}

#[test]
fn the_unbalanced_tree_scales() {
    scales(|workers| Program {
        serial: 0,
        task: Task::Tree(1, 20_000 * u64::from(workers)),
        repeats: 4,
    });
}

#[test]
fn phased_loops_scale() {
    scales(phases(10_000, 30));
}

#[test]
fn loops_with_long_stretches_between_them_scale() {
    scales(phases(200_000, 12));
}

#[test]
fn one_count_of_idle_workers_would_not() {
    let [few, many] =
        [16, 256].map(|workers| run(phases(10_000, 10)(workers), workers as usize, 1));
    assert!(has_grown(&few, &many));
}
