// Spawns, loops and scopes give their serial results, whatever is stolen.
#include "fib.h"

//@ scenario: fib
//@ workers: 1 2 8 64
SCENARIO(fib) { CHECK_EQ(fib(25), 75025); }

static char trace[8];

CILK_TASK(append, (char, letter)) { trace[strlen(trace)] = letter; }

//@ scenario: one_worker_runs_the_child_first
//@ workers: 1
SCENARIO(one_worker_runs_the_child_first) {
    CILK_FRAME;
    CILK_SPAWN(append, 'a');
    strcat(trace, "b");
    CILK_SPAWN(append, 'c');
    CILK_SYNC;
    CHECK_TEXT(trace, "abc");
    CILK_LEAVE;
}

CILK_LOOP(visit, i, (int *, visits)) { ADD(visits[i], 1); }

//@ scenario: loops_visit_each_index_once
SCENARIO(loops_visit_each_index_once) {
    static int visits[100001];
    const int sizes[] = {0, 1, 2, 3, 17, 2049, 100000};
    for (int s = 0; s < COUNT_OF(sizes); s++) {
        memset(visits, 0, sizeof visits);
        CILK_FOR(visit, 0, sizes[s], visits);
        CILK_FOR_GRAIN(visit, 0, sizes[s], 1, visits);
        for (int i = 0; i < COUNT_OF(visits); i++)
            CHECK_EQ(visits[i], i < sizes[s] ? 2 : 0);
    }
}

CILK_LOOP(row, i, (int *, cells), (int, width)) { CILK_FOR(visit, 0, width, cells + i * width); }

//@ scenario: nested_loops
SCENARIO(nested_loops) {
    static int cells[300 * 300];
    CILK_FOR(row, 0, 300, cells, 300);
    for (int i = 0; i < COUNT_OF(cells); i++)
        CHECK_EQ(cells[i], 1);
}

//@ scenario: many_regions
SCENARIO(many_regions) {
    long caller = thread_id();
    for (int i = 0; i < 2000; i++) {
        CHECK_EQ(fib(8), 21);
        CHECK_EQ(thread_id(), caller);
    }
}

//@ scenario: one_frame_entered_by_many_scopes
//@ forces steals
SCENARIO(one_frame_entered_by_many_scopes) {
    CILK_SCOPED_FRAME;
    long caller = thread_id();
    for (int i = 0; i < 20; i++) {
        long result = 0;
        CILK_SCOPE {
            if (i % 3 != 0)
                FORCE_STEAL;
            CILK_SPAWN(fib_task, &result, 10);
        }
        CHECK_EQ(result, 55);
        CHECK_EQ(thread_id(), caller);
    }
}

SCENARIO_MAIN
