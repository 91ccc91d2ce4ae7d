use super::*;

const BODY: usize = 0x1000;

struct Machine {
    loops: Loops,
    workers: u32,
    /// What help adds to a loop's time.
    sharing: u64,
    /// How many times as long it makes each iteration.
    slowdown: f64,
    now: u64,
}

impl Machine {
    fn new(workers: u32) -> Machine {
        Machine { loops: Loops::default(), workers, sharing: 600, slowdown: 1.0, now: 0 }
    }

    /// Runs a loop whose first iterations take `first` picoseconds each, and the others `rest`. Gives the
    /// iterations in its longest chunk.
    fn run(&mut self, count: u64, first: u64, rest: u64) -> u64 {
        let Machine { loops, workers, now, .. } = self;
        if let Some(alone) = loops.alone(BODY, count, *workers, false, || *now) {
            *now += alone.sample * first / 1000;
            let own = if alone.is_still_short(*now) { count } else { alone.sample };
            *now += (own - alone.sample) * rest / 1000;
            if alone.is_trial || !alone.is_still_short(*now) {
                let busy = *now - alone.began;
                loops.learn(
                    &Run {
                        body: BODY,
                        count: own,
                        workers: 1,
                        own,
                        busy,
                        elapsed: busy,
                        has_waited: None,
                    },
                    *now,
                );
            }
            if own == count {
                return count;
            }
        }
        let (cut, own) = (loops.plan(BODY, count, *workers, *now).0, count / u64::from(*workers));
        let busy = (self.slowdown * (own * rest / 1000) as f64) as u64;
        let elapsed = busy + self.sharing;
        *now += elapsed;
        loops.learn(
            &Run { body: BODY, count, workers: *workers, own, busy, elapsed, has_waited: None },
            *now,
        );
        u64::from(cut.chunk(u32::MAX)) * cut.piece
    }

    fn settle(&mut self, count: u64, each: u64) -> u64 {
        (0..3).map(|_| self.run(count, each, each)).last().unwrap()
    }
}

#[test]
fn a_new_loop_has_opencilks_grain() {
    assert_eq!(Machine::new(2).run(1 << 12, 100, 100), 256);
    assert_eq!(Machine::new(2).run(1 << 20, 100, 100), 2048);
}

#[test]
fn chunks_come_to_last_microseconds() {
    for workers in [2, 16] {
        let chunk = |count, each| Machine::new(workers).settle(count, each) * each / 1000;
        assert!((8_000..=10_000).contains(&chunk(1 << 28, 100)));
        assert_eq!(Machine::new(workers).settle(1 << 12, 20_000_000), 1);
    }
}

#[test]
fn a_chunk_is_at_most_half_of_a_share() {
    assert_eq!(Machine::new(64).settle(1 << 17, 100), 1 << 10);
}

#[test]
fn an_owner_leaves_no_less_than_a_steal_is_worth() {
    let (cut, mut left) = (Cut::between(640, 64_000, 64), 100);
    let chunks = std::iter::from_fn(|| {
        let chunk = (left > 0).then(|| cut.chunk(left))?;
        left -= chunk;
        Some(chunk)
    });
    assert_eq!(Vec::from_iter(chunks), [50, 25, 12, 13]);
}

#[test]
fn a_short_loop_runs_alone_unless_its_iterations_may_wait_for_each_other() {
    assert_eq!(Machine::new(2).settle(1 << 12, 100), 1 << 12);
    assert_eq!(Machine::new(2).settle(31, 1000), 1);
}

#[test]
fn a_loop_is_shared_only_while_that_is_faster() {
    let mut machine = Machine::new(2);
    for (sharing, is_shared) in [(600, true), (2500, false), (600, true)] {
        machine.sharing = sharing;
        let agreeing =
            (0..10_000).filter(|_| (machine.run(1 << 15, 100, 100) < 1 << 15) == is_shared);
        assert!(agreeing.count() > 9_700);
    }
}

#[test]
fn a_loop_whose_iterations_are_slower_when_shared_runs_alone() {
    let mut machine = Machine { slowdown: 1.7, ..Machine::new(2) };
    let alone = (0..10_000).filter(|_| machine.run(1 << 15, 100, 100) == 1 << 15);
    assert!(alone.count() > 9_700);
}

