//! Shows ThreadSanitizer the program's logical order in place of its schedule.
//!
//! A child runs as a *lane* of its own, which is one of the sanitizer's fibers, and the only order
//! between lanes is that of spawns and syncs. A frame keeps its lane from thread to thread, so its
//! calls stay on one of the sanitizer's call stacks. Between strands a worker is on its *idle* fiber,
//! of which nothing is recorded.
//!
//! Parallel strands that are not stolen would share two things, and are kept from it:
//!
//! - The stack. What a child did there is forgotten when it ends.
//! - Reducer views. A continuation starts with none, as if it had been stolen, and those of the
//!   strands before it are *set aside* until the sync. Reductions are not checked.
//!
//! A *foreign* frame was compiled without the sanitizer, and does not announce its spawns. Its stolen
//! continuation is ordered after everything that any strand has done so far.

mod lanes;

use super::memory::full_frame::{Ending, Fiber};
use super::shared::SHARED;
use super::worker::Worker;
use super::worker::caller::Region;
use crate::abi::Frame;
use crate::free_list::Ref;
use crate::os::thread;
use crate::os::tsan::{self, Tsan};
use crate::reducer::Views;
use crate::stack::Stack;
use crate::sync::{Alone, AtomicBool, Locked, Relaxed};
use core::ptr;
use lanes::{Id, Lanes};
use std::collections::BTreeMap;

/// A report shows this many of the spawns that led to a strand.
const SHOWN_SPAWNS: usize = 16;

/// The sanitizer's side of a lane.
#[derive(Default)]
struct Track {
    /// 0 until it is needed.
    fiber: usize,
    /// What its call stack starts with.
    spawns: Vec<usize>,
}

/// A worker's state.
#[derive(Default)]
struct WorkerState {
    /// None while it is idle.
    lane: Option<Id>,
    /// For a caller, the lane that stands for its thread.
    root: Option<Id>,
    idle_fiber: usize,
    /// It has gone from its scheduler to a lane before.
    was_busy: bool,
    /// The reductions that it is in.
    reducing: u32,
    /// The thread whose variables its strands may share.
    thread: usize,
}

/// Why no thread is on the lane of a frame, or of a region that is being handed back.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Spawn,
    Sync,
    ForeignSync,
    HandBack,
}

struct SetAside {
    fiber: usize,
    frame: usize,
    views: Views,
}

struct State {
    lanes: Lanes,
    tracks: BTreeMap<Id, Track>,
    workers: BTreeMap<usize, WorkerState>,
    paused: BTreeMap<usize, (Id, Pause)>,
    /// For each thread that is about to start a loop, its pieces.
    next_loops: BTreeMap<usize, usize>,
    /// Those of one fiber are in serial order, and come just before the views of its running strand.
    set_aside: Vec<SetAside>,
    /// The sanitizer has given up, as it does in the child of a `fork` if there were fibers.
    is_off: bool,
}

#[allow(unsafe_code)]
// SAFETY: views that are set aside are used only by their fiber's strand, or after it has finished.
unsafe impl Send for State {}

static STATE: Locked<State> = Locked::new(State {
    lanes: Lanes::new(),
    tracks: BTreeMap::new(),
    workers: BTreeMap::new(),
    paused: BTreeMap::new(),
    next_loops: BTreeMap::new(),
    set_aside: Vec::new(),
    is_off: false,
});

fn with<R>(work: impl FnOnce(&mut State) -> R) -> R {
    tsan::unseen(|| STATE.with(work))
}

impl State {
    fn of(&mut self, worker: Worker) -> &mut WorkerState {
        self.workers.entry(worker.as_ptr() as usize).or_insert_with(|| {
            let root = worker.is_caller().then(|| self.lanes.add_root());
            WorkerState { lane: root, root, ..WorkerState::default() }
        })
    }

    fn track(&mut self, lane: Id) -> &mut Track {
        self.tracks.entry(lane).or_default()
    }

