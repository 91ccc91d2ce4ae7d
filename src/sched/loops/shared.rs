//! A loop that other workers may help with.

use super::body::Body;
use super::teach;
use crate::abi::layout::EXCEPTION_PENDING;
use crate::abi::unwinder::HANDLER_FOUND;
use crate::abi::vars::__cilkrts_use_extension;
use crate::arch::{self, Context, FloatMode, Next};
use crate::exception::{Exception, State};
use crate::os::tsan;
use crate::sched::entry;
use crate::sched::memory::full_frame::Finished;
use crate::sched::memory::slice::{Loop, Slice};
use crate::sched::policy::pacing::{Cut, PATIENCE, Run};
use crate::sched::policy::team::Team;
use crate::sched::protocol::deque::Popped;
use crate::sched::protocol::range::Claimed;
use crate::sched::shared::SHARED;
use crate::sched::strand::{end, offer};
use crate::sched::worker::{AfterSwitch, Worker};
use crate::sync::Relaxed;
use core::ffi::c_int;
use core::ops::Range;

fn worker() -> Worker {
    Worker::current().expect("a strand of a region has a worker")
}

/// A loop takes over twice as much stack here as it does as a tree of spawns, so deep nests become trees.
const MOST_NESTED: u32 = 64;

/// Runs the loop, in pieces of `grain` if that is not 0. False, with nothing done, if it has to be a tree of
/// spawns: pedigrees and ThreadSanitizer follow those, and only their thieves copy the state of exceptions.
#[inline]
pub fn run(body: Body, first: u64, count: u64, grain: u64, fp: usize) -> Result<bool, Exception> {
    let Some(worker) = Worker::current().filter(|&it| can_share(it)) else { return Ok(false) };
    let (workers, began) = (SHARED.config.size.load(Relaxed), arch::rough_nanoseconds());
    let (cut, team) = match grain {
        0 => worker.loops().plan(body.function, count, workers, began),
        _ => (Cut::fixed(grain), Team { size: workers as u16, ..Team::NONE }),
    };
    let Ok(pieces) = u32::try_from(count.div_ceil(cut.piece)) else { return Ok(false) };
    offer::expect_some();
    let (float, entry) = (FloatMode::current(), begin_strand as *const () as usize);
    let of = Loop { body: body.function, pack: body.pack, first, count, cut, float, entry, fp };
    let size = if worker.deque().is_empty() { team.size } else { 1 };
    let (team, mut own) = (Team { first: worker.number() as u16, size, ..team }, Own::default());
    run_strand(worker, &of, 0..pieces, team, &mut own)?;
    // A raised grain hides spawns.
    if grain == 0 && !SHARED.config.hiding.is_forbidden() {
        let now = if own.was_helped { arch::rough_nanoseconds() } else { own.ended };
        let (busy, elapsed) = (own.busy, now.saturating_sub(began));
        let run = Run {
            body: body.function,
            count,
            workers,
            own: own.iterations,
            busy,
            elapsed,
            has_waited: own.has_waited,
        };
        teach(*worker, &run, now);
    }
    Ok(true)
}

#[inline]
fn can_share(worker: Worker) -> bool {
    !worker.deque().is_closed()
        && worker.fiber().strand.loops.get() < MOST_NESTED
        && worker.exceptions().get() == State::default()
        && !__cilkrts_use_extension.load(Relaxed)
        && tsan::get().is_none()
}

/// What one strand has done of a loop.
#[derive(Default)]
struct Own {
    iterations: u64,
    /// The time that it spent on them, and when it ran the last.
    busy: u64,
    ended: u64,
    was_helped: bool,
    /// At the join of its first offer, if that was accepted.
    has_waited: Option<bool>,
}

impl Own {
    #[inline]
    fn end_slice(&mut self, began: u64) {
        self.ended = arch::rough_nanoseconds();
        self.busy += self.ended.saturating_sub(began);
    }
}

/// Runs all that one strand has of a loop. The allowances of the loops within it end with the outermost.
#[inline]
fn run_strand(
    worker: Worker,
    of: &Loop,
    pieces: Range<u32>,
    team: Team,
    own: &mut Own,
) -> Result<(), Exception> {
    let fiber = worker.fiber();
    let around = fiber.strand.loops.replace(fiber.strand.loops.get() + 1);
    let thrown = divide(of, pieces, team, own);
    fiber.strand.loops.set(around);
    if around == 0 {
        self::worker().block().end_allowances();
    }
    thrown
}

/// Offers the upper pieces to the upper half of the team, and so on down. The deque is empty if there is a team.
fn divide(of: &Loop, pieces: Range<u32>, mut team: Team, own: &mut Own) -> Result<(), Exception> {
    let worker = worker();
    let Some((upper, middle)) = team.split_off(&pieces) else {
        return run_slice(worker, of, pieces, own);
    };
    Slice::with(of, 0..0, (worker.fiber(), worker.deque().tail()), |slice| {
        let Some(helper) =
            offer::make(worker, slice, slice.part_to_offer(middle..pieces.end, upper))
        else {
            return divide(of, pieces, team, own).inspect(|()| own.has_waited = None);
        };
        let thrown = divide(of, pieces.start..middle, team, own);
        if !slice.has_no_helpers() && offer::withdraw(helper, slice) {
            thrown?;
            return divide(of, middle..pieces.end, upper, own).inspect(|()| own.has_waited = None);
        }
        join(slice, thrown, own).map(|it| own.has_waited = Some(it))
    })
}

