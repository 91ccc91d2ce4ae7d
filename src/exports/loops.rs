//! The calls around a recompiled loop that has no grain size. `include/caracal/detail/pacing.h` says when.

use crate::sched::region::loops::{self, Run};
use core::mem::MaybeUninit;

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_begin_loop(
    run: &mut MaybeUninit<Run>,
    body: usize,
    count: u64,
    grain: u64,
) -> u64 {
    run.write(loops::begin(body, count, grain)).pace.sample()
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_end_sample(run: &mut Run) -> u64 {
    loops::end_sample(run)
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_end_loop(run: &Run) {
    loops::end(run);
}
