//! The one sentence on what limits a run: the cause that lost the most of its workers' time.

use core::fmt;

/// A run that loses less than this share of its workers' time has no cause worth naming.
const NEGLIGIBLE: f64 = 0.15;

/// Times are in nanoseconds. The first three add up to the wall time.
pub struct Run {
    pub workers: u32,
    /// Why it could not have more, whatever was asked.
    pub confined_because: Option<&'static str>,
    pub processors: u32,
    pub regions: u64,
    pub short_regions: u64,
    pub outside: f64,
    pub one_busy: f64,
    pub several_busy: f64,
    pub in_short_regions: f64,
    /// Summed over the workers.
    pub busy: f64,
    /// Of the whole process, so it is at least what the busy workers had.
    pub processor_time: f64,
}

#[derive(Debug, PartialEq)]
pub enum Limit {
    NoRegion,
    OneWorker,
    Confined { cause: &'static str },
    Outside { most_speed_up: f64 },
    ShortRegions { microseconds: f64 },
    OneBusy,
    FewBusy { average: f64, workers: u32 },
    Oversubscribed { workers: u32, processors: u32 },
    Waiting { percent_running: f64 },
    Work { percent_busy: f64 },
}

impl Limit {
    pub fn of(run: &Run) -> Limit {
        let Run { workers, processors, outside, one_busy, several_busy, busy, .. } = *run;
        let (wall, count) = (outside + one_busy + several_busy, f64::from(workers));
        let outside_limit = Limit::Outside { most_speed_up: wall / outside };
        if run.regions == 0 {
            return Limit::NoRegion;
        } else if let Some(cause) = run.confined_because {
            return Limit::Confined { cause };
        } else if workers == 1 {
            return if outside > wall / 2.0 { outside_limit } else { Limit::OneWorker };
        }

        let are_short = run.in_short_regions > (wall - outside) / 2.0;
        let region = run.in_short_regions / run.short_regions as f64;
        let short = || Limit::ShortRegions { microseconds: region / 1e3 };
        let few = Limit::FewBusy { average: busy / (wall - outside), workers };
        let are_processors_busy = run.processor_time > 0.5 * f64::from(processors) * wall;
        let waiting = match workers > processors && are_processors_busy {
            true => Limit::Oversubscribed { workers, processors },
            false => Limit::Waiting { percent_running: 100.0 * run.processor_time / busy },
        };
        let losses = [
            ((count - 1.0) * outside, outside_limit),
            ((count - 1.0) * one_busy, if are_short { short() } else { Limit::OneBusy }),
            (count * several_busy + one_busy - busy, if are_short { short() } else { few }),
            (busy - run.processor_time, waiting),
        ];
        let lost: f64 = losses.iter().map(|loss| loss.0.max(0.0)).sum();
        let greatest = losses.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let percent_busy = 100.0 * ((outside + busy) / (count * wall)).min(1.0);
        greatest
            .filter(|_| lost >= NEGLIGIBLE * count * wall)
            .map_or(Limit::Work { percent_busy }, |loss| loss.1)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("limited by ")?;
        match self {
            Limit::NoRegion => write!(f, "serial code: the program opened no parallel region"),
            Limit::OneWorker => write!(f, "having one worker: raise CILK_NWORKERS"),
            Limit::Confined { cause } => write!(f, "having one worker: {cause}"),
            Limit::Outside { most_speed_up } => write!(
                f,
                "serial code outside regions: no number of workers can make this run more than \
                 {most_speed_up:.2} times as fast"
            ),
            Limit::ShortRegions { microseconds } => write!(
                f,
                "short regions: at {microseconds:.1} us each, they end before other workers can \
                 help, so give each more work"
            ),
            Limit::OneBusy => write!(
                f,
                "serial code inside regions: one worker ran while the others had nothing to take, \
                 so split the longest tasks"
            ),
            Limit::FewBusy { average, workers } => write!(
                f,
                "too little parallelism: on average {average:.1} of {workers} workers had work in a \
                 region, so make more and smaller tasks"
            ),
            Limit::Oversubscribed { workers, processors } => write!(
                f,
                "processors: {workers} workers shared {processors}, so lower CILK_NWORKERS"
            ),
            Limit::Waiting { percent_running } => write!(
                f,
                "waiting: busy workers ran for at most {percent_running:.0}% of their time, so look \
                 for locks, input and output, or other load on the machine"
            ),
            Limit::Work { percent_busy } => write!(
                f,
                "the amount of work: the workers were busy {percent_busy:.0}% of the time, so do less \
                 or add processors"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A second on four workers and as many processors, all of them busy whenever several are.
    fn run(outside: f64, one_busy: f64) -> Run {
        let [outside, one_busy] = [outside, one_busy].map(|share| share * 1e9);
        let several_busy = 1e9 - outside - one_busy;
        let busy = one_busy + 4.0 * several_busy;
        let (workers, processors, processor_time) = (4, 4, outside + busy);
        Run {
            workers,
            confined_because: None,
            processors,
            regions: 1,
            short_regions: 0,
            in_short_regions: 0.0,
            outside,
            one_busy,
            several_busy,
            busy,
            processor_time,
        }
    }

    #[test]
    fn the_greatest_loss_is_named() {
        let parallel = || run(0.0, 0.0);
        let short = |in_short_regions| Run {
            regions: 500_001,
            short_regions: 500_000,
            in_short_regions,
            ..run(0.0, 1.0)
        };
        for (run, limit) in [
            (Run { regions: 0, ..run(1.0, 0.0) }, Limit::NoRegion),
            (Run { workers: 1, ..run(0.25, 0.75) }, Limit::OneWorker),
            (Run { workers: 1, ..run(0.8, 0.2) }, Limit::Outside { most_speed_up: 1.25 }),
            (run(0.5, 0.25), Limit::Outside { most_speed_up: 2.0 }),
            (run(0.25, 0.5), Limit::OneBusy),
            (short(1e9), Limit::ShortRegions { microseconds: 2.0 }),
            (short(1e8), Limit::OneBusy),
            (
                Run { processors: 2, processor_time: 4e7, ..parallel() },
                Limit::Waiting { percent_running: 1.0 },
            ),
            (Run { busy: 2e9, ..parallel() }, Limit::FewBusy { average: 2.0, workers: 4 }),
            (Run { processor_time: 1e9, ..parallel() }, Limit::Waiting { percent_running: 25.0 }),
            (
                Run { processors: 2, processor_time: 2e9, ..parallel() },
                Limit::Oversubscribed { workers: 4, processors: 2 },
            ),
            (run(0.0625, 0.0625), Limit::Work { percent_busy: 90.625 }),
        ] {
            assert_eq!(Limit::of(&run), limit);
        }
    }
}