    /// The running lane, which is about to be left.
    fn leave(&mut self, tsan: Tsan, worker: Worker) -> Id {
        let lane = self.of(worker).lane.take().expect("the program's code runs on a lane");
        // A root's changes with the thread.
        self.track(lane).fiber = tsan.current_fiber();
        lane
    }

    /// Gives the fiber to switch to.
    fn enter(&mut self, tsan: Tsan, worker: Worker, lane: Id) -> usize {
        self.of(worker).lane = Some(lane);
        let fiber = &mut self.track(lane).fiber;
        if *fiber == 0 {
            *fiber = tsan.new_fiber(c"Cilk strand");
        }
        *fiber
    }

    fn unpause(&mut self, frame: usize, is_wanted: fn(Pause) -> bool) -> Option<(Id, Pause)> {
        self.paused.get(&frame).filter(|it| is_wanted(it.1))?;
        self.paused.remove(&frame)
    }

    /// Empties the call stack of the running child's lane, and orders it before the sync.
    fn end_child(&mut self, tsan: Tsan, child: Id, parent: Id, frame: usize) {
        self.track(child).spawns.drain(..).for_each(|_| tsan.pop_call());
        self.lanes.join(parent, frame).inspect(|&join| tsan.release(join));
    }
}

fn share_thread_locals(tsan: Tsan, worker: Worker) {
    // Not under our lock: the loader's may be held by a constructor that spawns.
    let thread = tsan.share_thread_locals(with(|state| state.of(worker).thread));
    with(|state| state.of(worker).thread = thread);
}

// ---- What checked code calls ----

/// Whether the spawn at `site` is to be exposed, and so checked.
pub fn admits(worker: Worker, frame: Frame, site: usize) -> bool {
    // libstdc++ uses no atomics in a process that has never had a second thread.
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    if !HAS_ASKED.swap(true, Relaxed) {
        thread::stop_being_single_threaded();
    }
    let is_eager = SHARED.config.hiding.is_forbidden();
    worker.region().is_some()
        && with(|state| {
            let local = state.of(worker);
            let own = local.lane.filter(|_| local.reducing == 0).filter(|_| !state.is_off);
            let is_admitted =
                own.is_some_and(|own| state.lanes.admits(own, frame.address(), site, is_eager));
            if !is_admitted {
                state.next_loops.remove(&thread::own_handle());
            }
            is_admitted
        })
}

pub fn grain(site: usize, iterations: u64) -> u64 {
    with(|state| {
        let grain = state.lanes.grain(site, iterations);
        if grain < iterations {
            state.next_loops.insert(thread::own_handle(), iterations.div_ceil(grain) as usize);
        }
        grain
    })
}

/// Changes to a child's lane, before the push. The helper's call, which returns to `site`, moves to
/// that lane's call stack. So does one more that returns to `inner`, if the push is in a callee.
pub fn begin_child(tsan: Tsan, worker: Worker, frame: Frame, site: usize, inner: Option<usize>) {
    share_thread_locals(tsan, worker);
    inner.iter().chain([&site]).for_each(|_| tsan.pop_call());
    let (child, fiber) = with(|state| {
        let parent = state.leave(tsan, worker);
        let pieces = state.next_loops.remove(&thread::own_handle());
        let child = state.lanes.spawn(parent, frame.address(), pieces);
        state.paused.insert(frame.address(), (parent, Pause::Spawn));
        let outer = &state.track(parent).spawns;
        let spawns = [&outer[outer.len().saturating_sub(SHOWN_SPAWNS - 1)..], &[site]].concat();
        state.track(child).spawns = spawns;
        (child, state.enter(tsan, worker, child))
    });
    tsan.switch_in_order(fiber);
    with(|state| state.track(child).spawns.iter().chain(&inner).for_each(|&it| tsan.push_call(it)));
}

