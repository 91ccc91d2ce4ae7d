//! A loop's slice: offering part of it, stealing from it, and joining those who have.
//!
//! A piece is a letter, and a strand's result is the pieces that it ran.

use crate::explore::{explore, shared, spawn};
use crate::shipped::deque::{Owner, Popped, SLOT, Stealer};
use crate::shipped::join::{Join, Place};
use crate::shipped::mailbox::Mailbox;
use crate::shipped::range::{Claimed, Unclaimed};
use crate::sync::{AtomicUsize, Cell};

fn letters(claimed: &Claimed) -> String {
    claimed.pieces.clone().map(|piece| char::from(b'a' + piece as u8)).collect()
}

fn concatenate(left: String, right: String) -> String {
    left + &right
}

fn open_mailbox() -> &'static Mailbox<char> {
    let mailbox = shared(Mailbox::default());
    assert_eq!(mailbox.poll(), None);
    mailbox
}

/// Gives the offer back unless it was accepted.
fn offer_and_withdraw(mailbox: &Mailbox<char>, offer: char) -> Option<char> {
    let ticket = offer as usize;
    (!mailbox.offer(ticket, offer) || mailbox.withdraw(ticket)).then_some(offer)
}

#[test]
pub fn an_offer_is_accepted_or_withdrawn_and_never_both() {
    explore(4, &["accepted", "kept"], || {
        let mailbox = open_mailbox();
        let worker = spawn(|| mailbox.poll().or_else(|| mailbox.close()));
        match (offer_and_withdraw(mailbox, 'x'), worker.join()) {
            (None, Some('x')) => "accepted".into(),
            (Some('x'), None) => "kept".into(),
            both => panic!("{both:?}"),
        }
    });
}

#[test]
fn no_offer_is_left_in_a_mailbox_that_has_been_closed() {
    explore(4, &["false", "true"], || {
        let mailbox = open_mailbox();
        let worker = spawn(|| mailbox.close());
        let was_made = mailbox.offer(8, 'x');
        assert_eq!(was_made, worker.join().is_some());
        was_made.to_string()
    });
}

#[test]
pub fn two_senders_take_turns() {
    explore(2, &["", "x", "xy"], || {
        let mailbox = open_mailbox();
        assert!(mailbox.offer('x' as usize, 'x'));
        let senders = [
            spawn(|| mailbox.withdraw('x' as usize).then_some('x')),
            spawn(|| offer_and_withdraw(mailbox, 'y')),
        ];
        let mut accepted =
            Vec::from_iter([mailbox.poll(), mailbox.poll(), mailbox.close()].into_iter().flatten());
        accepted.sort();
        let mut all =
            Vec::from_iter(senders.into_iter().filter_map(|it| it.join()).chain(accepted.clone()));
        all.sort();
        assert_eq!(all, ['x', 'y']);
        accepted.into_iter().collect()
    });
}

/// A slice that is in its owner's deque.
struct Slice {
    tail: AtomicUsize,
    exc: AtomicUsize,
    unclaimed: Unclaimed,
    join: Join<String>,
    places: [Place<String>; 2],
    is_shared: Cell<bool>,
    /// What the owner writes as the slice's memory is used for something else.
    is_gone: Cell<bool>,
}

impl Slice {
    fn new(pieces: u32) -> &'static Slice {
        let slice = shared(Slice {
            tail: AtomicUsize::new(0),
            exc: AtomicUsize::new(0),
            unclaimed: Unclaimed::new(0..pieces),
            join: Join::default(),
            places: Default::default(),
            is_shared: Cell::new(false),
            is_gone: Cell::new(false),
        });
        // SAFETY: it never moves.
        unsafe { slice.join.begin_alone() };
        slice.deque().publish();
        slice
    }

    fn deque(&self) -> Owner<'_> {
        Owner { tail: &self.tail, exc: &self.exc }
    }

    /// A thief's start. Gives the pieces that it has taken.
    fn split(&self, thief: usize) -> Option<String> {
        let stealer = Stealer { tail: &self.tail, exc: &self.exc };
        let theft = stealer.claim(stealer.peek()?, thief + 1)?.take()?;
        assert!(!self.is_gone.get());
        let taken = self.unclaimed.take_back();
        if taken.is_some() {
            self.is_shared.set(true);
            // SAFETY: the theft holds the owner at its pop.
            unsafe { self.join.insert_second(&self.places[thief]) };
        }
        if !taken.as_ref().is_some_and(|it| it.is_last) {
            theft.give_back();
        }
        taken.as_ref().map(letters)
    }

    /// A thief's end. Gives the whole result if it is the last to arrive.
    fn end(&self, thief: usize, result: String) -> Option<String> {
        assert!(!self.is_gone.get());
        // SAFETY: the strand was added, and ends once.
        unsafe {
            self.join.finish(&self.places[thief], Some(result), concatenate);
            Join::arrive(&self.join)?
        }
    }

    /// The owner's whole part. Gives the result unless it has been suspended, and another is to go on.
    fn run(&self) -> Option<String> {
        let claims = std::iter::from_fn(|| self.unclaimed.claim_front(|_| 1));
        let own = String::from_iter(claims.map(|it| letters(&it)));
        if self.deque().pop() == Popped::Stolen {
            assert_eq!((self.deque().head(), self.is_shared.get()), (SLOT, true));
        }
        let result = match self.is_shared.get() {
            true => self.join(own),
            false => Some(own),
        };
        result.inspect(|_| self.is_gone.set(true))
    }

    fn join(&self, own: String) -> Option<String> {
        // SAFETY: the first strand ends once, in one of the two ways.
        unsafe {
            if self.join.is_first_alone() {
                return Some(own + &self.join.take_rest().unwrap_or_default());
            }
            self.join.finish(&self.join.first, Some(own), concatenate);
            Join::arrive(&self.join)?
        }
    }
}

/// Checks that exactly one strand goes on, with every piece in order. Gives that one's name.
fn the_last<const N: usize>(strands: [(&str, Option<String>); N], expected: &str) -> String {
    let gone_on =
        Vec::from_iter(strands.into_iter().filter_map(|(name, result)| Some((name, result?))));
    let [(name, result)] = &gone_on[..] else { panic!("{gone_on:?} went on") };
    assert_eq!(result, expected);
    name.to_string()
}

#[test]
fn each_piece_is_run_once_and_results_merge_in_order() {
    explore(2, &["owner", "thief"], || {
        let slice = Slice::new(3);
        let thief = spawn(|| slice.end(0, slice.split(0)?));
        the_last([("owner", slice.run()), ("thief", thief.join())], "abc")
    });
}

#[test]
fn a_later_thief_comes_before_one_that_is_finishing() {
    explore(2, &["earlier", "owner"], || {
        let slice = Slice::new(4);
        let taken = slice.split(0).unwrap();
        let earlier = spawn(|| slice.end(0, taken));
        let later = slice.end(1, slice.split(1).unwrap());
        the_last([("later", later), ("owner", slice.run()), ("earlier", earlier.join())], "abcd")
    });
}

#[test]
fn an_offered_part_comes_last() {
    explore(3, &["helper", "owner"], || {
        let slice = Slice::new(0);
        slice.join.expect_last();
        let helper = spawn(|| {
            // SAFETY: it was expected.
            unsafe { slice.join.append(&slice.places[0]) };
            slice.end(0, "b".into())
        });
        the_last([("owner", slice.join("a".into())), ("helper", helper.join())], "ab")
    });
}
