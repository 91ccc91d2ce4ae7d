//! Runs one command and measures it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

/// A command that has ended.
#[derive(Clone, Debug)]
pub struct Run {
    pub status: ExitStatus,
    /// Whether it was killed for taking too long.
    pub timed_out: bool,
    pub wall: Duration,
    /// User and system time of all its threads, and of the children that it waited for.
    pub cpu: Duration,
    /// The peak resident set. Linux carries this figure across `exec`, so it is never less than
    /// the calling process's own.
    pub peak_bytes: u64,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Turns a time-out or a failing status into an error that quotes the standard error.
    pub fn succeeded(self) -> Result<Self> {
        ensure!(!self.timed_out, "timed out after {:.0?}", self.wall);
        let failure = format!("ended with {}\n{}", self.status, self.stderr);
        ensure!(self.status.success(), "{}", failure.trim_end());
        Ok(self)
    }
}

/// Runs `command` with no input, and kills it after `time_out`. It stays in the caller's process
/// group, so an interrupt at the terminal ends both.
pub fn run(command: &mut Command, time_out: Duration) -> Result<Run> {
    // Files rather than pipes: no reader competes with the command for a core.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

    let (sender, receiver) = mpsc::channel();
    let watchdog = thread::spawn(move || {
        receiver.recv().is_ok_and(|pid| {
            receiver.recv_timeout(time_out) == Err(RecvTimeoutError::Timeout)
                && kill(pid, Signal::SIGKILL).is_ok()
        })
    });
    let start = Instant::now();
    let id = command.spawn().map(|child| child.id());
    let id = id.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let pid = Pid::from_raw(id.try_into()?);
    sender.send(pid)?;
    // The child keeps its number until it is reaped, so the watchdog cannot kill a stranger.
    // Any other error will meet `reap` too.
    while waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) == Err(Errno::EINTR) {}
    let wall = start.elapsed();
    drop(sender);
    let timed_out = watchdog.join().expect("the watchdog does not panic");

    let (status, usage) = reap(pid)?;
    Ok(Run {
        status,
        timed_out,
        wall,
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: usage.ru_maxrss.unsigned_abs() * 1024,
        stdout: text(stdout)?,
        stderr: text(stderr)?,
    })
}

fn reap(pid: Pid) -> io::Result<(ExitStatus, libc::rusage)> {
    let (mut status, mut usage) = (0, libc::rusage::default());
    // SAFETY: both pointers are to locals of the types that wait4 fills in.
    Errno::result(unsafe { libc::wait4(pid.as_raw(), &mut status, 0, &mut usage) })?;
    Ok((ExitStatus::from_raw(status), usage))
}

fn duration(time: libc::timeval) -> Duration {
    Duration::from_secs(time.tv_sec.unsigned_abs())
        + Duration::from_micros(time.tv_usec.unsigned_abs())
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, time_out: Duration) -> Run {
        run(Command::new("sh").args(["-c", script]), time_out).unwrap()
    }

    #[test]
    fn a_failure_keeps_its_status_and_output() {
        let run = shell("echo out; echo why >&2; exit 3", Duration::from_secs(60));
        assert_eq!((run.status.code(), &*run.stdout), (Some(3), "out\n"));
        assert!(run.peak_bytes > 100_000 && !run.timed_out);
        let message = run.succeeded().unwrap_err().to_string();
        assert_eq!(message, "ended with exit status: 3\nwhy");
    }

    #[test]
    fn a_command_that_overruns_is_killed() {
        let run = shell("exec sleep 600", Duration::from_millis(20));
        assert!(run.timed_out);
        assert_eq!(run.status.signal(), Some(libc::SIGKILL));
        assert!(run.succeeded().is_err());
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = run(&mut Command::new("/no/such"), Duration::MAX).unwrap_err();
        assert_eq!(error.to_string(), "cannot run /no/such");
    }
}
