//! Workers for the program's own threads: registering one, and what follows when it ends.

use super::pool;
use crate::os::thread::{self, ExitHook};
use crate::reducer::Views;
use crate::report;
use crate::sched::region::extension;
use crate::sched::shared::SHARED;
use crate::sched::strand::number;
use crate::sched::worker::Worker;
use crate::sync::Relaxed;
use core::ffi::c_void;

/// An external thread asks at every spawn, and a failure takes several system calls.
const CALLS_AFTER_FAILURE: u32 = 4096;

/// Gives the calling external thread a worker. Without memory for one it stays external, and serial.
pub fn register() -> Option<Worker> {
    let to_skip = &SHARED.config.registrations_to_skip;
    if to_skip.fetch_update(Relaxed, Relaxed, |calls| calls.checked_sub(1)).is_ok() {
        return None;
    }
    let stack = thread::own_stack();
    let caller = SHARED.threads.with(|threads| {
        let unbound = threads.unbound_worker(0)?;
        if !unbound.caller().move_in(stack) {
            threads.unbound.push(unbound);
            return None;
        }
        let caller = unbound.bind();
        let own = &caller.local().caller;
        Views::leftmost(&own.leftmost).install(caller.block());
        caller.attach(own.native(), own.native().first_slot());
        caller.holding().watch.begin(SHARED.regions.has_had_any());
        extension::start_at_root(caller);
        count_as_user();
        Some(caller)
    });
    if caller.is_none() {
        to_skip.store(CALLS_AFTER_FAILURE, Relaxed);
    }
    caller
}

/// Keeps the pool for as long as the calling thread lives. Called under the lock of `SHARED.threads`.
pub(in crate::sched) fn count_as_user() {
    let hook = SHARED.config.exit_hook.get_or_init(|| ExitHook::new(at_thread_exit));
    if hook.is_some_and(|hook| !hook.is_set() && hook.set(true)) {
        SHARED.config.users.fetch_add(1, Relaxed);
    }
}

extern "C" fn at_thread_exit(_: *mut c_void) {
    match Worker::current() {
        Some(worker) if !worker.is_caller() => report::fatal(format_args!(
            "a task has ended its worker's thread, and its region cannot finish; call pthread_exit \
             and pthread_cancel only outside Cilk code"
        )),
        Some(caller) => {
            caller.pad_guard().pass(&SHARED.regions);
            // A thread that leaves a region by `longjmp` or `pthread_exit` leaves thieves in it.
            if caller.region().is_none() {
                release(caller);
            }
        }
        None => {}
    }
    pool::stop(|| SHARED.config.users.fetch_sub(1, Relaxed) == 1);
}

fn release(caller: Worker) {
    number::give_back(caller);
    let local = caller.local();
    local.spares.trim();
    local.caller.trim(&local.spares, false);
    local.spares.share();
    local.signal_mask.make_stale();
    SHARED.spares.free_if_due();
    SHARED.threads.with(|threads| threads.unbound.push(caller.unbind()));
}
