// Views are reduced in serial order, each exactly once.
//@ forces steals
#include "sequence.h"

static sequence list = EMPTY_SEQUENCE;

static void finish(int count) {
    CHECK_COUNTS_TO(list, count);
    CHECK(views_made > 0);
    CHECK_EQ(views_reduced, views_made);
    CILK_UNREGISTER(&list);
}

//@ scenario: across_steals_syncs_and_regions
SCENARIO(across_steals_syncs_and_regions) {
    REGISTER_SEQUENCE(&list);
    for (int region = 0; region < 5; region++) {
        emit(&list, 41 * region);
        emit_across_steals(&list, 41 * region + 1, 20);
    }
    finish(205);
}

// Each child waits for the one that is `place` - 1 in the order of finishing.
CILK_TASK(finish_in_turn, (int, value), (int, place), (int *, finished)) {
    await_count(finished, place);
    if (place > 0)
        usleep(200);
    if (value >= 0)
        emit(&list, value);
    count_up(finished);
}

static void four_strands(const int *places, int first, int silent) {
    CILK_FRAME;
    int finished = 0;
    for (int i = 0; i < 4; i++) {
        int value = i == silent ? -1 : first++;
        CILK_SPAWN(finish_in_turn, value, places[i], &finished);
    }
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: strands_finish_in_every_order
//@ workers: 4 8
SCENARIO(strands_finish_in_every_order) {
    REGISTER_SEQUENCE(&list);
    int count = 0;
    for (int code = 0; code < 256; code++) {
        int places[4] = {code & 3, code >> 2 & 3, code >> 4 & 3, code >> 6};
        if ((1 << places[0] | 1 << places[1] | 1 << places[2] | 1 << places[3]) != 15)
            continue;
        four_strands(places, count, -1);
        // A strand that has no view must not part its neighbours.
        four_strands(places, count + 4, count / 7 % 4);
        count += 7;
    }
    finish(24 * 7);
}

//@ scenario: the_leftmost_view_is_the_variable
SCENARIO(the_leftmost_view_is_the_variable) {
    REGISTER_SEQUENCE(&list);
    CHECK(SEQUENCE_VIEW(&list) == &list);
    CILK_FRAME;
    CHECK(SEQUENCE_VIEW(&list) == &list);
    emit(&list, 0);
    FORCE_STEAL;
    sequence *view = SEQUENCE_VIEW(&list);
    CHECK(view != &list && view->length == 0);
    emit(&list, 1);
    CHECK(SEQUENCE_VIEW(&list) == view && view->length == 1);
    CILK_SYNC;
    CHECK(SEQUENCE_VIEW(&list) == &list);
    CILK_LEAVE;
    finish(2);
}

static void with_a_local_reducer(int depth) {
    sequence local = EMPTY_SEQUENCE;
    if (depth % 2)
        __cilkrts_reducer_register_32(&local, sizeof local, sequence_identity, sequence_reduce);
    else
        __cilkrts_reducer_register(&local, sizeof local, sequence_identity, sequence_reduce);
    CILK_FRAME;
    emit(&list, 5 - depth);
    emit_across_steals(&local, 0, 2);
    FORCE_STEAL;
    if (depth > 0)
        with_a_local_reducer(depth - 1);
    emit(&local, 4);
    CILK_SYNC;
    CHECK(SEQUENCE_VIEW(&local) == &local);
    CHECK_COUNTS_TO(local, 5);
    CILK_UNREGISTER(&local);
    CILK_LEAVE;
}

//@ scenario: reducers_local_to_stolen_strands
SCENARIO(reducers_local_to_stolen_strands) {
    REGISTER_SEQUENCE(&list);
    with_a_local_reducer(5);
    finish(6);
}

//@ scenario: registered_between_a_steal_and_its_sync
SCENARIO(registered_between_a_steal_and_its_sync) {
    CILK_FRAME;
    FORCE_STEAL;
    REGISTER_SEQUENCE(&list);
    CHECK(SEQUENCE_VIEW(&list) == &list);
    SPAWN_AND_BE_STOLEN(emit_when_stolen, &list, 0);
    emit(&list, 1);
    CILK_SYNC;
    CHECK(SEQUENCE_VIEW(&list) == &list);
    emit_across_steals(&list, 2, 2);
    finish(6);
    CILK_LEAVE;
}

//@ scenario: an_address_is_registered_again
SCENARIO(an_address_is_registered_again) {
    CILK_FRAME;
    FORCE_STEAL;
    int unknown;
    CILK_UNREGISTER(&unknown);
    for (int round = 0; round < 20; round++) {
        list = (sequence)EMPTY_SEQUENCE;
        REGISTER_SEQUENCE(&list);
        emit_across_steals(&list, 0, 2);
        finish(4);
    }
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO_MAIN
