// All callers share the root's pedigree, so only one at a time gives values that can be repeated.
//@ pedigrees
//@ caracal only
//@ releases: 2.0 3.0
//@ workers: 2
#include "callers.h"

static void compute(void) { with_help(nothing); }

//@ scenario: in_turn
SCENARIO(in_turn) {
    uint64_t before = __cilkrts_get_dprand();
    join_thread(start_thread(compute));
    compute();
    CHECK(__cilkrts_get_dprand() != before);
}

//@ scenario: at_once
//@ signal: SIGABRT
//@ stderr contains: caracal: two threads have been in Cilk code at once
SCENARIO(at_once) {
    pthread_t holder = open_other_region();
    compute();
    close_other_region(holder);
    __cilkrts_get_dprand();
}

SCENARIO_MAIN
