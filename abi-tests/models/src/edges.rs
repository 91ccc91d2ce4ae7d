//! Every named ordering is needed: without it, a model that otherwise passes fails.

use crate::explore::WEAKENED;
use crate::sync::Edge;
use crate::{deque, join, loops, sleep};
use std::panic::catch_unwind;

/// loom's words for two unordered uses of one cell.
const DATA_RACE: &str = "Causality violation";
const UNSEARCHED: &str = "an open region has no searcher";

/// The model that needs `edge`, and how it fails. A new edge does not compile until it is here.
fn witness(edge: Edge) -> (fn(), &'static str) {
    match edge {
        Edge::ClaimBeforeTail => (deque::each_frame_is_popped_or_stolen_exactly_once, "ran twice"),
        Edge::TailAfterPush => (deque::a_thief_sees_the_frame_that_was_pushed, DATA_RACE),
        Edge::TheftBeforeHead => (deque::the_owner_sees_what_the_thief_left_in_the_slot, DATA_RACE),
        Edge::ReadBeforeGivingBack => {
            (deque::a_frame_that_is_given_back_is_still_popped_or_stolen_once, DATA_RACE)
        }
        Edge::OpenAfterSetUp | Edge::TailAfterClose => {
            (deque::a_stale_claim_takes_nothing_from_the_next_fiber, DATA_RACE)
        }
        Edge::Unlock => (join::results_are_merged_in_serial_order, DATA_RACE),
        Edge::Arrival => (join::exactly_one_arrival_is_last_and_it_sees_everything, DATA_RACE),
        Edge::OpenBeforeSearchers | Edge::ParkBeforeRegions => {
            (sleep::a_region_that_opens_as_the_last_searcher_parks_gets_a_searcher, UNSEARCHED)
        }
        Edge::OfferBeforeTicket => {
            (loops::an_offer_is_accepted_or_withdrawn_and_never_both, DATA_RACE)
        }
        Edge::ReadBeforeOpening => (loops::two_senders_take_turns, DATA_RACE),
        Edge::HandBack => (sleep::a_caller_sees_what_its_region_did, DATA_RACE),
    }
}

fn assert_needed(edge: Edge) {
    let (model, symptom) = witness(edge);
    WEAKENED.set(Some(edge));
    let result = catch_unwind(model);
    WEAKENED.set(None);
    let panic = result.expect_err("the model passes without this ordering");
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or_else(|| panic.downcast_ref().copied()).unwrap_or_default();
    assert!(message.contains(symptom), "the model failed in another way: {message}");
}

macro_rules! needed {
    ($($test:ident: $edge:ident,)+) => {
        // Fails to compile if a edge has no test.
        const _: fn(Edge) = |($(Edge::$edge)|+)| ();
        $(#[test]
        fn $test() {
            assert_needed(Edge::$edge);
        })+
    };
}

needed! {
    claim_before_tail_is_needed: ClaimBeforeTail,
    tail_after_push_is_needed: TailAfterPush,
    theft_before_head_is_needed: TheftBeforeHead,
    read_before_giving_back_is_needed: ReadBeforeGivingBack,
    open_after_set_up_is_needed: OpenAfterSetUp,
    tail_after_close_is_needed: TailAfterClose,
    unlock_is_needed: Unlock,
    arrival_is_needed: Arrival,
    open_before_searchers_is_needed: OpenBeforeSearchers,
    park_before_regions_is_needed: ParkBeforeRegions,
    offer_before_ticket_is_needed: OfferBeforeTicket,
    read_before_opening_is_needed: ReadBeforeOpening,
    hand_back_is_needed: HandBack,
}
