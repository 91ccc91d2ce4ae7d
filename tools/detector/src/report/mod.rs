//! Reports and the summary. A race is printed as soon as it is found, since a racy program may not end.

mod gaps;
mod locals;
mod source;
mod text;

pub use gaps::Gap;

use crate::calls::Site;
use crate::check::history::{Access, Conflict};
use crate::check::order::{Order, Origin};
use crate::check::shadow::GRAIN;
use crate::loaded;
use crate::settings::SETTINGS;
use crate::shared::shared;
use crate::thread::Thread;
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Place, Sources};
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Read,
    Write,
    Free,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub site: Site,
    kind: Kind,
    /// The child that it ran in, of the scope that made the two parallel. None for a continuation.
    child: Option<Origin>,
}

pub struct Race {
    pub address: usize,
    earlier: Side,
    pub later: Side,
    /// Of the later one.
    is_in_reduction: bool,
}

impl Race {
    pub fn new(conflict: &Conflict, access: &Access, is_free: bool, order: &Order) -> Race {
        let kind = |is_write| if is_write { Kind::Write } else { Kind::Read };
        let (first, second) = order.explain(conflict.record.task()).unzip();
        let later = if is_free { Kind::Free } else { kind(access.is_write) };
        Race {
            address: conflict.address,
            earlier: Side {
                site: conflict.record.site(),
                kind: kind(conflict.is_write),
                child: first,
            },
            later: Side { site: access.record.site(), kind: later, child: second.flatten() },
            is_in_reduction: order.is_waiting(),
        }
    }

    pub fn sites(&self) -> [Site; 2] {
        [self.earlier.site, self.later.site]
    }
}

