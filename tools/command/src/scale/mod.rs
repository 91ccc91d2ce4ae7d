//! `caracal scale`: times a program with 1 to P workers, and predicts its speed-up with more.

mod cores;
mod input;
mod load;
mod prediction;
mod repeats;

use crate::options::{self, Program};
use crate::report::printable;
use crate::run::Hindrances;
use crate::runtime::Runtime;
use anyhow::{Context, Result, ensure};
use caracal_timing::chart::{self, Series};
use caracal_timing::{Progress, Run, Summary, interleave};
use input::Input;
use load::Load;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use prediction::{MOST_WORKERS, Prediction};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Options {
    /// Report work, span and parallelism; with -j, --rounds or --svg, then time it too
    ///
    /// It also prints bounds on the speed-up with up to 256 workers, and the spawns and loops that make up
    /// most of the span. Build the program with `caracal cc -fcilktool=cilkscale`, or with the headers and
    /// -DCARACAL_CILKSCALE.
    #[arg(long, conflicts_with = "reference")]
    predict: bool,
    /// Measure N times, and take each task at its fastest [default: until the figures settle]
    #[arg(long, value_name = "N", requires = "predict")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    repeat: Option<u16>,
    /// The most workers to try [default: the processors available]
    #[arg(short = 'j', long, value_name = "P", value_parser = options::workers)]
    workers: Option<usize>,
    /// How many times to run with each number of workers [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Also time on this libopencilk.so.1, or on the one in this folder
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Plot the speed-up
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Give up if one run takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    #[command(flatten)]
    program: Program,
}

const US: Pid = Pid::from_raw(0);
const LABELS: [&str; 2] = ["Caracal", "reference"];

/// One runtime's seconds, by the number of workers less one, then by round.
type Times = Vec<Vec<f64>>;

pub fn main(options: &Options) -> Result<u8> {
    let name = printable(options.program.name().display());
    let hindrances = Hindrances::of(&options.program);
    if let Some(reason) = hindrances.not_replaceable {
        ensure!(options.reference.is_none(), "cannot compare runtimes: {name} {reason}");
        eprintln!("caracal: {name} {reason}");
    }
    let mut runtimes = vec![Runtime::ours()?];
    runtimes.extend(options.reference.as_deref().map(Runtime::at).transpose()?);
    let unwritable = |path: &Path| format!("cannot write {}", path.display());
    if let Some(path) = &options.svg {
        // Better now than after the runs. An earlier plot stays until there is a new one.
        let is_new = !path.exists();
        File::options().create(true).append(true).open(path).with_context(|| unwritable(path))?;
        if is_new {
            fs::remove_file(path)?;
        }
    }

    let (preload, input) = (!hindrances.refuses_preloads, Input::ours()?);
    let prediction =
        options.predict.then(|| predict(options, &runtimes[0], preload, &input)).transpose()?;
    if let Some(prediction) = &prediction {
        prediction.write(&mut io::stdout())?;
        if options.workers.is_none() && options.rounds.is_none() && options.svg.is_none() {
            return Ok(0);
        }
        writeln!(io::stdout())?;
    }
    let (times, loads) = measure(options, &runtimes, preload, &input)?;
    write_table(&times, &mut io::stdout())?;
    load::warning(&loads).inspect(|warning| eprintln!("caracal: {warning}"));
    if let Some(path) = &options.svg {
        let svg = plot(&options.program, &times, prediction.as_ref());
        fs::write(path, svg).with_context(|| unwritable(path))?;
    }
    Ok(0)
}

impl Options {
    fn command(&self, runtime: &Runtime, preload: bool) -> Result<Command> {
        let mut command = Command::new(self.program.name());
        command.args(&self.program.words[1..]).envs(runtime.variables(preload)?);
        command.envs(self.program.stack_variable());
        Ok(command)
    }

    fn run(&self, command: &mut Command, input: &Input) -> Result<Run> {
        command.stdin(input.for_a_run()?);
        let time_out = self.timeout.map_or(Duration::MAX, Duration::from_secs);
        caracal_timing::run_quietly(command, time_out)?.succeeded()
    }
}

fn predict(
    options: &Options,
    runtime: &Runtime,
    preload: bool,
    input: &Input,
) -> Result<Prediction> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let report = folder.path().join("report");
    let name = printable(options.program.name().display());
    repeats::measure(options.repeat, |is_repeat| {
        File::create(&report)?;
        // src/tools/work_span/earlier.rs says what this is for.
        let _taken = tempfile::Builder::new().prefix("taken").rand_bytes(0).tempdir_in(&folder)?;
        let mut command = options.command(runtime, preload)?;
        command.env(prediction::VARIABLE, &report).env(prediction::RUNS_VARIABLE, folder.path());
        // The loader's work at a function's first call is in the same stretch every time. A program
        // that needs lazy binding still has its first run.
        if is_repeat && std::env::var_os("LD_BIND_NOW").is_none() {
            command.env("LD_BIND_NOW", "1");
        }
        options.run(&mut command, input)?;
        Prediction::read(&report, &name)
    })
}

