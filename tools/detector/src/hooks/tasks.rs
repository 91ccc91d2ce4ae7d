//! Spawns, returns and syncs. A scope's word holds its depth while it is open.

use super::reducers::run_merges;
use crate::thread::{Thread, with_started};

hook_with_frame!(caracal_race_spawn, 1, spawn);
hook_with_frame!(caracal_race_iteration, 2, iteration);
hook_with_frame!(caracal_race_return, 2, end_child);
hook_with_frame!(caracal_race_sync, 1, sync);

/// Goes on with `next` once the scope is the innermost, and its children have returned and been merged.
#[inline(always)]
fn at_scope(scope: &mut u32, stack: usize, mut next: impl FnMut(&mut Thread, &mut u32)) {
    loop {
        let is_done = with_started(|thread| {
            let depth = *scope as usize;
            if depth != 0 && thread.checker.order.depth() >= depth {
                if thread.checker.order.has_running_child() {
                    thread.end_child(stack);
                }
                if !thread.views.merges.is_empty() {
                    return false;
                }
                // A jump or an exception has left an inner scope.
                if thread.checker.order.depth() > depth {
                    thread.sync();
                    return false;
                }
            } else {
                *scope = 0;
            }
            next(thread, scope);
            true
        });
        if is_done != Some(false) {
            return;
        }
        run_merges();
    }
}

#[inline(always)]
fn start(scope: &mut u32, iteration: Option<i64>, pc: usize, stack: usize) {
    at_scope(scope, stack, |thread, scope| {
        if *scope == 0 {
            *scope = thread.open_scope(stack) as u32;
        }
        thread.spawn(pc, iteration);
    });
}

extern "C" fn spawn(scope: &mut u32, pc: usize, stack: usize) {
    start(scope, None, pc, stack);
}

extern "C" fn iteration(scope: &mut u32, index: i64, pc: usize, stack: usize) {
    start(scope, Some(index), pc, stack);
}

extern "C" fn end_child(scope: &mut u32, given: usize, _: usize, stack: usize) {
    at_scope(scope, if given == 0 { stack } else { given }, |_, _| {});
}

extern "C" fn sync(scope: &mut u32, _: usize, stack: usize) {
    let mut has_merges = false;
    at_scope(scope, stack, |thread, scope| {
        if std::mem::take(scope) != 0 {
            thread.sync();
            has_merges = !thread.views.merges.is_empty();
        }
    });
    if has_merges {
        run_merges();
    }
}
