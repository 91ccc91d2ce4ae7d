//! The handshake between an owner, whose inlined half is written out here, and thieves.
//!
//! A frame is a letter. A run's outcome lists the frames that the owner kept, then each thief's.

use crate::explore::{Thread, explore, shared, spawn};
use crate::shipped::deque::{Claim, Owner, Popped, SLOT, Stealer};
use crate::sync::{
    Acquire, AtomicUsize, Cell, Relaxed, Release, SeqCst, fence, reordering_stores, step,
};

const SLOTS_PER_FIBER: usize = 2;
/// The first slots of three fibers. The owner starts on the middle one.
const LOW: usize = 0;
const MIDDLE: usize = SLOTS_PER_FIBER * SLOT;
const HIGH: usize = 2 * MIDDLE;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Slot {
    #[default]
    Empty,
    Frame(char),
    /// What a thief leaves in place of that frame.
    Record(char),
}

/// loom fails a run in which two threads use one of the cells without synchronising.
#[derive(Default)]
struct Worker {
    tail: AtomicUsize,
    exc: AtomicUsize,
    fiber: Cell<usize>,
    slots: [Cell<Slot>; 3 * SLOTS_PER_FIBER],
}

impl Worker {
    fn with_frames(frames: &str) -> &'static Worker {
        let worker = shared(Worker::default());
        worker.move_to(MIDDLE);
        frames.chars().for_each(|frame| worker.push(frame));
        worker
    }

    fn owner(&self) -> Owner<'_> {
        Owner { tail: &self.tail, exc: &self.exc }
    }

    fn stealer(&self) -> Stealer<'_> {
        Stealer { tail: &self.tail, exc: &self.exc }
    }

    /// Ends one strand and begins another.
    fn move_to(&self, fiber: usize) {
        reordering_stores(|| {
            self.owner().close();
            self.fiber.set(fiber);
            self.owner().set_tail(fiber);
        });
        self.owner().open(fiber);
    }

    /// As programs inline it.
    fn push(&self, frame: char) {
        let tail = self.owner().tail();
        self.slots[tail / SLOT].set(Slot::Frame(frame));
        step();
        self.tail.store(tail + SLOT, Release);
    }

    /// As programs inline it, but for the fence. Gives `frame` if the owner keeps it.
    fn pop(&self, frame: char) -> Option<char> {
        let tail = self.owner().tail() - SLOT;
        step();
        self.tail.store(tail, Release);
        fence(SeqCst);
        if self.exc.load(Acquire) > tail && self.owner().pop_slow() == Popped::Stolen {
            assert_eq!(self.slots[tail / SLOT].get(), Slot::Record(frame));
            return None;
        }
        Some(frame)
    }

    /// A pop whose slow path answers a request for a call, as the scheduler's does.
    fn pop_and_clear(&self, frame: char) -> Option<char> {
        let kept = self.pop(frame)?;
        if self.owner().is_call_requested() {
            step();
            self.owner().clear_request();
        }
        Some(kept)
    }

    /// Starts a worker that is about to park with a timer.
    fn request_soon(&'static self) -> Thread<()> {
        spawn(|| {
            step();
            self.stealer().request_call();
        })
    }

    /// `exc` as it is now, however little this thread has synchronised.
    fn latest_exc(&self) -> usize {
        step();
        self.exc.fetch_add(0, Relaxed)
    }

    fn spawn_child(&self, frame: char) -> Option<char> {
        self.push(frame);
        self.pop(frame)
    }

    fn steal(&self, tag: usize) -> Option<char> {
        self.steal_at(self.stealer().peek()?, tag)
    }

    /// For a thief whose look at the deque may be arbitrarily old.
    fn steal_at(&self, head: usize, tag: usize) -> Option<char> {
        self.take(self.stealer().claim(head, tag)?)
    }

    fn take(&self, claim: Claim) -> Option<char> {
        let theft = claim.take()?;
        let slot = &self.slots[theft.slot() / SLOT];
        let Slot::Frame(frame) = slot.get() else { panic!("stole a slot that holds no frame") };
        assert_eq!(theft.slot() / MIDDLE * MIDDLE, self.fiber.get(), "stole from another fiber");
        slot.set(Slot::Record(frame));
        Some(frame)
    }
}

