//! The thread that writes the trace for a signal handler, which cannot.
//!
//! It exists only under `CARACAL_TRACE`, from the first region on. It would keep the process alive,
//! so like the pool it ends with the last thread that has run Cilk code or loaded the library.

use crate::log::{self, End};
use crate::os::signal;
use crate::os::thread::{self, ExitHook};
use crate::settings;
use crate::sync::{
    AtomicBool, AtomicU32, Locked, Relaxed, SeqCst, futex_wait, futex_wake, unnoticed,
};
use crate::tools::trace;
use core::ffi::c_void;
use core::ptr;
use std::sync::OnceLock;

const ABSENT: u32 = 0;
const WAITING: u32 = 1;
const WRITING: u32 = 2;
const FINISHED: u32 = 3;

static STATE: AtomicU32 = AtomicU32::new(ABSENT);
static END: OnceLock<End> = OnceLock::new();
/// The child of a `fork` has no such thread, and may find the lock held.
static HAS_FORKED: AtomicBool = AtomicBool::new(false);
/// The threads that keep it, and the thread itself.
static KEPT: Locked<(u32, Option<libc::pthread_t>)> = Locked::new((0, None));

pub fn keep_for_this_thread() {
    static HOOK: OnceLock<Option<ExitHook>> = OnceLock::new();

    extern "C" fn at_thread_exit(_: *mut c_void) {
        if !HAS_FORKED.load(Relaxed) {
            KEPT.with(|(keepers, thread)| {
                *keepers -= 1;
                thread.take_if(|_| *keepers == 0).map(dismiss)
            });
        }
    }

    if settings::get().trace.is_some() && !HAS_FORKED.load(Relaxed) {
        let hook = HOOK.get_or_init(|| ExitHook::new(at_thread_exit));
        if hook.is_some_and(|hook| !hook.is_set() && hook.set(true)) {
            KEPT.with(|(keepers, _)| *keepers += 1);
        }
    }
}

/// For each thread that is about to run Cilk code for the first time.
pub fn start() {
    if !trace::is_reserved() || !log::is_on() {
        return;
    }
    keep_for_this_thread();
    signal::with_all_blocked(|| {
        KEPT.with(|(keepers, thread)| {
            if *keepers > 0 && STATE.compare_exchange(ABSENT, WAITING, SeqCst, SeqCst).is_ok() {
                let (mut new, routine) = (0, run as extern "C" fn(_) -> _);
                // SAFETY: the routine ignores its argument.
                match unsafe {
                    libc::pthread_create(&mut new, ptr::null(), routine, ptr::null_mut())
                } {
                    0 => *thread = Some(new),
                    _ => STATE.store(ABSENT, SeqCst),
                }
            }
        });
    });
}

pub fn stop() {
    KEPT.with(|(_, thread)| thread.take().map(dismiss));
}

pub fn forget() {
    HAS_FORKED.store(true, Relaxed);
}

fn dismiss(thread: libc::pthread_t) {
    if change(WAITING, ABSENT) {
        // SAFETY: the thread is ours, and is joined once.
        unnoticed(|| unsafe { libc::pthread_join(thread, ptr::null_mut()) });
    }
}

/// Waits until the trace is written. False if there is no thread for that.
pub fn write(end: End) -> bool {
    let is_asked = END.set(end).is_ok() && change(WAITING, WRITING);
    is_asked && wait_while(WRITING) == FINISHED
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    thread::set_name(format_args!("caracal-trace"));
    if wait_while(WAITING) == WRITING {
        END.get().inspect(|&&end| trace::write(end));
        change(WRITING, FINISHED);
    }
    ptr::null_mut()
}

fn change(from: u32, to: u32) -> bool {
    let has_changed = STATE.compare_exchange(from, to, SeqCst, SeqCst).is_ok();
    futex_wake(&STATE, 2);
    has_changed
}

fn wait_while(state: u32) -> u32 {
    while STATE.load(SeqCst) == state {
        futex_wait(&STATE, state, None);
    }
    STATE.load(SeqCst)
}
