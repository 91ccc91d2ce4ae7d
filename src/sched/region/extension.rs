//! The extension word, which programs use for one thing: the running strand's pedigree frame.
//!
//! Outside regions it is the root's, which all callers share and which persists between regions.

use super::external;
use crate::abi::vars::__cilkrts_use_extension;
use crate::report;
use crate::sched::shared::{REGISTRY, SHARED};
use crate::sched::worker::{Peer, Worker};
use crate::sync::{AtomicBool, Relaxed, unlikely};
use core::ffi::c_void;

/// Whether two regions have been open at once, and so have raced on the root's frame.
static HAS_RACED: AtomicBool = AtomicBool::new(false);

fn root() -> *mut c_void {
    SHARED.config.root_extension.load(Relaxed)
}

/// The calling thread's worker, if it is inside a region or a spawn.
fn busy_worker() -> Option<Worker> {
    Worker::current().filter(|worker| {
        worker.region().is_some() || worker.deque().tail() != worker.fiber().first_slot()
    })
}

pub fn get() -> *mut c_void {
    if HAS_RACED.load(Relaxed) {
        report::fatal(format_args!(
            "two threads have been in Cilk code at once, so pedigrees and their random numbers would \
             depend on the schedule; let one thread at a time run Cilk code"
        ));
    }
    busy_worker().map_or_else(root, |worker| worker.block().extension().load(Relaxed))
}

pub fn register(extension: *mut c_void) {
    if let Some(worker) = busy_worker().filter(|_| __cilkrts_use_extension.load(Relaxed)) {
        return worker.block().extension().store(extension, Relaxed);
    }
    // Hidden spawns keep no pedigrees.
    SHARED.config.hiding.forbid();
    let turn_on = || {
        SHARED.config.root_extension.store(extension, Relaxed);
        __cilkrts_use_extension.store(true, Relaxed);
        // Any of these may enter unannounced later, with no call in which to be prepared.
        REGISTRY.all().for_each(prepare);
        external::prepare_pedigrees();
    };
    // The outer lock keeps callers from coming and going, which changes their fibers.
    if SHARED.threads.with(|_| SHARED.regions.between(turn_on)).is_none() {
        report::fatal(format_args!(
            "pedigrees were turned on while Cilk code was running; link with -lopencilk-pedigrees, \
             or load that library before any parallel region starts"
        ));
    }
}

/// Prepares a caller whose deque is empty.
#[inline(always)]
pub(in crate::sched) fn start_at_root(caller: Worker) {
    if unlikely(__cilkrts_use_extension.load(Relaxed)) {
        caller.local().caller.native().map_pedigrees();
        prepare(*caller);
        note_other_regions();
    }
}

/// For a region that has just been counted.
pub(in crate::sched) fn note_other_regions() {
    if __cilkrts_use_extension.load(Relaxed) && SHARED.regions.are_several() {
        HAS_RACED.store(true, Relaxed);
    }
}

fn prepare(caller: Peer) {
    let Some(fiber) = caller.try_fiber() else { return };
    if !fiber.map_pedigrees() {
        report::out_of_memory("pedigrees");
    }
    caller.block().extension().store(root(), Relaxed);
    caller.block().extension_stack().store(fiber.extension_stack(fiber.first_slot()), Relaxed);
}
