//! The driver of `make bench`. `tools/bench/README.md` describes the method.

mod application;
mod measure;
mod plan;
mod programs;
mod report;
mod row;
mod workloads;

use std::collections::HashSet;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use measure::{Effort, Group};
use programs::Programs;
use report::Report;
use row::{Outcome, Row, Setup};

/// Compares Caracal with a reference libopencilk, and with other task runtimes, on two cores.
///
/// The status is 0 unless a program fails or gives a wrong answer. A missed target is only reported.
#[derive(Parser)]
struct Options {
    /// Measure only the rows whose names contain one of these (see --list)
    filters: Vec<String>,
    /// The libopencilk.so.1 to compare with, or its folder
    #[arg(long, value_name = "PATH", required_unless_present_any = ["check", "list"])]
    reference: Option<PathBuf>,
    /// Caracal's libopencilk.so.1, or its folder [default: BUILD/lib]
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
    /// Where make has built the library, the bitcode and the peers
    #[arg(long, default_value = "build")]
    build: PathBuf,
    /// Also time this OpenCilk program as one of the kernels. It may be repeated
    #[arg(long, value_name = "'PATH [ARGS]'")]
    program: Vec<String>,
    /// Also build this application, as C or C++, and time it and its build. It may be repeated
    #[arg(long, value_name = "'FILES AND FLAGS [-- ARGS]'")]
    source: Vec<String>,
    /// Runs of each side of a row [default: 7, or 3 with --quick]
    #[arg(long, value_name = "N")]
    pairs: Option<NonZero<u16>>,
    /// Fewer and shorter runs
    #[arg(long)]
    quick: bool,
    /// Print the tables as Markdown
    #[arg(long)]
    markdown: bool,
    /// Write the results and every sample, in seconds and bytes
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the main ratios as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Print the rows' names instead of measuring
    #[arg(long)]
    list: bool,
    /// Build the programs and print their commands, to repeat under a profiler
    #[arg(long)]
    commands: bool,
    /// Only check every program's answer, at a tiny size
    #[arg(long, conflicts_with_all = ["json", "chart", "markdown", "quick"])]
    check: bool,
}

