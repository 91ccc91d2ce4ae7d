//! Runs the setups of related rows in interleaved rounds.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use caracal_abi_tests::quote;
use caracal_timing::{Progress, interleave, run};
use serde_json::Value;

use crate::programs::Programs;
use crate::row::{Contender, Outcome, Row, Sample, Setup, Timing};

const TIME_OUT: Duration = Duration::from_secs(120);
/// A process that lives for a millisecond is cheap to repeat, and needs it.
const START_UPS_PER_ROUND: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub rounds: usize,
    /// The usual period for which a program repeats its step.
    pub seconds: f64,
    pub tiny: bool,
}

/// Rows on one workload with one number of workers. They share their runs.
pub struct Group {
    rows: Vec<Row>,
    setups: Vec<Setup>,
}

impl Group {
    pub fn all(rows: Vec<Row>) -> Vec<Self> {
        let key = |row: &Row| (row.ours.workload, row.ours.workers);
        let mut groups: Vec<Self> = Vec::new();
        for row in rows {
            let found = groups.iter().position(|g| key(&g.rows[0]) == key(&row));
            let index = found.unwrap_or_else(|| {
                let (rows, setups) = (Vec::new(), Vec::new());
                groups.push(Self { rows, setups });
                groups.len() - 1
            });
            let group = &mut groups[index];
            group.rows.push(row);
            for setup in [row.baseline, row.ours] {
                if !group.setups.contains(&setup) {
                    group.setups.push(setup);
                }
            }
        }
        groups
    }

    pub fn name(&self) -> String {
        format!("{}/{}w", self.setups[0].workload.name, self.setups[0].workers)
    }

    /// One for each setup. This builds whatever they need.
    pub fn commands(&self, programs: &mut Programs, effort: Effort) -> Result<Vec<Command>> {
        let command = |setup: &Setup| {
            let (mut command, workload) = (programs.command(setup)?, setup.workload);
            let seconds = match workload.timing {
                Timing::Steps(periods) => effort.seconds * f64::from(periods),
                Timing::Process => 0.0,
                Timing::Given | Timing::Application | Timing::Compiling => return Ok(command),
            };
            let words = match effort.tiny {
                true => workload.tiny,
                false => workload.command,
            };
            command.arg(seconds.to_string()).args(words.split(' '));
            Ok(command)
        };
        self.setups.iter().map(command).collect()
    }

    pub fn measure(
        &self,
        commands: &mut [Command],
        effort: Effort,
        progress: impl FnMut(Progress),
    ) -> Result<Vec<Outcome>> {
        let timing = self.setups[0].workload.timing;
        let rounds = match timing {
            Timing::Process => effort.rounds * START_UPS_PER_ROUND,
            _ => effort.rounds,
        };
        let samples = interleave(commands.len(), rounds, progress, |which| {
            sample(&mut commands[which], self.setups[which])
                .with_context(|| shell_line(&commands[which]))
        })?;
        let of = |setup| {
            let index = self.setups.iter().position(|&other| other == setup);
            samples[index.expect("a group has its rows' setups")].clone()
        };
        let outcome = |&row: &Row| Outcome { row, baseline: of(row.baseline), ours: of(row.ours) };
        Ok(self.rows.iter().map(outcome).collect())
    }
}

/// The command as one would type it.
pub fn shell_line(command: &Command) -> String {
    let setting = |(name, value): (&std::ffi::OsStr, Option<_>)| {
        Some(format!("{}={}", name.display(), quote(value?)))
    };
    let mut words = Vec::from_iter(command.get_envs().filter_map(setting));
    words.push(quote(command.get_program()));
    words.extend(command.get_args().map(quote));
    words.join(" ")
}

fn sample(command: &mut Command, setup: Setup) -> Result<Sample> {
    /// Some applications race on purpose.
    const HAS_RACED: Option<i32> = Some(66);

    let (run, timing) = (run(command, TIME_OUT)?, setup.workload.timing);
    let is_excused = setup.contender == Contender::Checked && run.status.code() == HAS_RACED;
    let run = if is_excused { run } else { run.succeeded()? };
    let whole = Sample {
        mean: run.wall.as_secs_f64(),
        median: run.wall.as_secs_f64(),
        cpu: run.cpu.as_secs_f64(),
        peak_bytes: run.peak_bytes as f64,
    };
    if matches!(timing, Timing::Given | Timing::Application | Timing::Compiling) {
        return Ok(whole);
    }
    let unreadable = || format!("unexpected output: {}", run.stdout);
    let report: Value = serde_json::from_str(&run.stdout).with_context(unreadable)?;
    let figure = |name| report[name].as_f64().with_context(unreadable);
    let (mean, peak_bytes) = (figure("mean")?, figure("peak")?);
    Ok(match timing {
        Timing::Process => Sample { peak_bytes, ..whole },
        _ => Sample {
            mean,
            median: report["median"].as_f64().unwrap_or(mean),
            cpu: figure("cpu")?,
            peak_bytes,
        },
    })
}
