//! A process's measurement: a meter for each thread that has had an event, and the report at exit.

use super::dag::{Dag, Figures};
use super::earlier::Earlier;
use super::output::{Csv, Report, Tool};
use super::stopwatch::{self, Stopwatch};
use crate::settings::{as_switch, tidy};
use crate::sync::keeping_errno;
use core::mem::take;
use std::ffi::OsStr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Set by `caracal scale`: a file for the report, or `off` for a run that is to be timed.
const REPORT_VARIABLE: &str = "CARACAL_WORK_SPAN";
/// Set by `caracal scale --predict`: a folder that its runs share.
const EARLIER_VARIABLE: &str = "CARACAL_WORK_SPAN_RUNS";

struct Meter {
    dag: Dag,
    watch: Stopwatch,
    /// That of the latest stretch.
    length: i64,
    /// Only the first thread is the same one in every run.
    earlier: Option<Earlier>,
}

struct Measurement {
    tool: Tool,
    process: u32,
    began: i64,
    /// Finds a thread's meter. The library's own thread-local variables are scarce.
    key: libc::pthread_key_t,
    /// The first is that of the thread which started the measurement.
    meters: Mutex<Vec<&'static Mutex<Meter>>>,
    outputs: Mutex<(Csv, Option<Report>)>,
}

static MEASUREMENT: OnceLock<Option<Measurement>> = OnceLock::new();

fn measurement() -> Option<&'static Measurement> {
    MEASUREMENT.get()?.as_ref()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Only the first call counts. `prepare` is called if the program is to be measured, and may refuse.
pub fn start(tool: Tool, csv_variable: &OsStr, prepare: impl FnOnce() -> bool) {
    let mut is_first = false;
    MEASUREMENT.get_or_init(|| {
        let report = std::env::var_os(REPORT_VARIABLE).filter(|it| !it.is_empty());
        let switch = report.as_ref().and_then(|it| as_switch(&tidy(it.to_str()?).to_lowercase()));
        let mut key = 0;
        // SAFETY: the pointer is to a local.
        is_first =
            switch != Some(false) && unsafe { libc::pthread_key_create(&mut key, None) } == 0;
        is_first = is_first && prepare();
        let report = report.filter(|_| switch.is_none() && tool == Tool::WorkSpan);
        is_first.then(|| Measurement {
            tool,
            process: std::process::id(),
            key,
            meters: Mutex::default(),
            outputs: Mutex::new((Csv::new(csv_variable), report.map(|it| Report::new(it.into())))),
            began: stopwatch::now(),
        })
    });
    if is_first {
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(finish) };
        let folder = std::env::var_os(EARLIER_VARIABLE).filter(|it| !it.is_empty());
        with_meter(&mut |meter| {
            meter.earlier = folder.as_ref().map(|it| Earlier::read(it.as_ref()))
        });
    }
}

impl Measurement {
    /// The calling thread's, if it has one.
    fn meter(&self) -> Option<&'static Mutex<Meter>> {
        // SAFETY: the key holds only what `add_meter` has leaked.
        unsafe { libc::pthread_getspecific(self.key).cast::<Mutex<Meter>>().as_ref() }
    }

    #[cold]
    fn add_meter(&self) -> Option<&'static Mutex<Meter>> {
        let meter =
            Meter { dag: Dag::default(), watch: Stopwatch::new(), length: 0, earlier: None };
        let meter = &*Box::leak(Box::new(Mutex::new(meter)));
        // SAFETY: the key has been made.
        if unsafe { libc::pthread_setspecific(self.key, core::ptr::from_ref(meter).cast()) } != 0 {
            return None;
        }
        locked(&self.meters).push(meter);
        let mut empty = [0; 101];
        for length in &mut empty {
            with_meter(&mut |meter| *length = meter.length);
        }
        let mut own = locked(meter);
        own.watch.overhead = *empty.select_nth_unstable(50).1;
        own.dag = Dag::default();
        own.watch.restart();
        Some(meter)
    }
}

