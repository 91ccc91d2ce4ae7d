//! One source file, and the ways to run clang on it.

use super::job::{self, Job};
use super::session::Session;
use super::streams::print;
use crate::libclang::Precompiled;
use crate::source::lexer::Language;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::OnceLock;
use std::{env, fs};

pub struct File<'a> {
    pub session: &'a Session<'a>,
    pub job: Job,
    pub language: Language,
    /// What the job reads as its standard input.
    pub saved_input: Option<Vec<u8>>,
    /// How many runs of clang the next file needs, at least.
    pub later: usize,
    /// The folder in which its stages are kept, once there is one.
    pub stages: OnceLock<PathBuf>,
    pub preamble: OnceLock<Option<Preamble>>,
}

/// What preamble.rs makes.
pub struct Preamble {
    pub precompiled: Precompiled,
    pub cilk_headers: Vec<u8>,
}

/// The header has the predefined macros, for the serial program, and clang checks that the job agrees.
pub fn loading(job: Job, precompiled: &Precompiled) -> Job {
    job.without(&["-undef"]).with(&["-include-pch".as_ref(), &*precompiled.header])
}

/// Passes on what a run wrote.
pub fn show(made: Output) -> Result<()> {
    io::stderr().write_all(&made.stderr)?;
    print(&made.stdout)?;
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
    pub fn run_on_source(
        &self,
        job: Job,
        text: &[u8],
        precompiled: Option<&Precompiled>,
    ) -> Result<Output> {
        let language = if self.language == Language::Cxx { "c++-cpp-output" } else { "cpp-output" };
        let name = self.job.input().filter(|&it| it != "-" && !self.is_preprocessed());
        let name = Vec::from_iter(name.into_iter().flat_map(|it| ["-main-file-name".as_ref(), it]));
        self.keep("rewritten.i", text)?;
        let job = job.with(&name).reading_ours(language, "-");
        match precompiled.and_then(|it| Some((it, it.take_from(text)?.0))) {
            Some((precompiled, rest)) => {
                self.keep("preamble.i", &precompiled.parts.concat())?;
                self.session.standby.run(&loading(job, precompiled), &rest, 1)
            }
            None => self.session.standby.run(&job, text, 1),
        }
    }

    /// Optimises it and makes the job's output.
    pub fn run_on_ir(&self, text: &str, is_quiet: bool) -> Result<Output> {
        self.run_on_ir_as(self.job.clone(), text, is_quiet)
    }

    pub fn run_on_ir_as(&self, job: Job, text: &str, is_quiet: bool) -> Result<Output> {
        // The verifier is the check on our edits.
        let dropped = ["-disable-llvm-verifier", "-discard-value-names"];
        let job = job.without(&dropped).reading_ours("ir", "-");
        let job = if is_quiet { job } else { job.without(&["-w"]) };
        self.keep("edited.ll", text.as_bytes())?;
        self.session.standby.run(&job, text.as_bytes(), self.later)
    }

    /// Each file gets a new folder within `CARACAL_STAGES`, so nothing there is ever replaced.
    fn keep(&self, name: &str, text: &[u8]) -> Result<()> {
        let parent = env::var_os("CARACAL_STAGES").filter(|it| !it.is_empty());
        let Some(parent) = parent.filter(|_| self.session.keeps_stages) else { return Ok(()) };
        let write = || -> io::Result<()> {
            if self.stages.get().is_none() {
                let source = self.job.input().filter(|&it| it != "-").map(Path::new);
                let source = source.and_then(Path::file_name).unwrap_or("stdin".as_ref());
                let prefix = OsString::from_iter([source, ".".as_ref()]);
                fs::create_dir_all(&parent)?;
                _ = self.stages.set(tempfile::TempDir::with_prefix_in(prefix, &parent)?.keep());
            }
            self.stages.get().map_or(Ok(()), |it| fs::write(it.join(name), text))
        };
        write()
            .with_context(|| format!("cannot write in {}; change CARACAL_STAGES", parent.display()))
    }

    pub fn is_preprocessed(&self) -> bool {
        self.job.source_language().is_some_and(|(_, is_preprocessed)| is_preprocessed)
    }
}
