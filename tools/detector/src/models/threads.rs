//! Locks, once-only initialisers, and the ways out of a process that run no handlers.

use super::{Function, Visit, after, around, before};
use crate::arch::{self, IS_BUSY};
use crate::calls::Site;
use crate::check::lock_set::Mode;
use crate::once::Running;
use crate::process;
use crate::report::Gap;
use std::ffi::c_int;

/// To take a lock is to read it, and to make or destroy one is to write it.
fn use_lock(v: &mut Visit, is_write: bool) {
    if v.thread.is_checked_code(v.call.caller) {
        v.access(v[0], 4, is_write);
    }
}

/// C's `thrd_busy`.
const THREAD_BUSY: c_int = 1;

/// C's `thrd_success` is 0 too.
fn has_lock(v: &Visit) -> bool {
    [0, libc::EOWNERDEAD].contains(&v.status())
}

fn locked(v: &mut Visit, mode: Mode) {
    note_if_contended(v);
    use_lock(v, false);
    if has_lock(v) {
        v.thread.trial.as_ref().inspect(|trial| trial.observe_lock(v[0]));
        v.thread.acquire_lock(v[0], mode);
    } else if let Some(trial) = &mut v.thread.trial {
        trial.observe(v.call.arguments[0], None);
    }
}

fn note_if_contended(v: &mut Visit) {
    let lock = v[0];
    if let Some(&site) = v.thread.locks.fallible.get(&lock)
        && v.thread.checker.is_shared(lock)
    {
        v.thread.note_once(Gap::TryLock, site);
    }
}

/// For a call that gives up if the lock is held. Gives its place, if another strand could hold that.
fn note_fallible(v: &mut Visit) -> Option<Site> {
    let (lock, pc) = (v[0], v.call.caller);
    let site = (v.thread.is_checking() && v.thread.is_checked_code(pc))
        .then(|| v.thread.calls.site(pc))?;
    // That tries again until it has all its locks, so the program never sees another answer.
    if v.thread.is_within(site, "std::lock") {
        return None;
    }
    v.thread.locks.fallible.insert(lock, site);
    if !has_lock(v) {
        v.thread.note_once(Gap::TryLock, site);
    }
    Some(site)
}

fn locked_in_time(v: &mut Visit, mode: Mode) {
    note_fallible(v);
    locked(v, mode);
}

/// Code that goes on whatever the answer is taken to hold nothing.
fn tried(v: &mut Visit, mode: Mode, busy: c_int) {
    let lock = v[0];
    match note_fallible(v).filter(|_| has_lock(v)) {
        Some(site) if v.thread.is_on_trial(lock, site) => v.call.result = busy as usize,
        Some(site) if v.thread.locks.is_distrusted(site) => use_lock(v, false),
        _ => locked(v, mode),
    }
}

fn unlock(v: &mut Visit) {
    let lock = v[0];
    if let Some(trial) = &mut v.thread.trial {
        trial.observe(lock, Some(0));
    }
    v.thread.release_lock(lock);
}

/// A wait on a condition gives its mutex up for a while.
fn wait(v: &mut Visit) {
    v.thread.release_lock(v[1]);
    v.thread.acquire_lock(v[1], Mode::Exclusive);
}

fn begin_initialiser(v: &mut Visit, stack_pointer: Option<usize>) {
    let (flag, depth) = (v.thread.locks.number(v.call.arguments[0]), v.thread.calls.depth());
    v.thread.initialisers.running.push(Running { flag, depth, stack_pointer });
}

fn end_initialiser(v: &mut Visit) {
    let (flag, running) =
        (v.thread.locks.number(v.call.arguments[0]), &mut v.thread.initialisers.running);
    running.truncate(running.iter().rposition(|once| once.flag == flag).unwrap_or(usize::MAX));
    v.thread.pass_flag(v.call.arguments[0]);
}

models! { Always:
    "pthread_mutex_lock" "pthread_rwlock_wrlock" "pthread_spin_lock" "mtx_lock" => after(|v| locked(v, Mode::Exclusive));
    "pthread_rwlock_rdlock" => after(|v| locked(v, Mode::Shared));
    "pthread_mutex_timedlock" "pthread_mutex_clocklock" "pthread_rwlock_timedwrlock" "pthread_rwlock_clockwrlock"
    "mtx_timedlock" => after(|v| locked_in_time(v, Mode::Exclusive));
    "pthread_rwlock_timedrdlock" "pthread_rwlock_clockrdlock" => after(|v| locked_in_time(v, Mode::Shared));
    "pthread_mutex_trylock" "pthread_rwlock_trywrlock" "pthread_spin_trylock"
        => after(|v| tried(v, Mode::Exclusive, libc::EBUSY));
    "pthread_rwlock_tryrdlock" => after(|v| tried(v, Mode::Shared, libc::EBUSY));
    "mtx_trylock" => after(|v| tried(v, Mode::Exclusive, THREAD_BUSY));
    "pthread_mutex_unlock" "pthread_rwlock_unlock" "pthread_spin_unlock" "mtx_unlock" => before(unlock);
    "pthread_cond_wait" "pthread_cond_timedwait" "pthread_cond_clockwait" "cnd_wait" "cnd_timedwait" => before(wait);
    "pthread_mutex_init" "pthread_rwlock_init" "pthread_spin_init" "mtx_init"
    "pthread_mutex_destroy" "pthread_rwlock_destroy" "pthread_spin_destroy" "mtx_destroy"
        => before(|v| { use_lock(v, true); v.thread.locks.forget(v[0]..v[0] + 1) });

    "pthread_once" "call_once"
        => around(|v| begin_initialiser(v, Some(std::ptr::from_ref(v.call).addr())), end_initialiser);
    "__cxa_guard_acquire" => after(|v| if v.status() == 0 { end_initialiser(v) } else { begin_initialiser(v, None) });
    "__cxa_guard_release" "__cxa_guard_abort" => before(end_initialiser);
}

models! { Never:
    "__cilkrts_internal_invoke_cilkified_root" "caracal_rt_run_if_short" => before(|_| {});
}

/// A signal's handler may call these while the detector is at work.
fn leave(function: &Function, status: c_int) -> ! {
    let is_due = arch::word::<IS_BUSY>() == 0 && process::owes_summary();
    // SAFETY: the C library's function has this type.
    let function: extern "C" fn(c_int) -> ! = unsafe { std::mem::transmute(function.address()) };
    function(if is_due { process::finish(status) } else { status })
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    static EXIT: Function = Function::named("_exit\0");
    leave(&EXIT, status)
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

#[unsafe(no_mangle)]
extern "C" fn quick_exit(status: c_int) -> ! {
    static EXIT: Function = Function::named("quick_exit\0");
    leave(&EXIT, status)
}
