//! Runs a command under a time-out and leaves none of its processes behind.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use wait_timeout::ChildExt;

const TOOL_TIME_OUT: Duration = Duration::from_secs(300);

pub struct Finished {
    /// `None` after a time-out.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, time_out: Duration) -> Result<Finished> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).process_group(0);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let spawned = command.spawn();
    let mut child = spawned.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let status = child.wait_timeout(time_out)?;
    // The group is usually empty by now, which is the only way that this can fail.
    let _ = killpg(Pid::from_raw(child.id().try_into()?), Signal::SIGKILL);
    child.wait()?;
    Ok(Finished { status, stdout: text(stdout)?, stderr: text(stderr)? })
}

/// Runs a build tool and returns its standard output.
pub fn tool(command: &mut Command) -> Result<String> {
    let finished = run(command, TOOL_TIME_OUT)?;
    let succeeded = finished.status.is_some_and(|status| status.success());
    ensure!(succeeded, "{}\n{}", shell_line(command), finished.stderr);
    Ok(finished.stdout)
}

/// The command and the variables set for it, as one would type them.
pub fn shell_line(command: &Command) -> String {
    let settings = command
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={}", name.display(), quote(value?))));
    let words = [command.get_program()].into_iter().chain(command.get_args());
    settings.chain(words.map(quote)).collect::<Vec<_>>().join(" ")
}

/// One word of a shell command.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&word);
    quoted.expect("only a NUL is refused").into_owned()
}

fn text(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
