//! A loop that `policy::pacing` expects to be too short to share. It runs with no region opened.

use super::body::Body;
use super::teach;
use crate::abi::vars::__cilkrts_use_extension;
use crate::exception::Exception;
use crate::sched::policy::Facts;
use crate::sched::policy::pacing::{Alone, LONE_ALLOWANCE, Run};
use crate::sched::region;
use crate::sched::shared::{SHARED, group};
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

#[inline]
fn is_in_loop(worker: Worker) -> bool {
    worker.local().caller.is_in_loop.get()
        || worker.try_fiber().is_some_and(|it| it.strand.loops.get() > 0)
}

/// Gives the number of iterations that it has run: none, a sample that was slow, or all.
#[inline]
pub fn run(body: Body, first: u64, count: u64) -> Result<u64, Exception> {
    let workers = SHARED.config.size.load(Relaxed);
    // Pedigrees follow a tree of spawns.
    let worker = Worker::current().filter(|_| !__cilkrts_use_extension.load(Relaxed));
    let Some(worker) = worker else { return Ok(0) };
    let is_in_region = worker.region().is_some();
    // A lone worker opens a region even for a short loop, so that the spawns within it are hidden.
    if workers == 1 {
        if is_in_region && !SHARED.config.hiding.is_forbidden() && !number::is_wanted() {
            worker.allow(body.function, LONE_ALLOWANCE);
        }
        return Ok(0);
    }
    // As with a spawn, nothing is hidden from an idle worker. Outside a region the loop around it is being timed.
    let is_nested = is_in_loop(worker) && !(is_in_region && group::of(*worker).has_idle());
    let alone =
        worker.loops().alone(body.function, count, workers, is_nested, arch::rough_nanoseconds);
    let Some(alone) = alone.filter(|_| is_in_region || needs_no_region(worker)) else {
        return Ok(0);
    };
    // The outermost ends on this thread, and programs take it for a region.
    let is_outermost = !is_in_region && !worker.local().caller.is_in_loop.replace(true);
    let Alone { sample, began, .. } = alone;
    let result = (|| {
        body.run(first, sample).map_or(Ok(()), Err)?;
        if !alone.is_still_short(arch::rough_nanoseconds()) {
            return Ok(learn(worker, body, sample, began));
        }
        if log::is_on() && is_outermost {
            worker.log().begin_loop(body.function);
        }
        body.run(first.wrapping_add(sample), count - sample).map_or(Ok(()), Err)?;
        let now = arch::rough_nanoseconds();
        if alone.is_trial || !alone.is_still_short(now) {
            return Ok(learn(worker, body, count, began));
        }
        let nested = Worker::current().filter(|_| is_nested);
        nested.inspect(|it| it.allow(body.function, alone.allowance(count, now)));
        Ok(count)
    })();
    if is_outermost {
        worker.local().caller.is_in_loop.set(false);
        worker.block().end_allowances();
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
    let run = Run {
        body: body.function,
        count,
        workers: 1,
        own: count,
        busy: elapsed,
        elapsed,
        has_waited: None,
    };
    teach(*planner, &run, now);
    count
}
