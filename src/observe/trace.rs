//! The timeline that `CARACAL_TRACE` writes, in the JSON trace event format that Perfetto opens.

use super::{Activity, Track, symbols};
use crate::report;
use serde_json::{Value, json};
use std::fs::{self, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub struct File {
    /// Absolute, since the program may change directory. The file is opened again at the end, since
    /// the program may also close descriptors that it does not know.
    path: PathBuf,
    /// Keeps the processes that this one starts, which inherit the variable, off the file.
    _lock: fs::File,
}

impl File {
    /// Makes sure that the trace can be written, or says why not.
    pub fn reserve(path: &Path) -> Option<File> {
        File::open(path).inspect_err(|error| complain(path, error)).ok()
    }

    fn open(path: &Path) -> io::Result<File> {
        let mut path = std::path::absolute(path)?;
        let lock = fs::File::options().append(true).create(true).open(&path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            path.as_mut_os_string().push(format!(".{}", std::process::id()));
            return File::open(&path);
        }
        // A trace from an earlier run must not pass for this one's if the program crashes.
        fs::File::create(&path)?;
        Ok(File { path, _lock: lock })
    }

    pub fn write(&self, tracks: &[Track], end: u64) {
        let result =
            fs::File::create(&self.path).and_then(|file| write(BufWriter::new(file), tracks, end));
        if let Err(error) = result {
            complain(&self.path, &error);
        }
    }
}

fn complain(path: &Path, error: &io::Error) {
    report::line(format_args!(
        "cannot write the trace to {path:?}: {error}; set CARACAL_TRACE to another file"
    ));
}

fn function_of(activity: Activity) -> Option<(usize, &'static str)> {
    match activity {
        Activity::Root { ip } => Some((ip, "region")),
        Activity::Stolen { ip, .. } => Some((ip, "stolen")),
        Activity::Resumed { ip } => Some((ip, "resumed")),
        _ => None,
    }
}

fn write(mut out: impl Write, tracks: &[Track], end: u64) -> io::Result<()> {
    let logs: Vec<_> = tracks.iter().map(|track| track.log.events()).collect();
    let events = logs.iter().flat_map(|(events, _)| *events);
    let names = symbols::resolve(events.filter_map(|event| Some(function_of(event.activity)?.0)));
    let micros = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let (pid, mut arrows, mut separator) = (std::process::id(), 0u64, "");

    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut emit = |track: usize, mut event: Value| {
        (event["pid"], event["tid"]) = (pid.into(), track.into());
        writeln!(out, "{}{event}", core::mem::replace(&mut separator, ","))
    };
    for (track, &(events, dropped)) in tracks.iter().zip(&logs) {
        emit(track.id, json!({"ph": "M", "name": "thread_name", "args": {"name": track.name}}))?;
        // The last event that was kept has no known end if any was dropped.
        let ends =
            events.iter().skip(1).map(|event| event.time).chain((dropped == 0).then_some(end));
        for (event, until) in events.iter().zip(ends) {
            let (name, kind) = match (function_of(event.activity), event.activity) {
                (Some((ip, kind)), _) => (names[&ip].as_str(), kind),
                (_, Activity::Searching) => ("searching", "idle"),
                (_, Activity::Asleep) => ("asleep", "idle"),
                _ => continue,
            };
            let (ts, dur) = (micros(event.time), micros(until.saturating_sub(event.time)));
            emit(track.id, json!({"ph": "X", "name": name, "cat": kind, "ts": ts, "dur": dur}))?;
            if let Activity::Stolen { victim, .. } = event.activity {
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
            let note = format!(
                "{} filled its trace buffer and dropped {dropped} later events",
                track.name
            );
            let ts = micros(events.last().map_or(0, |event| event.time));
            emit(
                track.id,
                json!({"ph": "i", "s": "t", "name": note, "ts": ts, "args": {"dropped": dropped}}),
            )?;
            report::line(format_args!("{note}"));
        }
    }
    writeln!(out, "]}}")?;
    out.flush()
}
