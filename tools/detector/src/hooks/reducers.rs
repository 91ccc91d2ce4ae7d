//! Reducers. The runtime's own names are here too, so that all code in the process sees the same views.

use crate::arch::THREAD;
use crate::heap::__libc_memalign;
use crate::report::fatal;
use crate::thread::{self, with, with_started};
use crate::views::{Identity, Merge, Reduce, View};

/// The bytes of merged views that are kept, and the most views.
const RETIRED_BYTES: usize = 1 << 16;
const MOST_RETIRED: usize = 16;

pub fn run_merges() {
    let Some(mut merges) = with(|thread| std::mem::take(&mut thread.views.merges)) else { return };
    for &Merge { left, right, first } in &merges {
        let outer = with(|thread| {
            thread.checker.order.wait_for(first);
            thread.reducing.replace(View { address: left, ..right })
        });
        // SAFETY: these are two views of the function's reducer.
        unsafe { (right.reduce)(left, right.address) };
        with(|thread| {
            thread.checker.order.end_wait();
            thread.reducing = outer.flatten();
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

unsafe extern "C" fn view(
    key: usize,
    size: usize,
    identity: Identity,
    reduce: Reduce,
    pc: usize,
) -> usize {
    // SAFETY: nothing else is called meanwhile.
    let found =
        unsafe { thread::peek::<THREAD>() }.map_or(Some(key), |thread| thread.views.find(key));
    let address = found.unwrap_or_else(|| {
        // The key and the size are both multiples of the type's alignment.
        let alignment = 1 << (key | size | 4096).trailing_zeros();
        // SAFETY: the alignment is a power of two, and `identity` gets a block of its size.
        unsafe {
            let address = __libc_memalign(alignment, size);
            if address == 0 {
                fatal("no memory for a reducer's view; check a smaller input");
            }
            with(|thread| thread.forget(address..address + size));
            identity(address);
            with(|thread| thread.views.insert(key, View { address, size, reduce }));
            address
        }
    });
    if address != key {
        with(|thread| thread.watch_lookup(View { address, size, reduce }, pc));
    }
    address
}

extern "C" fn register(key: usize, size: usize, _: Identity, reduce: Reduce) {
    with_started(|thread| thread.views.insert(key, View { address: key, size, reduce }));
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
