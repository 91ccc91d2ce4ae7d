//! What a check is, and what checks share. One fails by panicking.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use caracal_abi_tests::process::{self, Finished};
use caracal_abi_tests::suite::{Skipped, Suite, Target, Verdict};
use caracal_abi_tests::{Compiler, Link, Stdlib, Unit, suite_dir};

/// What the checks run on.
pub struct Fixture {
    pub suite: Suite,
    /// The folder that `make` builds in.
    pub build: PathBuf,
}

static FIXTURE: OnceLock<Fixture> = OnceLock::new();

thread_local! {
    /// During a check, what its panic has said.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

impl Fixture {
    /// Call this before any check is judged.
    pub fn set_up(self) -> &'static Suite {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANIC.with_borrow_mut(|said| match said {
                Some(text) => *text = info.to_string(),
                None => usual(info),
            });
        }));
        &FIXTURE.get_or_init(|| self).suite
    }
}

fn fixture() -> &'static Fixture {
    FIXTURE.get().expect("the runner sets the fixture up")
}

pub struct Check {
    pub name: String,
    pub can_be_emulated: bool,
    pub body: Box<dyn Fn() + Send + Sync>,
}

impl Check {
    pub fn new(name: impl Into<String>, body: impl Fn() + Send + Sync + 'static) -> Self {
        Self { name: name.into(), can_be_emulated: false, body: Box::new(body) }
    }

    pub fn judge(&self) -> Verdict {
        PANIC.set(Some(String::new()));
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            fixture().suite.tests_caracal().unwrap_or_else(|reason| skip(reason));
            if target().arch.is_some() && !self.can_be_emulated {
                skip("cannot be emulated");
            }
            needed(library("libopencilk.so.1"), "libs");
            (self.body)();
        }));
        let report = PANIC.take().unwrap_or_default();
        match result.map_err(|payload| payload.downcast::<Skipped>()) {
            Ok(()) => Verdict::Passed { runs: 1 },
            Err(Ok(skipped)) => Verdict::Skipped { reason: skipped.0 },
            Err(Err(_)) => Verdict::Failed { options: String::new(), report },
        }
    }
}

/// Defines `checks`, which gives each function as the case `PREFIX:function`.
macro_rules! checks {
    ($prefix:literal: $($function:ident),+ $(,)?) => {
        pub fn checks() -> Vec<$crate::checks::Check> {
            vec![$($crate::checks::Check::new(concat!($prefix, ":", stringify!($function)), $function)),+]
        }
    };
}
pub(super) use checks;

pub fn skip(reason: impl ToString) -> ! {
    panic::resume_unwind(Box::new(Skipped(reason.to_string())))
}

/// Skips the check unless `make GOAL` has built `path`.
pub fn needed(path: PathBuf, goal: &str) -> PathBuf {
    if !path.exists() {
        skip(format!("there is no {}: run `make {goal}`", path.display()));
    }
    path
}

pub fn target() -> &'static Target {
    &fixture().suite.target
}

/// Whether the runner was told to build each file just once.
pub fn builds_once() -> bool {
    fixture().suite.selection.one_build
}

pub fn build_dir() -> &'static Path {
    &fixture().build
}

pub fn library(name: &str) -> PathBuf {
    target().runtime.library().with_file_name(name)
}

/// Builds a C or C++ program with the headers. `flags` are for both compiling and linking.
pub fn stock_build(compiler: &str, source: &Path, flags: &str) -> PathBuf {
    let stock = target().stock(Compiler::parse(compiler).unwrap());
    let flags = Vec::from_iter(flags.split_whitespace().map(String::from));
    let object = stock.compile(source, &flags).unwrap();
    stock.link(&[object], Unit::new(source, 0).is_cxx(), &flags, &target().runtime).unwrap()
}

/// How to build a program with the conformance suite's lowering.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// For both compiling and linking.
    pub flags: &'a [&'a str],
    pub link_flags: &'a [&'a str],
    pub archives: bool,
}

/// Builds a file of `programs/`, or one given by its full path, as the oldest release under test would.
pub fn build_with(source: impl AsRef<Path>, options: Options) -> PathBuf {
    let toolchain = &fixture().suite.toolchains[0];
    let mut unit = Unit::new(suite_dir().join("programs").join(source), 2);
    unit.flags = options.flags.iter().map(ToString::to_string).collect();
    let mut link = Link::new(vec![toolchain.compile(&unit).unwrap()], &target().runtime);
    link.stdlib = unit.is_cxx().then_some(Stdlib::Gnu);
    link.flags = options.flags.iter().chain(options.link_flags).map(ToString::to_string).collect();
    link.archives = options.archives;
    toolchain.link(&link).unwrap()
}

pub fn build(source: &str) -> PathBuf {
    build_with(source, Options::default())
}

/// A command that finds our libraries, has two workers and inherits no setting.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = target().command(program, [("LD_LIBRARY_PATH", library(""))]);
    command.env("CILK_NWORKERS", "2");
    command
}

/// Runs a command to its end, with a time-out.
pub fn attempt(command: &mut Command) -> Finished {
    process::run(command, Duration::from_secs(300)).unwrap()
}

/// The same, for a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    let output = attempt(command);
    succeeded(command, output)
}

#[track_caller]
pub fn succeeded(command: &Command, output: Finished) -> Finished {
    let Finished { status, timed_out, stdout, stderr, .. } = &output;
    let ending = if *timed_out { "timed out".into() } else { status.to_string() };
    assert!(status.success(), "{ending}\n{stdout}{stderr}ran: {}", process::shell_line(command));
    output
}

/// The number that follows `label` in what `CARACAL_STATS` printed.
#[track_caller]
pub fn statistic(report: &str, label: &str) -> f64 {
    let number = |rest: &str| rest.split([' ', ',', '\n']).find(|it| !it.is_empty())?.parse().ok();
    report.split(label).skip(1).find_map(number).unwrap_or_else(|| panic!("no {label} in {report}"))
}
