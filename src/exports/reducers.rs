//! Reducer lookup and registration.

use crate::abi::layout::{self, Bucket};
use crate::abi::{WorkerBlock, choice};
use crate::lifecycle::WANTS_SIMULATED_STEALS;
use crate::log::Count;
use crate::reducer::types::{self, Type};
use crate::reducer::{self, Identity, Reduce, Shape, Views};
use crate::report;
use crate::sched::{Worker, entry, process, sanitizer};
use crate::sync::Relaxed;
use core::ffi::c_uint;

#[inline]
fn views() -> Views {
    Views::of(WorkerBlock::current())
}

/// For a strand that is not leftmost, and so not an external thread's.
#[inline]
fn worker() -> Worker {
    Worker::current().expect("external threads are leftmost")
}

/// Inlined code calls this if a worker's table is null, which ours never is.
#[unsafe(no_mangle)]
extern "C" fn __cilkrts_local_hyper_table_alloc() -> *mut layout::Table {
    Views::none().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_find_hyperobject_hash(table: Views, key: usize) -> *const Bucket {
    table.find_bucket(key)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cilkrts_insert_new_view(
    table: Views,
    key: usize,
    size: usize,
    identity: Identity,
    reduce: Reduce,
) -> usize {
    if table.is_leftmost() {
        table.remember(key);
        return key;
    }
    // SAFETY: the program's own arguments.
    unsafe { new_view(key, size, identity, reduce) }
}

#[inline(never)]
unsafe fn new_view(key: usize, size: usize, identity: Identity, reduce: Reduce) -> usize {
    let shape = Shape::of(key, size);
    worker().log().count(Count::Views);
    let view = worker().reducers().new_view(shape);
    // SAFETY: the memory has the reducer's size and alignment.
    unsafe { identity(view) };
    // `identity` may have used other reducers, or even changed thread, so nothing is kept across it.
    worker().reducers().record(key, view, shape, reduce);
    view
}

/// 2.0 calls this for every lookup, with only the key. The other arguments are then garbage.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cilkrts_reducer_lookup(
    key: usize,
    size: usize,
    identity: Option<Identity>,
    reduce: Option<Reduce>,
) -> usize {
    #[inline(never)]
    extern "C" fn miss(
        key: usize,
        size: usize,
        identity: Option<Identity>,
        reduce: Option<Reduce>,
    ) -> usize {
        let given = identity.zip(reduce).map(|(identity, reduce)| Type { size, identity, reduce });
        // A key that was never registered has no type, and so no other view.
        let Some(found) = (if choice::lookups_lack_types() { types::get(key) } else { given })
        else {
            return key;
        };
        // SAFETY: what the program gave for this key.
        unsafe { new_view(key, found.size, found.identity, found.reduce) }
    }

    let views = views();
    if views.is_leftmost() && WANTS_SIMULATED_STEALS.load(Relaxed) {
        return warn_of_false_races(key);
    }
    views.find(key).unwrap_or_else(|| miss(key, size, identity, reduce))
}

/// Recompiled code's lookup, after its first probe has missed.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_view(
    key: usize,
    size: usize,
    identity: Identity,
    reduce: Reduce,
) -> usize {
    // SAFETY: the program's own arguments.
    views().find(key).unwrap_or_else(|| unsafe { new_view(key, size, identity, reduce) })
}

/// 2.0's Cilksan asks for separate views in parallel strands, with no steal, by this call or by a
/// setting. Until the first lookup, it makes no difference that it gets none.
#[unsafe(no_mangle)]
extern "C" fn __cilkrts_internal_set_force_reduce(is_wanted: c_uint) {
    WANTS_SIMULATED_STEALS.store(is_wanted != 0, Relaxed);
}

#[cold]
#[inline(never)]
extern "C" fn warn_of_false_races(key: usize) -> usize {
    if WANTS_SIMULATED_STEALS.swap(false, Relaxed) {
        report::line(format_args!(
            "parallel strands share a reducer's view unless one is stolen, so Cilksan may report \
             false races on reducers; ignore those, or check on OpenCilk 2.0's own runtime"
        ));
    }
    key
}

/// What only 2.0 or a stolen strand needs is out of line, so that the rest saves no registers.
#[inline]
fn register(key: usize, size: usize, identity: Option<Identity>, reduce: Option<Reduce>) {
    #[inline(never)]
    extern "C" fn in_full(
        key: usize,
        size: usize,
        identity: Option<Identity>,
        reduce: Option<Reduce>,
    ) {
        process::expect_reducers();
        if let Some((identity, reduce)) =
            identity.zip(reduce).filter(|_| choice::lookups_may_lack_types())
        {
            types::insert(key, Type { size, identity, reduce });
        }
        if !views().is_leftmost() {
            in_table(key, reduce);
        }
    }

    #[inline(never)]
    extern "C" fn in_table(key: usize, reduce: Option<Reduce>) {
        worker().reducers().register(key, reduce);
    }

    if choice::lookups_may_lack_types() || !process::expects_reducers() {
        in_full(key, size, identity, reduce);
    } else if !views().is_leftmost() {
        in_table(key, reduce);
    }
}

macro_rules! registrations {
    ($($name:ident: $size:ty),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(key: usize, size: $size, identity: Option<Identity>, reduce: Option<Reduce>) {
            register(key, size as usize, identity, reduce);
        }
    )+};
}
registrations!(
    __cilkrts_reducer_register: usize,
    __cilkrts_reducer_register_32: u32,
    __cilkrts_reducer_register_64: u64
);

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_reducer_unregister(key: usize) {
    #[inline(never)]
    extern "C" fn with_its_type(key: usize) {
        views().unregister(key);
        types::remove(key);
    }

    if choice::lookups_may_lack_types() { with_its_type(key) } else { views().unregister(key) }
}

/// The C header's unregistration, after which the program reads the key.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_close(key: usize) {
    if views().is_leftmost() {
        return views().unregister(key);
    }
    let own = views().take(key);
    if own.is_none_or(|entry| entry.view != key) {
        let earlier = entry::search_earlier_views(worker(), move |views| views.take(key));
        sanitizer::closing_early(|| reducer::gather(key, own.into_iter().chain(earlier)));
    }
}
