//! When the statistics and the trace are written: at exit, or as SIGINT or SIGTERM ends the process.
//!
//! The handler stands in for the default action only, and the process still dies by that signal. The
//! code that it interrupts may be in `malloc`, so it prints the statistics without allocating, and
//! leaves the trace to another thread. Either may block, so a timer sends the signal again.

use super::{stats, trace};
use crate::abi::objects;
use crate::os::{clock, signal};
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, Relaxed, SeqCst, keeping_errno};
use crate::{log, report, settings};
use core::ffi::c_int;
use core::mem::zeroed;
use core::ptr;
use core::time::Duration;

/// The reports may put the end off for this long, and for a little more with each event.
const PATIENCE: Duration = Duration::from_secs(5);
const PER_EVENT: Duration = Duration::from_micros(20);

/// The process whose reports these are.
static PID: AtomicU32 = AtomicU32::new(0);
/// The first signal to come, and the monotonic clock's milliseconds when its patience ends.
static ENDING_BY: AtomicU32 = AtomicU32::new(0);
static DEADLINE: AtomicU64 = AtomicU64::new(u64::MAX);
static IS_EXIT_REPORTING: AtomicBool = AtomicBool::new(false);

/// Turns the workers' logs on, if the settings ask for a report.
pub fn start() {
    let keeps_events = trace::reserve();
    if settings::get().stats || keeps_events {
        log::start(keeps_events);
    }
    watch_signals_early();
}

pub fn at_exit() {
    IS_EXIT_REPORTING.store(true, SeqCst);
    let end = log::stop().inspect(|&end| {
        stats::print(end);
        trace::write(end);
        trace::thread::stop();
    });
    IS_EXIT_REPORTING.store(false, SeqCst);
    let signal = ENDING_BY.load(SeqCst) as c_int;
    if signal != 0 && PID.load(Relaxed) == std::process::id() {
        // The signal came first, so the exit must not win. Its handler may be reporting.
        if end.is_none() {
            let now = clock::now().as_millis() as u64;
            std::thread::sleep(Duration::from_millis(DEADLINE.load(SeqCst).saturating_sub(now)));
        }
        die_by(signal);
    }
}

/// A program may look at a signal's action, and set its own only in place of the default, as Python
/// does. Unless none of it can look, it has until its first region for that.
fn watch_signals_early() {
    let mut can_look = false;
    if log::is_on() {
        objects::for_each(|object| {
            let is_program = object.path().is_empty();
            can_look |= match object.is_ours() {
                true => is_program,
                false => object.names("sigaction") && !object.names("gnu_get_libc_version"),
            };
        });
    }
    if !can_look {
        watch_signals();
    }
}

pub fn watch_signals() {
    // The default action for a container's first process is to do nothing.
    if !log::is_on() || std::process::id() == 1 {
        return;
    }
    PID.store(std::process::id(), Relaxed);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        if action_of(signal) == libc::SIG_DFL {
            // SAFETY: `handle` is a handler, and the library is never unloaded.
            unsafe { libc::signal(signal, handle as *const () as usize) };
        }
    }
}

fn action_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and the call only reads the setting.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

extern "C" fn handle(signal: c_int) {
    keeping_errno(|| {
        // The program's handler calls the one that it replaced, where it would have called none.
        if action_of(signal) != handle as *const () as usize {
            return;
        }
        let now = clock::now();
        if PID.load(Relaxed) != std::process::id()
            || now.as_millis() >= DEADLINE.load(SeqCst).into()
        {
            die_by(signal);
        }
        // `timeout` and others send the signal twice: to the process, and to its group.
        if ENDING_BY.compare_exchange(0, signal as u32, SeqCst, SeqCst).is_ok() {
            report_and_die(signal, now);
        }
    });
}

/// Returns only if `exit` is reporting, and will end the process by this signal afterwards.
fn report_and_die(signal: c_int, now: Duration) {
    let events = u32::try_from(trace::count_events()).unwrap_or(u32::MAX);
    let deadline = now + PATIENCE + PER_EVENT * events;
    DEADLINE.store(deadline.as_millis() as u64, SeqCst);
    if !send_at(signal, deadline) {
        die_by(signal);
    }
    if let Some(end) = log::stop() {
        allow_only(signal);
        stats::print(end);
        if trace::is_reserved() && !trace::thread::write(end) {
            report::line(format_args!(
                "the trace is empty: the signal came while the program had no Cilk workers"
            ));
        }
    } else if IS_EXIT_REPORTING.load(SeqCst) {
        return;
    }
    die_by(signal);
}

/// Whether the kernel will send the signal when the monotonic clock reaches `time`.
fn send_at(signal: c_int, time: Duration) -> bool {
    // SAFETY: the pointers are to locals of the kernel's types. glibc's wrapper may allocate.
    unsafe {
        let (mut event, mut setting): (libc::sigevent, libc::itimerspec) = (zeroed(), zeroed());
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, signal);
        setting.it_value.tv_sec = time.as_secs() as _;
        setting.it_value.tv_nsec = time.subsec_nanos().into();
        let mut timer: c_int = 0;
        libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, libc::TIMER_ABSTIME, &setting, 0usize)
                == 0
    }
}

fn allow_only(signal: c_int) {
    signal::swap_mask(Some(!(1 << (signal - 1))));
}

fn die_by(signal: c_int) -> ! {
    // SAFETY: neither call has a precondition.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        allow_only(signal);
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
