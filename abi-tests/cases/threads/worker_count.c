// caracal_set_nworkers changes the number of workers between regions, and nothing else does.
//@ beyond upstream: it has no such call
//@ workers: 3
//@ forces steals
//@ native only: it looks at threads in /proc, where an emulator has its own
#include <errno.h>
#include <sched.h>

#include "callers.h"
#include "everyone.h"
#include "process.h"

int caracal_set_nworkers(unsigned count);

static uint64_t numbers_seen;

static void note_number(void) {
    __atomic_fetch_or(&numbers_seen, 1ull << __cilkrts_get_worker_number(), __ATOMIC_SEQ_CST);
}

// Just that many workers run at once, numbered from 0, and no other thread is left.
static void check_workers(int count) {
    CHECK_EQ(__cilkrts_get_nworkers(), count);
    numbers_seen = 0;
    on_every_worker(note_number);
    CHECK_EQ(numbers_seen, (1ull << count) - 1);
    EVENTUALLY(process_status("Threads") == count);
}

//@ scenario: up_and_down
SCENARIO(up_and_down) {
    const int counts[] = {5, 2, 1, 16, 16, 4, 1, 2};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        CHECK_EQ(caracal_set_nworkers(counts[i]), 0);
        check_workers(counts[i]);
        if (counts[i] > 1)
            steal_and_reduce();
    }
}

//@ scenario: lowering_ends_threads_with_no_further_region
SCENARIO(lowering_ends_threads_with_no_further_region) {
    check_workers(3);
    await_parked_workers();
    CHECK_EQ(caracal_set_nworkers(1), 0);
    EVENTUALLY(process_status("Threads") == 1);
}

//@ scenario: zero_is_the_default
SCENARIO(zero_is_the_default) {
    CHECK_EQ(caracal_set_nworkers(7), 0);
    check_workers(7);
    CHECK_EQ(caracal_set_nworkers(0), 0);
    check_workers(3);
}

//@ scenario: refused_above_4096
SCENARIO(refused_above_4096) {
    CHECK_EQ(caracal_set_nworkers(4097), EINVAL);
    CHECK_EQ(caracal_set_nworkers(UINT_MAX), EINVAL);
    check_workers(3);
    CHECK_EQ(caracal_set_nworkers(4096), 0);
    CHECK_EQ(__cilkrts_get_nworkers(), 4096);
}

static void be_refused(void) { CHECK_EQ(caracal_set_nworkers(2), EBUSY); }

//@ scenario: refused_while_any_region_is_open
SCENARIO(refused_while_any_region_is_open) {
    on_every_worker(be_refused);
    pthread_t holder = open_other_region();
    be_refused();
    close_other_region(holder);
    check_workers(3);
}

//@ scenario: changes_leak_nothing
SCENARIO(changes_leak_nothing) {
    footprint before;
    mallopt(M_ARENA_MAX, 1);
    for (int round = 0; round < 200; round++) {
        if (round == 20)
            before = footprint_now();
        CHECK_EQ(caracal_set_nworkers(round % 2 ? 2 : 6), 0);
        CHECK_EQ(stolen_fib(10), 55);
    }
    check_growth(before, (footprint){.heap = 64, .resident = 1024, .mappings = 64});
}

static int changes;

static void check_the_count_holds(void) {
    unsigned count = __cilkrts_get_nworkers();
    steal_and_reduce();
    CHECK(__cilkrts_get_worker_number() < count);
    CHECK_EQ(__cilkrts_get_nworkers(), count);
}

static void call_until_changed(void) {
    while (LOAD(changes) < 50) {
        with_help(check_the_count_holds);
        usleep(100);
    }
}

//@ scenario: racing_with_another_threads_regions
SCENARIO(racing_with_another_threads_regions) {
    pthread_t caller = start_thread(call_until_changed);
    while (LOAD(changes) < 50) {
        int error = caracal_set_nworkers(2 + LOAD(changes) % 5);
        CHECK(error == 0 || error == EBUSY);
        ADD(changes, error == 0);
        usleep(100);
    }
    join_thread(caller);
}

static void check_unchanged(void) { CHECK_EQ(__cilkrts_get_nworkers(), 3); }

static void check_unchanged_in_a_region(void) { with_help(check_unchanged); }

//@ scenario: never_changes_by_itself
SCENARIO(never_changes_by_itself) {
    check_workers(3);
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    setenv("CILK_NWORKERS", "5", 1);
    await_parked_workers();
    in_a_crowd(check_unchanged_in_a_region);
    check_workers(3);
    IN_A_CHILD(check_workers(3));
}

SCENARIO_MAIN
