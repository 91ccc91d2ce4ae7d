//! One source file, and the ways to run clang on it.

use super::job::{self, Job};
use super::session::Session;
use crate::source::lexer::Language;
use anyhow::Result;
use std::io::{self, Write};
use std::process::Output;

pub struct File<'a> {
    pub session: &'a Session<'a>,
    pub job: Job,
    pub language: Language,
    /// What the job reads as its standard input.
    pub saved_input: Option<Vec<u8>>,
    /// How many runs of clang the next file needs, at least.
    pub later: usize,
}

/// Passes on what a run wrote.
pub fn show(made: Output) -> Result<()> {
    io::stderr().write_all(&made.stderr)?;
    io::stdout().write_all(&made.stdout).and_then(|()| io::stdout().flush())?;
    job::check(made.status)
}

impl File<'_> {
    /// `later` is the number of runs that are sure to follow.
    pub fn run(&self, job: Job, later: usize) -> Result<Output> {
        self.session.standby.run(&job, self.saved_input.as_deref().unwrap_or_default(), later)
    }

    pub fn output(&self, job: Job) -> Result<Vec<u8>> {
        let made = self.run(job, 1)?;
        io::stderr().write_all(&made.stderr)?;
        job::check(made.status).map(|()| made.stdout)
    }

    pub fn finish(&self, job: Job) -> Result<()> {
        show(self.run(job, self.later)?)
    }

    /// From its standard input, or debugging information would name our folder.
    pub fn run_on_source(&self, job: Job, text: &[u8]) -> Result<Output> {
        let language = if self.language == Language::Cxx { "c++-cpp-output" } else { "cpp-output" };
        let name = self.job.input().filter(|&it| it != "-" && !self.is_preprocessed());
        let name = Vec::from_iter(name.into_iter().flat_map(|it| ["-main-file-name".as_ref(), it]));
        self.session.write("rewritten.i", text)?;
        self.session.standby.run(&job.with(&name).reading_ours(language, "-"), text, 1)
    }

    pub fn is_preprocessed(&self) -> bool {
        self.job.source_language().is_some_and(|(_, is_preprocessed)| is_preprocessed)
    }
}
