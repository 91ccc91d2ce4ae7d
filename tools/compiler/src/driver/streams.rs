//! The command's own output, which may have no reader or no room.

use anyhow::{Context, Result};
use std::fmt::Display;
use std::io::{self, Write};

/// Unlike `eprintln`, it does not panic if nothing reads the message.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}

pub fn print(text: &[u8]) -> Result<()> {
    let written = io::stdout().write_all(text).and_then(|()| io::stdout().flush());
    written.context("cannot write to the standard output")
}
