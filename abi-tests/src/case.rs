//! Finds the cases and reads what each needs from its `//@` directives.
//! `docs/conformance.md` describes the directives.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use nix::sys::resource::Resource;
use nix::sys::signal::Signal;

use crate::{Compiler, Loading, Release, Stdlib};

/// One source file. Its cases share their builds.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub build: Build,
    pub cases: Vec<Case>,
}

/// How a source file is built. An empty list leaves the choice to the matrix.
#[derive(Debug, Default)]
pub struct Build {
    pub opt_levels: Vec<u8>,
    pub stdlibs: Vec<Stdlib>,
    pub loadings: Vec<Loading>,
    pub arch: Option<String>,
    pub cflags: Vec<String>,
    pub ldflags: Vec<String>,
    /// More of those, for only one of the two.
    pub program_ldflags: Vec<String>,
    pub part_ldflags: Vec<String>,
    pub exceptions: bool,
    pub pedigrees: bool,
    pub part: Option<Part>,
    /// More builds of the part, each by a release or, for `None`, with Caracal's headers.
    pub parts_by: Vec<Option<Release>>,
    pub without_runtime: bool,
    pub part_without_runtime: bool,
    pub frozen_only: bool,
    pub hand_lowered_only: bool,
    pub caracal_only: bool,
    /// The stock compilers that build it with Caracal's headers, in place of the lowering.
    pub compilers: Vec<Compiler>,
    /// More files for the same program, to be built in the same way or with the lowering.
    pub with: Vec<String>,
    pub with_lowered: Vec<String>,
}

/// What becomes of the shared object built from a source with `CASE_PART` defined.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// The program links with it.
    Linked,
    /// The program opens it.
    Opened,
    /// There is no program: a `run` command uses it.
    Only,
}

/// One way to run a program, and what must come of it.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// `area/file` or `area/file:scenario`.
    pub name: String,
    pub scenario: Option<String>,
    /// If there are any, the case is for these releases only.
    pub releases: Vec<Release>,
    pub workers: Vec<Workers>,
    pub forces_steals: bool,
    pub beyond_upstream: Option<String>,
    /// The same, for 2.0's runtime alone.
    pub beyond_upstream_2_0: Option<String>,
    /// Why the case cannot run under an emulator.
    pub native_only: Option<String>,
    pub env: Vec<(String, String)>,
    pub preload: Vec<String>,
    pub limits: Vec<(Resource, u64)>,
    pub command: Vec<String>,
    /// If there are any, the case is a run of the compiler with these flags.
    pub compile_only: Vec<String>,
    /// What one of that compiler's errors must say.
    pub refused: Option<String>,
    pub time_out: Option<Duration>,
    pub ending: Ending,
    pub stdout: Expected,
    pub stderr: Expected,
}

/// How the process must end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Success,
    /// In any way but success.
    Failure,
    Status(i32),
    Signal(Signal),
}

impl Ending {
    pub fn check(self, status: ExitStatus) -> Result<()> {
        let met = match self {
            Self::Success => status.success(),
            Self::Failure => !status.success(),
            Self::Status(code) => status.code() == Some(code),
            Self::Signal(signal) => status.signal() == Some(signal as i32),
        };
        ensure!(met, "ended with {status}, expected {self:?}");
        Ok(())
    }
}

/// A value of `CILK_NWORKERS`; `None` leaves it unset.
pub type Workers = Option<u32>;

pub fn parse_workers(word: &str) -> Result<Workers> {
    Ok(if word == "default" { None } else { Some(word.parse()?) })
}

/// What a stream must hold: exactly `lines`, unless there are fragments to look for.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    lines: String,
    fragments: Vec<String>,
    /// A fragment that must not come twice.
    once: Option<String>,
}

impl Expected {
    pub fn has_fragments(&self) -> bool {
        !self.fragments.is_empty()
    }

    pub fn check(&self, stream: &str, actual: &str, expand: impl Fn(&str) -> String) -> Result<()> {
        let exact = self.fragments.is_empty() || !self.lines.is_empty();
        ensure!(!exact || actual == self.lines, "{stream} is not {:?}", self.lines);
        for fragment in self.fragments.iter().map(|fragment| expand(fragment)) {
            ensure!(actual.contains(&fragment), "{stream} does not contain {fragment:?}");
        }
        if let Some(fragment) = &self.once {
            ensure!(actual.matches(fragment).count() == 1, "{stream} repeats {fragment:?}");
        }
        Ok(())
    }
}

/// Chooses cases by name.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Filter {
    /// Run only the cases whose names contain one of these
    pub filters: Vec<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "FILTER", value_delimiter = ',')]
    pub except: Vec<String>,
}

