//! How many times `--predict` measures a program.
//!
//! Each run counts every stretch of code at the fastest that it has been, so noise only ever leaves the
//! parallelism too low, and it rises from run to run until the noise is gone.

use super::prediction::Prediction;
use anyhow::Result;
use std::time::Instant;

/// The parallelism has settled when this many runs in a row agree to within the tolerance.
const AGREEING: usize = 4;
const TOLERANCE: f64 = 0.02;
const MOST_RUNS: usize = 30;
/// Seconds. No run starts that would end later.
const PATIENCE: f64 = 30.0;
/// Noise does not double the work. Runs that differ so much do different things.
const LEAST_SHARE_OF_WORK: f64 = 0.5;

/// Runs `asked` times, or else until the figures settle. If they have not, the prediction says why.
/// `run` is told whether there has been one before.
pub fn measure(
    asked: Option<u16>,
    mut run: impl FnMut(bool) -> Result<Prediction>,
) -> Result<Prediction> {
    let (mut all, mut spent) = (Vec::<Prediction>::new(), 0.0);
    let doubt = loop {
        let start = Instant::now();
        let next = match run(!all.is_empty()) {
            Err(error) if asked.is_none() && !all.is_empty() => {
                let error = format!("{error:#}");
                break Some(format!("a later run failed: {}", error.lines().next().unwrap_or("")));
            }
            result => result?,
        };
        let took = start.elapsed().as_secs_f64().max(next.figures.seconds());
        spent += took;
        if all
            .first()
            .is_some_and(|it| next.figures.seconds() < LEAST_SHARE_OF_WORK * it.figures.seconds())
        {
            all.truncate(1);
            break Some(
                "its runs do different amounts of work, so these are the first's figures".into(),
            );
        }
        let is_compared = next.is_compared;
        all.push(next);
        let (runs, has_settled) = (all.len(), is_compared && agree(&all));
        let is_last = match asked {
            Some(asked) => runs == usize::from(asked),
            None => has_settled || !is_compared || runs == MOST_RUNS || spent + took > PATIENCE,
        };
        if is_last {
            break (!has_settled).then(|| match is_compared {
                true => format!("it has not settled in {runs} run{}; ask for more with --repeat", if runs == 1 { "" } else { "s" }),
                false => "some of the run was timed only once: its spawns differ from run to run, are too many, or are on other threads".into(),
            });
        }
    };
    let mut last = all.pop().expect("there has been a run");
    last.doubt = doubt;
    Ok(last)
}

fn agree(all: &[Prediction]) -> bool {
    all.last_chunk::<AGREEING>().is_some_and(|latest| {
        let figures = latest.each_ref().map(|it| it.figures.parallelism());
        figures.iter().all(|it| (it / figures[0] - 1.0).abs() <= TOLERANCE)
    })
}
