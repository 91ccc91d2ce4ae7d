// The functions of cilk_api.h that report on the runtime, and the one that Cilksan calls.
#include <dlfcn.h>
#include <pthread.h>

#include "fib.h"
#include "sequence.h"

CILK_LOOP(check_worker, i, (unsigned, count)) {
    CHECK(__cilkrts_running_on_workers());
    CHECK(__cilkrts_get_worker_number() < count);
}

//@ scenario: inside_and_outside_a_region
SCENARIO(inside_and_outside_a_region) {
    unsigned count = atoi(getenv("CILK_NWORKERS"));
    for (int round = 0; round < 2; round++) {
        CHECK(__cilkrts_is_initialized());
        CHECK(!__cilkrts_running_on_workers());
        CHECK_EQ(__cilkrts_get_nworkers(), count);
        CHECK_EQ(__cilkrts_get_worker_number(), 0);
        CILK_FOR(check_worker, 0, 10000, count);
    }
}

//@ scenario: there_is_a_worker_by_default
//@ workers: default
SCENARIO(there_is_a_worker_by_default) {
    CHECK(__cilkrts_get_nworkers() >= 1);
    CHECK(__cilkrts_get_nworkers() <= sysconf(_SC_NPROCESSORS_ONLN));
    CILK_FOR(check_worker, 0, 10000, __cilkrts_get_nworkers());
}

static void never_called(void) { FAIL("a refused callback ran"); }

//@ scenario: atinit_is_refused_after_start_up
//@ workers: 2
SCENARIO(atinit_is_refused_after_start_up) { CHECK_EQ(__cilkrts_atinit(never_called), -1); }

static void *region_on_this_thread(void *unused) {
    long self = thread_id();
    CHECK_EQ(__cilkrts_get_worker_number(), 0);
    CHECK_EQ(stolen_fib(12), 144);
    CHECK_EQ(thread_id(), self);
    return unused;
}

//@ scenario: threads_take_turns_at_regions
//@ forces steals
SCENARIO(threads_take_turns_at_regions) {
    for (int round = 0; round < 5; round++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, region_on_this_thread, NULL), 0);
        CHECK_EQ(pthread_join(thread, NULL), 0);
        region_on_this_thread(NULL);
    }
}

CILK_LOOP(check_thread, i, (long, caller)) {
    linger();
    CHECK_EQ(thread_id(), caller);
}

//@ scenario: set_nworkers_makes_a_program_serial
//@ workers: 4
SCENARIO(set_nworkers_makes_a_program_serial) {
    __cilkrts_internal_set_nworkers(1);
    CILK_FOR(check_thread, 0, 20, thread_id());
    CHECK_EQ(__cilkrts_get_nworkers(), 4);
}

// A source file with no Cilk construct has nothing inlined, and calls the library's own lookup.
//@ scenario: the_exported_lookup_agrees_with_the_inlined_one
//@ forces steals
SCENARIO(the_exported_lookup_agrees_with_the_inlined_one) {
    void *(*lookup)(void *, size_t, cilk_identity_fn, cilk_reduce_fn) =
        dlsym(RTLD_DEFAULT, "__cilkrts_reducer_lookup");
    sequence list = EMPTY_SEQUENCE;
    CHECK(lookup != NULL);
    REGISTER_SEQUENCE(&list);
    CHECK(lookup(&list, sizeof list, sequence_identity, sequence_reduce) == &list);
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(emit_when_stolen, &list, 0);
    sequence *view = lookup(&list, sizeof list, sequence_identity, sequence_reduce);
    CHECK(view != &list && view == SEQUENCE_VIEW(&list));
    sequence_push(view, 1);
    CILK_SYNC;
    CHECK_COUNTS_TO(list, 2);
    CILK_UNREGISTER(&list);
    CILK_LEAVE;
}

SCENARIO_MAIN