/// Checks that each of the frames `pushed` went to exactly one of the `takers`.
fn share_out(pushed: &str, takers: &[&[Option<char>]]) -> String {
    let shares: Vec<String> = takers.iter().map(|got| got.iter().flatten().collect()).collect();
    let mut all: Vec<char> = shares.concat().chars().collect();
    all.sort_unstable();
    assert_eq!(String::from_iter(all), pushed, "a frame was lost or ran twice");
    shares.join("|")
}

#[test]
pub fn each_frame_is_popped_or_stolen_exactly_once() {
    explore(3, &["ba|", "b|a", "|ab"], || {
        let worker = Worker::with_frames("ab");
        let thief = spawn(|| [worker.steal(1), worker.steal(1)]);
        let kept = [worker.pop('b'), worker.pop('a')];
        share_out("ab", &[&kept, &thief.join()])
    });
}

/// The thief's look was at an earlier frame in that slot.
#[test]
pub fn a_thief_sees_the_frame_that_was_pushed() {
    explore(4, &["a|", "|a"], || {
        let worker = Worker::with_frames("");
        let thief = spawn(|| worker.steal_at(MIDDLE, 1));
        worker.push('a');
        let stolen = thief.join();
        share_out("a", &[&[worker.pop('a')], &[stolen]])
    });
}

#[test]
pub fn the_owner_sees_what_the_thief_left_in_the_slot() {
    explore(4, &["a|", "|a"], || {
        let worker = Worker::with_frames("a");
        let thief = spawn(|| worker.steal(1));
        share_out("a", &[&[worker.pop('a')], &[thief.join()]])
    });
}

/// The first thief reads the slot, which the owner or the second may then write.
#[test]
pub fn a_frame_that_is_given_back_is_still_popped_or_stolen_once() {
    explore(2, &["ab|", "|a", "a|b"], || {
        let worker = Worker::with_frames("a");
        let theft = worker.stealer().claim(MIDDLE, 1).and_then(Claim::take).expect("it is alone");
        let first = spawn(move || {
            assert_eq!(worker.slots[theft.slot() / SLOT].get(), Slot::Frame('a'));
            theft.give_back();
        });
        let second = spawn(|| worker.steal_at(MIDDLE, 2));
        let a = worker.pop('a');
        let b = a.and_then(|_| worker.spawn_child('b'));
        first.join();
        share_out(if a.is_some() { "ab" } else { "a" }, &[&[a, b], &[second.join()]])
    });
}

#[test]
fn two_thieves_never_share_a_frame() {
    explore(2, &["ba||", "b|a|", "b||a", "|a|b", "|b|a"], || {
        let worker = Worker::with_frames("ab");
        let [first, second] = [1, 2].map(|tag| spawn(move || worker.steal(tag)));
        let kept = [worker.pop('b'), worker.pop('a')];
        share_out("ab", &[&kept, &[first.join()], &[second.join()]])
    });
}

/// One thief holds a claim on a slot that the owner pops and fills again, and another wants it too.
fn claim_twice(tags: [usize; 2]) {
    explore(2, &["|a|", "ab||", "a||b"], move || {
        let worker = Worker::with_frames("a");
        let claim = worker.stealer().claim(MIDDLE, tags[0]).expect("nobody else has run");
        let first = spawn(move || worker.take(claim));
        let second = spawn(move || worker.steal_at(MIDDLE, tags[1]));
        let a = worker.pop('a');
        let b = a.and_then(|_| worker.spawn_child('b'));
        share_out(
            if a.is_some() { "ab" } else { "a" },
            &[&[a, b], &[first.join()], &[second.join()]],
        )
    });
}

#[test]
fn a_cancelled_claim_is_not_revived_by_another_thiefs() {
    claim_twice([1, 2]);
}

#[test]
#[should_panic(expected = "Causality violation")]
fn thieves_must_not_share_a_tag() {
    claim_twice([1, 1]);
}

