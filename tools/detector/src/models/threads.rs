//! Locks, once-only initialisers, and the ways out of a process that run no handlers.

use super::{Function, Visit, after, around, before};
use crate::arch::{self, IS_BUSY};
use crate::check::lock_set::Mode;
use crate::once::Running;
use crate::process;
use std::ffi::c_int;

/// To take a lock is to read it, and to make or destroy one is to write it.
fn use_lock(v: &mut Visit, is_write: bool) {
    if v.thread.is_checked_code(v.call.caller) {
        v.access(v[0], 4, is_write);
    }
}

/// C's `thrd_success` is 0 too.
fn locked(v: &mut Visit, mode: Mode) {
    use_lock(v, false);
    if [0, libc::EOWNERDEAD].contains(&v.status()) {
        v.thread.locks.acquire(v[0], mode, 0);
    }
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
    "pthread_mutex_lock" "pthread_mutex_trylock" "pthread_mutex_timedlock" "pthread_mutex_clocklock"
    "pthread_rwlock_wrlock" "pthread_rwlock_trywrlock" "pthread_rwlock_timedwrlock" "pthread_rwlock_clockwrlock"
    "pthread_spin_lock" "pthread_spin_trylock" "mtx_lock" "mtx_trylock" "mtx_timedlock"
        => after(|v| locked(v, Mode::Exclusive));
    "pthread_rwlock_rdlock" "pthread_rwlock_tryrdlock" "pthread_rwlock_timedrdlock" "pthread_rwlock_clockrdlock"
        => after(|v| locked(v, Mode::Shared));
    "pthread_mutex_unlock" "pthread_rwlock_unlock" "pthread_spin_unlock" "mtx_unlock"
        => before(|v| _ = v.thread.locks.release(v[0]));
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
