//! One process of the soak: one build, one library and one worker count.

use std::ffi::OsString;
use std::fmt;
use std::ops::AddAssign;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use caracal_abi_tests::{Loading, Runtime, process, quote};

use super::build::Built;

/// The process notices a hang itself, within a minute. This is for when it cannot.
const TIME_OUT: Duration = Duration::from_secs(3600);
const SIGALRM: i32 = 14;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    programs: u64,
    pub steals: u64,
    signals: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.programs += other.programs;
        self.steals += other.steals;
        self.signals += other.signals;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (steals, programs, signals) = (self.steals, self.programs, self.signals);
        write!(f, "{steals} steals, {programs} programs, {signals} signals")
    }
}

/// Reads a process's last line, if it got to its end. Also gives the heap's growth in KiB.
fn read_tally(line: &str) -> Option<(Tally, i64)> {
    let mut words = line.strip_prefix("done ")?.split(' ');
    let mut count = || words.next()?.parse().ok();
    let tally = Tally { programs: count()?, steals: count()?, signals: count()? };
    Some((tally, words.next()?.parse().ok()?))
}

pub struct Trial<'a> {
    pub built: &'a Built,
    pub runtime: &'a Runtime,
    pub is_chaos: bool,
    pub is_eager: bool,
    pub workers: u32,
    pub seed: u64,
    pub steals: u64,
}

impl Trial<'_> {
    /// Also gives a line about it, if all goes well. An error has the seed and the commands that repeat it.
    pub fn run(&self) -> Result<(Tally, String)> {
        let mut command = Command::new(&self.built.path);
        command.env_clear().envs(self.variables());
        command.args([self.seed, self.steals].map(|number| number.to_string()));
        let run = process::run(&mut command, TIME_OUT)?;
        let last_line = run.stdout.lines().last().unwrap_or_default();
        if let Some((tally, growth)) = read_tally(last_line)
            && run.status.success()
            && run.stderr.is_empty()
        {
            let seconds = run.wall.as_secs_f64();
            return Ok((tally, format!("{self}: {tally}, heap {growth:+} KiB, {seconds:.1} s")));
        }

        let ending = match run.timed_out || run.status.signal() == Some(SIGALRM) {
            true => "hung".into(),
            false => format!("ended with {}", run.status),
        };
        let culprit = last_line.strip_prefix("seed ").and_then(|n| n.parse().ok());
        let seed = culprit.unwrap_or(self.seed);
        bail!(
            "{self}: {ending} at seed {seed}\n{}the whole process: {}\nthat program alone: {}",
            run.stderr,
            self.shell_line(self.seed, self.steals),
            self.shell_line(seed, 0),
        )
    }

    fn variables(&self) -> Vec<(&'static str, OsString)> {
        let mut variables = self.runtime.environment(Loading::Linked);
        variables.push(("CILK_NWORKERS", self.workers.to_string().into()));
        // glibc would count the blocks in its per-thread caches as in use.
        variables.push(("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0".into()));
        if self.is_chaos {
            variables.push(("CARACAL_CHAOS_SEED", self.seed.to_string().into()));
        }
        if self.is_eager {
            variables.push(("CARACAL_SPAWN", "eager".into()));
        }
        variables
    }

    fn shell_line(&self, seed: u64, steals: u64) -> String {
        let settings: String = (self.variables().iter())
            .map(|(name, value)| format!("{name}={} ", quote(value)))
            .collect();
        format!("{settings}{} {seed} {steals}", quote(&self.built.path))
    }
}

impl fmt::Display for Trial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let library = if self.is_chaos { "chaos" } else { "normal" };
        let spawns = if self.built.is_recompiled && !self.is_eager { "hidden" } else { "eager" };
        let (build, workers) = (&self.built.name, self.workers);
        write!(f, "{build} {spawns:6} {library:6} {workers:3} workers")
    }
}
