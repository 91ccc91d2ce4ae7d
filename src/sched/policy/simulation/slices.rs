//! One run of a loop that is divided by offers and balanced by steals. The teams, chunks and victims are the
//! shipped policies'. A worker that takes part spins throughout, and a join costs its last strand a fixed time.

use super::super::pacing::{Cut, Loops, PATIENCE, Run};
use super::super::team::Team;
use super::super::victims::Victims;
use super::machine::{JOIN, PAUSE, STEAL, Time};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A transfer between nodes: what an offer costs its sender, and half of its delay.
const TRANSFER: Time = 200;
const CHUNK: Time = 25;

#[derive(Clone, Default)]
struct Worker {
    unclaimed: Range<u32>,
    /// While it has offers to make.
    team: Option<Team>,
    is_busy: bool,
    /// The joins between its slice and the loop's end.
    depth: u64,
    first_piece: Option<u32>,
}

struct Outcome {
    time: Time,
    /// When the last offer was taken up.
    divided_by: Time,
    first_pieces: Vec<Option<u32>>,
}

/// Worker `w` is busy elsewhere until `comes(w)`. Any that is idle at the start has just run part of a loop.
fn run(cut: Cut, ends: &[Time], size: usize, comes: impl Fn(usize) -> Time) -> Outcome {
    let count = ends.len() as u64 - 1;
    let end_of = |piece: u32| ends[count.min(u64::from(piece) * cut.piece) as usize];
    let mut workers = vec![Worker::default(); size];
    let victims =
        Vec::from_iter((1..=size as u32).map(|it| Victims::new(it.wrapping_mul(0x9e37_79b9))));
    let mut due =
        Vec::from_iter((0..size).map(|it| if it == 0 { 0 } else { comes(it).max(PATIENCE) }));
    let mut queue = BinaryHeap::from_iter(due.iter().copied().zip(0..).map(Reverse));
    let mut left = count.div_ceil(cut.piece) as u32;
    let team = Some(Team { first: 0, size: size as u16, shift: 0 });
    workers[0] = Worker { unclaimed: 0..left, team, is_busy: true, ..Worker::default() };
    let (mut time, mut divided_by) = (0, 0);
    while left > 0 {
        let Reverse((now, me)) = queue.pop().unwrap();
        if due[me] != now {
            continue;
        }
        let mut own = workers[me].clone();
        let halves = own.team.as_mut().and_then(|team| team.split_off(&own.unclaimed));
        own.team = own.team.filter(|_| halves.is_some());
        let took = if let Some((upper, middle)) = halves {
            let to = usize::from(upper.first);
            if !workers[to].is_busy && comes(to) <= now {
                own.depth += 1;
                let unclaimed = middle..std::mem::replace(&mut own.unclaimed.end, middle);
                workers[to] = Worker { unclaimed, team: Some(upper), first_piece: None, ..own };
                due[to] = now + 2 * TRANSFER;
                divided_by = due[to].max(divided_by);
                queue.push(Reverse((due[to], to)));
            }
            TRANSFER
        } else if !own.unclaimed.is_empty() {
            let (from, pieces) = (own.unclaimed.start, cut.chunk(own.unclaimed.len() as u32));
            own.first_piece.get_or_insert(from);
            own.unclaimed.start += pieces;
            left -= pieces;
            let took = CHUNK + end_of(from + pieces) - end_of(from);
            time = time.max(now + took + JOIN * own.depth);
            took
        } else {
            let victim = &mut workers[victims[me].random(size).next().unwrap()];
            own.is_busy = victim.team.is_none() && !victim.unclaimed.is_empty();
            if own.is_busy {
                let middle = victim.unclaimed.start + victim.unclaimed.len() as u32 / 2;
                own.unclaimed = middle..std::mem::replace(&mut victim.unclaimed.end, middle);
                own.depth = victim.depth + 1;
            }
            if own.is_busy { STEAL } else { PAUSE + TRANSFER }
        };
        (workers[me], due[me]) = (own, now + took);
        queue.push(Reverse((due[me], me)));
    }
    Outcome { time, divided_by, first_pieces: workers.iter().map(|it| it.first_piece).collect() }
}

/// When each iteration would end on one worker, and the cut for a loop that has run so before.
fn known_loop(count: u64, workers: usize, cost: impl Fn(u64) -> Time) -> (Cut, Vec<Time>) {
    let sums = (0..count).scan(0, |sum, index| {
        *sum += cost(index);
        Some(*sum)
    });
    let ends = Vec::from_iter([0].into_iter().chain(sums));
    let (loops, busy) = (Loops::default(), ends[count as usize]);
    loops.learn(
        &Run { body: 1, count, workers: 1, own: count, busy, elapsed: busy, has_waited: None },
        0,
    );
    (loops.plan(1, count, workers as u32, 0).0, ends)
}

/// The c of T1/P + c·T∞, where the span is a steal and a join for each halving, and the longest chunk.
fn bound(workers: usize, cost: impl Fn(u64) -> Time + Copy, comes: impl Fn(usize) -> Time) -> f64 {
    let count = 1000 * workers as u64;
    let (cut, ends) = known_loop(count, workers, cost);
    let chunk = u64::from(cut.chunk(u32::MAX)) * cut.piece * (0..count).map(cost).max().unwrap();
    let span = u64::from(count.ilog2()) * (STEAL + JOIN) + chunk;
    let work = ends[count as usize] + (0..workers).map(&comes).sum::<Time>();
    let time = run(cut, &ends, workers, comes).time;
    let c = (time as f64 - work as f64 / workers as f64) / span as f64;
    println!(
        "a loop on {workers}: T1/P {} µs, T∞ {} µs, c {c:.1}",
        work / workers as u64 / 1000,
        span / 1000
    );
    c
}

#[test]
fn a_loop_keeps_to_the_bound() {
    for workers in [16, 64, 256] {
        assert!(bound(workers, |_| 40, |_| 0) <= super::C);
        assert!(
            bound(workers, |index| 1 + index * 80 / (1000 * workers as u64), |_| 0) <= super::C
        );
        // Every other worker comes late, and so does the first to be offered anything.
        let late = |worker| if worker % 2 == 1 || worker == workers / 2 { 10_000 } else { 0 };
        assert!(bound(workers, |_| 40, late) <= super::C);
    }
}

#[test]
fn offers_fan_out_as_a_tree_and_each_worker_gets_its_own_share() {
    for workers in [3, 16, 100, 256] {
        let (cut, ends) = known_loop(1024 * workers as u64, workers, |_| 40);
        let Outcome { divided_by, first_pieces, .. } = run(cut, &ends, workers, |_| 0);
        assert!(divided_by <= 2 * TRANSFER * u64::from(workers.next_power_of_two().ilog2()));
        let shares = (0..workers as u64).map(|worker| Some((1024 * worker / cut.piece) as u32));
        let on_time = shares.zip(first_pieces).filter(|(share, first)| share == first).count();
        // In a deep tree, a worker may tire of waiting, and steal before its offer has come.
        assert!(
            on_time == workers || workers > 64 && on_time > workers / 2,
            "{on_time} of {workers}"
        );
    }
}
