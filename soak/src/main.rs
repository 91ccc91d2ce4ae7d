//! Builds `program/` as each release would, and runs it at every worker count until enough
//! continuations have been stolen.

mod trial;

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use caracal_abi_tests::{Link, Release, Runtime, Stdlib, Steps, Toolchain, Unit};
use clap::Parser;
use trial::{Tally, Trial};

const WORKER_COUNTS: [u32; 6] = [1, 2, 3, 8, 64, 256];
/// One process stays this long at most, so that a long soak makes several passes. A leak of one
/// heap block in some tens of steals shows within it.
const MOST_STEALS_PER_TRIAL: u64 = 125_000;
/// A process numbers its programs upward from its own seed.
const SEEDS_PER_TRIAL: u64 = 1_000_000;

/// Runs random programs that mix spawns, reducers, exceptions, threads and signals.
#[derive(Parser)]
#[command(name = "soak")]
struct Options {
    /// The library to test, or its folder
    #[arg(long, value_name = "PATH")]
    runtime: PathBuf,
    /// A build with the `chaos` feature, which gets half of the steals
    #[arg(long, value_name = "PATH")]
    chaos: Option<PathBuf>,
    /// Stop after at least this many steals
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    steals: u64,
    /// Decides every program and every disturbance [default: random]
    #[arg(long)]
    seed: Option<u32>,
}

fn main() -> ExitCode {
    match soak(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("soak: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn soak(options: &Options) -> Result<()> {
    let random = || RandomState::new().hash_one(()) as u32;
    let seed = u64::from(options.seed.unwrap_or_else(random));
    println!("soak seed {seed}");
    let mut libraries = vec![(Runtime::open(&options.runtime, None)?, false)];
    if let Some(path) = &options.chaos {
        libraries.push((Runtime::open(path, None)?, true));
    }
    let stealing = libraries.len() * Release::ALL.len() * (WORKER_COUNTS.len() - 1);
    let share = options.steals.div_ceil(stealing as u64);

    let (start, mut total) = (Instant::now(), Tally::default());
    let (mut pass, mut trial_seed) = (0, seed * 1000 * SEEDS_PER_TRIAL);
    while total.steals < options.steals {
        for built in build_each_release(&libraries[0].0, seed + pass)? {
            for (runtime, is_chaos) in &libraries {
                for workers in WORKER_COUNTS {
                    let trial = Trial {
                        built: &built,
                        runtime,
                        is_chaos: *is_chaos,
                        workers,
                        seed: trial_seed,
                        steals: share.min(MOST_STEALS_PER_TRIAL),
                    };
                    total += trial.run()?;
                    trial_seed += SEEDS_PER_TRIAL;
                }
            }
        }
        pass += 1;
    }
    let seconds = start.elapsed().as_secs();
    println!("passed: {total} in {seconds} s, with no failure, hang or growth in memory");
    Ok(())
}

/// One build of `program/`.
struct Built {
    release: Release,
    opt_level: u8,
    path: PathBuf,
}

/// Four turns in a row take each release through every optimisation level.
fn build_each_release(runtime: &Runtime, turn: u64) -> Result<Vec<Built>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("program/main.cpp");
    let build = |release, opt_level| {
        let toolchain = Toolchain::new(release, &Steps::Frozen, None)?;
        let object = toolchain.compile(&Unit::new(&source, opt_level))?;
        let mut link = Link::new(vec![object], runtime);
        link.stdlib = Some(Stdlib::Gnu);
        let path = toolchain.link(&link)?;
        Ok(Built { release, opt_level, path })
    };
    thread::scope(|scope| {
        let builds: Vec<_> = (Release::ALL.into_iter().zip((turn..).step_by(2)))
            .map(|(release, turn)| scope.spawn(move || build(release, (turn % 4) as u8)))
            .collect();
        builds.into_iter().map(|build| build.join().expect("a build does not panic")).collect()
    })
}
