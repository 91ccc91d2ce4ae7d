//! The stages of a file that is checked for races. ir/races/mod.rs says why it is optimised twice.

use super::file::{File, show};
use super::job::{self, Job};
use crate::ir::races;
use anyhow::Result;
use std::io::{self, Write};
use std::process::Output;

impl File<'_> {
    /// For a file with nothing of Cilk.
    pub fn check_plain(&self) -> Result<()> {
        if self.job.has("-fsyntax-only") {
            return self.finish(self.job.clone());
        }
        let front_end = self.job.clone().doing("-emit-llvm").with(&["-disable-llvm-passes"]);
        let marked = races::mark_plain(&String::from_utf8_lossy(&self.output(front_end)?))?;
        show(self.run_on_marked(&marked, self.job.has("-w"))?)
    }

    /// Optimises the IR, calls the detector from it, and makes the job's output.
    pub fn run_on_marked(&self, text: &str, is_quiet: bool) -> Result<Output> {
        let level = self
            .job
            .words
            .iter()
            .rfind(|it| it.len() > 2 && it.as_encoded_bytes().starts_with(b"-O"));
        let optimised = match level.filter(|&it| it != "-O0") {
            Some(_) => &self.inline(text)?,
            None => text,
        };
        let checked = races::call_detector(optimised)?;
        self.run_on_ir_as(self.job.clone().with(&["-fsanitize=thread"]), &checked, is_quiet)
    }

    /// With none of the user's options, since some add passes that must run only once.
    fn inline(&self, text: &str) -> Result<String> {
        let triple = self.job.value_of("-triple").unwrap_or_default();
        let job = Job {
            words: vec![self.job.words[0].clone(), "-cc1".into(), "-triple".into(), triple.into()],
        };
        let job =
            job.with(&["-O2", "-fno-unroll-loops", "-w", "-emit-llvm", "-o", "-", "-x", "ir", "-"]);
        let made = self.session.standby.run(&job, text.as_bytes(), 1)?;
        io::stderr().write_all(&made.stderr)?;
        job::check(made.status).map(|()| String::from_utf8_lossy(&made.stdout).into())
    }
}
