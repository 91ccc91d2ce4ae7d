//! How a strand begins with the child of a tied scope, which `tied.rs` has left in an inbox or a backlog.

use super::offer;
use crate::arch::Next;
use crate::free_list::Ref;
use crate::log::Activity;
use crate::os::tsan;
use crate::sched::memory::full_frame::{Finished, FullFrame};
use crate::sched::memory::lineage::are_scopes_tied;
use crate::sched::protocol::deque::SLOT;
use crate::sched::protocol::inbox::Swaps;
use crate::sched::sanitizer;
use crate::sched::shared::REGISTRY;
use crate::sched::worker::handing::{Child, Reach};
use crate::sched::worker::{Peer, Worker};
use crate::settings;
use crate::sync::{Padded, SeqCst, fence, orphan};

pub(super) static SWAPS: Padded<Swaps> = Padded(Swaps::new());

pub fn reset_after_fork() {
    SWAPS.reset();
}

/// An exposed child is no runner, and nothing tells it from one at its end.
pub(super) fn has_backlogs() -> bool {
    !settings::get().eager
}

/// For a strand that has finished, in a process whose frames are pinned. Gives the child that its worker must run next.
pub fn before_arrival(worker: Worker, finished: &Finished) -> Option<Child> {
    let own = finished.tied_frame().filter(|_| has_backlogs());
    let next = own.and_then(|it| from_backlog(it, !finished.is_sync(), Reach::Everything));
    // The frame may go on, and spawn again, before this worker has begun to search.
    if next.is_none() && !finished.is_of(worker.local().pinned_by.get()) {
        expect_children(worker);
    }
    next
}

/// For a frame with a backlog. A thread that waits for a pinned call or a region leaves those to others.
fn may_take(full_frame: Ref<FullFrame>, reach: Reach) -> bool {
    match reach {
        Reach::Everything => true,
        Reach::Within(mark) => full_frame.home().lineage().any(|it| it == mark),
        Reach::Region(_) | Reach::Nothing => false,
    }
}

fn from_backlog(full_frame: Ref<FullFrame>, was_runner: bool, reach: Reach) -> Option<Child> {
    let strand = full_frame.backlog.take_next(was_runner, || may_take(full_frame, reach))?;
    // It is in the frame, or waiting for it. Only a `fork` can have left it behind.
    let giver = full_frame.tied_to().and_then(|tag| REGISTRY.by_tag(tag));
    let giver = giver.unwrap_or_else(|| orphan::give_up());
    giver.block().stop_hiding();
    let region = giver.region().expect("a tied frame is in a region");
    let (frame, slot) = (full_frame.home().frame, strand.fiber.first_slot());
    Some(Child { strand, frame, slot, region, giver: giver.tag() })
}

/// For a worker that is idle, or is about to be.
#[inline]
pub fn expect_children(worker: Worker) {
    #[inline(never)]
    fn open(worker: Worker) {
        if worker.inbox().open(Reach::of(worker)) {
            fence(SeqCst);
            REGISTRY.all().for_each(|it| it.block().stop_hiding());
        }
    }

    if are_scopes_tied() && !worker.inbox().is_open() {
        open(worker);
    }
}

/// For a worker that is looking for work. One that waits for a frame takes back that frame's children.
#[inline]
pub fn look(worker: Worker) -> Next {
    #[inline(never)]
    fn in_inboxes(worker: Worker) -> Next {
        let reach = Reach::of(worker);
        let is_wanted = |child: &Child| match reach {
            Reach::Everything => true,
            Reach::Within(mark) => mark == child.frame.address(),
            Reach::Region(_) | Reach::Nothing => false,
        };
        let is_own = |other: Peer| other.tag() == worker.tag() && other.inbox().is_open();
        let has_one = |it: &Peer| it.inbox().has(|child| is_own(*it) || is_wanted(child));
        let Some(holder) = REGISTRY.all().find(has_one) else { return in_backlogs(worker, reach) };
        let taken = || begin(worker, holder.inbox().take(is_wanted)?);
        SWAPS.during(|| {
            offer::close(worker).or_else(|| close(worker)).or_else(taken).or_else(|| {
                expect_children(worker);
                None
            })
        })
    }

    fn in_backlogs(worker: Worker, reach: Reach) -> Next {
        let has_one = |it: &Ref<FullFrame>| it.backlog.if_any(|| may_take(*it, reach));
        let full_frame = REGISTRY.all().filter_map(Peer::backlog).find(has_one)?;
        let taken = || begin(worker, from_backlog(full_frame, false, reach)?);
        offer::close(worker).or_else(|| close(worker)).or_else(taken)
    }

    are_scopes_tied().then(|| in_inboxes(worker))?
}

/// For a worker that is about to do anything else. It must take the jump, if there is one.
#[inline]
pub fn close(worker: Worker) -> Next {
    #[inline(never)]
    fn own_inbox(worker: Worker) -> Next {
        begin(worker, worker.inbox().close()?)
    }

    are_scopes_tied().then(|| own_inbox(worker))?
}

pub fn begin(worker: Worker, Child { strand, frame, slot, region, giver }: Child) -> Next {
    worker.log().begin_at(Activity::Stolen { victim: giver as u32 }, || frame.place());
    tsan::get().inspect(|tsan| tsan.end_ignoring());
    worker.set_region(Some(region));
    sanitizer::change_stack(worker.scheduler_stack(), &strand.fiber.stack);
    worker.resume_strand(strand, slot + SLOT)
}
