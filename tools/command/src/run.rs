//! `caracal run`: becomes the program, so that its process, status and signals are its own.

use crate::elf::Binary;
use crate::facts::{Facts, Linkage};
use crate::options::{self, Program};
use crate::report::printable;
use crate::runtime::Runtime;
use anyhow::Result;
use nix::errno::Errno;
use std::ffi::CString;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// The number of workers (CILK_NWORKERS) [default: the processors available]
    #[arg(short = 'j', long, value_name = "N", value_parser = options::workers)]
    workers: Option<usize>,
    /// Print the scheduler's statistics at exit (CARACAL_STATS)
    #[arg(long)]
    stats: bool,
    /// Write a timeline that Perfetto opens (CARACAL_TRACE)
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

pub fn main(options: &Options) -> Result<u8> {
    let program = &options.program;
    let hindrances = Hindrances::of(program);
    if let Some(reason) = hindrances.not_replaceable {
        eprintln!("caracal: {} {reason}", printable(program.name().display()));
    }
    let mut variables = Runtime::ours()?.variables(!hindrances.refuses_preloads)?;
    variables.extend(program.stack_variable());
    variables.extend(options.workers.map(|count| ("CILK_NWORKERS", count.to_string().into())));
    variables.extend(options.stats.then(|| ("CARACAL_STATS", "1".into())));
    if let Some(file) = &options.trace {
        // A script may change folder before it starts the program.
        variables.push(("CARACAL_TRACE", std::path::absolute(file)?.into()));
        // Its second program must not replace the trace of its first.
        let date = file.metadata().map_or((0, 0), |it| (it.mtime(), it.mtime_nsec()));
        variables.push(("CARACAL_TRACE_SINCE", format!("{}.{:09}", date.0, date.1).into()));
    }
    for (name, value) in variables {
        // SAFETY: this process has one thread.
        unsafe { std::env::set_var(name, value) };
    }

    // Not `Command::exec`, which resets SIGPIPE.
    let words = program.words.iter().map(|word| CString::new(word.as_bytes()));
    let words = words.collect::<Result<Vec<_>, _>>()?;
    let Err(error) = nix::unistd::execvp(&words[0], &words);
    let hint = match (error, program.file()) {
        (Errno::ENOENT, Some(file)) if file.exists() => "; its interpreter or loader is missing",
        (Errno::ENOENT, None) if PathBuf::from(program.name()).is_file() => "; put ./ before it",
        _ => "",
    };
    eprintln!(
        "caracal: cannot run {}: {}{hint}",
        printable(program.name().display()),
        error.desc()
    );
    // A shell's statuses for the same failures.
    Ok(if error == Errno::ENOENT { 127 } else { 126 })
}

/// What stands between a program and a runtime that the environment chooses.
#[derive(Default)]
pub struct Hindrances {
    /// Why the program will keep a runtime of its own, as the rest of a sentence about it.
    pub not_replaceable: Option<&'static str>,
    /// A shared AddressSanitizer stops the program if anything loads before it.
    pub refuses_preloads: bool,
}

impl Hindrances {
    /// A script, or a file that cannot be read, has none that we can see.
    pub fn of(program: &Program) -> Hindrances {
        Hindrances::read(program).unwrap_or_default()
    }

    fn read(program: &Program) -> Option<Hindrances> {
        let path = program.file()?;
        let binary = Binary::open(&path).ok()?;
        let elf = binary.parse().ok()?;
        let (file, us) = (path.metadata().ok()?, std::fs::metadata("/proc/self").ok()?);
        let changes_identity = (file.mode() & 0o4000 != 0 && file.uid() != us.uid())
            || (file.mode() & 0o2000 != 0 && file.gid() != us.gid());
        let not_replaceable = match Facts::of(&elf).linkage {
            Linkage::Static { is_caracal: true } => Some(
                "has Caracal linked in statically, so preloading does nothing: it runs on that copy",
            ),
            Linkage::Static { is_caracal: false } => Some(
                "has its runtime linked in statically, so preloading does nothing; \
                 relink it without -static-libopencilk to run it on Caracal",
            ),
            Linkage::CilkPlus => Some(
                "is an Intel Cilk Plus program, so it keeps its own runtime; \
                 rebuild it with OpenCilk 2.1 or 3.0 to run it on Caracal",
            ),
            _ if changes_identity => Some(
                "is set-user-ID or set-group-ID, so the loader ignores preloading; \
                 link it to Caracal instead",
            ),
            _ => None,
        };
        let is_asan = |name: &&str| name.starts_with("libasan.") || name.contains("clang_rt.asan");
        Some(Hindrances { not_replaceable, refuses_preloads: elf.needed.iter().any(is_asan) })
    }
}
