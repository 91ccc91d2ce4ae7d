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

use clap::Parser;
use report::TROUBLE;
use std::ffi::c_int;

/// Compile, run, inspect and time Cilk programs on the Caracal runtime
#[derive(Parser)]
#[command(name = "caracal", version, after_help = "`man caracal` has the details.")]
enum Command {
    /// Compile and link Cilk C; takes clang's arguments
    #[command(override_help = caracal_compiler::HELP)]
    Cc,
    /// The same for C++
    #[command(name = "c++", override_help = caracal_compiler::HELP)]
    Cxx,
    /// Run a program on Caracal
    Run(run::Options),
    /// Say what built a program and whether it will run here, without running it
    Inspect(inspect::Options),
    /// Time a program with 1 to P workers, or predict its speed-up
    Scale(scale::Options),
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // A compiler's arguments are clang's to read.
    let outcome = cc::main().unwrap_or_else(|| match Command::parse() {
        Command::Cc | Command::Cxx => unreachable!("`cc::main` takes these"),
        Command::Run(options) => run::main(&options),
        Command::Inspect(options) => inspect::main(&options),
        Command::Scale(options) => scale::main(&options),
    });
    let status = outcome.unwrap_or_else(|error| {
        eprintln!("caracal: {error:#}");
        TROUBLE
    });
    status.into()
}
