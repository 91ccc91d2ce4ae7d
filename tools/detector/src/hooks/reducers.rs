//! Reducers. The runtime's own names are here too, so that all code in the process sees the same views.

use crate::arch::THREAD;
use crate::thread::{self, with, with_started};
use crate::views::{Identity, Merge, Reduce, View};

/// The bytes of merged views that are kept, and the most views.
const RETIRED_BYTES: usize = 1 << 16;
const MOST_RETIRED: usize = 16;

pub fn run_merges() {
    let Some(mut merges) = with(|thread| std::mem::take(&mut thread.views.merges)) else { return };
    for &Merge { left, right, first, is_stand_in, is_final } in &merges {
        let view = View { address: left, ..right };
        let outer = with(|thread| {
            thread.checker.order.wait_for(first, is_final);
            thread.reducing.replace(view)
        });
        if is_stand_in {
            // SAFETY: that is what such a merge has.
            unsafe { make_identity(view) };
        }
        // SAFETY: these are two views of the function's reducer.
        unsafe { (right.reduce)(left, right.address) };
        with(|thread| {
            thread.checker.order.end_wait();
            thread.reducing = outer.flatten();
            if thread.reducing.is_none() {
                thread.lookups.leftmost.clear();
            }
        });
    }
    with(|thread| {
        for Merge { right, .. } in merges.drain(..) {
            thread.retire_views((RETIRED_BYTES / right.size.max(1)).min(MOST_RETIRED));
            thread.retired.push_back(right);
        }
        thread.views.merges = merges;
    });
}

/// # Safety
/// The view is only room so far.
unsafe fn make_identity(view: View) {
    with(|thread| thread.forget(view.bytes()));
    // SAFETY: as the caller promises.
    unsafe { (view.identity)(view.address) };
}

unsafe extern "C" fn view(
    key: usize,
    size: usize,
    identity: Identity,
    reduce: Reduce,
    pc: usize,
) -> usize {
    // SAFETY: nothing else is called meanwhile.
    let Some(thread) = (unsafe { thread::peek::<THREAD>() }) else { return key };
    let (found, is_reducing) = (thread.views.find(key), thread.reducing.is_some());
    let address = found.unwrap_or_else(|| {
        let view = View { address: key, size, identity, reduce }.allocate(key);
        // SAFETY: it has just been allocated.
        unsafe { make_identity(view) };
        with(|thread| thread.views.insert(key, view));
        view.address
    });
    if address != key {
        with(|thread| thread.watch_lookup(View { address, size, identity, reduce }, pc));
    } else if is_reducing {
        with(|thread| thread.lookups.leftmost.insert(key..key + size));
    }
    address
}

extern "C" fn register(key: usize, size: usize, identity: Identity, reduce: Reduce) {
    with_started(|thread| thread.views.insert(key, View { address: key, size, identity, reduce }));
}

extern "C" fn register_32(key: usize, size: u32, identity: Identity, reduce: Reduce) {
    register(key, size as usize, identity, reduce);
}

extern "C" fn close(key: usize) {
    with(|thread| {
        let waited_for = thread.views.close(key, thread.checker.order.numbers_used() - 1);
        waited_for.map(|bytes| thread.forget(bytes))
    });
    run_merges();
}

hook!(caracal_race_view, 4, view);
hook!(caracal_rt_view, 4, view);
hook!(__cilkrts_reducer_lookup, 4, view);
hook!(caracal_race_register, 4, register);
hook!(__cilkrts_reducer_register, 4, register);
hook!(__cilkrts_reducer_register_64, 4, register);
hook!(__cilkrts_reducer_register_32, 4, register_32);
hook!(caracal_race_close, 1, close);
hook!(caracal_rt_close, 1, close);
hook!(__cilkrts_reducer_unregister, 1, close);