#[test]
fn a_nested_loop_runs_alone_however_few_its_iterations_and_then_goes_untimed_for_a_while() {
    let mut machine = Machine::new(64);
    machine.settle(16, 1000);
    assert!(machine.loops.alone(BODY, 16, 64, false, || 0).is_none());
    let alone = machine.loops.alone(BODY, 16, 64, true, || 0).unwrap();
    assert_eq!([50, 2000].map(|now| alone.allowance(16, now)), [6400, 160]);
}

#[test]
fn the_first_cut_moves_to_where_both_halves_end_together() {
    let (loops, count) = (Loops::default(), 1 << 16);
    let settle = |time_until: fn(f64) -> f64| {
        let run_once = |_| {
            let (_, middle) = loops.plan(BODY, count, 2, 0).1.split_off(&(0..1000)).unwrap();
            let busy = (50_000.0 * time_until(f64::from(middle) / 1000.0)) as u64;
            let (elapsed, has_waited) = (busy.max(50_000 - busy), Some(busy < 25_000));
            let own = count * u64::from(middle) / 1000;
            let run = Run { body: BODY, count, workers: 2, own, busy, elapsed, has_waited };
            loops.learn(&run, 0);
            middle
        };
        (0..250).map(run_once).fold(0, |_, middle| middle)
    };
    assert!((702..=712).contains(&settle(|part| part * part)));
    assert!((495..=505).contains(&settle(|part| part)));
    assert_eq!(settle(|_| 0.1), 891);
    assert_eq!(settle(|_| 0.9), 110);
}

#[test]
fn the_sample_catches_a_loop_that_has_become_heavy() {
    let mut machine = Machine::new(2);
    machine.settle(1 << 12, 100);
    assert_eq!(machine.run(1 << 12, 20_000_000, 20_000_000), 1);
}

#[test]
fn a_loop_that_fools_the_sample_pays_for_it() {
    let mut machine = Machine::new(2);
    machine.settle(1 << 12, 100);
    assert_eq!(machine.run(1 << 12, 100, 1_000_000), 1 << 12);
    assert_eq!(machine.settle(1 << 12, 100), 256);
    machine.now += 20_000_000;
    assert_eq!(machine.settle(1 << 12, 100), 1 << 12);
}

#[test]
fn long_iterations_on_other_workers_shorten_the_chunks() {
    let (loops, count) = (Loops::default(), 1 << 20);
    let run = Run {
        body: BODY,
        count,
        workers: 64,
        own: count / 64,
        busy: 20_000,
        elapsed: 10_000_000,
        has_waited: None,
    };
    loops.learn(&run, 0);
    let (cut, _) = loops.plan(BODY, count, 64, 0);
    assert!(u64::from(cut.chunk(u32::MAX)) * cut.piece <= 16);
}

#[test]
fn many_light_iterations_after_a_few_heavy_ones_get_opencilks_grain() {
    let mut machine = Machine::new(2);
    assert_eq!(machine.settle(256, 20_000_000), 1);
    assert_eq!(machine.run(1 << 22, 100, 100), 2048);
}

/// As in a triangle, whose first half suggests that the whole would take 4 µs alone.
#[test]
fn a_loop_whose_first_half_is_light_keeps_the_help_that_it_gains_by() {
    let (loops, count) = (Loops::default(), 256);
    let run = |workers, busy, elapsed| {
        let own = count / u64::from(workers);
        loops.learn(&Run { body: BODY, count, workers, own, busy, elapsed, has_waited: None }, 0);
    };
    run(1, 8000, 8000);
    for _ in 0..2 * LOSSES {
        run(2, 2000, 5500);
        assert!(loops.alone(BODY, count, 2, false, || 0).is_none());
    }
}

#[test]
fn an_interrupted_run_does_not_make_help_seem_a_gain_for_long() {
    let mut machine = Machine { sharing: 2000, slowdown: 1.4, ..Machine::new(2) };
    let helped =
        |machine: &mut Machine| (0..1000).filter(|_| machine.run(2000, 1000, 1000) < 2000).count();
    assert!(helped(&mut machine) < 50);
    machine.run(2000, 1000, 10_000);
    assert!(helped(&mut machine) < 50);
}
