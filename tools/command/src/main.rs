//! The `caracal` command. docs/command.md is its manual.
//!
//! Each layer uses only those below it:
//!
//! 1. `cc`, `scale` and `inspect`, which are subcommands;
//! 2. `run`, another, and `parallel`, which reads machine code;
//! 3. `facts`: what a file says of Cilk;
//! 4. `elf`, `options`, `report` and `runtime`.

// Rust's own start-up ignores SIGPIPE and reopens closed standard streams, and `caracal run` would
// pass both changes on to the program.
#![no_main]

mod cc;
mod elf;
mod facts;
mod inspect;
mod options;
mod parallel;
mod report;
mod run;
mod runtime;
mod scale;

use clap::{CommandFactory, Parser};
use report::TROUBLE;
use std::ffi::c_int;
use std::path::{Path, PathBuf};

/// Compile, run, inspect and time Cilk programs on the Caracal runtime
///
/// Caracal replaces libopencilk.so.1. Programs built by OpenCilk 2.0, 2.1 or 3.0 run on it unchanged,
/// with no OpenCilk installed.
///
/// Status 2 means bad usage, or that the command could not do as asked.
///
/// Under the prefix, lib/caracal holds the libraries and headers, and share/doc/caracal the full manual.
#[derive(Parser)]
#[command(name = "caracal", version)]
enum Command {
    /// Compile and link Cilk C; takes clang's arguments
    #[command(override_help = caracal_compiler::HELP)]
    Cc,
    /// Compile and link Cilk C++; takes clang's arguments
    #[command(name = "c++", override_help = caracal_compiler::HELP)]
    Cxx,
    /// Print the path of a folder that looks like an OpenCilk install
    ///
    /// Its bin has clang, clang++ and LLVM's tools. Put that first on the PATH, or link to the folder from
    /// /opt/opencilk, and a project for OpenCilk builds as it is.
    Toolchain,
    /// Run a program on Caracal
    ///
    /// Replaces itself with the program, after adding the runtime to LD_PRELOAD and LD_LIBRARY_PATH.
    /// The program may be a script or an interpreter. Options go before it, and every word after it is its own.
    /// Statistics and the timeline come at exit, or when SIGINT or SIGTERM ends the run.
    ///
    /// The status is the program's own; 127 if it was not found, and 126 if it could not be started.
    Run(run::Options),
    /// Say what built a program and whether it will run here, without running it
    ///
    /// Says which release built each program or shared library, how it links the runtime, what it uses,
    /// whether it will run on Caracal on this machine and, if not, what to do. Nothing is run.
    ///
    /// The status is 0 if every file runs on Caracal. Otherwise it is the first that applies of 2 (a file
    /// cannot be read), 1 (one will not run) and 3 (one has no Cilk code). With --parallel, 1 means that
    /// there is a warning.
    Inspect(inspect::Options),
    /// Time a program with 1 to P workers, or predict its speed-up
    ///
    /// Runs the program with 1 to P workers, on physical cores first, and prints time, speed-up and
    /// efficiency. Each run gets the same input, if that is a file or a pipe, and its output is dropped.
    /// There is a warning if other load took over a tenth of the processors.
    Scale(scale::Options),
    /// Write the manual pages, for `make install`
    #[command(hide = true)]
    ManualPages { folder: PathBuf },
}

fn write_manual_pages(folder: &Path) -> anyhow::Result<u8> {
    let described = |compiler: clap::Command| {
        let cache = "$XDG_CACHE_HOME/caracal, or ~/.cache/caracal, holds what it has learnt of each \
            clang, and can be deleted at any time.";
        compiler.long_about(format!("{}\n{cache}", caracal_compiler::HELP))
    };
    let command =
        Command::command().mut_subcommand("cc", described).mut_subcommand("c++", described);
    clap_mangen::generate_to(command, folder)?;
    Ok(0)
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // A compiler's arguments are clang's to read.
    let outcome = cc::main().unwrap_or_else(|| match Command::parse() {
        Command::Cc | Command::Cxx => unreachable!("`cc::main` takes these"),
        Command::Toolchain => cc::print_toolchain(),
        Command::Run(options) => run::main(&options),
        Command::Inspect(options) => inspect::main(&options),
        Command::Scale(options) => scale::main(&options),
        Command::ManualPages { folder } => write_manual_pages(&folder),
    });
    let status = outcome.unwrap_or_else(|error| {
        eprintln!("caracal: {error:#}");
        TROUBLE
    });
    status.into()
}
