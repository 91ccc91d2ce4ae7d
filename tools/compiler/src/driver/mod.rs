//! Asks clang's driver which jobs it would run, and runs them, with more stages for Cilk source. So
//! every option means what it does to clang.

mod arguments;
mod array_notation;
mod cache;
mod checked;
mod clang;
mod coverage;
mod database;
mod editor;
mod file;
mod front_end;
mod job;
mod libraries;
mod messages;
mod options;
mod plain;
mod preamble;
mod races;
mod reducers;
mod response;
mod scratch;
mod self_test;
mod session;
mod stages;
mod standby;
mod steps;
mod streams;
mod tool;
mod toolchain;
mod unsupported;

use crate::source::lexer::{Diagnostic, Language};
use anyhow::{Context, Result, bail};
use arguments::Arguments;
use clang::Clang;
use job::{Failed, Job};
use session::Session;
use std::cell::Cell;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::{fs, thread};
use streams::{print, say};

pub use toolchain::run_tool;

/// What `--help` says before clang's own.
pub const HELP: &str = include_str!("help.txt");

/// Gives the exit status. `folder` holds the runtime's libraries, and its headers in `include`.
pub fn main(language: Language, arguments: Vec<OsString>, folder: &Path) -> Result<u8> {
    // The rewriter and the reader of syntax trees recurse as deeply as the user's code nests.
    let roomy = thread::Builder::new().stack_size(1 << 28);
    let outcome = thread::scope(|scope| {
        let compiler = roomy.spawn_scoped(scope, || run(language, arguments, folder))?;
        compiler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    match outcome {
        Ok(()) => Ok(0),
        Err(error) if error.is::<Diagnostic>() => {
            say(error);
            Ok(1)
        }
        // Whoever was reading has seen enough. This is clang's status for that.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            Ok(74)
        }
        Err(error) => error.downcast().map(|Failed(status)| status),
    }
}

fn run(language: Language, arguments: Vec<OsString>, folder: &Path) -> Result<()> {
    let arguments = Arguments::parse(language, arguments)?;
    if arguments.has(&["--help", "-help"]) {
        print(format!("{HELP}\n").as_bytes())?;
    }
    let clang = Clang::find()?;
    let session = Session::new(&clang, arguments, folder)?;
    let has_passed = Cell::new(false);
    compile_and_link(&session, &|| {
        if !has_passed.replace(true) {
            let build = |session: &Session| compile_and_link(session, &|| Ok(()));
            clang
                .once("passed", || self_test::run(&clang, folder, build).map(|()| String::new()))?;
        }
        Ok(())
    })
}

/// `before_cilk` is called before each file with a keyword is compiled.
fn compile_and_link(session: &Session, before_cilk: &dyn Fn() -> Result<()>) -> Result<()> {
    // As in clang, a file's errors stop only the jobs that need its output.
    let (mut failure, mut missing) = (None, vec![]);
    let jobs = session.jobs()?;
    database::write_entries(session, &jobs)?;
    for (index, job) in jobs.iter().enumerate() {
        let is_last = jobs[index + 1..].iter().all(|it| it.source_language().is_none());
        let outcome = if job.words.iter().any(|it| missing.contains(it)) {
            Err(Failed(1).into())
        } else {
            session.announce(job);
            let outcome = match job.is_link() {
                true => link(session, job),
                false => stages::run(session, job, is_last, before_cilk),
            };
            // A stale output would look up to date.
            let outputs =
                ["-o", "-split-dwarf-output"].into_iter().filter_map(|it| job.value_of(it));
            let outputs = outputs.filter(|&it| it != "-" && Path::new(it).is_file());
            outcome.inspect_err(|_| outputs.for_each(|it| _ = fs::remove_file(it)))
        };
        match outcome {
            Ok(()) => continue,
            Err(error) if error.is::<Diagnostic>() => say(error),
            Err(error) => failure = failure.or(Some(error.downcast()?)),
        }
        failure.get_or_insert(Failed(1));
        missing.extend(job.value_of("-o").map(OsString::from));
    }
    failure.map_or(Ok(()), |it| Err(it.into()))
}

fn link(session: &Session, job: &Job) -> Result<()> {
    let mut linker = std::process::Command::new(&job.words[0]);
    let status = linker.args(session.fit(job.words[1..].into())?).status();
    let status = status.with_context(|| {
        format!("cannot run the linker, {}; install it", job.words[0].display())
    })?;
    if status.success() {
        return Ok(());
    }
    let is_absent = |it: &&OsString| {
        it.to_string_lossy().contains("/libclang_rt.")
            && Path::new(it).is_absolute()
            && !Path::new(it).exists()
    };
    if let Some(library) = job.words.iter().find(is_absent) {
        bail!(
            "this clang lacks {}; install its libclang-rt package, or name another in CARACAL_CLANG",
            library.display()
        );
    }
    races::explain_link(&job.words)?;
    match session.runtime(job) {
        Err(remedy) => bail!("{remedy}"),
        Ok(_) => job::check(status),
    }
}
