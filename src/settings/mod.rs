//! The environment variables, from one table.

mod spelling;

pub use caracal_common::settings::{MAX_STACK, MAX_WORKERS, MIN_STACK, Quantity, tidy};

use crate::os::affinity;
use crate::sync::{AtomicUsize, Relaxed};
use nix::sys::resource::{Resource, getrlimit};
use spelling::edit_distance;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The default stack size is the process's stack limit, kept within these bounds.
const DEFAULT_STACK: (u64, u64) = (8 << 20, 256 << 20);

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub workers: Option<u32>,
    callers: Option<u32>,
    /// Whether the user chose `stack_size`.
    pub stack_size_is_explicit: bool,
    /// What the environment says. The size in force is [`stack_size`].
    pub stack_size: usize,
    pub eager: bool,
    pub force_reduce: bool,
    pub verbose: bool,
    pub stats: bool,
    pub backtraces: bool,
    pub trace: Option<PathBuf>,
    pub warnings: Vec<String>,
    /// Why Cilk code cannot run with these settings.
    pub refusal: Option<String>,
}

enum Problem {
    /// The value is not what is named here, and the default stands.
    Expected(&'static str),
    /// The value is past the limit named here.
    Above(&'static str),
}

struct Value<'a> {
    raw: &'a OsString,
    /// Without surrounding space or quotes, in lower case, and not empty.
    text: &'a str,
}

type Apply = fn(&mut Settings, Value) -> Result<(), Problem>;

const VARIABLES: &[(&str, Apply)] = &[
    ("CILK_NWORKERS", |settings, value| {
        let expected = "a whole number of workers, such as 4";
        count(&mut settings.workers, value, expected, "4096 workers")
    }),
    ("CILK_STACKSIZE", |settings, value| {
        match Quantity::Bytes.parse(value.text) {
            Some(0) => {}
            Some(size) if size > MAX_STACK => return Err(Problem::Above("64 GiB")),
            Some(size) if size >= MIN_STACK => {
                settings.stack_size = size as usize;
                settings.stack_size_is_explicit = true;
            }
            _ => return Err(Problem::Expected("a size of at least 16K, such as 8M or 1GiB")),
        }
        Ok(())
    }),
    // Deques are sized from the stack, and pools size themselves.
    ("CILK_DEQDEPTH", unused_count),
    ("CILK_FIBER_POOL", unused_count),
    // These steer OpenCilk's own logging, assertions and pinning.
    ("CILK_ALERT", |_, _| Ok(())),
    ("CILK_DEBUG", |_, _| Ok(())),
    ("CILK_PIN", |_, _| Ok(())),
    // Cilksan 2.0 sets this.
    ("CILK_FORCE_REDUCE", |settings, value| switch(&mut settings.force_reduce, value)),
    ("CARACAL_CALLERS", |settings, value| {
        let expected = "a whole number of threads, such as 4";
        count(&mut settings.callers, value, expected, "4096 threads")
    }),
    ("CARACAL_SPAWN", |settings, value| {
        settings.eager = match value.text {
            "eager" => true,
            "lazy" | "0" => false,
            _ => return Err(Problem::Expected("eager or lazy")),
        };
        Ok(())
    }),
    ("CARACAL_VERBOSE", |settings, value| switch(&mut settings.verbose, value)),
    ("CARACAL_STATS", |settings, value| switch(&mut settings.stats, value)),
    ("CARACAL_BACKTRACES", |settings, value| switch(&mut settings.backtraces, value)),
    ("CARACAL_TRACE", |settings, value| {
        // A name that is not UTF-8 is taken as it is.
        let path = value.raw.to_str().map_or(value.raw.into(), |path| tidy(path).into());
        match as_switch(value.text) {
            Some(false) => {}
            Some(true) => return Err(Problem::Expected("a file's name, such as trace.json")),
            None => settings.trace = Some(path),
        }
        Ok(())
    }),
];

fn unused_count(_: &mut Settings, value: Value) -> Result<(), Problem> {
    Quantity::Count.parse(value.text).map(drop).ok_or(Problem::Expected("a whole number"))
}

fn count(
    setting: &mut Option<u32>,
    value: Value,
    expected: &'static str,
    limit: &'static str,
) -> Result<(), Problem> {
    match Quantity::Count.parse(value.text).ok_or(Problem::Expected(expected))? {
        0 => {}
        count if count > MAX_WORKERS.into() => return Err(Problem::Above(limit)),
        count => *setting = Some(count as u32),
    }
    Ok(())
}

pub fn as_switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" | "none" => Some(false),
        _ => None,
    }
}