#[test]
pub fn a_stale_claim_takes_nothing_from_the_next_fiber() {
    for next in [LOW, MIDDLE, HIGH] {
        explore(3, &["ab|", "b|a", "a|b"], move || {
            let worker = Worker::with_frames("a");
            let thief = spawn(|| worker.steal(1));
            let a = worker.pop('a');
            worker.move_to(next);
            share_out("ab", &[&[a, worker.spawn_child('b')], &[thief.join()]])
        });
    }
}

/// The thief stops for good in the middle of its handshake, so an owner that waited would never end.
#[test]
fn the_owner_never_waits_for_a_thief_that_has_won_nothing() {
    explore(4, &["claimed", "too late"], || {
        let worker = Worker::with_frames("a");
        let thief = spawn(|| worker.stealer().claim(MIDDLE, 1));
        assert_eq!(worker.pop('a'), Some('a'));
        worker.owner().close();
        assert_eq!(worker.spawn_child('b'), Some('b'));
        let Some(claim) = thief.join() else { return "too late".into() };
        assert_eq!(worker.take(claim), None);
        "claimed".into()
    });
}

#[test]
fn a_request_is_answered_at_the_next_pop_and_no_later_one() {
    explore(4, &["requested before the pop", "requested after it"], || {
        let worker = Worker::with_frames("ab");
        let poller = worker.request_soon();
        assert_eq!(worker.pop_and_clear('b'), Some('b'));
        poller.join();
        // What the inlined pop tests, for the highest tail that there can be.
        let would_report = || worker.latest_exc() > HIGH;
        let outcome =
            if would_report() { "requested after it" } else { "requested before the pop" };
        assert_eq!(worker.pop_and_clear('a'), Some('a'));
        assert!(!would_report(), "the request still stands");
        outcome.into()
    });
}

#[test]
fn requests_and_answers_neither_lose_nor_repeat_a_frame() {
    explore(2, &["ba|", "b|a"], || {
        let worker = Worker::with_frames("ab");
        let (poller, thief) = (worker.request_soon(), spawn(|| worker.steal(1)));
        let kept = [worker.pop_and_clear('b'), worker.pop('a')];
        poller.join();
        share_out("ab", &[&kept, &[thief.join()]])
    });
}

#[test]
fn a_closed_deque_stays_closed() {
    explore(2, &["a|", "|a"], || {
        let worker = Worker::with_frames("a");
        let (poller, thief) = (worker.request_soon(), spawn(|| worker.steal(1)));
        let kept = worker.pop_and_clear('a');
        worker.owner().close();
        let closed = worker.latest_exc();
        worker.push('b');
        worker.owner().clear_request();
        poller.join();
        let stolen = thief.join();
        assert_eq!(worker.latest_exc(), closed, "a closed deque was changed");
        assert_eq!(worker.owner().pop_slow(), Popped::Closed);
        share_out("a", &[&[kept], &[stolen]])
    });
}

/// Runs `meddle` beside a theft. It may have seen the deque at rest just before the claim.
fn meddle_with_a_theft(starts_requested: bool, meddle: fn(&Worker)) {
    explore(3, &["taken", "refused"], move || {
        let worker = Worker::with_frames("a");
        if starts_requested {
            worker.stealer().request_call();
        }
        let seen = worker.stealer().peek().expect("the deque holds a frame");
        let thief = spawn(move || {
            let claim = worker.stealer().claim(seen, 1)?;
            let claimed = worker.latest_exc();
            let _theft = claim.take().expect("a claim was changed, though nothing was popped");
            let added = claimed ^ worker.latest_exc();
            assert_eq!(added, 1, "the word is not the claim with `TAKING` set");
            Some(())
        });
        step();
        meddle(worker);
        thief.join().map_or("refused", |()| "taken").into()
    });
}

#[test]
fn only_its_thief_changes_the_word_of_a_theft() {
    meddle_with_a_theft(false, |worker| worker.stealer().request_call());
    meddle_with_a_theft(true, |worker| worker.owner().clear_request());
}
