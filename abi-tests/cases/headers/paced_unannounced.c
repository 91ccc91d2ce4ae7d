/* A loop of the C header, called by drop-in code that has entered unannounced. */
#include <caracal/parallel.h>

#include "headers.h"

//@ headers: gcc
//@ with lowered: parts/unannounced.c
//@ workers: 2
//@ env: CARACAL_SPAWN=lazy

void enter_unannounced(void (*run)(void));

enum { COUNT = 64 };

static int rounds, last_has_begun;
static long ended_on;

CARACAL_LOOP(each, index) {
    if (index == 0) {
        await_count(&last_has_begun, rounds);
    } else if (index == COUNT / 2) {
        count_up(&last_has_begun);
        linger();
    }
}

static void run_loop(void) {
    CARACAL_FOR(each, 0, COUNT);
    ended_on = thread_id();
}

//@ scenario: leaves_its_caller_outside
//@ forces steals
SCENARIO(leaves_its_caller_outside) {
    do {
        CHECK(++rounds < 1000);
        enter_unannounced(run_loop);
        CHECK(!__cilkrts_running_on_workers());
    } while (ended_on == thread_id());
}

static bool was_outside;

CARACAL_LOOP(light, index) {
    if (index == COUNT - 1)
        was_outside = caracal_outside_region();
}

static void run_light_loop(void) { CARACAL_FOR(light, 0, COUNT); }

//@ scenario: even_a_light_one_opens_a_region
//@ native only: under emulation no loop is light
SCENARIO(even_a_light_one_opens_a_region) {
    double start = seconds_now();
    for (int round = 0; round < 20; round++) {
        do {
            run_light_loop();
            CHECK(seconds_now() - start < CASE_PATIENCE);
        } while (!was_outside);
        enter_unannounced(run_light_loop);
        CHECK(!was_outside);
    }
}
