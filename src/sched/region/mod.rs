//! How a region begins and ends.
//!
//! It starts on the caller's own stack, by an ordinary return, so entering costs no jump and no system call.
//!
//! An unchanged binary calls the library on entry only if the entry flag is set, and that is one flag
//! for the process. While one thread's region keeps it clear, another thread's entry is *unannounced*:
//! it runs Cilk code without a word. One rule makes that safe: **only a thread opens its own region,
//! and thieves see only open regions.**
//!
//! Outside a region a caller's deque is closed, so its frames are serial and its every pop calls the
//! library. At the first such call, or at an entry call, it opens a region at the oldest frame that
//! can be a root, by marking that frame `LAST`. Older frames stay serial until it returns to them.

pub mod extension;
pub mod external;
pub(super) mod pinned_call;
use super::memory::full_frame::Interrupted;
use super::protocol::deque::SLOT;
use super::sanitizer;
use super::shared::SHARED;
use super::strand::{end, number};
use super::worker::caller::{Exit, Root};
use super::worker::{AfterSwitch, Worker};
use crate::abi::layout::{DETACHED, LAST};
use crate::abi::{Frame, parent};
use crate::arch::{self, Context, FloatMode, Jump, Next};
use crate::exception::State;
use crate::log::Activity;
use crate::reducer::Views;
use crate::stack::{self, Stack};
use crate::sync::{Relaxed, orphan, unlikely};
use core::ptr;

/// The entry call of `frame`, whose context has just been saved, by a caller outside any region.
#[inline]
pub fn enter(caller: Worker, frame: Frame) -> Next {
    let (own, tail) = (&caller.local().caller, caller.deque().tail());
    let root = Root { is_announced: tail == own.native().first_slot(), ..root_at(frame, tail) };
    if unlikely(!root.is_announced) && open_late(caller, tail) {
        return None;
    }
    let state = caller.exceptions().get();
    if unlikely(!own.has_room_below(frame.context().sp))
        && let Some(jump) = open_on_larger_stack(caller, root, state)
    {
        return Some(jump);
    }
    open(caller, root, state);
    None
}

#[inline(always)]
fn root_at(frame: Frame, floor: usize) -> Root {
    let float = frame.float_mode().unwrap_or_else(FloatMode::current);
    Root { frame, fp: frame.context().fp, moved_from: None, floor, is_announced: false, float }
}

/// `None`, with nothing done, if there is no memory for that stack.
#[inline(never)]
fn open_on_larger_stack(caller: Worker, root: Root, state: State) -> Next {
    let local = caller.local();
    let larger = local.caller.larger(&local.spares).filter(|fiber| fiber.map_pedigrees())?;
    let (saved, native) = (root.frame.context(), caller.fiber());
    let root = Root { moved_from: Some(saved.sp), ..root };
    larger.header.forget_frames();
    larger.strand.begin_region();
    larger.note_use();
    sanitizer::change_stack(&native.stack, &larger.stack);
    caller.attach(larger, larger.first_slot());
    open(caller, root, state);
    let to = Context { sp: larger.first_sp(), ..saved };
    caller.jump(
        &native.stack,
        &larger.stack,
        Jump { to, float: root.float, argument: root.frame.address() },
    )
}

/// For a caller whose entry was unannounced, and which has just finished a child on its own deque.
/// Says whether it has opened a region.
pub fn open_after_pop(caller: Worker) -> bool {
    // The frame that was popped is the one that runs next, so it counts too.
    open_late(caller, caller.deque().tail() + SLOT) || open_at_external_frame(caller)
}

/// The same, where the frame that runs next was entered while the thread was external. It becomes the
/// first frame of the caller's own fiber, and the root.
#[cold]
pub fn open_at_external_frame(caller: Worker) -> bool {
    if is_in_cilk_code(caller) || !caller.local().caller.may_search() {
        return false;
    }
    let native = caller.fiber();
    let found = parent::of_external_child(native.stack.bounds()).filter(|it| !it.is(DETACHED));
    let Some(frame) = found else { return false };
    caller.block().link(&native.header, frame);
    open_unannounced(caller, frame, native.first_slot());
    true
}

/// Opens a region at the oldest frame in the slots below `end` that can be a root, if one can. A
/// helper cannot, because its exit does not test `LAST`; nor can a frame that was entered while the
/// thread was external.
#[cold]
pub fn open_late(caller: Worker, end: usize) -> bool {
    let native = caller.fiber();
    let can_be_root =
        |frame| caller.block().has_entered(&native.header, frame) && !frame.is(DETACHED);
    let oldest = caller.unexposed_frames(end).find(|&(frame, _)| can_be_root(frame));
    oldest.inspect(|&(frame, slot)| open_unannounced(caller, frame, slot)).is_some()
}

fn open_unannounced(caller: Worker, frame: Frame, slot: usize) {
    number::note_unannounced_entry();
    // Thieves must know where the state is. How much of it is older than the root, nobody knows.
    caller.exceptions().get();
    open(caller, root_at(frame, slot), State::default());
    extension::note_other_regions();
}

