//! Runs each build of `abi-tests/soak/` at every worker count, until enough continuations have been stolen.

mod build;
mod trial;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anyhow::Result;
use build::build_each_kind;
use caracal_abi_tests::Runtime;
use trial::{Tally, Trial};

/// Worker counts, each with its weight: the slower its steals come, the fewer it gets. One worker
/// steals nothing, and takes its share for a length of run.
const WORKER_COUNTS: [(u32, u64); 6] = [(1, 1), (2, 2), (3, 3), (8, 10), (64, 4), (256, 1)];
/// The weights of the normal library and of the chaos build.
const LIBRARY_WEIGHTS: [u64; 2] = [3, 1];
/// One process stays this long at most, so that a long soak makes several passes. A leak of one
/// heap block in some tens of steals shows within it.
const MOST_STEALS_PER_TRIAL: u64 = 300_000;
/// A process numbers its programs upward from its own seed.
const SEEDS_PER_TRIAL: u64 = 1_000_000;

/// Without a number of steals the soak is short, quiet and always the same.
#[derive(Clone, Copy, clap::Args)]
#[group(id = "soak")]
pub struct Options {
    /// Stop after at least this many steals, and show each process [default: 100000]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    steals: Option<u64>,
    /// Decides every program and every disturbance [default: random with --steals, else 1]
    #[arg(long)]
    seed: Option<u32>,
}

/// `chaos` is a build with the `chaos` feature, and `own` is `caracal-cc`.
pub fn run(
    options: &Options,
    runtime: &Runtime,
    chaos: &Path,
    own: &Path,
    is_brief: bool,
) -> Result<()> {
    let show = |line: String| options.steals.inspect(|_| println!("{line}"));
    let usual = options.steals.map_or(1, |_| RandomState::new().hash_one(()) as u32);
    let (seed, steals) =
        (u64::from(options.seed.unwrap_or(usual)), options.steals.unwrap_or(100_000));
    show(format!("soak seed {seed}"));
    let libraries = [(runtime, false), (&Runtime::open(chaos, None)?, true)];
    let weights = WORKER_COUNTS[1..].iter().map(|(_, weight)| weight);
    let stealing = LIBRARY_WEIGHTS.iter().sum::<u64>() * weights.clone().sum::<u64>();
    let heaviest = LIBRARY_WEIGHTS[0] * weights.max().expect("there are worker counts");

    let mut total = Tally::default();
    let (mut pass, mut trial_seed) = (0, seed * 1000 * SEEDS_PER_TRIAL);
    while total.steals < steals {
        let builds = build_each_kind(runtime, own, seed + pass, is_brief)?;
        let share =
            steals.div_ceil(builds.len() as u64 * stealing).min(MOST_STEALS_PER_TRIAL / heaviest);
        for (b, built) in builds.iter().enumerate() {
            for (l, (runtime, is_chaos)) in libraries.iter().enumerate() {
                for (w, (workers, weight)) in WORKER_COUNTS.into_iter().enumerate() {
                    // Half of the recompiled trials are eager. Over eight passes, each level meets both.
                    let turn = (b + l + w) as u64 + pass + pass / 4;
                    let trial = Trial {
                        built,
                        runtime,
                        is_chaos: *is_chaos,
                        is_eager: built.is_recompiled && turn.is_multiple_of(2),
                        workers,
                        seed: trial_seed,
                        steals: share * LIBRARY_WEIGHTS[l] * weight,
                    };
                    let (tally, line) = trial.run()?;
                    show(line);
                    total += tally;
                    trial_seed += SEEDS_PER_TRIAL;
                }
            }
        }
        pass += 1;
    }
    show(format!("{total}, with no failure, hang or growth in memory"));
    Ok(())
}
