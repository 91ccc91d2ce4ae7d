//! The life of the process: start-up, the first use, threads that come and go, `fork` and exit.
//!
//! Under `LD_PRELOAD` other libraries' constructors run before ours and their destructors after, and
//! any of them may run Cilk code. So everything starts on demand, and nothing is torn down.

mod callbacks;
mod fault;
mod release_check;

pub use callbacks::{AT_EXIT, AT_INIT};

use crate::sched::pool::SET_UP;
use crate::sched::{self, Worker, callers, hiding, pool};
use crate::sync::{Acquire, AtomicBool, Relaxed, Release, keeping_errno};
use crate::{observe, report, settings, stack};
use core::ffi::c_void;
use std::sync::{Once, OnceLock};

pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\0");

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
    keeping_errno(|| {
        START.call_once(|| {
            // A program without Cilk code is none of our business, whatever its environment says.
            if release_check::refuse_unsupported() {
                apply_settings();
            }
            let workers = settings::default_workers();
            pool::resize(workers, Some(workers));
            if settings::get().eager {
                hiding::forbid();
            }
            if settings::get().verbose {
                introduce(workers);
            }
            watch_forks();
            IS_STARTED.store(true, Release);
        });
    });
    AT_INIT.run_oldest_first();
}

fn watch_forks() {
    extern "C" fn before() {
        SET_UP.lock();
    }

    extern "C" fn in_parent() {
        SET_UP.unlock();
    }

    extern "C" fn in_child() {
        observe::forked();
        sched::reset_after_fork();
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
        observe::start();
    }
}

/// Runs the exit callbacks. Workers are left as they are: `exit` may have been called from a strand.
pub extern "C" fn shut_down() {
    // valgrind reports the thread-local storage of a thread that is still alive as a leak.
    if stack::under_valgrind() {
        pool::stop();
    }
    AT_EXIT.run_newest_first();
    keeping_errno(sched::report);
}

/// Gives the calling stranger a worker, until its thread ends.
#[cold]
pub fn adopt_thread() -> Option<&'static Worker> {
    static THREAD_EXIT: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    start();
    keeping_errno(|| {
        let key =
            THREAD_EXIT.get().unwrap_or_else(|| SET_UP.with(|| THREAD_EXIT.get_or_init(first_use)));
        callers::reset_strangers();
        // An init callback may have run Cilk code, and a stranger's frames outlast its adoption.
        Worker::current().or_else(|| {
            let caller = callers::adopt()?;
            // SAFETY: the key exists. Its destructor runs only if the value is not null.
            key.map(|key| unsafe {
                libc::pthread_setspecific(key, core::ptr::from_ref(caller).cast())
            });
            Some(caller)
        })
    })
}

/// The set-up that only a process which runs Cilk code needs. Gives the key for thread exits.
fn first_use() -> Option<libc::pthread_key_t> {
    unsafe extern "C" fn thread_exit(_: *mut c_void) {
        if let Some(caller) = Worker::current() {
            callers::release(caller);
        }
    }

    // The Cilk code may have come by `dlopen`.
    release_check::refuse_unsupported();
    apply_settings();
    std::panic::set_hook(Box::new(|panic| {
        report::line(format_args!("internal error; please report it with this message: {panic}"));
    }));
    fault::install();
    callers::reset_strangers();
    let mut key = 0;
    // SAFETY: the library is never unloaded, so the function stays valid.
    unsafe { (libc::pthread_key_create(&mut key, Some(thread_exit)) == 0).then_some(key) }
}