/// Changes back, after a pop that found the frame. A child's exception skips the continuation.
pub fn end_child(tsan: Tsan, worker: Worker, frame: Frame, has_thrown: bool) {
    let (fiber, address) = (worker.fiber(), frame.address());
    take_views_back(worker, address);
    let views = Views::of(worker.block());
    Views::none().install(worker.block());
    let (child, site, next) = with(|state| {
        if !views.is_none() {
            state.set_aside.push(SetAside {
                fiber: fiber.as_ptr() as usize,
                frame: address,
                views,
            });
        }
        let child = state.leave(tsan, worker);
        let (parent, _) = state.paused.remove(&address).expect("a pop follows its push");
        let site = state.track(child).spawns.last().copied().unwrap_or_default();
        state.end_child(tsan, child, parent, address);
        (child, site, state.enter(tsan, worker, parent))
    });
    if has_thrown {
        tsan.switch_in_order(next)
    } else {
        tsan.switch_unordered(next)
    }
    tsan.push_call(site);
    tsan.forget_stack(fiber.stack.bounds(), frame.context().sp);
    with(|state| state.lanes.finish(child));
}

/// For a frame that has waited for its children.
pub fn synced(tsan: Tsan, worker: Worker, frame: Frame) {
    take_views_back(worker, frame.address());
    with(|state| {
        let Some(own) = state.of(worker).lane else { return };
        state.lanes.join(own, frame.address()).inspect(|&join| tsan.acquire(join));
        state.lanes.sync(own, frame.address());
    });
}

// ---- Reducers ----

/// Runs `gather`, which closes a reducer before the sync. The program then reads what the earlier
/// strands have written.
pub fn closing_early(worker: Worker, gather: impl FnOnce()) {
    let Some(tsan) = tsan::get() else { return gather() };
    reducing(worker, gather);
    tsan.acquire_from_all();
}

/// Runs the program's reduce functions, which read what parallel strands have written. Their own
/// spawns are hidden.
fn reducing(worker: Worker, work: impl FnOnce()) {
    with(|state| state.of(worker).reducing += 1);
    tsan::unseen(work);
    with(|state| state.of(worker).reducing -= 1);
}

fn take_views_back(worker: Worker, frame: usize) {
    let fiber = worker.fiber().as_ptr() as usize;
    let earlier = with(|state| {
        let at = state.set_aside.iter().rposition(|it| it.fiber == fiber)?;
        (state.set_aside[at].frame == frame).then(|| state.set_aside.remove(at).views)
    });
    let (Some(earlier), own) = (earlier, Views::of(worker.block())) else { return };
    if own.is_none() {
        return earlier.install(worker.block());
    }
    reducing(worker, || worker.reducers().merge(earlier, own).install(worker.block()));
}

/// The views that are set aside on `fiber`, the latest first.
pub fn views_set_aside(fiber: Ref<Fiber>) -> Vec<Views> {
    let own = |it: &&SetAside| it.fiber == fiber.as_ptr() as usize;
    let list =
        |state: &mut State| state.set_aside.iter().rev().filter(own).map(|it| it.views).collect();
    tsan::get().map_or(Vec::new(), |_| with(list))
}

// ---- What the scheduler calls ----

fn take_up(tsan: Tsan, worker: Worker, lane: Id) {
    share_thread_locals(tsan, worker);
    let (fiber, was_busy) = with(|state| {
        (state.enter(tsan, worker, lane), core::mem::replace(&mut state.of(worker).was_busy, true))
    });
    if !was_busy {
        // The scheduler may yet read the clock, which the sanitizer takes for this lane's doing.
        tsan.allow_races_on(worker.scheduler_stack().bounds().clone());
    }
    tsan.end_ignoring();
    tsan.switch_unordered(fiber);
}

/// Leaves the running lane, and gives it.
fn go_idle(tsan: Tsan, worker: Worker) -> Id {
    let (lane, fiber) = with(|state| {
        let lane = state.leave(tsan, worker);
        let fiber = &mut state.of(worker).idle_fiber;
        if *fiber == 0 {
            *fiber = tsan.new_fiber(c"Cilk scheduler");
        }
        (lane, *fiber)
    });
    tsan.switch_unordered(fiber);
    tsan.begin_ignoring();
    lane
}

