// Steals and syncs in each shape that a scheduler must tell apart.
//@ forces steals
#include "everyone.h"
#include "fib.h"

CILK_TASK(note_thread, (gate, g), (long *, thread)) {
    await_gate(g);
    *thread = thread_id();
}

//@ scenario: the_child_stays_and_the_continuation_moves
SCENARIO(the_child_stays_and_the_continuation_moves) {
    CILK_FRAME;
    long before = thread_id(), child = 0;
    SPAWN_AND_BE_STOLEN(note_thread, &child);
    CHECK(thread_id() != before);
    CILK_SYNC;
    CHECK_EQ(child, before);
    CILK_LEAVE;
}

CILK_TASK(add_one, (gate, g), (int *, total), (bool, late)) {
    await_gate(g);
    if (late)
        linger();
    ADD(*total, 1);
}

//@ scenario: either_side_reaches_the_sync_last
SCENARIO(either_side_reaches_the_sync_last) {
    CILK_FRAME;
    int total = 0;
    for (int round = 0; round < 20; round++) {
        SPAWN_AND_BE_STOLEN(add_one, &total, round % 2);
        if (round % 2 == 0)
            linger();
        CILK_SYNC;
        CHECK_EQ(LOAD(total), round + 1);
    }
    CILK_LEAVE;
}

//@ scenario: many_steals_before_one_sync
SCENARIO(many_steals_before_one_sync) {
    CILK_FRAME;
    int total = 0;
    for (int i = 0; i < 300; i++)
        SPAWN_AND_BE_STOLEN(add_one, &total, i % 64 == 0);
    CILK_SYNC;
    CHECK_EQ(LOAD(total), 300);
    CILK_LEAVE;
}

static int recurse_in_continuation(int depth) {
    CILK_FRAME;
    int total = 0;
    SPAWN_AND_BE_STOLEN(add_one, &total, false);
    int below = depth > 1 ? recurse_in_continuation(depth - 1) : 0;
    CILK_SYNC;
    CILK_RETURN(total + below);
}

//@ scenario: nested_in_continuations
SCENARIO(nested_in_continuations) { CHECK_EQ(recurse_in_continuation(100), 100); }

static int recurse_in_child(int depth);

CILK_TASK(recurse_task, (gate, g), (int *, result), (int, depth)) {
    await_gate(g);
    *result = recurse_in_child(depth);
}

static int recurse_in_child(int depth) {
    CILK_FRAME;
    int below = -1;
    if (depth > 0)
        SPAWN_AND_BE_STOLEN(recurse_task, &below, depth - 1);
    CILK_SYNC;
    CILK_RETURN(below + 1);
}

//@ scenario: nested_in_children
SCENARIO(nested_in_children) { CHECK_EQ(recurse_in_child(100), 100); }

static long call_down(int depth) {
    CILK_FRAME;
    long below = depth > 0 ? call_down(depth - 1) : stolen_fib(10);
    // This frame was not stolen, yet it may have come back on another worker.
    long own = 0;
    CILK_SPAWN(fib_task, &own, 5);
    if (depth % 2 == 1)
        FORCE_STEAL;
    CILK_SYNC;
    CILK_RETURN(below + own);
}

//@ scenario: callers_of_a_stolen_frame_go_on_spawning
SCENARIO(callers_of_a_stolen_frame_go_on_spawning) { CHECK_EQ(call_down(19), 55 + 20 * 5); }

//@ scenario: a_region_ends_on_the_thread_that_began_it
SCENARIO(a_region_ends_on_the_thread_that_began_it) {
    static _Thread_local int mark;
    long caller = thread_id();
    for (int round = 1; round <= 50; round++) {
        CHECK_EQ(stolen_fib(round % 2 ? 2 : 18), round % 2 ? 1 : 2584);
        CHECK_EQ(thread_id(), caller);
        CHECK_EQ(++mark, round);
    }
}

CILK_SPAWNING_TASK(stolen_helper, (int *, total)) {
    SPAWN_AND_BE_STOLEN(add_one, total, false);
    // Arriving last, this helper ends on the thief, and pops a deque that is empty.
    linger();
    CILK_SYNC;
    ADD(*total, 10);
}

CILK_SPAWNING_TASK(helper_of_helpers, (int *, total)) {
    CILK_SPAWN(stolen_helper, total);
    CILK_SYNC;
    SPAWN_AND_BE_STOLEN(add_one, total, true);
    CILK_SYNC;
}

//@ scenario: spawning_helpers
SCENARIO(spawning_helpers) {
    CILK_FRAME;
    for (int round = 0; round < 10; round++) {
        int total = 0;
        CILK_SPAWN(stolen_helper, &total);
        CILK_SYNC;
        CHECK_EQ(total, 11);
        CILK_SPAWN(helper_of_helpers, &total);
        CILK_SYNC;
        CHECK_EQ(total, 23);
    }
    CILK_LEAVE;
}

static int workers_seen[64];

static void note_worker(void) {
    CHECK(__cilkrts_get_worker_number() < __cilkrts_get_nworkers());
    ADD(workers_seen[__cilkrts_get_worker_number()], 1);
}

//@ scenario: every_worker_takes_part_under_its_own_number
//@ workers: 2 3 32
SCENARIO(every_worker_takes_part_under_its_own_number) {
    for (int round = 1; round <= 3; round++) {
        on_every_worker(note_worker);
        for (unsigned i = 0; i < __cilkrts_get_nworkers(); i++)
            CHECK_EQ(workers_seen[i], round);
    }
}

//@ scenario: workers_wake_after_a_serial_stretch
SCENARIO(workers_wake_after_a_serial_stretch) {
    CILK_FRAME;
    CHECK_EQ(stolen_fib(5), 5);
    usleep(100000);
    CHECK_EQ(stolen_fib(6), 8);
    CILK_LEAVE;
}

SCENARIO_MAIN
