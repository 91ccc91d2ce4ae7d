/* Callers of recompiled code share no worker number, though their spawns are hidden and their short
 * loops open no region. */
#include <caracal/parallel.h>

#include "headers.h"
#include "start.h"

//@ headers: gcc-O2 clang19-O2
//@ workers: 1 2
//@ cflags: -Wno-deprecated-declarations

static int occupants[2], has_asked, may_end;

static void occupy(void) {
    unsigned number = __cilkrts_get_worker_number();
    CHECK(number < __cilkrts_get_nworkers());
    CHECK_EQ(ADD(occupants[number], 1), 1);
    ADD(occupants[number], -1);
}

CARACAL_LOOP(each, index) { (void)index, occupy(); }

static void run_short_loops(void) {
    for (int round = 0; round < 3000; round++)
        CARACAL_FOR(each, 0, 64);
}

//@ scenario: short_loops
SCENARIO(short_loops) { in_a_crowd(run_short_loops); }

static void ask_and_tell(void) {
    await_count(&has_asked, 1);
    CARACAL_FOR(each, 0, 64);
    count_up(&may_end);
}

CARACAL_LOOP(spawn_until_told, index) {
    while (index == 0 && !LOAD(may_end)) {
        occupy();
        count_up(&has_asked);
        CARACAL_FOR(each, 0, 4);
    }
}

//@ scenario: a_lone_worker_gives_way
//@ workers: 1
SCENARIO(a_lone_worker_gives_way) {
    pthread_t other = start_thread(ask_and_tell);
    CARACAL_FOR(spawn_until_told, 0, 2);
    join_thread(other);
}