/// The time in here is not the program's. It is never inlined, so that each call has the overhead
/// that `add_meter` found.
#[inline(never)]
fn with_meter(change: &mut dyn FnMut(&mut Meter)) {
    let mut at = stopwatch::now();
    let Some(measurement) = measurement().filter(|it| it.tool == Tool::WorkSpan) else { return };
    keeping_errno(|| {
        let meter = measurement.meter().or_else(|| {
            let meter = measurement.add_meter();
            at = stopwatch::now();
            meter
        });
        // It is locked if a signal's handler or the program's `malloc` has come back in.
        let Some(Ok(mut meter)) = meter.map(Mutex::try_lock) else { return };
        let (length, place) = (meter.watch.stop(at), meter.dag.fingerprint());
        let length = meter.earlier.as_mut().map_or(length, |it| it.least(length, place));
        meter.length = length;
        meter.dag.advance(length);
        change(&mut meter);
        meter.watch.restart();
    });
}

/// Ends the calling thread's present stretch, and starts another after `change`.
pub fn event(mut change: impl FnMut(&mut Dag)) {
    with_meter(&mut |meter| change(&mut meter.dag));
}

/// Does work of the library's own, which is no part of the program's.
pub fn leave_out(work: &mut dyn FnMut()) {
    let mut work = Some(work);
    with_meter(&mut |_| _ = work.take().map(|it| it()));
    if let Some(work) = work {
        work();
    }
}

/// The figures from the start to the calling strand.
pub fn read() -> Figures {
    let mut figures = Figures::default();
    match measurement() {
        Some(it) if it.tool == Tool::Benchmark => figures.work = stopwatch::now() - it.began,
        _ => event(|dag| figures = dag.now),
    }
    figures
}

/// A row without its tag, for a C++ stream.
pub fn text(figures: Figures) -> String {
    measurement().map(|it| it.tool.fields(figures).join(", ")).unwrap_or_default()
}

pub fn dump(figures: Figures, tag: &str) {
    let Some(measurement) = measurement() else { return };
    let write = || {
        let (csv, report) = &mut *locked(&measurement.outputs);
        csv.write(measurement.tool, tag, figures);
        report.iter_mut().for_each(|it| it.add_part(tag, figures));
    };
    match measurement.tool {
        Tool::WorkSpan => event(|_| write()),
        Tool::Benchmark => keeping_errno(write),
    }
}

/// Threads are taken to run side by side. One that never spawned may only have waited for the others,
/// so it is left out unless none did.
extern "C" fn finish() {
    let Some(measurement) = measurement().filter(|it| it.process == std::process::id()) else {
        return;
    };
    let mut whole = read();
    let own = measurement.meter();
    let meters = locked(&measurement.meters).clone();
    let mut is_compared = false;
    let mut threads = Vec::from_iter(meters.into_iter().filter_map(|meter| {
        // A handler that calls `exit` may have interrupted this thread's own event.
        let is_own = own.is_some_and(|own| core::ptr::eq(own, meter));
        let mut meter = if is_own { meter.try_lock().ok()? } else { locked(meter) };
        let mut dag = take(&mut meter.dag);
        match meter.earlier.take() {
            Some(earlier) => is_compared = earlier.save(),
            None => is_compared &= dag.spawns == 0,
        }
        dag.sync_down_to(0);
        Some(dag)
    }));
    if threads.iter().any(|it| it.spawns > 0) {
        threads.retain(|it| it.spawns > 0);
    } else {
        threads.truncate(1);
    }
    let longest = (0..threads.len()).max_by_key(|&it| threads[it].now.span);
    if let Some(longest) = longest {
        whole = Figures {
            work: threads.iter().map(|it| it.now.work).sum(),
            span: threads[longest].now.span,
            burdened_span: threads.iter().map(|it| it.now.burdened_span).fold(0, i64::max),
        };
    } else if measurement.tool == Tool::WorkSpan {
        return;
    }
    let (csv, report) = &mut *locked(&measurement.outputs);
    csv.write(measurement.tool, "", whole);
    if let Some((report, longest)) = report.as_ref().zip(longest) {
        report.write(whole, &threads, longest, is_compared);
    }
}
