//! Spawns, returns and syncs. A scope's word holds its depth while it is open.

use super::reducers::run_merges;
use crate::arch::THREAD;
use crate::thread::{Thread, peek, with, with_started};

hook_with_frame!(caracal_race_spawn, 1, spawn);
hook_with_frame!(caracal_race_iteration, 2, iteration);
hook_with_frame!(caracal_race_return, 2, end_child);
hook_with_frame!(caracal_race_sync, 1, sync);

/// Whether the scope is closed, or is the innermost and has neither a running child nor views to merge.
#[inline(always)]
fn is_settled(thread: &Thread, scope: u32) -> bool {
    let order = &thread.checker.order;
    scope == 0
        || order.depth() == scope as usize
            && !order.has_running_child()
            && thread.views.merges.is_empty()
}

/// Makes it so.
#[inline(never)]
fn settle(scope: &mut u32, stack: usize) {
    let step = |thread: &mut Thread, scope: &mut u32| {
        if thread.checker.order.depth() < *scope as usize {
            *scope = 0;
        } else if thread.checker.order.has_running_child() {
            thread.end_child(stack);
        } else if thread.checker.order.depth() > *scope as usize {
            // A jump or an exception has left an inner scope.
            thread.sync();
        }
        is_settled(thread, *scope)
    };
    while with(|thread| step(thread, scope)) == Some(false) {
        run_merges();
        if !needs_settling(*scope) {
            break;
        }
    }
}

#[inline(always)]
fn needs_settling(scope: u32) -> bool {
    // SAFETY: nothing else is called meanwhile.
    scope != 0 && unsafe { peek::<THREAD>() }.is_some_and(|thread| !is_settled(thread, scope))
}

#[inline(always)]
fn start(scope: &mut u32, iteration: Option<i64>, pc: usize, stack: usize) {
    if needs_settling(*scope) {
        settle(scope, stack);
    }
    with_started(
        #[inline(always)]
        |thread| {
            if *scope == 0 {
                *scope = thread.open_scope(stack) as u32;
            }
            thread.spawn(pc, iteration);
        },
    );
}

extern "C" fn spawn(scope: &mut u32, pc: usize, stack: usize) {
    start(scope, None, pc, stack);
}

extern "C" fn iteration(scope: &mut u32, index: i64, pc: usize, stack: usize) {
    start(scope, Some(index), pc, stack);
}

extern "C" fn end_child(scope: &mut u32, given: usize, _: usize, stack: usize) {
    if *scope != 0 {
        settle(scope, if given == 0 { stack } else { given });
    }
}

extern "C" fn sync(scope: &mut u32, _: usize, stack: usize) {
    if needs_settling(*scope) {
        settle(scope, stack);
    }
    if std::mem::take(scope) != 0 {
        while with(Thread::sync) == Some(false) {
            run_merges();
        }
    }
}

#[inline(always)]
fn name_iteration(index: i64, is_unsigned: bool) {
    // SAFETY: nothing else is called meanwhile.
    if let Some(thread) = unsafe { peek::<THREAD>() } {
        thread.checker.order.name_iteration(index, is_unsigned);
    }
}

#[unsafe(no_mangle)]
extern "C" fn caracal_race_name_iteration(index: i64) {
    name_iteration(index, false);
}

#[unsafe(no_mangle)]
extern "C" fn caracal_race_name_unsigned_iteration(index: u64) {
    name_iteration(index.cast_signed(), true);
}
