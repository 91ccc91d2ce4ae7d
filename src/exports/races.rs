//! What `caracal/detail/races.h` calls, in code that is built with ThreadSanitizer.

use crate::abi::Frame;
use crate::os::tsan::{self, Tsan};
use crate::sched::{Worker, races};

/// Only a spawn that has been admitted makes the other calls.
fn checker() -> (Tsan, Worker) {
    tsan::get().zip(Worker::current()).expect("a checked spawn has a sanitizer and a worker")
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_check_admits(frame: Frame, site: usize) -> bool {
    tsan::get().and(Worker::current()).is_some_and(|worker| races::admits(worker, frame, site))
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_check_child(frame: Frame, site: usize, inner: usize) {
    let (tsan, worker) = checker();
    races::begin_child(tsan, worker, frame, site, (inner != 0).then_some(inner));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_check_continuation(frame: Frame, has_thrown: bool) {
    let (tsan, worker) = checker();
    races::end_child(tsan, worker, frame, has_thrown);
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_check_sync(frame: Frame) {
    let (tsan, worker) = checker();
    races::synced(tsan, worker, frame);
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_check_grain(site: usize, iterations: u64) -> u64 {
    races::grain(site, iterations)
}
