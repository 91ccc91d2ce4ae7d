//! A temporary folder that is removed even if a signal ends the command.

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::{fs, mem, ptr, thread};
use tempfile::TempDir;

/// These are caught only so that the write fails with an error.
const OF_WRITES: [libc::c_int; 2] = [SIGPIPE, SIGXFSZ];

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);

pub fn new() -> Result<TempDir> {
    static WATCH: Once = Once::new();
    WATCH.call_once(watch);
    let mut folders = FOLDERS.lock().expect("nothing panics under this lock");
    let folder = TempDir::with_prefix("caracal-");
    let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
    folders.push(Path::to_owned(folder.path()));
    Ok(folder)
}

fn watch() {
    let heeded = [SIGHUP, SIGINT, SIGTERM].into_iter().chain(OF_WRITES);
    let heeded = heeded.filter(|&it| !is_ignored(it));
    let Ok(mut signals) = Signals::new(heeded) else { return };
    thread::spawn(move || {
        let Some(signal) = signals.forever().find(|it| !OF_WRITES.contains(it)) else { return };
        let folders = FOLDERS.lock().expect("nothing panics under this lock");
        folders.iter().for_each(|it| _ = fs::remove_dir_all(it));
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// As under `nohup`.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
