//! Tries a clang before its first use. The design leans on the text of the IR, which a clang may change.

use super::arguments::Arguments;
use super::clang::{Clang, REMEDY};
use super::session::Session;
use super::{cache, scratch};
use crate::source::lexer::Language;
use anyhow::{Context, Result, anyhow};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, fs};

/// More than the self-test writes, in bytes.
const ROOM: usize = 1 << 20;

/// `build` runs a session's jobs.
pub fn run(clang: &Clang, folder: &Path, build: fn(&Session) -> Result<()>) -> Result<()> {
    let scratch = scratch::new()?;
    let [source, program] = ["self_test.c", "self_test"].map(|it| scratch.path().join(it));
    let mut words = Vec::from(["-O2", "-w", "-fexceptions", "-o"].map(Into::into));
    words.extend([program.clone().into(), source.clone().into()]);
    let mut session = Session::new(clang, Arguments::parse(Language::C, words)?, folder)?;
    session.keeps_stages = false;
    // A new error, because the user's own file is not at fault.
    let blame = |cause| anyhow!("{} fails the self-test ({cause}); {REMEDY}", clang.path.display());

    let written = fs::write(&source, include_str!("../../self_test.c")).map_err(Into::into);
    if let Err(cause) = written.and_then(|()| build(&session)) {
        session.write("room", vec![1; ROOM])?;
        return Err(blame(format!("{cause:#}")));
    }
    let status = status_of(&program).or_else(|_| status_of_copy(&program)).with_context(|| {
        let folder = env::temp_dir();
        format!(
            "cannot run a program in {}; set TMPDIR to a folder that allows it",
            folder.display()
        )
    })?;
    match status.success() {
        true => Ok(()),
        false => Err(blame(format!("the program ended with {status}"))),
    }
}

fn status_of(program: &Path) -> io::Result<ExitStatus> {
    Command::new(program).env_clear().env("CILK_NWORKERS", "2").status()
}

/// The cache's folder may allow programs where the temporary one does not.
fn status_of_copy(program: &Path) -> io::Result<ExitStatus> {
    let folder = cache::folder().ok_or(ErrorKind::PermissionDenied)?;
    fs::create_dir_all(&folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(program, &copy)?;
    status_of(&copy)
}