/// Runs the pieces that no thief takes.
fn run_slice(
    worker: Worker,
    of: &Loop,
    pieces: Range<u32>,
    own: &mut Own,
) -> Result<(), Exception> {
    let first = pieces.start..pieces.start + of.cut.chunk(pieces.len() as u32);
    let began = arch::rough_nanoseconds();
    if first.end == pieces.end {
        let thrown = run_chunk(of, first, own);
        own.end_slice(began);
        return thrown;
    }
    Slice::with(of, first.end..pieces.end, (worker.fiber(), worker.deque().tail()), |slice| {
        worker.push(slice.frame());
        let mut thrown = run_chunk(of, first, own);
        let last = loop {
            entry::answer_any_request(self::worker());
            // An exception abandons the rest, as it would a continuation that was not stolen.
            let how_many = |left| if thrown.is_ok() { of.cut.chunk(left) } else { left };
            match slice.unclaimed.claim_front(how_many) {
                Some(Claimed { pieces, is_last: false }) => thrown = run_chunk(of, pieces, own),
                last => break last,
            }
        };
        pop(self::worker());
        if let Some(last) = last {
            thrown = thrown.and_then(|()| run_chunk(of, last.pieces, own));
        }
        own.end_slice(began);
        join(slice, thrown, own).map(drop)
    })
}

#[inline]
fn run_chunk(of: &Loop, pieces: Range<u32>, own: &mut Own) -> Result<(), Exception> {
    let bound = |piece| of.count.min(of.cut.piece.saturating_mul(u64::from(piece)));
    let (from, to) = (bound(pieces.start), bound(pieces.end));
    own.iterations += to - from;
    let body = Body { function: of.body, pack: of.pack };
    body.run(of.first.wrapping_add(from), to - from).map_or(Ok(()), Err)
}

/// Takes a slice out of the deque. If a thief has done that, the strand goes on all the same.
#[inline]
fn pop(worker: Worker) {
    let deque = worker.deque();
    if deque.pop() == Popped::Stolen {
        deque.close();
        deque.open(deque.tail());
    }
}

/// Waits for the strands that have parts of the slice. Gives the serially first exception, or else
/// whether any of them was still running.
#[inline]
fn join(slice: &Slice, thrown: Result<(), Exception>, own: &mut Own) -> Result<bool, Exception> {
    if !slice.is_shared() {
        return thrown.map(|()| false);
    }
    own.was_helped = true;
    let worker = worker();
    worker.local().signal_mask.note_steal();
    let has_waited = !slice.has_no_helpers();
    while !slice.has_no_helpers() && arch::rough_nanoseconds().wrapping_sub(own.ended) < PATIENCE {
        core::hint::spin_loop();
    }
    let exception = match slice.take_rest().inspect(|_| slice.prefetch()) {
        Some(None) => thrown.err(),
        Some(Some(rest)) => end::absorb(worker, thrown.err(), rest),
        None => suspend(slice, end::finish(worker, slice.end(), thrown.err())),
    };
    exception.map_or(Ok(has_waited), Err)
}

/// Arrives as the slice's first child. Whichever strand arrives last goes on from here.
#[inline(never)]
fn suspend(slice: &Slice, finished: Finished) -> Option<Exception> {
    extern "C" fn arrive(owner: &mut Option<(&Slice, Finished)>, to: &Context) -> Next {
        let (slice, finished) = owner.take()?;
        slice.save(*to);
        entry::switch_to_scheduler(worker(), AfterSwitch::Arrive(finished))
    }

    #[unsafe(naked)]
    unsafe extern "C" fn save_and_arrive(_: &mut Option<(&Slice, Finished)>) {
        arch::thread_routine!(arrive)
    }

    // SAFETY: it returns once, with the registers that a call preserves.
    unsafe { save_and_arrive(&mut Some((slice, finished))) };
    slice.frame().is(EXCEPTION_PENDING).then(|| entry::take_pending(worker(), slice.frame()))?
}

/// Where a strand that has been given a part begins, on its own fiber.
#[unsafe(naked)]
unsafe extern "C" fn begin_strand() -> ! {
    extern "C" fn run_part() -> Next {
        let part = worker().local().part.take().expect("`offer::start` has left it there");
        let [from, to] = part.pieces;
        let thrown = run_strand(worker(), &part.of, from..to, part.team, &mut Own::default());
        let worker = worker();
        entry::end_strand(worker, part.end(worker.fiber()), thrown.err())
    }

    /// An earlier strand may yet throw. This exception would then never have happened, so it must not end the
    /// program for want of a handler. The unwind itself never comes this far.
    extern "C" fn personality() -> c_int {
        HANDLER_FOUND
    }
    arch::strand_routine!(run_part, personality)
}
