//! One run of one case.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use nix::sys::resource::{Resource, setrlimit};

use super::build::Built;
use super::target::Target;
use crate::case::{Case, Source, Workers};
use crate::matrix::Variant;
use crate::process::{self, Finished, SKIPPED};
use crate::{Compiler, Loading};

const TIME_OUT: Duration = Duration::from_secs(60);
/// How much of a failed run's output is shown.
const SHOWN_LINES: usize = 20;

/// Why a case gave up, as it printed it.
#[derive(Debug)]
pub struct Skipped(pub String);

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Run<'a> {
    pub target: &'a Target,
    pub source: &'a Source,
    pub case: &'a Case,
    pub variant: Variant,
    pub workers: Workers,
    pub loading: Loading,
}

impl Run<'_> {
    pub fn check(&self, built: &Built, eager: bool) -> Result<()> {
        let mut command = self.command(built, eager);
        let finished = process::run(&mut command, self.case.time_out.unwrap_or(TIME_OUT))?;
        if finished.status.code() == Some(SKIPPED) {
            bail!(Skipped(finished.stdout.trim().into()));
        }
        self.compare(&finished, built).map_err(|problem| {
            let mut report = format!("{problem}\n");
            for (stream, text) in [("stdout", &finished.stdout), ("stderr", &finished.stderr)] {
                let lines = text.lines().take(SHOWN_LINES);
                report.extend(lines.map(|line| format!("{stream}: {line}\n")));
            }
            anyhow!("{report}ran: {}", process::shell_line(&command))
        })
    }

    /// For a case that is only compiled. Its scenario's name is defined as a macro.
    pub fn compile(&self, compiler: Compiler) -> Result<()> {
        let (source, case) = (self.source, self.case);
        let mut flags = source.flags(&[&source.build.cflags[..], &case.compile_only].concat(), &[]);
        flags.extend(case.scenario.iter().map(|name| format!("-D{name}")));
        let mut command = self.target.stock(compiler).front_end(&source.path, &flags);
        let Some(cause) = &case.refused else { return process::tool(&mut command).map(drop) };
        let finished = process::run(command.env("LC_ALL", "C"), process::TOOL_TIME_OUT)?;
        let (line, messages) = (process::shell_line(&command), finished.stderr);
        ensure!(!finished.status.success(), "it compiles\nran: {line}");
        let is_named = messages.lines().any(|line| line.contains("error") && line.contains(cause));
        ensure!(is_named, "no error says {cause:?}\n{messages}ran: {line}");
        Ok(())
    }

    /// The runner's options that select just this run.
    pub fn options(&self) -> String {
        let Variant { release, opt_level, stdlib, compiler } = self.variant;
        let level = compiler.map_or(format!("--opt {opt_level}"), |it| format!("--compiler {it}"));
        let stdlib = stdlib.map_or(String::new(), |stdlib| format!(" --stdlib {}", name(stdlib)));
        let workers = self.workers.map_or("default".into(), |count| count.to_string());
        let loading = name(self.loading);
        format!("--release {release} {level}{stdlib} --workers {workers} --loading {loading}")
    }

    fn compare(&self, finished: &Finished, built: &Built) -> Result<()> {
        ensure!(!finished.timed_out, "timed out");
        let case = self.case;
        case.ending.check(finished.status)?;
        let expand = |text: &str| self.expand(text, built);
        case.stdout.check("stdout", &finished.stdout, expand)?;
        // The emulator reports a fatal signal on the program's own stream.
        let own = finished.stderr.split("qemu: uncaught target signal").next();
        let own = own.unwrap_or_default();
        // Every run under ThreadSanitizer starts with a line of advice.
        let is_advised = self.variant.compiler.is_some_and(Compiler::has_thread_sanitizer);
        let rest =
            own.strip_prefix("caracal: ThreadSanitizer finds").and_then(|it| it.split_once('\n'));
        let rest = rest.filter(|_| is_advised && !case.stderr.has_fragments());
        case.stderr.check("stderr", rest.map_or(own, |it| it.1), expand)
    }

    fn expand(&self, word: &str, built: &Built) -> String {
        let fill = |word: String, (name, path): &(String, PathBuf)| {
            word.replace(name, &path.to_string_lossy())
        };
        (built.parts_by.iter().fold(self.source.expand(word), fill))
            .replace("{program}", &built.program.to_string_lossy())
            .replace("{part}", &built.part.clone().unwrap_or_default().to_string_lossy())
    }

    fn variables(&self, built: &Built, eager: bool) -> BTreeMap<&str, OsString> {
        let mut variables = BTreeMap::from_iter(self.target.runtime.environment(self.loading));
        variables.extend(self.workers.map(|count| ("CILK_NWORKERS", count.to_string().into())));
        let forced = self.case.forces_steals;
        variables.extend(forced.then(|| ("CASE_FORCES_STEALS", "1".into())));
        variables.extend(eager.then(|| ("CARACAL_SPAWN", "eager".into())));
        variables.extend(built.part.clone().map(|part| ("CASE_PART", part.into())));
        for library in &self.case.preload {
            let list = variables.entry("LD_PRELOAD").or_default();
            list.push(if list.is_empty() { "" } else { ":" });
            list.push(self.expand(library, built));
        }
        for (name, value) in &self.case.env {
            variables.insert(name, self.expand(value, built).into());
        }
        variables
    }

    fn command(&self, built: &Built, eager: bool) -> Command {
        let variables = self.variables(built, eager);
        let mut words: Vec<OsString> = match &self.case.command[..] {
            [] => vec![built.program.clone().into()],
            words => words.iter().map(|word| self.expand(word, built).into()).collect(),
        };
        words.extend(self.case.scenario.iter().map(OsString::from));

        let mut command = self.target.command(words.remove(0), variables);
        command.args(words);

        let mut limits = self.case.limits.clone();
        limits.push((Resource::RLIMIT_CORE, 0));
        let set_limits = move || {
            limits.iter().try_for_each(|&(resource, value)| Ok(setrlimit(resource, value, value)?))
        };
        // SAFETY: between fork and exec the closure only calls `setrlimit`, which neither
        // allocates nor locks.
        unsafe { command.pre_exec(set_limits) };
        command
    }
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}
