//! The runner of every test of the library and its headers. docs/conformance.md is its manual.

mod checks;
mod soak;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use caracal_abi_tests::case::{self, Filter, Source};
use caracal_abi_tests::matrix::Selection;
use caracal_abi_tests::suite::{Builds, Suite, Target, Verdict};
use caracal_abi_tests::{Release, Runtime, Steps, Toolchain, project_dir, quote, suite_dir};
use checks::{Check, Fixture};
use clap::Parser;

/// Tests Caracal, or checks another libopencilk against programs lowered as OpenCilk 2.0, 2.1 and
/// 3.0 lower them.
#[derive(Parser)]
#[command(name = "abi-tests")]
struct Options {
    #[command(flatten)]
    filter: Filter,
    /// Leave out the cases that are for Caracal alone
    #[arg(long)]
    conformance: bool,
    /// The library to test, or its folder [default: build/lib]
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
    /// Where the personality and pedigree libraries are [default: beside the runtime]
    #[arg(long, value_name = "DIR")]
    companions: Option<PathBuf>,
    /// Where `make` has put the bitcode and the chaos library [default: build]
    #[arg(long, value_name = "DIR")]
    build: Option<PathBuf>,
    /// Inline DIR/[opencilk-]<release>/lib/<triple>/libopencilk-abi.bc instead of the frozen steps
    #[arg(long, value_name = "DIR")]
    abi_bitcode: Option<PathBuf>,
    /// Build the cases with this OpenCilk clang and the real keywords
    #[arg(long, value_name = "CLANG", conflicts_with = "abi_bitcode")]
    opencilk: Option<PathBuf>,
    /// Cross-compile for this architecture and run under qemu-user
    #[arg(long, value_parser = ["aarch64"])]
    arch: Option<String>,
    /// Run each program under this command [default with --arch: abi-tests/qemu-<ARCH>]
    #[arg(long, value_name = "COMMAND")]
    emulator: Option<String>,
    /// The commits whose programs must still work
    #[arg(long, value_name = "COMMIT", value_delimiter = ',')]
    #[arg(default_values = include_str!("../released.txt").lines())]
    released: Vec<String>,
    /// Take the cases from DIR/<area>/ instead of the suite's own
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// Run the cases marked "beyond upstream" even if the runtime is not Caracal
    #[arg(long)]
    beyond_upstream: bool,
    /// Fail a case that is skipped for any reason but these, which are separated by semicolons
    #[arg(long, value_name = "REASONS", value_delimiter = ';')]
    expected_skips: Option<Vec<String>>,
    /// Print the names of the cases and stop
    #[arg(long)]
    list: bool,
    /// How many files to work on at once [default: the number of CPUs]
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "Matrix")]
    selection: Selection,
    #[command(flatten, next_help_heading = "Soak")]
    soak: soak::Options,
}

/// What one thread takes at a time. A file's cases stay together, since they share builds.
enum Job {
    Check(Check),
    File(Box<Source>),
}

impl Job {
    fn names(&self) -> Vec<&str> {
        match self {
            Self::Check(check) => vec![&check.name],
            Self::File(source) => source.cases.iter().map(|case| &*case.name).collect(),
        }
    }
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("abi-tests: {error:#}");
        ExitCode::from(2)
    })
}

fn run(options: &Options) -> Result<ExitCode> {
    let jobs = options.jobs()?;
    ensure!(!jobs.is_empty(), "no case matches: --list shows their names");
    if options.list {
        jobs.iter().flat_map(Job::names).for_each(|name| println!("{name}"));
        return Ok(ExitCode::SUCCESS);
    }

    let suite = Fixture { suite: options.suite()?, build: options.build_folder()? }.set_up();
    let threads = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    judge_all(suite, &jobs, threads, |name, verdict, time| match verdict {
        Verdict::Passed { runs } => {
            passed += 1;
            println!("passed   {name} ({runs} runs, {:.1} s)", time.as_secs_f64());
        }
        Verdict::Skipped { reason } if !options.may_skip(&reason) => {
            failed += 1;
            println!("FAILED   {name}\n    it was skipped unexpectedly: {reason}");
        }
        Verdict::Skipped { reason } => {
            skipped += 1;
            println!("skipped  {name} ({reason})");
        }
        Verdict::Failed { options: narrowed, report } => {
            failed += 1;
            println!("FAILED   {name}");
            report.lines().for_each(|line| println!("    {line}"));
            println!("    again: {} {narrowed} {}", options.invocation(suite), quote(name));
        }
    });
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Reports each case as it ends.
fn judge_all(
    suite: &Suite,
    jobs: &[Job],
    threads: NonZeroUsize,
    mut report: impl FnMut(&str, Verdict, Duration),
) {
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().expect("nothing panics under this lock").next();
    let (sender, verdicts) = mpsc::channel();
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads.get().min(jobs.len())) {
            scope.spawn(move || {
                while let Some(job) = next() {
                    let mut builds = Builds::default();
                    for (nth, name) in job.names().into_iter().enumerate() {
                        let start = Instant::now();
                        let verdict = match job {
                            Job::Check(check) => check.judge(),
                            Job::File(it) => suite.judge(it, &it.cases[nth], &mut builds),
                        };
                        let sent = sender.send((name, verdict, start.elapsed()));
                        sent.expect("the receiver outlives the senders");
                    }
                }
            });
        }
        verdicts.iter().for_each(|(name, verdict, time)| report(name, verdict, time));
    });
}