/// The loads are by the number of workers less one.
fn measure(
    options: &Options,
    runtimes: &[Runtime],
    preload: bool,
    input: &Input,
) -> Result<(Vec<Times>, Vec<Load>)> {
    let mask = sched_getaffinity(US)?;
    let allowed = Vec::from_iter((0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)));
    let processors = cores::physical_first(Path::new("/sys/devices/system/cpu"), &allowed);
    let available = std::thread::available_parallelism()?.get();
    let most = options.workers.filter(|&count| count > 0).unwrap_or(available);
    if most > available {
        eprintln!("caracal: past {available}, workers will have to share processors");
    }

    // Runtimes take turns within a number of workers, so the runs to be compared are neighbours.
    let contender = |index: usize| (index % runtimes.len(), index / runtimes.len() + 1);
    let describe = |index| {
        let (runtime, workers) = contender(index);
        format!("{}, {workers} worker{}", LABELS[runtime], if workers == 1 { "" } else { "s" })
    };
    let (start, end) = if io::stderr().is_terminal() { ("\r\x1b[K", "") } else { ("", "\n") };
    let progress = |step: Progress| {
        eprint!("{start}[{}/{}] {}{end}", step.done + 1, step.total, describe(step.contender));
    };
    let (rounds, mut loads) = (options.rounds.unwrap_or(3).into(), vec![Load::default(); most]);
    let seconds = interleave(most * runtimes.len(), rounds, progress, |index| {
        let (runtime, workers) = contender(index);
        // The program inherits our mask.
        let (mut mask, used) = (CpuSet::new(), &processors[..workers.min(processors.len())]);
        used.iter().try_for_each(|&cpu| mask.set(cpu))?;
        sched_setaffinity(US, &mask)?;
        let mut command = options.command(&runtimes[runtime], preload)?;
        command.env("CILK_NWORKERS", workers.to_string()).env(prediction::VARIABLE, "off");
        let busy_time = || load::busy_time(&fs::read_to_string("/proc/stat").ok()?, used);
        let before = busy_time();
        let run = options.run(&mut command, input).with_context(|| describe(index))?;
        if let Some((before, after)) = before.zip(busy_time()) {
            loads[workers - 1].add(used.len(), run.wall, after.saturating_sub(before), run.cpu);
        }
        anyhow::Ok(run.wall.as_secs_f64())
    });
    eprint!("{start}");
    let seconds = seconds?;
    let of_runtime = |first| seconds.iter().skip(first).step_by(runtimes.len()).cloned().collect();
    Ok(((0..runtimes.len()).map(of_runtime).collect(), loads))
}

/// The median of the rounds' ratios.
fn ratio(numerators: &[f64], denominators: &[f64]) -> f64 {
    Summary::of_ratios(numerators, denominators).expect("there is at least one round").median
}

fn write_table(times: &[Times], out: &mut impl Write) -> io::Result<()> {
    const COLUMNS: &str = "   seconds  spread  speed-up  efficiency";
    if times.len() > 1 {
        writeln!(out, "{:10}{:width$}{}", "", LABELS[0], LABELS[1], width = COLUMNS.len())?;
    }
    let last = if times.len() > 1 { "  reference/Caracal" } else { "" };
    writeln!(out, "workers{}{last}", COLUMNS.repeat(times.len()))?;
    for row in 0..times[0].len() {
        let workers = row + 1;
        write!(out, "{workers:7}")?;
        for times in times {
            let Summary { median, low, high } =
                Summary::of(times[row].iter().copied()).expect("there is at least one round");
            let speed_up = ratio(&times[0], &times[row]);
            let spread = 100.0 * (high - low) / median;
            let efficiency = 100.0 * speed_up / workers as f64;
            write!(out, "{median:10.3}{spread:7.0}%{speed_up:10.2}{efficiency:11.0}%")?;
        }
        if let [ours, reference] = times {
            write!(out, "{:19.2}", ratio(&reference[row], &ours[row]))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn plot(program: &Program, times: &[Times], prediction: Option<&Prediction>) -> String {
    let series = times.iter().zip(LABELS).map(|(times, label)| Series {
        label: label.into(),
        points: (1..).zip(times).map(|(workers, row)| (workers, ratio(&times[0], row))).collect(),
    });
    let title = program.words.join(" ".as_ref());
    let (title, series) = (title.to_string_lossy(), Vec::from_iter(series));
    let Some(Prediction { figures, doubt, .. }) = prediction else {
        return chart::speed_up(&title, &series);
    };
    let bound = |label: String, at: &dyn Fn(usize) -> f64| Series {
        label,
        points: (1..=MOST_WORKERS.max(times[0].len()))
            .map(|workers| (workers, at(workers)))
            .collect(),
    };
    let or_more = if doubt.is_some() { " or more" } else { "" };
    let bounds = [
        bound(format!("at most: the parallelism is {:.1}{or_more}", figures.parallelism()), &|n| {
            figures.at_most(n)
        }),
        bound("at least, if only work and burdened span limit it".into(), &|n| figures.at_least(n)),
    ];
    chart::bounds::speed_up(&title, &series, &bounds)
}
