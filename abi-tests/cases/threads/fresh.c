// A thread's first Cilk code, while another thread's region is open.
//@ beyond upstream: it crashes when a second thread enters Cilk code
#include <sys/mman.h>

#include "callers.h"
#include "depth.h"
#include "process.h"

static void beside_a_region(size_t stack, routine run) {
    pthread_t holder = open_other_region();
    join_thread(start_thread_by(pthread_create, stack, call_routine, (void *)run));
    close_other_region(holder);
}

CILK_TASK(small_region) { CHECK_EQ(fib(4), 3); }

// Its frame is entered before the library has met the thread.
static void spawn_and_be_stolen(void) {
    CILK_FRAME;
    sequence list = EMPTY_SEQUENCE;
    REGISTER_SEQUENCE(&list);
    CILK_SPAWN(small_region);
    for (int turn = 0; turn < 5; turn++) {
        emit(&list, turn);
        FORCE_STEAL;
    }
    CILK_SYNC;
    CHECK_COUNTS_TO(list, 5);
    CILK_UNREGISTER(&list);
    CILK_LEAVE;
}

// 2.0 and recompiled code announce every entry, so only their outermost frame is brought back to its
// thread.
#ifdef LOWERING_FROZEN_H
#define ENTERS_UNANNOUNCED (CILK_RELEASE != 20)
#else
#define ENTERS_UNANNOUNCED false
#endif

static void call_and_be_stolen(void) {
    CILK_FRAME;
    long caller = thread_id();
    spawn_and_be_stolen();
    CHECK(!ENTERS_UNANNOUNCED || thread_id() == caller);
    CILK_SPAWN(empty_task);
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: its_first_frames_get_help
//@ forces steals
SCENARIO(its_first_frames_get_help) {
    pthread_t holder = open_other_region();
    in_a_crowd(spawn_and_be_stolen);
    in_a_crowd(call_and_be_stolen);
    close_other_region(holder);
}

static void nest_deeply(void) { CHECK_EQ(nest_spawns(2000), 2000); }

//@ scenario: a_small_stack_has_the_promised_room
SCENARIO(a_small_stack_has_the_promised_room) { beside_a_region(SMALL_STACK, nest_deeply); }

static void check_size_and_nest(void) {
    pthread_attr_t attributes;
    size_t size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstacksize(&attributes, &size), 0);
    CHECK_EQ(size, SMALL_STACK);
    CHECK(process_status("VmLck") < 512);
    munlockall();
    nest_deeply();
}

// The room is small enough for the usual limit on locked memory.
//@ scenario: the_room_is_neither_counted_nor_locked
//@ env: CILK_STACKSIZE=2M MALLOC_ARENA_MAX=1
//@ workers: 1
//@ native only: the locks are the emulator's
SCENARIO(the_room_is_neither_counted_nor_locked) {
    pthread_t holder = open_other_region();
    if (mlockall(MCL_FUTURE) != 0)
        SKIP("memory cannot be locked");
    join_thread(start_thread_by(pthread_create, SMALL_STACK, call_routine, (void *)check_size_and_nest));
    close_other_region(holder);
}

static void overflow_after_a_first_region(void) {
    CHECK_EQ(fib(2), 1);
    nest_spawns(INT_MAX);
}

//@ scenario: an_overflow_is_named
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
SCENARIO(an_overflow_is_named) { beside_a_region(SMALL_STACK, overflow_after_a_first_region); }

SCENARIO_MAIN