impl Options {
    fn jobs(&self) -> Result<Vec<Job>> {
        let mut checks = match self.conformance || self.cases.is_some() {
            true => Vec::new(),
            false => checks::all(&self.released, self.soak),
        };
        checks.retain(|check| self.filter.admits(&check.name));
        let root = self.cases.clone().unwrap_or_else(|| suite_dir().join("cases"));
        let mut sources = case::discover(&root, &self.filter)?;
        sources.retain(|source| !(self.conformance && source.build.caracal_only));
        let files = sources.into_iter().map(Box::new).map(Job::File);
        Ok(checks.into_iter().map(Job::Check).chain(files).collect())
    }

    fn may_skip(&self, reason: &str) -> bool {
        self.expected_skips.as_ref().is_none_or(|reasons| reasons.iter().any(|it| it == reason))
    }

    fn build_folder(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(self.build.clone().unwrap_or_else(|| project_dir().join("build")))?)
    }

    fn suite(&self) -> Result<Suite> {
        let path = self.runtime.clone().map_or_else(Runtime::ours, Ok)?;
        let runtime = Runtime::open(&path, self.companions.as_deref())?;
        println!("testing {}", runtime.library().display());
        let (steps, releases) = match (&self.abi_bitcode, &self.opencilk) {
            (Some(folder), _) => (Steps::Bitcode(folder.clone()), Release::RECOMPILABLE.to_vec()),
            (_, Some(clang)) => {
                (Steps::Compiler(clang.clone()), vec![Toolchain::release_of(clang)?])
            }
            _ => (Steps::Frozen, Release::ALL.to_vec()),
        };
        let chosen = &self.selection.release;
        let mut toolchains = Vec::new();
        for release in releases.into_iter().filter(|r| chosen.is_empty() || chosen.contains(r)) {
            if let Some(symbol) = runtime.lacks(release) {
                let reason = format!("the runtime does not export {symbol}");
                ensure!(self.may_skip(&reason), "release {release} would be skipped: {reason}");
                println!("skipping release {release}: {reason}");
            } else {
                toolchains.push(Toolchain::new(release, &steps, self.arch.as_deref())?);
            }
        }
        ensure!(!toolchains.is_empty(), "no release is left to test");
        let mut selection = self.selection.clone();
        if self.arch.is_some() {
            // The cross toolchain has no libc++.
            selection.stdlib = vec![caracal_abi_tests::Stdlib::Gnu];
        }
        let qemu = self.arch.iter().map(|arch| format!("{}/qemu-{arch}", suite_dir().display()));
        let emulator = match &self.emulator {
            Some(line) => shlex::split(line).context("--emulator has an open quotation")?,
            None => qemu.collect(),
        };
        // Another architecture's build has no command of its own.
        let native =
            if self.arch.is_some() { project_dir().join("build") } else { self.build_folder()? };
        let compiler = native.join("bin/caracal-cc");
        Ok(Suite {
            target: Target { runtime, arch: self.arch.clone(), emulator, compiler },
            toolchains,
            steps,
            selection,
            beyond_upstream: self.beyond_upstream,
        })
    }

    /// This command, less its filters and its choice of matrix.
    fn invocation(&self, suite: &Suite) -> String {
        let runtime = quote(suite.target.runtime.library());
        let mut line = format!("cargo run -p caracal-abi-tests -- --runtime {runtime}");
        for (flag, value) in [
            ("companions", &self.companions),
            ("abi-bitcode", &self.abi_bitcode),
            ("opencilk", &self.opencilk),
            ("arch", &self.arch.clone().map(PathBuf::from)),
            ("emulator", &self.emulator.clone().map(PathBuf::from)),
            ("build", &self.build),
            ("cases", &self.cases),
        ] {
            line.extend(value.iter().map(|value| format!(" --{flag} {}", quote(value))));
        }
        line.extend(self.beyond_upstream.then_some(" --beyond-upstream"));
        line
    }
}
