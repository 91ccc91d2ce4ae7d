//! What `run` and `scale` both take. Numbers are read by the library's own parser.

use caracal_common::settings::{MAX_STACK, MAX_WORKERS, MIN_STACK, Quantity, tidy};
use std::ffi::{OsStr, OsString};
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Program {
    /// The size of each stack, from 16K to 64G (CILK_STACKSIZE)
    #[arg(long, value_name = "SIZE", value_parser = stack_size)]
    stack: Option<u64>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub words: Vec<OsString>,
}

impl Program {
    pub fn name(&self) -> &OsStr {
        &self.words[0]
    }

    /// The file that `execvp` will choose.
    pub fn file(&self) -> Option<PathBuf> {
        if self.name().as_bytes().contains(&b'/') {
            return Some(self.name().into());
        }
        let is_executable = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let folders = std::env::var_os("PATH")?;
        std::env::split_paths(&folders).map(|folder| folder.join(self.name())).find(is_executable)
    }

    pub fn stack_variable(&self) -> Option<(&'static str, OsString)> {
        self.stack.map(|size| ("CILK_STACKSIZE", size.to_string().into()))
    }
}

/// Nothing at all reads as 0, which stands for the default.
fn read(quantity: Quantity, typed: &str) -> Option<u64> {
    let text = tidy(typed).to_ascii_lowercase();
    if text.is_empty() { Some(0) } else { quantity.parse(&text) }
}

pub fn workers(typed: &str) -> Result<usize, String> {
    match read(Quantity::Count, typed) {
        Some(count) if count <= MAX_WORKERS.into() => Ok(count as usize),
        Some(_) => Err(format!("the limit is {MAX_WORKERS} workers")),
        None => Err("expected a whole number of workers, such as 4".into()),
    }
}

fn stack_size(typed: &str) -> Result<u64, String> {
    match read(Quantity::Bytes, typed) {
        Some(size @ (0 | MIN_STACK..=MAX_STACK)) => Ok(size),
        Some(size) if size > MAX_STACK => Err(format!("the limit is {} GiB", MAX_STACK >> 30)),
        _ => Err(format!("expected a size of at least {}K, such as 8M or 1GiB", MIN_STACK >> 10)),
    }
}