/// The last step of a steal. `stack` is the thief's.
#[cold]
pub fn stolen(tsan: Tsan, thief: Worker, frame: Frame, stack: &Stack) {
    tsan.forget_stack(stack.bounds(), stack.bounds().end);
    match with(|state| state.unpause(frame.address(), |it| it == Pause::Spawn)) {
        Some((lane, _)) => take_up(tsan, thief, lane),
        None => {
            take_up(tsan, thief, with(|state| state.lanes.take_spare()));
            tsan.acquire_from_all();
        }
    }
}

/// The first step of a strand's end. What the join then reduces is not checked.
#[cold]
pub fn ending(tsan: Tsan, worker: Worker, ending: &Ending) {
    let frame = ending.frame().address();
    take_views_back(worker, frame);
    let pause = with(|state| {
        let own = state.of(worker).lane?;
        if let Some((parent, _)) = state.lanes.parent(own).filter(|it| it.1 == frame) {
            state.end_child(tsan, own, parent, frame);
            None
        } else if state.lanes.join(own, frame).is_some() {
            Some(Pause::Sync)
        } else {
            tsan.release(frame);
            ending.is_at_home().then_some(Pause::ForeignSync)
        }
    });
    let own = go_idle(tsan, worker);
    with(|state| match pause {
        Some(pause) => _ = state.paused.insert(frame, (own, pause)),
        None => state.lanes.finish(own),
    });
}

/// The last step before `frame` goes on after its sync, at `sp` on `stack`.
#[cold]
pub fn resumed(tsan: Tsan, worker: Worker, frame: Frame, stack: &Stack, sp: usize) {
    tsan.forget_stack(stack.bounds(), sp);
    let paused = with(|state| state.unpause(frame.address(), |it| it != Pause::Spawn));
    let (lane, pause) = paused.expect("a frame that is resumed has been paused");
    take_up(tsan, worker, lane);
    // Now, since an unwind may read a child's exception before the frame's own code runs.
    let join = match pause {
        Pause::ForeignSync => Some(frame.address()),
        _ => with(|state| state.lanes.join(lane, frame.address())),
    };
    join.inspect(|&join| tsan.acquire(join));
}

/// For the end of a region or a pinned call on another thread than its owner's.
#[cold]
pub fn hand_back(tsan: Tsan, worker: Worker, to: &Region) {
    let lane = go_idle(tsan, worker);
    with(|state| state.paused.insert(ptr::from_ref(to) as usize, (lane, Pause::HandBack)));
}

#[cold]
pub fn take_back(tsan: Tsan, owner: Worker) {
    let paused = with(|state| state.paused.remove(&(ptr::from_ref(owner.own_region()) as usize)));
    take_up(tsan, owner, paused.expect("a latch is set by a hand-back").0);
}

/// A pool worker's idle fiber is its thread. It must stop ignoring before that ends.
#[cold]
pub fn thread_started(tsan: Tsan, worker: Worker) {
    tsan.begin_ignoring();
    with(|state| state.of(worker).idle_fiber = tsan.current_fiber());
}

// ---- The process ----

/// The sanitizer sleeps for a second at exit if any thread or fiber is left.
pub fn end_fibers(tsan: Tsan, is_any_region_open: impl FnOnce() -> bool) {
    with(|state| {
        if state.is_off || is_any_region_open() {
            return;
        }
        let mut made = vec![];
        for local in state.workers.values_mut() {
            if let Some(root) = local.root {
                state.tracks.remove(&root);
                made.push(core::mem::take(&mut local.idle_fiber));
            }
        }
        made.extend(core::mem::take(&mut state.tracks).into_values().map(|it| it.fiber));
        made.into_iter().filter(|&it| it != 0).for_each(|it| tsan.destroy_fiber(it));
    });
}

pub fn reset_after_fork(_: &Alone) {
    if tsan::get().is_some() {
        STATE.raw().unlock();
        with(|state| state.is_off = !state.tracks.is_empty());
    }
}
