//! Where measurements go: Cilkscale's CSV, and lines of JSON for `caracal scale`.

use super::dag::{Dag, Figures};
use super::sites::Role;
use crate::report;
use crate::settings::tidy;
use core::ptr::null_mut;
use serde_json::{Value, json};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

/// What `-fcilktool` chose.
#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    WorkSpan,
    /// Wall-clock time, which takes the place of the work.
    Benchmark,
}

impl Tool {
    fn heading(self) -> &'static str {
        match self {
            Tool::Benchmark => "tag,time (seconds)\n",
            Tool::WorkSpan => {
                "tag,work (seconds),span (seconds),parallelism,burdened_span (seconds),burdened_parallelism\n"
            }
        }
    }

    pub fn fields(self, figures: Figures) -> Vec<String> {
        let [work, span, burdened] =
            [figures.work, figures.span, figures.burdened_span].map(|it| it as f64 / 1e9);
        let all = [work, span, work / span, burdened, work / burdened].map(six_digits);
        all[..if self == Tool::Benchmark { 1 } else { all.len() }].to_vec()
    }
}

/// `printf` would follow the program's locale, which may write a comma.
fn six_digits(number: f64) -> String {
    format!("{number:.5e}").parse::<f64>().unwrap_or(number).to_string().to_lowercase()
}

/// Files are opened for each write, because the program may close descriptors that it does not know.
fn append(path: &Path, text: &str) {
    let write = || File::options().append(true).create(true).open(path)?.write_all(text.as_bytes());
    if let Err(error) = report::without_write_signals(write) {
        report::line(format_args!("cannot write the measurements to {path:?}: {error}"));
    }
}

/// Empties `path` for this process's rows, and gives it. If another process has it, they go to `path.PID`.
///
/// The lock is never released, and is inherited. So it also keeps off a program that this one becomes by
/// `exec`, or leaves behind. The mapping holds it if the program closes the descriptor.
fn claim(path: PathBuf) -> io::Result<PathBuf> {
    let file = File::options().append(true).create(true).open(&path)?;
    let found = file.metadata()?;
    let is_same = |it: Metadata| (it.dev(), it.ino()) == (found.dev(), found.ino());
    let is_stream = |name| fs::metadata(name).is_ok_and(is_same);
    // A device, or the log behind a standard stream, is not ours to empty.
    if !found.is_file()
        || file.as_raw_fd() > 2 && ["/dev/stdout", "/dev/stderr"].into_iter().any(is_stream)
    {
        return Ok(path);
    }
    let lock = File::open(&path)?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        let own = claim(path.with_added_extension(std::process::id().to_string()))?;
        report::line(format_args!("another process has {path:?}, so these rows go to {own:?}"));
        return Ok(own);
    }
    // SAFETY: the calls make a descriptor and a mapping, which nothing uses.
    unsafe {
        libc::fcntl(lock.as_raw_fd(), libc::F_DUPFD, 3);
        libc::mmap(null_mut(), 1, libc::PROT_NONE, libc::MAP_SHARED, lock.as_raw_fd(), 0);
    }
    file.set_len(0).map(|()| path)
}

pub struct Csv {
    variable: OsString,
    /// Otherwise it goes to the standard output.
    file: Option<PathBuf>,
    /// The one that has claimed the file.
    process: u32,
    has_heading: bool,
}

impl Csv {
    /// `variable` may name a file, which this empties.
    pub fn new(variable: &OsStr) -> Csv {
        let typed = std::env::var_os(variable).unwrap_or_default();
        let name = typed.to_str().map_or(&*typed, |it| tidy(it).as_ref());
        Csv::named(name, variable)
    }

    fn named(name: &OsStr, variable: &OsStr) -> Csv {
        let complain = |error: io::Error| {
            let variable = variable.display();
            report::line(format_args!(
                "cannot write {name:?}, which {variable} names: {error}; using the standard output"
            ));
        };
        let create = || path::absolute(name).and_then(claim).map_err(complain).ok();
        let file = (!name.is_empty()).then(create).flatten();
        Csv { variable: variable.into(), file, process: std::process::id(), has_heading: false }
    }

    pub fn write(&mut self, tool: Tool, tag: &str, figures: Figures) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        if let Some(parents) = self.file.take_if(|_| self.process != std::process::id()) {
            *self = Csv::named(parents.as_ref(), &self.variable);
        }
        let heading = if self.has_heading { "" } else { tool.heading() };
        self.has_heading = true;
        let tag = match tag.contains([',', '"', '\r', '\n']) {
            true => format!("\"{}\"", tag.replace('"', "\"\"")),
            false => tag.into(),
        };
        let text = format!("{heading}{tag},{}\n", tool.fields(figures).join(","));
        match &self.file {
            Some(path) => append(path, &text),
            // SAFETY: the text has that length. The C library's stream keeps it in order with the
            // program's own output, and the flush keeps a `fork` from repeating it.
            None => unsafe {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
                libc::fflush(stdout);
            },
        }
    }
}

/// What tools/command/src/scale/prediction.rs reads: one line for each process.
pub struct Report {
    file: PathBuf,
    parts: Vec<Value>,
}

fn as_json(figures: Figures) -> Value {
    json!({"work": figures.work, "span": figures.span, "burdened_span": figures.burdened_span})
}

impl Report {
    pub fn new(file: PathBuf) -> Report {
        Report { file, parts: vec![] }
    }

    pub fn add_part(&mut self, tag: &str, figures: Figures) {
        self.parts.push(json!({"tag": tag, "figures": as_json(figures)}));
    }

    /// Only the path of `threads[longest]` is critical. `is_compared` says that every stretch has been
    /// held against the same one of any earlier runs.
    pub fn write(&self, whole: Figures, threads: &[Dag], longest: usize, is_compared: bool) {
        let mut sites = vec![];
        for (number, dag) in threads.iter().enumerate() {
            for (owner, site) in dag.sites.all.iter().enumerate() {
                let span = dag.path.0.iter().find(|it| it.0 == owner && number == longest);
                let role = match site.role {
                    Role::Serial => "serial",
                    Role::Child => "child",
                    Role::Continuation => "continuation",
                    Role::Loop => "loop",
                    Role::Invoke => "invoke",
                };
                sites.push(json!({
                    "file": site.file, "line": site.line, "role": role, "times": site.times,
                    "work": site.work, "span": span.map_or(0, |it| it.1),
                }));
            }
        }
        let spawns: u64 = threads.iter().map(|it| it.spawns).sum();
        let report = json!({
            "figures": as_json(whole), "spawns": spawns, "threads": threads.len(),
            "sites": sites, "parts": self.parts, "is_compared": is_compared,
        });
        append(&self.file, &format!("{report}\n"));
    }
}
