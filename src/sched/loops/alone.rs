//! A loop that `policy::pacing` expects to be too short to share. It runs with no region opened.

use super::body::Body;
use super::shared::teach;
use crate::abi::vars::__cilkrts_use_extension;
use crate::exception::Exception;
use crate::sched::policy::pacing::{Alone, Run};
use crate::sched::region;
use crate::sched::shared::SHARED;
use crate::sched::strand::number;
use crate::sched::worker::Worker;
use crate::sync::Relaxed;
use crate::{arch, log};

/// Whether an iteration can do without a region, which gives it an eager number and the promised stack. After an
/// unannounced entry, only a region would keep the number of workers from changing.
#[inline]
fn needs_no_region(worker: Worker) -> bool {
    !SHARED.config.numbers.are_eager()
        && worker.local().caller.has_room_below(arch::stack_pointer())
        && !region::is_in_cilk_code(worker)
}

/// Gives the number of iterations that it has run: none, a sample that was slow, or all.
#[inline]
pub fn run(body: Body, first: u64, count: u64) -> Result<u64, Exception> {
    let workers = SHARED.config.size.load(Relaxed);
    // Pedigrees follow a tree of spawns.
    let worker = Worker::current().filter(|_| !__cilkrts_use_extension.load(Relaxed));
    let Some(worker) = worker else { return Ok(0) };
    let alone = worker.loops().alone(body.function, count, workers, arch::rough_nanoseconds);
    let is_in_region = worker.region().is_some();
    let Some(alone) = alone.filter(|_| is_in_region || needs_no_region(worker)) else {
        return Ok(0);
    };
    // The outermost ends on this thread, and programs take it for a region.
    let is_outermost = !is_in_region && !worker.local().caller.is_in_loop.replace(true);
    let Alone { sample, began, .. } = alone;
    let result = (|| {
        body.run(first, sample).map_or(Ok(()), Err)?;
        if !alone.is_sample_quick(arch::rough_nanoseconds()) {
            return Ok(learn(worker, body, sample, began));
        }
        if log::is_on() && is_outermost {
            worker.log().begin_loop(body.function);
        }
        body.run(first.wrapping_add(sample), count - sample).map_or(Ok(()), Err)?;
        let is_short = alone.is_as_expected(arch::rough_nanoseconds());
        Ok(if is_short { count } else { learn(worker, body, count, began) })
    })();
    if is_outermost {
        worker.local().caller.is_in_loop.set(false);
        number::give_back(worker);
        worker.log().end_loop();
    }
    result
}

/// Gives `count` back.
#[cold]
fn learn(planner: Worker, body: Body, count: u64, began: u64) -> u64 {
    let now = arch::rough_nanoseconds();
    let elapsed = now.saturating_sub(began);
    let run = Run { body: body.function, count, workers: 1, own: count, busy: elapsed, elapsed };
    teach(*planner, &run, now);
    count
}