#[inline(always)]
fn open(caller: Worker, root: Root, state: State) {
    debug_assert!(caller.is_caller() && caller.region().is_none());
    let (region, local, fiber) = (caller.own_region(), caller.local(), caller.fiber());
    local.signal_mask.end_gap();
    root.frame.change_flags(LAST, 0);
    region.begin(root);
    local.caller.leftmost.start_over_if_full();
    fiber.strand.exceptions.begin_region(state);
    caller.block().enter_region();
    caller.set_region(Some(region));
    caller.log().begin_at(Activity::Root, || root.frame.place());
    // The flag must be clear before any strand can be anything but leftmost.
    SHARED.regions.count(1);

    // Neither the number of workers nor the use of pedigrees can change now.
    let config = &SHARED.config;
    number::take_if_eager(caller);
    if root.is_announced {
        extension::start_at_root(caller);
    }
    if config.size.load(Relaxed) > 1 {
        local.signal_mask.publish_if_stale(&region.signal_mask, &SHARED.mask_epoch);
    }
    caller.deque().open(if root.moved_from.is_some() { fiber.first_slot() } else { root.floor });
}

/// Whether the thread is in a region, or has entered unannounced since it was registered.
pub fn is_in_cilk_code(worker: Worker) -> bool {
    worker.region().is_some()
        || worker.try_fiber().is_some_and(|fiber| {
            worker.deque().tail() != fiber.first_slot()
                || worker.block().innermost(&fiber.header).is_some()
        })
}

/// Whether the calling thread is in a loop that has opened no region, and that programs take for one.
pub fn is_in_short_loop() -> bool {
    Worker::current().is_some_and(|worker| worker.local().caller.is_in_loop.get())
}

/// The exit of a root frame, whose context has just been saved, or else its unwinding. A worker that
/// is not the caller must leave the fiber, and hand the region back.
#[inline(always)]
pub fn leave(worker: Worker, interrupted: Option<Interrupted>) -> Result<Next, AfterSwitch> {
    let region = worker.region().expect("a root frame is in a region");
    let (root, is_caller) = (region.root(), ptr::eq(region, worker.own_region()));
    worker.deque().close();
    root.frame.change_flags(0, u32::MAX);
    if is_caller && root.moved_from.is_none() && interrupted.is_none() {
        close(worker);
        return Ok(None);
    }
    region.set_exit(Exit {
        interrupted: interrupted.map(|at| root.moved_from.map_or(at, |sp| at.moved_to(sp))),
        state: worker.exceptions().get(),
        float: FloatMode::current(),
        extension: worker.block().extension().load(Relaxed),
    });
    if is_caller {
        Ok(come_back(worker, &worker.fiber().stack))
    } else {
        Err(AfterSwitch::HandBack(region))
    }
}

/// Takes a caller from the stack `from` back to its own, where its root frame has ended.
#[inline(never)]
pub fn come_back(caller: Worker, from: &Stack) -> Next {
    let (region, own) = (caller.own_region(), &caller.local().caller);
    let (root, exit, native) = (region.root(), region.take_exit(), own.native());
    arch::prefetch_stack(root.frame.address());
    caller.attach(native, root.floor);
    Views::leftmost(&own.leftmost).install(caller.block());
    caller.block().extension().store(exit.extension, Relaxed);
    caller.exceptions().set(exit.state);
    close(caller);
    let jump = match exit.interrupted {
        Some(at) => end::raise_again(caller, at, at.site.exception, exit.float),
        None => {
            let saved = root.frame.context();
            let to = Context { sp: root.moved_from.unwrap_or(saved.sp), ..saved };
            Jump { to, float: exit.float, argument: root.frame.address() }
        }
    };
    sanitizer::change_stack(from, &native.stack);
    caller.jump(from, &native.stack, jump)
}

#[inline(always)]
fn close(caller: Worker) {
    let local = caller.local();
    caller.block().leave_region(|| caller.own_region().root().is_announced || is_outermost(caller));
    caller.set_region(None);
    caller.log().begin(Activity::Away);
    number::give_back(caller);
    SHARED.regions.count(-1);
    if unlikely(local.caller.is_orphan.get()) {
        local.caller.is_orphan.set(false);
        orphan::set(false);
    }
    if local.spares.trim_after_region() {
        local.caller.trim(&local.spares, true);
    }
    local.signal_mask.begin_gap();
}

/// Whether an unannounced root that has just ended was certainly the thread's only frame. With
/// AddressSanitizer, frames need not be on the stack.
#[cold]
fn is_outermost(caller: Worker) -> bool {
    let (root, native) = (caller.own_region().root(), caller.fiber());
    let stack = native.stack.bounds();
    root.floor == native.first_slot()
        && caller.block().innermost(&native.header).is_none()
        && stack.contains(&root.frame.address())
        && !stack::has_fake_frames()
        && caller.local().caller.may_search()
        && parent::external_frames(root.fp..stack.end).next().is_none()
}
