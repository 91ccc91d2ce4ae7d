//! Runs one command and measures it.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

/// How much of the standard error [`run_quietly`] keeps.
const TAIL_BYTES: usize = 16 << 10;

/// A command that has ended.
#[derive(Clone, Debug)]
pub struct Run {
    /// The number that the process had.
    pub pid: Pid,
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
    command.stdin(Stdio::null());
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let run = measure(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), time_out)?;
    Ok(Run { stdout: text(stdout)?, stderr: text(stderr)?, ..run })
}

/// Like [`run`], for a command that may write any amount. Of its output, only the end of the
/// standard error is kept. Its input is the caller's to choose.
pub fn run_quietly(command: &mut Command, time_out: Duration) -> Result<Run> {
    let ((errors, stderr), (ended, running)) = (io::pipe()?, io::pipe()?);
    let reader = thread::spawn(move || tail(errors, &ended));
    let run = measure(command.stdout(Stdio::null()).stderr(stderr), time_out);
    drop(running);
    let stderr = reader.join().expect("the reader does not panic")?;
    Ok(Run { stderr, ..run? })
}

/// Reads `pipe` until `ended` is closed. The pipe's own end may never come, since the command can
/// leave a child behind.
fn tail(mut pipe: PipeReader, ended: &PipeReader) -> io::Result<String> {
    let (mut kept, mut buffer, mut is_cut) = (Vec::new(), Vec::new(), false);
    loop {
        let mut both = [ended.as_fd(), pipe.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        match poll(&mut both, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            result => result?,
        };
        let [has_ended, has_text] = both.map(|fd| fd.any() == Some(true));
        if has_text {
            // One read takes all that the pipe holds, so the last misses nothing of the command's.
            buffer.resize(fcntl(&pipe, FcntlArg::F_GETPIPE_SZ)? as usize, 0);
            let count = pipe.read(&mut buffer)?;
            kept.extend_from_slice(&buffer[..count]);
            is_cut |= kept.drain(..kept.len().saturating_sub(TAIL_BYTES)).len() > 0;
        }
        if has_ended {
            // Such a child must not be killed by SIGPIPE.
            thread::spawn(move || io::copy(&mut pipe, &mut io::sink()));
            return Ok(format!(
                "{}{}",
                if is_cut { "…" } else { "" },
                String::from_utf8_lossy(&kept)
            ));
        }
    }
}

/// Leaves the output to the caller.
fn measure(command: &mut Command, time_out: Duration) -> Result<Run> {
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
        pid,
        status,
        timed_out,
        wall,
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: usage.ru_maxrss.unsigned_abs() * 1024,
        stdout: String::new(),
        stderr: String::new(),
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
    fn a_quiet_run_keeps_only_the_end_of_the_errors() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "echo out; seq 100000 >&2"]);
        let run = run_quietly(&mut shell, Duration::from_secs(60)).unwrap();
        let errors = run.stderr.strip_prefix('…').unwrap();
        assert_eq!((&*run.stdout, errors.len()), ("", TAIL_BYTES));
        assert!(errors.ends_with("\n99999\n100000\n"));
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
