// An identity or reduce callback may itself use other reducers.
//@ forces steals
#include "case.h"

enum { KEYS = 40 };
static long totals[KEYS], tallies[KEYS];
static int calls;
static bool in_identity;

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

// Enough keys to make a table grow while the library is at work on it.
static void tally(void) {
    ADD(calls, 1);
    for (int k = 0; k < KEYS; k++)
        ++*CILK_VIEW(&tallies[k], zero, add);
}

static void busy_zero(void *view) {
    if (in_identity)
        tally();
    zero(view);
}

static void busy_add(void *left, void *right) {
    if (!in_identity)
        tally();
    add(left, right);
}

static void count_across_steals(void) {
    CILK_FRAME;
    for (int strand = 0; strand < 5; strand++) {
        FORCE_STEAL;
        for (int k = 0; k < KEYS; k++)
            *CILK_VIEW(&totals[k], busy_zero, busy_add) += k;
    }
    CILK_SYNC;
    CILK_LEAVE;
}

static void run(void) {
    for (int k = 0; k < KEYS; k++) {
        CILK_REGISTER(&totals[k], busy_zero, busy_add);
        CILK_REGISTER(&tallies[k], zero, add);
    }
    for (int round = 0; round < 10; round++)
        count_across_steals();
    CHECK_EQ(calls, 50 * KEYS);
    for (int k = 0; k < KEYS; k++) {
        CHECK_EQ(totals[k], 50 * k);
        CHECK_EQ(tallies[k], calls);
    }
}

//@ scenario: from_identity
SCENARIO(from_identity) {
    in_identity = true;
    run();
}

//@ scenario: from_reduce
//@ beyond upstream: it corrupts the heap when a table grows during a merge
SCENARIO(from_reduce) { run(); }

SCENARIO_MAIN
