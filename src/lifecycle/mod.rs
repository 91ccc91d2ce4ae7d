//! The life of the process: start-up, the first use, threads that come and go, `fork` and exit.
//!
//! Under `LD_PRELOAD` other libraries' constructors run before ours and their destructors after, and
//! any of them may run Cilk code. So everything starts on demand, and nothing is torn down.

mod callbacks;
mod fault;
mod survey;
mod thread_locals;

pub use callbacks::{AT_EXIT, AT_INIT};
pub use survey::tests_entry_flag;

use crate::abi::{WorkerBlock, objects};
use crate::sched::region::external;
use crate::sched::threads::{pool, registration};
use crate::sched::{Worker, process};
use crate::sync::{
    Acquire, Alone, AtomicBool, ForkLock, Relaxed, Release, keeping_errno, unnoticed,
};
use crate::tools::{reports, trace};
use crate::{log, os, reducer, report, settings, stack};
use std::sync::Once;

pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\0");

/// Whether Cilksan has asked for what only OpenCilk 2.0's runtime does, and has yet to be told.
pub static WANTS_SIMULATED_STEALS: AtomicBool = AtomicBool::new(false);

static IS_STARTED: AtomicBool = AtomicBool::new(false);

// In a static link, the priority puts these outside the program's constructors and destructors.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static CONSTRUCTOR: extern "C" fn() = start;
#[used]
#[unsafe(link_section = ".fini_array.00100")]
static DESTRUCTOR: extern "C" fn() = shut_down;

pub fn is_started() -> bool {
    IS_STARTED.load(Acquire)
}

/// Reads the settings and runs the init callbacks, once. Starts no thread and installs no handler.
pub extern "C" fn start() {
    static START: Once = Once::new();
    if is_started() {
        return;
    }
    unnoticed(|| {
        START.call_once(|| {
            // A program without Cilk code is none of our business, whatever its environment says.
            let has_cilk_code = survey::run();
            if has_cilk_code {
                apply_settings();
            }
            let workers = process::configure(settings::get(), has_cilk_code);
            WANTS_SIMULATED_STEALS.fetch_or(settings::get().force_reduce, Relaxed);
            if settings::get().verbose {
                introduce(workers);
            }
            watch_forks();
            trace::thread::keep_for_this_thread();
            IS_STARTED.store(true, Release);
        });
    });
    AT_INIT.run_oldest_first();
}

/// For an object that is about to run its constructors, perhaps before ours.
pub fn object_loaded() {
    keeping_errno(os::affinity::note_load);
    keeping_errno(survey::run);
}

/// For the first pop of 2.0 code that came unheard of. Changes to its layout, or ends the process.
#[cold]
pub fn unknown_code_popped() {
    keeping_errno(survey::run_on_all);
    if Worker::current().is_none() {
        WorkerBlock::enter_as_external();
    }
}

/// A signal handler may call `fork`, so these neither allocate nor wait for their own thread.
fn watch_forks() {
    fn locks() -> impl Iterator<Item = &'static ForkLock> {
        let own = [process::set_up_lock(), &AT_INIT.0.lock, &AT_EXIT.0.lock];
        own.into_iter().chain(reducer::types::locks())
    }

    extern "C" fn before() {
        locks().for_each(ForkLock::before_fork);
    }

    extern "C" fn in_parent() {
        locks().for_each(ForkLock::after_fork);
    }

    extern "C" fn in_child() {
        in_parent();
        // Its logs are copies of its parent's.
        log::stop();
        trace::thread::forget();
        objects::avoid_the_loaders_lock();
        // SAFETY: this is that handler.
        process::reset_after_fork(&unsafe { Alone::after_fork() });
    }

    // SAFETY: the library is never unloaded, so the functions stay valid.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

fn introduce(workers: u32) {
    let settings = settings::get();
    report::line(format_args!(
        "version {}, CILK_NWORKERS={workers} CILK_STACKSIZE={}K CARACAL_SPAWN={}",
        VERSION.trim_end_matches('\0'),
        settings.stack_size.div_ceil(1024),
        if settings.eager { "eager" } else { "lazy" },
    ));
}

/// Acts on the settings that would disturb a program without Cilk code.
fn apply_settings() {
    static JUDGED: AtomicBool = AtomicBool::new(false);
    if !JUDGED.swap(true, Relaxed) {
        let settings = settings::get();
        settings.warnings.iter().for_each(|warning| report::line(format_args!("{warning}")));
        if let Some(refusal) = &settings.refusal {
            report::refuse(format_args!("{refusal}"));
        }
        os::malloc::limit_arenas(settings::default_workers);
        reports::start();
    }
}

/// Runs the exit callbacks. Workers are left as they are: `exit` may have been called from a strand.
pub extern "C" fn shut_down() {
    // valgrind reports the thread-local storage of a thread that is still alive as a leak, and
    // ThreadSanitizer waits for one.
    if (stack::under_valgrind() || os::tsan::get().is_some()) && !process::is_any_region_open() {
        pool::stop(|| true);
    }
    AT_EXIT.run_newest_first();
    os::tsan::get().filter(|_| !process::is_any_region_open()).inspect(|tsan| tsan.end_fibers());
    unnoticed(reports::at_exit);
}

/// Gives the calling external thread a worker, until its thread ends.
#[cold]
pub fn register_thread() -> Option<Worker> {
    static FIRST_USE: Once = Once::new();
    start();
    unnoticed(|| {
        if !FIRST_USE.is_completed() {
            process::set_up(|| FIRST_USE.call_once(first_use));
        }
        trace::thread::start();
        external::reset();
        // An init callback may have run Cilk code, and an external thread's frames outlast that state.
        Worker::current().or_else(registration::register)
    })
}

/// The set-up that only a process which runs Cilk code needs.
fn first_use() {
    // The Cilk code may have come by `dlopen`, or be in an object that does not link to us.
    if !survey::run() {
        survey::run_on_all();
    }
    apply_settings();
    if os::tsan::get().is_some() {
        report::line(format_args!(
            "ThreadSanitizer finds only races between this run's threads; -fsanitize=cilk finds all"
        ));
    }
    std::panic::set_hook(Box::new(|panic| {
        report::line(format_args!("internal error; please report it with this message: {panic}"));
    }));
    fault::install();
    reports::watch_signals();
    external::reset();
}
