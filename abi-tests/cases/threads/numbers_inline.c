// OpenCilk 2.1 and 3.0 read the worker number without a call, in a file that has Cilk code.
//@ beyond upstream: it has one caller
//@ releases: 2.1 3.0
//@ frozen only
//@ workers: 1 3
#include "numbers.h"

NOINLINE unsigned own_number(void) {
    struct __cilkrts_worker *w;
    CILK_READ_TLS(__cilkrts_tls_worker, w);
    return w ? w->self : 0;
}

//@ scenario: more_callers_than_workers
SCENARIO(more_callers_than_workers) { in_a_crowd(loop_over_own_slots); }

//@ scenario: callers_that_wait_for_each_other_borrow
//@ workers: 6
SCENARIO(callers_that_wait_for_each_other_borrow) {
    callers_that_meet = CROWD;
    in_a_crowd(meet_in_a_first_child);
}

static void fill_a_slot(void) {
    CILK_FRAME;
    move_out(move_in());
    CILK_LEAVE;
}

// While the flag is set, every spawning function calls the library.
//@ scenario: entries_are_free_until_a_thread_starts
//@ workers: 3
SCENARIO(entries_are_free_until_a_thread_starts) {
    CILK_FRAME;
    FORCE_STEAL;
    CHECK(!__cilkrts_need_to_cilkify);
    CILK_SYNC;
    unsigned number = move_in();
    join_thread(start_thread(fill_a_slot));
    move_out(number);
    CILK_LEAVE;
}

SCENARIO_MAIN
