// An identity or reduce callback may spawn, and its strands may use other reducers.
//@ forces steals
//@ beyond upstream: its callbacks must not spawn
#include "case.h"

static long total, tally;
static int identities, reductions;

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

CILK_TASK(tally_task) { ++*CILK_VIEW(&tally, zero, add); }

// Only an identity can be stolen from: a merge is serial.
static void stolen_zero(void *view) {
    CILK_FRAME;
    ADD(identities, 1);
    FORCE_STEAL;
    CILK_SPAWN(tally_task);
    zero(view);
    CILK_SYNC;
    CILK_LEAVE;
}

static void spawning_add(void *left, void *right) {
    CILK_FRAME;
    ADD(reductions, 1);
    CILK_SPAWN(tally_task);
    add(left, right);
    CILK_SYNC;
    CILK_LEAVE;
}

static void count_across_steals(void) {
    CILK_FRAME;
    for (int strand = 0; strand < 5; strand++) {
        FORCE_STEAL;
        ++*CILK_VIEW(&total, stolen_zero, spawning_add);
    }
    CILK_SYNC;
    CILK_LEAVE;
}

int main(void) {
    CILK_REGISTER(&total, stolen_zero, spawning_add);
    CILK_REGISTER(&tally, zero, add);
    for (int round = 0; round < 10; round++)
        count_across_steals();
    CHECK_EQ(total, 50);
    CHECK_EQ(identities, 50);
    CHECK_EQ(reductions, 50);
    CHECK_EQ(tally, 100);
}
