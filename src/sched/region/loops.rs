//! Carries out `policy::pacing`. A loop's sample, and the whole of a short loop, run with no region opened.

use crate::arch;
use crate::log;
use crate::sched::policy::pacing::Pace;
use crate::sched::region;
use crate::sched::shared::SHARED;
use crate::sched::strand::number;
use crate::sched::worker::Worker;
use crate::sync::Relaxed;

#[repr(C)]
pub struct Run {
    pub pace: Pace,
    /// Whether the thread was in no Cilk code, so that the loop ends on it.
    is_outermost: bool,
}

/// The size of `struct caracal_pace`.
const _: () = assert!(size_of::<Run>() <= 64);

/// Whether an iteration can do without a region, which gives it an eager number and the promised stack. After an
/// unannounced entry, only a region would keep the number of workers from changing.
#[inline]
fn needs_no_region(worker: Worker) -> bool {
    !SHARED.config.numbers.are_eager()
        && worker.local().caller.has_room_below(arch::stack_pointer())
        && !region::is_in_cilk_code(worker)
}

#[inline]
pub fn begin(body: usize, count: u64, grain: u64) -> Run {
    // A raised grain hides spawns.
    let worker = Worker::current().filter(|&worker| {
        !SHARED.config.hiding.is_forbidden()
            && (worker.region().is_some() || needs_no_region(worker))
    });
    let Some(worker) = worker else {
        let pace = Pace { body: 0, count, usual_grain: grain, grain, began: 0 };
        return Run { pace, is_outermost: false };
    };
    let local = worker.local();
    Run {
        pace: local.loops.begin(body, count, grain, arch::rough_nanoseconds()),
        is_outermost: worker.region().is_none() && !local.caller.is_in_loop.replace(true),
    }
}

/// Gives the grain for the rest.
#[inline]
pub fn end_sample(run: &mut Run) -> u64 {
    run.pace.end_sample(arch::rough_nanoseconds());
    // Statistics must not take it for serial code.
    if log::is_on() && run.is_outermost && run.pace.grain >= run.pace.count {
        Worker::current().inspect(|it| it.log().begin_loop(run.pace.body));
    }
    run.pace.grain
}

#[inline]
pub fn end(run: &Run) {
    let Some(worker) = Worker::current().filter(|_| run.pace.body != 0) else { return };
    let local = worker.local();
    local.loops.end(&run.pace, SHARED.config.size.load(Relaxed), arch::rough_nanoseconds());
    if run.is_outermost {
        local.caller.is_in_loop.set(false);
        number::give_back(worker);
        worker.log().end_loop();
    }
}

/// Whether the calling thread is in such a loop, which programs take for a region.
pub fn is_in_one() -> bool {
    Worker::current().is_some_and(|worker| worker.local().caller.is_in_loop.get())
}
