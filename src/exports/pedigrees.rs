//! The extension hooks, and the functions behind our `libopencilk-pedigrees`.

use crate::abi::external_words;
use crate::abi::layout::PedigreeFrame;
use crate::sched::Worker;
use crate::sched::region::extension;
use crate::sync::{AtomicUsize, Relaxed};
use crate::{lifecycle, pedigree};
use core::ffi::c_void;

/// The calling thread's. The worker that the hooks are given has a different layout in each release.
fn extension_stack() -> &'static AtomicUsize {
    Worker::current().map_or_else(|| external_words().2, |worker| worker.block().extension_stack())
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_register_extension(frame: *mut c_void) {
    // Pedigrees go where the layout has them, and 2.0 code uses them before its first pop.
    if extension::get().is_null() {
        lifecycle::object_loaded();
    }
    extension::register(frame);
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_get_extension() -> *mut c_void {
    extension::get()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cilkrts_extend_spawn(
    _worker: usize,
    parent: *mut *mut PedigreeFrame,
    child: *mut *mut PedigreeFrame,
) {
    let frame = extension_stack().load(Relaxed) - size_of::<PedigreeFrame>();
    extension_stack().store(frame, Relaxed);
    // SAFETY: `child` holds the running strand's frame, and the fiber has room for one per slot.
    unsafe {
        (*parent, *child) = (*child, frame as *mut PedigreeFrame);
        (*child).write((**parent).spawn());
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_extend_return_from_spawn(_worker: usize, _extension: *mut c_void) {
    extension_stack().store(extension_stack().load(Relaxed) + size_of::<PedigreeFrame>(), Relaxed);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cilkrts_extend_sync(extension: *mut *mut PedigreeFrame) {
    // SAFETY: it holds the running strand's frame.
    unsafe { (**extension).bump() };
}

/// Turns pedigrees on, unless they are, and gives the running strand's frame.
#[unsafe(no_mangle)]
extern "C" fn caracal_rt_pedigree() -> *mut PedigreeFrame {
    if extension::get().is_null() {
        pedigree::tabulate(None);
        __cilkrts_register_extension(Box::into_raw(Box::new(PedigreeFrame::root())).cast());
    }
    extension::get().cast()
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_dprand_seed(seed: u64) {
    caracal_rt_pedigree();
    pedigree::tabulate(Some(seed));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_dprand() -> u64 {
    // SAFETY: the frame is the running strand's.
    unsafe { (*caracal_rt_pedigree()).draw() }
}