impl Options {
    fn effort(&self) -> Effort {
        let (rounds, seconds) = match (self.check, self.quick) {
            (true, _) => (1, 0.0),
            (false, true) => (3, 0.04),
            (false, false) => (7, 0.1),
        };
        Effort {
            rounds: self.pairs.map_or(rounds, |pairs| pairs.get().into()),
            seconds,
            tiny: self.check,
        }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let given = options.program.iter().enumerate().map(|(nth, line)| workloads::given(nth, line));
    let sources = options.source.iter().map(|line| application::workload(line));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let mut rows = select(plan::rows(&Vec::from_iter(given), &sources), &options.filters)?;
    let order = Vec::from_iter(rows.iter().map(Row::name));
    if options.list {
        return print(&String::from_iter(rows.iter().map(|r| r.name() + "\n")));
    }
    // A bad path should not cost a whole run. An existing file keeps its contents until the end.
    for path in [&options.json, &options.chart].into_iter().flatten() {
        let opened = fs::File::options().create(true).append(true).open(path);
        opened.with_context(|| cannot_write(path))?;
    }

    let ours = (options.runtime.clone()).unwrap_or_else(|| options.build.join("lib"));
    let reference = options.reference.as_ref().unwrap_or(&ours);
    let mut programs = Programs::new(&ours, reference, &options.build)?;
    drop_unavailable(&mut rows, &programs)?;
    if options.check {
        // Rows that differ only in size have the same tiny one.
        let mut seen = HashSet::new();
        let key = |setup: Setup| (setup.workload.tiny, setup.contender, setup.workers);
        rows.retain(|row| seen.insert([row.ours, row.baseline].map(key)));
    }
    let (groups, effort) = (Group::all(rows), options.effort());
    eprintln!("building the programs");
    let commands = groups.iter().map(|g| g.commands(&mut programs, effort));
    let commands = commands.collect::<Result<Vec<_>>>()?;
    if options.commands {
        let lines = commands.iter().flatten().map(measure::shell_line);
        return print(&String::from_iter(lines.map(|line| line + "\n")));
    }

    let method = format!(
        "{}; {} rounds; programs lowered as by OpenCilk {}.\nOurs: {}\nReference: {}",
        keep_to_two_cores()?,
        effort.rounds,
        programs.release,
        programs.ours.library().display(),
        programs.reference.library().display(),
    );
    let count = commands.iter().flatten().count();
    let (mut outcomes, failures) = measure_all(&groups, commands, effort);
    outcomes.sort_by_cached_key(|Outcome { row, .. }| {
        let name = row.name();
        (row.section, order.iter().position(|other| *other == name))
    });
    if !options.check {
        publish(&Report { method, outcomes }, &options)?;
    }
    ensure!(failures == 0, "{failures} of {} cases failed", groups.len());
    eprintln!("all {count} setups ran and passed their checks");
    Ok(())
}

fn select(mut rows: Vec<Row>, filters: &[String]) -> Result<Vec<Row>> {
    for filter in filters {
        let matches = rows.iter().any(|row| row.name().contains(filter));
        ensure!(matches, "no row's name contains {filter:?}: see --list");
    }
    rows.retain(|row| filters.is_empty() || filters.iter().any(|f| row.name().contains(f)));
    Ok(rows)
}

fn drop_unavailable(rows: &mut Vec<Row>, programs: &Programs) -> Result<()> {
    let lack = |row: &Row| (programs.lacks(&row.ours)).or_else(|| programs.lacks(&row.baseline));
    for need in std::collections::BTreeSet::from_iter(rows.iter().filter_map(lack)) {
        eprintln!("leaving out the rows that need {need}");
    }
    rows.retain(|row| lack(row).is_none());
    ensure!(!rows.is_empty(), "nothing is left to measure");
    Ok(())
}

/// The targets are for two cores, eight workers included. Returns a description of the two.
fn keep_to_two_cores() -> Result<String> {
    let (this, mut chosen) = (Pid::from_raw(0), CpuSet::new());
    let allowed = sched_getaffinity(this)?;
    let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
    let cpus = Vec::from_iter(cpus.take(2));
    cpus.iter().try_for_each(|&cpu| chosen.set(cpu))?;
    sched_setaffinity(this, &chosen)?;
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let model = (info.lines()).find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    Ok(format!("CPUs {cpus:?} of {model}"))
}

/// A failure is printed and counted, and costs only its own group's rows.
fn measure_all(
    groups: &[Group],
    commands: Vec<Vec<Command>>,
    effort: Effort,
) -> (Vec<Outcome>, usize) {
    const CLEAR_LINE: &str = "\r\x1b[K";
    let is_terminal = io::stderr().is_terminal();
    let (mut outcomes, mut failures) = (Vec::new(), 0);
    for (index, (group, mut commands)) in groups.iter().zip(commands).enumerate() {
        let place = format!("[{}/{}] {}", index + 1, groups.len(), group.name());
        let measured = group.measure(&mut commands, effort, |step| {
            if is_terminal {
                eprint!("{CLEAR_LINE}{place}: run {}/{}", step.done + 1, step.total);
            } else if step.done == 0 && !effort.tiny {
                eprintln!("{place}");
            }
        });
        if is_terminal {
            eprint!("{CLEAR_LINE}");
        }
        match measured {
            Ok(measured) => outcomes.extend(measured),
            Err(error) => {
                eprintln!("{place} FAILED: {error:#}");
                failures += 1;
            }
        }
    }
    (outcomes, failures)
}

fn publish(report: &Report, options: &Options) -> Result<()> {
    if let Some(path) = &options.json {
        fs::write(path, format!("{:#}\n", report.json())).with_context(|| cannot_write(path))?;
    }
    if let Some(path) = &options.chart {
        fs::write(path, report.chart()).with_context(|| cannot_write(path))?;
    }
    print(&report.tables(options.markdown))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn print(text: &str) -> Result<()> {
    Ok(io::stdout().write_all(text.as_bytes())?)
}
