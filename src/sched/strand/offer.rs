//! How a strand begins on part of a loop, which its worker has been offered or has stolen.
//!
//! Only a pool worker that may run anything opens its mailbox, and only with a fiber in hand.

use crate::abi::Place;
use crate::arch::{self, Context, Jump, Next};
use crate::exception::{AtSpawn, State};
use crate::free_list::Ref;
use crate::log::Activity;
use crate::reducer::Views;
use crate::sched::memory::full_frame::Fiber;
use crate::sched::memory::lineage::are_scopes_tied;
use crate::sched::memory::slice::{Part, Slice};
use crate::sched::policy::pacing::PATIENCE;
use crate::sched::protocol::inbox::Purpose;
use crate::sched::shared::{REGISTRY, SHARED};
use crate::sched::worker::caller::Region;
use crate::sched::worker::{Offer, Peer, Worker};
use crate::sync::Relaxed;

/// Until the program has shared a loop, no mailbox opens.
#[inline]
pub fn expect_some() {
    if !SHARED.config.has_loops.load(Relaxed) {
        SHARED.config.has_loops.store(true, Relaxed);
    }
}

/// Offers a part to the first worker of its team. Gives that one, if its mailbox was open.
#[inline]
pub fn make(sender: Worker, slice: &Slice, part: Part) -> Option<Peer> {
    let number = u32::from(part.team.first) % SHARED.config.size.load(Relaxed);
    let region = sender.region().expect("a worker with an open deque is in a region");
    let offer = Offer { part, region, sender: sender.tag() as u32 };
    let helper = REGISTRY.pool_worker(number)?;
    if are_scopes_tied() && !helper.inbox().book(Purpose::Other, |_| true) {
        return None;
    }
    let is_made = helper.mailbox().offer(slice.frame().address(), offer);
    if !is_made {
        free_inbox(helper);
    }
    is_made.then_some(helper)
}

#[inline]
pub fn withdraw(helper: Peer, slice: &Slice) -> bool {
    helper.mailbox().withdraw(slice.frame().address()).then(|| free_inbox(helper)).is_some()
}

#[inline]
fn free_inbox(helper: Peer) {
    if are_scopes_tied() {
        helper.inbox().cancel();
    }
}

/// For a worker that is looking for work, and will again in a moment.
#[inline]
pub fn poll(worker: Worker) -> Next {
    let may_open = SHARED.config.has_loops.load(Relaxed)
        && !worker.is_isolated()
        && !worker.is_retiring()
        && worker.local().spares.has_fiber();
    accept(worker, may_open.then(|| watch(worker))??)
}

/// One loop often follows another at once, and each look at its caller's deque costs that caller a cache miss
/// or two. So a worker that has just run an offered part watches only its mailbox for a while.
#[inline]
fn watch(worker: Worker) -> Option<Offer> {
    if worker.local().was_offered_work.take() {
        worker.reducers().spare.prepare();
        let began = arch::rough_nanoseconds();
        while arch::rough_nanoseconds().wrapping_sub(began) < PATIENCE {
            if let Some(offer) = worker.mailbox().poll() {
                return Some(offer);
            }
            core::hint::spin_loop();
        }
    }
    worker.mailbox().poll()
}

/// For one that is about to do anything else. It must take the jump, if there is one.
#[inline]
pub fn close(worker: Worker) -> Next {
    accept(worker, SHARED.config.has_loops.load(Relaxed).then(|| worker.mailbox().close())??)
}

#[inline(never)]
fn accept(worker: Worker, Offer { part, region, sender }: Offer) -> Next {
    arch::prefetch_to_read(part.of.pack as usize);
    worker.inbox().leave();
    free_inbox(*worker);
    worker.local().was_offered_work.set(true);
    let fiber = worker.local().spares.spare_fiber().expect("an open mailbox has a fiber");
    start(worker, sender, region, part, part.start_on(fiber))
}

pub fn start(
    worker: Worker,
    victim: u32,
    region: &'static Region,
    part: Part,
    fiber: Ref<Fiber>,
) -> Next {
    worker.log().begin_at(Activity::Stolen { victim }, || Place { ip: part.of.body, hint: 0 });
    let none = AtSpawn { state: State::default(), handlers: 0 };
    worker.exceptions().set(fiber.strand.exceptions.begin_stolen(none, fiber.stack.bounds().end));
    worker.local().part.set(Some(part));
    worker.set_region(Some(region));
    Views::none().install(worker.block());
    fiber.note_use();
    fiber.header.forget_frames();
    worker.attach(fiber, fiber.first_slot());
    worker.deque().open(fiber.first_slot());

    let to = Context { fp: part.of.fp, ip: part.of.entry, sp: fiber.first_sp(), extra: 0 };
    worker.jump(
        worker.scheduler_stack(),
        &fiber.stack,
        Jump { to, float: part.of.float, argument: 0 },
    )
}