impl Filter {
    pub fn admits(&self, name: &str) -> bool {
        let has_any = |parts: &[String]| parts.iter().any(|part| name.contains(part));
        (self.filters.is_empty() || has_any(&self.filters)) && !has_any(&self.except)
    }
}

/// The C and C++ files one folder below `root`, by name, with the cases that `filter` admits. Other
/// files need not be well formed.
pub fn discover(root: &Path, filter: &Filter) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for area in fs::read_dir(root).with_context(|| format!("no cases in {}", root.display()))? {
        let area = std::path::absolute(area?.path())?;
        for file in area.read_dir().into_iter().flatten() {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "c" || extension == "cpp") {
                let stem = path.file_stem().unwrap_or_default().display();
                let name = format!("{}/{stem}", area.file_name().unwrap_or_default().display());
                match Source::parse(&name, &path, &fs::read_to_string(&path)?) {
                    Ok(mut source) => {
                        source.cases.retain(|case| filter.admits(&case.name));
                        sources.extend(Some(source).filter(|source| !source.cases.is_empty()));
                    }
                    Err(error) if filter.filters.iter().any(|f| f.starts_with(&name)) => {
                        return Err(error);
                    }
                    Err(error) if filter.admits(&name) => return Err(error),
                    Err(_) => {}
                }
            }
        }
    }
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(sources)
}

impl Source {
    fn parse(name: &str, path: &Path, text: &str) -> Result<Self> {
        let mut build = Build::default();
        let mut shared = Case { name: name.to_owned(), ..Case::default() };
        let mut cases: Vec<Case> = Vec::new();
        for (index, line) in text.lines().enumerate() {
            let Some(directive) = line.trim().strip_prefix("//@") else {
                continue;
            };
            let (key, value) = directive.split_once(':').unwrap_or((directive, ""));
            let (key, value) = (key.trim(), value.trim());
            let mut apply = || {
                if key == "scenario" {
                    let (name, scenario) = (format!("{name}:{value}"), Some(value.to_owned()));
                    ensure!(cases.iter().all(|case| case.name != name), "the name is taken");
                    cases.push(Case { name, scenario, ..shared.clone() });
                } else if !cases.last_mut().unwrap_or(&mut shared).set(key, value)? {
                    build.set(key, value, crate::Unit::new(path, 0).is_cxx())?;
                    ensure!(
                        cases.is_empty(),
                        "it is for the whole file: put it before any scenario"
                    );
                }
                Ok(())
            };
            apply().with_context(|| format!("{}:{}: `{key}`", path.display(), index + 1))?;
        }
        if cases.is_empty() {
            cases.push(shared);
        }
        let compiles = |case: &Case| !case.compile_only.is_empty();
        ensure!(
            cases.iter().all(|case| compiles(case) || case.refused.is_none()),
            "{}: `refused` needs `compile only`",
            path.display()
        );
        let for_headers =
            cases.iter().any(compiles) || build.with.len() + build.with_lowered.len() > 0;
        ensure!(
            !for_headers || !build.compilers.is_empty(),
            "{}: `compile only` and `with` need `headers`",
            path.display()
        );
        build.caracal_only |= !build.compilers.is_empty();
        Ok(Self { path: path.to_owned(), build, cases })
    }

    pub fn is_cxx(&self) -> bool {
        crate::Unit::new(&self.path, 0).is_cxx()
    }

    /// Fills in the placeholders that a directive can use before anything is built.
    pub fn expand(&self, word: &str) -> String {
        let folder = self.path.parent().expect("a case is in an area");
        word.replace("{dir}", &folder.to_string_lossy())
            .replace("{project}", &crate::project_dir().to_string_lossy())
    }

    /// A directive's flags, and then some more.
    pub fn flags(&self, own: &[String], more: &[&str]) -> Vec<String> {
        own.iter().map(|flag| self.expand(flag)).chain(more.iter().map(|&f| f.into())).collect()
    }
}

impl Build {
    fn set(&mut self, key: &str, value: &str, is_cxx: bool) -> Result<()> {
        match key {
            "opt" => self.opt_levels = list(value, |word| Ok(word.parse()?))?,
            "stdlib" => self.stdlibs = list(value, choice)?,
            "loading" => self.loadings = list(value, choice)?,
            "arch" => self.arch = Some(value.to_owned()),
            "cflags" => self.cflags.extend(words(value)?),
            "ldflags" => self.ldflags.extend(words(value)?),
            "program ldflags" => self.program_ldflags.extend(words(value)?),
            "part ldflags" => self.part_ldflags.extend(words(value)?),
            "exceptions" => self.exceptions = true,
            "pedigrees" => self.pedigrees = true,
            "part" => self.part = Some(choice(value)?),
            "parts by" => {
                self.parts_by = list(value, |it| (it != "headers").then(|| choice(it)).transpose())?
            }
            "without runtime" => self.without_runtime = true,
            "part without runtime" => self.part_without_runtime = true,
            "frozen only" => self.frozen_only = true,
            "hand-lowered only" => self.hand_lowered_only = true,
            "caracal only" => self.caracal_only = true,
            "headers" if value.is_empty() => self.compilers = Compiler::matrix(is_cxx),
            "keywords" if value.is_empty() => self.compilers = Compiler::matrix_for_keywords(),
            "headers" | "keywords" => self.compilers = list(value, Compiler::parse)?,
            "with" => self.with = words(value)?,
            "with lowered" => self.with_lowered = words(value)?,
            _ => bail!("no such directive"),
        }
        Ok(())
    }
}