fn switch(setting: &mut bool, value: Value) -> Result<(), Problem> {
    *setting = as_switch(value.text).ok_or(Problem::Expected("1 or 0"))?;
    Ok(())
}

/// The part of a name after `CILK` or `CARACAL`, without regard to case or punctuation.
fn stem(name: &str) -> Option<String> {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_uppercase();
    let mut prefixes = ["CILK", "OPENCILK", "CARACAL"].into_iter();
    prefixes.find_map(|prefix| letters.strip_prefix(prefix)).map(String::from)
}

/// The variable that `name` was probably meant to be. Short names allow fewer slips, so that
/// `CILK_BIN` is nobody's mistake.
fn near_miss(name: &str) -> Option<&'static str> {
    let typed = stem(name)?;
    VARIABLES.iter().map(|&(known, _)| known).find(|known| {
        stem(known).is_some_and(|known| edit_distance(&typed, &known) <= known.len() / 4)
    })
}

impl Settings {
    /// The concurrent callers that are each to have a worker number.
    pub fn callers(&self) -> u32 {
        self.callers.unwrap_or(1)
    }

    fn read(environment: impl Iterator<Item = (OsString, OsString)>, stack_limit: u64) -> Settings {
        let stack_size = stack_limit.clamp(DEFAULT_STACK.0, DEFAULT_STACK.1) as usize;
        let mut settings = Settings { stack_size, ..Settings::default() };
        for (name, raw) in environment {
            let name = name.to_string_lossy();
            let Some((_, apply)) = VARIABLES.iter().find(|(known, _)| *known == name) else {
                let meant = near_miss(&name);
                settings.warnings.extend(meant.map(|meant| {
                    format!("ignoring the unknown variable {name:?}; did you mean {meant}?")
                }));
                continue;
            };
            let typed = raw.to_string_lossy();
            let text = tidy(&typed).to_ascii_lowercase();
            if text.is_empty() {
                continue;
            }
            match apply(&mut settings, Value { raw: &raw, text: &text }) {
                Ok(()) => {}
                Err(Problem::Expected(form)) => settings
                    .warnings
                    .push(format!("{name} must be {form}; using the default instead of {typed:?}")),
                Err(Problem::Above(limit)) => {
                    settings.refusal = Some(format!(
                        "{name} is above the limit of {limit}; lower it from {typed:?} or unset it"
                    ));
                }
            }
        }
        settings
    }
}

/// The settings, read from the environment at the first call.
pub fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let stack_limit = getrlimit(Resource::RLIMIT_STACK).map_or(0, |(soft, _)| soft);
        Settings::read(std::env::vars_os(), stack_limit)
    })
}

/// The largest stack that the program has asked for, and [`IN_USE`] once something depends on it.
static ASKED_STACK: AtomicUsize = AtomicUsize::new(0);
const IN_USE: usize = 1 << (usize::BITS - 1);

/// The stack that any strand may use. It never changes after the first call.
pub fn stack_size() -> usize {
    (ASKED_STACK.fetch_or(IN_USE, Relaxed) & !IN_USE).max(get().stack_size)
}

/// Sees to it that strands have at least that much stack. False if it is too late.
pub fn raise_stack_size(size: usize) -> bool {
    let raised = |asked: usize| (asked & IN_USE == 0).then(|| asked.max(size));
    ASKED_STACK.fetch_update(Relaxed, Relaxed, raised).is_ok() || size <= stack_size()
}

/// `CILK_NWORKERS`, or else the processors that the affinity mask and the cgroup's quota allow.
pub fn default_workers() -> u32 {
    get().workers.unwrap_or_else(|| affinity::processors().unwrap_or(1).min(MAX_WORKERS))
}

#[cfg(test)]
mod tests;
