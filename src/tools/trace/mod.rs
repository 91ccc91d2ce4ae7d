//! The timeline that `CARACAL_TRACE` writes, in the JSON trace event format that Perfetto opens.
//!
//! The path may name anything, and the program may put a file of its own there. So at the start and
//! again at the end, only an empty file or a trace is taken, and only if the program does not have
//! it open: an empty log may be written later, even by `exit` after we have finished. Pipes and
//! devices are refused, since a write to one can wait for ever.

mod symbols;
pub mod thread;
use crate::log::{Account, Activity, End, Event, Track};
use crate::sched::process;
use crate::{report, settings};
use nix::errno::Errno;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::{self, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static TRACE: OnceLock<File> = OnceLock::new();

/// Claims the file that the settings name. Says whether there will be a trace.
pub fn reserve() -> bool {
    let file = settings::get().trace.as_deref().and_then(File::reserve);
    file.is_some_and(|file| TRACE.set(file).is_ok())
}

pub fn is_reserved() -> bool {
    TRACE.get().is_some()
}

/// How many events the trace will have.
pub fn count_events() -> usize {
    process::tracks().map(|track| track.log.events().0.len()).sum()
}

/// If it was asked for. Workers may still be running.
pub fn write(end: End) {
    if let Some(file) = TRACE.get() {
        file.write(&Vec::from_iter(process::tracks()), end.wall);
    }
}

/// Set by `caracal run --trace`: the date that the file had when the command began.
const START_VARIABLE: &str = "CARACAL_TRACE_SINCE";

const START: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;
/// Tells our traces from other tools', which can have the same start.
const FIRST_EVENT: &str = r#"{"args":{"name":"worker "#;
const END: &str = "]}\n";

struct File {
    /// Absolute, since the program may change directory. The file is opened again at the end, since
    /// the program may also close descriptors that it does not know.
    path: PathBuf,
    /// Keeps the processes that this one starts, which inherit the variable, off the file.
    _lock: fs::File,
}

impl File {
    /// Makes sure that the trace can be written, or says why not.
    fn reserve(path: &Path) -> Option<File> {
        File::open(path).inspect_err(|error| complain(path, error)).ok()
    }

    fn open(path: &Path) -> io::Result<File> {
        let mut path = std::path::absolute(path)?;
        let lock = open_regular(&path)?;
        ensure_unused(&lock, 1)?;
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) || is_of_this_run(&lock)? {
            path.as_mut_os_string().push(format!(".{}", std::process::id()));
            return File::open(&path);
        }
        // A trace from an earlier run must not pass for this one's if the program crashes.
        empty(&lock)?;
        Ok(File { path, _lock: lock })
    }

    fn write(&self, tracks: &[Track], end: u64) {
        let result = open_regular(&self.path).and_then(|file| {
            // The lock is free if the program has closed our descriptor, or replaced the file.
            ensure_unused(&file, if file.try_lock().is_ok() { 1 } else { 2 })?;
            empty(&file)?;
            report::without_write_signals(|| write_json(BufWriter::new(&file), tracks, end))
                // Part of a trace is of no use, and on a full disk the program may need the room.
                .inspect_err(|_| drop(file.set_len(0)))
        });
        if let Err(error) = result {
            complain(&self.path, &error);
        }
    }
}

/// Whether a program that the same `caracal run` started has written the file.
fn is_of_this_run(file: &fs::File) -> io::Result<bool> {
    let found = file.metadata()?;
    let written = (found.mtime(), found.mtime_nsec());
    let start = std::env::var(START_VARIABLE).ok().and_then(|text| {
        let (seconds, nanoseconds) = text.split_once('.')?;
        Some((seconds.parse().ok()?, nanoseconds.parse().ok()?))
    });
    Ok(found.len() > 0 && start.is_some_and(|start| written > start))
}

/// Opens or creates a file, and leaves what it holds.
fn open_regular(path: &Path) -> io::Result<fs::File> {
    // Even opening a pipe or a device has effects.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut options = fs::File::options();
    options.read(true).write(true).create(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = options.open(path)?;
    // It must not take the place of a standard stream that is closed.
    // SAFETY: the call gives a new descriptor, which nothing else owns.
    unsafe {
        let copy = Errno::result(libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 3))?;
        Ok(fs::File::from_raw_fd(copy))
    }
}