impl Case {
    /// Returns false if `key` is not about running.
    fn set(&mut self, key: &str, value: &str) -> Result<bool> {
        match key {
            "releases" => self.releases = list(value, choice)?,
            "workers" => self.workers = list(value, parse_workers)?,
            "forces steals" => self.forces_steals = true,
            "beyond upstream" => self.beyond_upstream = Some(reason(value)?),
            "beyond upstream 2.0" => self.beyond_upstream_2_0 = Some(reason(value)?),
            "native only" => self.native_only = Some(reason(value)?),
            "env" => self.env.extend(list(value, assignment)?),
            "preload" => self.preload.extend(words(value)?),
            "ulimit" => self.limits.extend(list(value, limit)?),
            "run" => self.command = words(value)?,
            "compile only" => self.compile_only.extend(words(value)?),
            "refused" => self.refused = Some(reason(value)?),
            "timeout" => self.time_out = Some(Duration::from_secs(value.parse()?)),
            "status" if value == "failure" => self.ending = Ending::Failure,
            "status" => self.ending = Ending::Status(value.parse()?),
            "signal" => self.ending = Ending::Signal(value.parse()?),
            "stdout" => self.stdout.lines.extend([value, "\n"]),
            "stderr" => self.stderr.lines.extend([value, "\n"]),
            "stdout contains" => self.stdout.fragments.push(value.to_owned()),
            "stderr contains" => self.stderr.fragments.push(value.to_owned()),
            "stderr once" => {
                self.stderr.once = Some(reason(value)?);
                self.stderr.fragments.push(value.to_owned());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn reason(value: &str) -> Result<String> {
    ensure!(!value.is_empty(), "give the reason");
    Ok(value.to_owned())
}

fn words(value: &str) -> Result<Vec<String>> {
    let words = shlex::split(value).context("a quotation is not closed")?;
    ensure!(!words.is_empty(), "a value is needed");
    Ok(words)
}

fn list<T>(value: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    words(value)?.iter().map(|word| parse(word).with_context(|| format!("at `{word}`"))).collect()
}

fn choice<T: ValueEnum>(word: &str) -> Result<T> {
    T::from_str(word, false).map_err(|message| anyhow!(message))
}

fn assignment(word: &str) -> Result<(String, String)> {
    let (name, value) = word.split_once('=').context("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn limit(word: &str) -> Result<(Resource, u64)> {
    let (name, value) = assignment(word)?;
    let (resource, unit) = match name.as_str() {
        "as" => (Resource::RLIMIT_AS, 1024),
        "data" => (Resource::RLIMIT_DATA, 1024),
        "stack" => (Resource::RLIMIT_STACK, 1024),
        "nproc" => (Resource::RLIMIT_NPROC, 1),
        "nofile" => (Resource::RLIMIT_NOFILE, 1),
        _ => bail!("the limits are as, data, stack, nproc and nofile"),
    };
    if value == "unlimited" {
        return Ok((resource, nix::sys::resource::RLIM_INFINITY));
    }
    Ok((resource, value.parse::<u64>()?.saturating_mul(unit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Source> {
        Source::parse("area/file", Path::new("file.c"), text)
    }

    #[test]
    fn a_scenario_inherits_from_the_file_and_not_from_its_neighbour() {
        let text = "//@ workers: 2 default\n//@ scenario: a\n//@ status: 3\n//@ scenario: b\n";
        let cases = parse(text).unwrap().cases;
        let seen: Vec<_> = cases.iter().map(|c| (&*c.name, &*c.workers, c.ending)).collect();
        let workers = &[Some(2), None][..];
        assert_eq!(
            seen,
            [
                ("area/file:a", workers, Ending::Status(3)),
                ("area/file:b", workers, Ending::Success)
            ]
        );
    }

    #[test]
    fn a_bad_directive_is_refused_with_its_place() {
        for bad in ["//@ wokers: 2", "//@ workers: two", "//@ beyond upstream", "//@ opt: 2"] {
            let error = parse(&format!("//@ scenario: a\n{bad}")).unwrap_err();
            assert!(error.to_string().starts_with("file.c:2: "), "{error}");
        }
    }
}