/// What a thread knows, so that it need not ask again.
#[derive(Default)]
pub struct Reporter {
    /// Races that have lost their excuse.
    pub due: Vec<Race>,
    reported: FxHashSet<(Site, Site)>,
    within: FxHashMap<(Site, &'static str), bool>,
    /// Addresses of unchecked code that has been dealt with.
    pub met: FxHashSet<usize>,
    /// Functions that were called through a pointer, each with whether it was given memory.
    pub called: FxHashSet<(usize, bool)>,
    noted: FxHashSet<(Gap, Site)>,
    thread_locals: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Log {
    sources: Sources,
    lines: FxHashSet<[String; 2]>,
    /// Each with the first place where it was met.
    gaps: BTreeMap<Gap, Option<Site>>,
    out: Option<File>,
}

static DUPLICATES: AtomicU64 = AtomicU64::new(0);
static SPAWNS: AtomicU64 = AtomicU64::new(0);

/// To be locked before `shared()`, and under the same rule.
pub fn log() -> MutexGuard<'static, Log> {
    static LOG: LazyLock<Mutex<Log>> = LazyLock::new(Mutex::default);
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn fatal(message: &str) -> ! {
    _ = writeln!(std::io::stderr(), "caracal: {message}");
    std::process::abort()
}

pub fn gap(gap: Gap, site: Option<Site>) {
    log().gaps.entry(gap).or_insert(site);
}

pub fn count_spawns(spawns: u64) {
    SPAWNS.fetch_add(spawns, Relaxed);
}

impl Log {
    pub fn begin(&mut self) {
        self.out = SETTINGS.out.as_ref().map(|path| {
            File::create(path).unwrap_or_else(|error| {
                fatal(&format!("cannot write to {}: {error}; change CILKSAN_OUT", path.display()))
            })
        });
        self.print("Running Cilksan race detector.\n");
    }

    /// A new process answers only for its own races.
    pub fn begin_child(&mut self) {
        self.lines.clear();
        DUPLICATES.store(0, Relaxed);
    }

    fn print(&mut self, text: &str) {
        _ = match &mut self.out {
            Some(file) => file.write_all(text.as_bytes()),
            None => std::io::stderr().write_all(text.as_bytes()),
        };
    }

    fn places(&mut self, site: Site) -> Vec<Place> {
        let stack = shared().nodes.stack(site);
        self.sources.places(&stack)
    }

    pub fn is_one_line(&mut self, a: Site, b: Site) -> bool {
        let [a, b] = [a, b].map(|site| source::own(&self.places(site)).first().cloned());
        a == b
    }

    pub fn has_races(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn summarise(&mut self) {
        let mut text = String::from("\n");
        if !self.gaps.is_empty() {
            text += "This run was not checked in full:\n";
        }
        for (gap, site) in self.gaps.clone() {
            let places = site.map(|site| self.places(site)).unwrap_or_default();
            let place = source::own(&places)
                .first()
                .map(|place| format!(" (first at {})", place.position()));
            _ = writeln!(text, "  - {gap}{}", place.unwrap_or_default());
        }
        if SETTINGS.has_statistics {
            let (spawns, blocks) = (SPAWNS.load(Relaxed), shared().blocks.len());
            _ = writeln!(
                text,
                "Cilksan ran {spawns} spawns and iterations, and {blocks} heap blocks are left."
            );
        }
        let count = format!("Cilksan detected {} distinct races.\n", self.lines.len());
        let duplicates = DUPLICATES.load(Relaxed);
        _ = writeln!(text, "{count}Cilksan suppressed {duplicates} duplicate race reports.\n");
        self.print(&text);
        if self.out.is_some() {
            _ = std::io::stderr().write_all(text.as_bytes());
        }
    }
}

impl Thread {
    pub fn note_once(&mut self, new: Gap, site: Site) {
        if self.reporter.noted.insert((new.clone(), site)) {
            gap(new, Some(site));
        }
    }

    /// False for a race that this thread has reported, or that is on its own thread-locals.
    pub fn is_news(&mut self, address: usize, earlier: Site, later: Site) -> bool {
        let is_local = |all: &[Range<usize>]| all.iter().any(|locals| locals.contains(&address));
        if is_local(&self.reporter.thread_locals) {
            return false;
        }
        if self.reporter.reported.contains(&(earlier, later)) {
            DUPLICATES.fetch_add(1, Relaxed);
            return false;
        }
        let Some(owner) =
            loaded::objects().into_iter().find(|it| it.thread_locals.contains(&address))
        else {
            return self.reporter.reported.insert((earlier, later));
        };
        // Those of the libraries, such as `errno`, are not the program's concern.
        if self.is_checked_code(owner.span.start) {
            self.note_once(Gap::ThreadLocal, later);
        }
        self.reporter.thread_locals.push(owner.thread_locals);
        false
    }

    /// Whether a parallel strand has used one of the program's thread-local variables.
    fn shares_thread_locals(&mut self) -> bool {
        loaded::objects().into_iter().any(|object| {
            self.is_checked_code(object.span.start)
                && object.thread_locals.step_by(GRAIN).any(|at| self.checker.is_shared(at))
        })
    }

    #[inline]
    pub fn report_due(&mut self) {
        if !self.reporter.due.is_empty() {
            self.report_all_due();
        }
    }

    /// Whether the site is in that function of a library's, with none of the program's code between.
    pub fn is_within(&mut self, site: Site, function: &'static str) -> bool {
        *self.reporter.within.entry((site, function)).or_insert_with(|| {
            let places = log().places(site);
            let mut own = places.iter().take_while(|place| place.is_in_library());
            own.any(|place| text::short(&place.function) == function)
        })
    }

    #[cold]
    fn report_all_due(&mut self) {
        while let Some(race) = self.reporter.due.pop() {
            if self.is_news(race.address, race.earlier.site, race.later.site) {
                self.report(&race);
            }
        }
    }

    #[cold]
    pub fn report(&mut self, race: &Race) {
        // SAFETY: it is this thread's.
        let saved = unsafe { *errno() };
        let mut log = log();
        let stacks = [race.earlier, race.later].map(|side| log.places(side.site));
        let mut lines = stacks
            .each_ref()
            .map(|all| source::own(all).first().map(Place::position).unwrap_or_default());
        lines.sort();
        if log.lines.insert(lines) {
            let text = text::describe(&mut log, race, &stacks, self);
            log.print(&text);
            drop(log);
            if SETTINGS.traps {
                // SAFETY: only sends a signal.
                unsafe { libc::raise(libc::SIGTRAP) };
            }
        } else {
            DUPLICATES.fetch_add(1, Relaxed);
        }
        // SAFETY: as above.
        unsafe { *errno() = saved };
    }
}

fn errno() -> *mut i32 {
    // SAFETY: it has no conditions.
    unsafe { libc::__errno_location() }
}