/// Fails if this process has more descriptors on the file than `ours`.
fn ensure_unused(file: &fs::File, ours: usize) -> io::Result<()> {
    let found = file.metadata()?;
    let descriptors = fs::read_dir("/proc/thread-self/fd").into_iter().flatten().flatten();
    let open_files = descriptors.filter_map(|entry| fs::metadata(entry.path()).ok());
    if open_files.filter(|it| (it.dev(), it.ino()) == (found.dev(), found.ino())).count() > ours {
        return Err(io::Error::other("the program has that file open"));
    }
    Ok(())
}

/// Empties a file, unless it holds anything but a whole trace.
fn empty(file: &fs::File) -> io::Result<()> {
    let length = file.metadata()?.len() as usize;
    let has = |offset: usize, text: &str| {
        let mut bytes = vec![0; text.len()];
        file.read_exact_at(&mut bytes, offset as u64).is_ok() && bytes == text.as_bytes()
    };
    let is_trace = has(0, START)
        && (has(START.len(), FIRST_EVENT) || has(START.len(), END))
        && has(length.saturating_sub(END.len()), END);
    if length > 0 && !is_trace {
        return Err(io::Error::other("it holds something other than a Caracal trace"));
    }
    file.set_len(0)
}

fn complain(path: &Path, error: &io::Error) {
    report::line(format_args!(
        "cannot write the trace to {path:?}: {error}; set CARACAL_TRACE to another file"
    ));
}

/// The events of one track that came before the end, and how many later ones were dropped.
#[derive(Clone, Copy)]
struct Timeline<'a>(&'a [Event], usize);

impl<'a> Timeline<'a> {
    fn of(track: &Track<'a>, end: u64) -> Timeline<'a> {
        let (events, dropped) = track.log.events();
        Timeline(&events[..events.partition_point(|event| event.time <= end)], dropped)
    }

    /// Whether the track has a slice then. The last event that was kept has none if any was dropped.
    fn covers(&self, time: u64) -> bool {
        self.0.last().is_some_and(|last| self.1 == 0 || time < last.time)
    }
}

fn write_json(mut out: impl Write, tracks: &[Track], end: u64) -> io::Result<()> {
    let timelines = BTreeMap::from_iter(tracks.iter().map(|it| (it.id, Timeline::of(it, end))));
    let events = timelines.values().flat_map(|timeline| timeline.0);
    let strands = events.filter(|event| event.activity.account() == Account::Busy);
    let names = symbols::resolve(strands.map(|event| event.place));
    let micros = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let (pid, mut arrows, mut separator) = (std::process::id(), 0u64, "");

    out.write_all(START.as_bytes())?;
    let mut emit = |track: usize, mut event: Value| {
        (event["pid"], event["tid"]) = (pid.into(), track.into());
        writeln!(out, "{}{event}", core::mem::replace(&mut separator, ","))
    };
    for track in tracks {
        let (name, Timeline(events, dropped)) = (track.to_string(), timelines[&track.id]);
        emit(track.id, json!({"ph": "M", "name": "thread_name", "args": {"name": name}}))?;
        let ends =
            events.iter().skip(1).map(|event| event.time).chain((dropped == 0).then_some(end));
        for (event, until) in events.iter().zip(ends) {
            let function = || names[&event.place].as_str();
            let (name, kind) = match event.activity {
                Activity::Root => (function(), "region"),
                Activity::Stolen { .. } => (function(), "stolen"),
                Activity::Resumed => (function(), "resumed"),
                Activity::Searching => ("searching", "idle"),
                Activity::Asleep => ("asleep", "idle"),
                Activity::Away => continue,
            };
            // Perfetto drops a slice that starts within another and ends after it. Some of its
            // releases truncate these microseconds, and can make a start 1 ns early.
            let (ts, dur) = (micros(event.time), micros(until.saturating_sub(event.time + 1)));
            emit(track.id, json!({"ph": "X", "name": name, "cat": kind, "ts": ts, "dur": dur}))?;
            if let Activity::Stolen { victim } = event.activity
                && timelines.get(&(victim as usize)).is_some_and(|it| it.covers(event.time))
            {
                arrows += 1;
                for (track, phase) in [(victim as usize, "s"), (track.id, "f")] {
                    emit(
                        track,
                        json!({"ph": phase, "bp": "e", "name": "steal", "cat": "steal", "id": arrows, "ts": ts}),
                    )?;
                }
            }
        }
        if dropped > 0 {
            let note =
                format!("{track} filled its trace buffer and dropped {dropped} later events");
            let ts = micros(events.last().map_or(0, |event| event.time));
            emit(
                track.id,
                json!({"ph": "i", "s": "t", "name": note, "ts": ts, "args": {"dropped": dropped}}),
            )?;
            report::line(format_args!("{note}"));
        }
    }
    out.write_all(END.as_bytes())?;
    out.flush()
}
