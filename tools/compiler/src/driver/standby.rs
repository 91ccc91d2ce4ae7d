//! Runs clang's front end, in processes that were started before their arguments were known.
//!
//! clang takes longer to load its libraries than to preprocess most files, and a Cilk file needs it four
//! times. So each stage starts the next one's process, which loads meanwhile and then waits to read a
//! response file that is a pipe.

use super::job::Job;
use super::response;
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::{fs, thread};

struct Waiting {
    program: PathBuf,
    process: Child,
    arguments: PipeWriter,
}

#[derive(Default)]
pub struct Standby(Mutex<VecDeque<Waiting>>);

fn piped(command: &mut Command) -> io::Result<Child> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

impl Waiting {
    fn start(program: PathBuf) -> io::Result<Waiting> {
        let (reader, arguments) = io::pipe()?;
        // SAFETY: the descriptor is open, and this only lets the child inherit it.
        unsafe { libc::fcntl(reader.as_raw_fd(), libc::F_SETFD, 0) };
        let file = format!("@/proc/self/fd/{}", reader.as_raw_fd());
        let process = piped(Command::new(&program).args(["-cc1", &file]))?;
        Ok(Waiting { program, process, arguments })
    }

    /// A process that has died says so by its status.
    fn release(mut self, arguments: &[OsString]) -> Child {
        _ = self.arguments.write_all(&response::text(arguments));
        self.process
    }
}

impl Standby {
    fn all(&self) -> MutexGuard<'_, VecDeque<Waiting>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    /// Has that many processes of `program` waiting. A failure shows when one is needed.
    pub fn expect(&self, program: &Path, count: usize) {
        let Ok(program) = fs::canonicalize(program) else { return };
        let mut all = self.all();
        let missing = count.saturating_sub(all.iter().filter(|it| it.program == program).count());
        all.extend((0..missing).map_while(|_| Waiting::start(program.clone()).ok()));
    }

    fn take(&self, job: &Job) -> Option<Waiting> {
        // clang 16 drops an empty word from a response file.
        let program = fs::canonicalize(&job.words[0]).ok().filter(|_| !job.has(""))?;
        let mut all = self.all();
        let oldest = all.iter().position(|it| it.program == program)?;
        all.remove(oldest)
    }

    /// Runs a `-cc1` job, and meanwhile prepares for the `later` ones that are sure to follow.
    pub fn run(&self, job: &Job, input: &[u8], later: usize) -> Result<Output> {
        let program = Path::new(&job.words[0]);
        let process = match self.take(job) {
            Some(waiting) => Ok(waiting.release(&job.words[2..])),
            None => piped(&mut job.command()),
        };
        let mut process = process.with_context(|| format!("cannot run {}", program.display()))?;
        let feed = process.stdin.take();
        thread::scope(|scope| {
            // clang need not read it.
            scope.spawn(|| feed.map(|mut it| it.write_all(input)));
            self.expect(program, later);
            Ok(process.wait_with_output()?)
        })
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        for mut waiting in self.all().drain(..) {
            _ = waiting.process.kill().and_then(|()| waiting.process.wait());
        }
    }
}
