// No two running strands have one worker number, whichever threads called them.
//@ beyond upstream: it has one caller
//@ workers: 1 3
#include "numbers.h"

#include "callers.h"

static unsigned own_number(void) { return __cilkrts_get_worker_number(); }

//@ scenario: more_callers_than_workers
SCENARIO(more_callers_than_workers) {
    in_a_crowd(loop_over_own_slots);
    pthread_t holder = open_other_region();
    in_a_crowd(loop_over_own_slots);
    close_other_region(holder);
}

static void meet_thrice(void) {
    for (int round = 0; round < 3; round++)
        meet_in_a_first_child();
}

//@ scenario: callers_that_wait_for_each_other_borrow
//@ workers: 6
SCENARIO(callers_that_wait_for_each_other_borrow) {
    callers_that_meet = CROWD;
    in_a_crowd(meet_thrice);
    CHECK_EQ(own_number(), 0);
}

//@ scenario: reserved_numbers_are_counted
//@ env: CARACAL_CALLERS=6
SCENARIO(reserved_numbers_are_counted) {
    CHECK_EQ(__cilkrts_get_nworkers(), atoi(getenv("CILK_NWORKERS")) + CROWD - 1);
    callers_that_meet = CROWD;
    in_a_crowd(meet_thrice);
}

static int has_asked, may_end;

// It calls the library for its number, and for nothing else if it has entered unannounced.
NOINLINE void ask_without_spawning(void) {
    CILK_FRAME;
    move_out(move_in());
    CILK_LEAVE;
}

static void ask_and_stay(void) {
    ask_without_spawning();
    ask_without_spawning();
    count_up(&has_asked);
    await_count(&may_end, 1);
}

static void ask_once_and_stay(void) {
    ask_without_spawning();
    count_up(&has_asked);
    await_count(&may_end, 1);
}

//@ scenario: a_thread_that_has_left_keeps_none
//@ workers: 1
SCENARIO(a_thread_that_has_left_keeps_none) {
    pthread_t holder = open_other_region(), first = start_thread(ask_once_and_stay);
    await_count(&has_asked, 1);
    pthread_t second = start_thread(ask_and_stay);
    await_count(&has_asked, 2);
    loop_over_own_slots();
    count_up(&may_end);
    join_thread(first);
    join_thread(second);
    close_other_region(holder);
}

static void ask_and_tell(void) {
    await_count(&has_asked, 1);
    ask_without_spawning();
    count_up(&may_end);
}

//@ scenario: a_holder_that_spawns_gives_way
//@ workers: 1
SCENARIO(a_holder_that_spawns_gives_way) {
    CILK_FRAME;
    pthread_t other = start_thread(ask_and_tell);
    while (!LOAD(may_end)) {
        move_out(move_in());
        count_up(&has_asked);
        CILK_SPAWN(empty_task);
        CILK_SYNC;
    }
    join_thread(other);
    CILK_LEAVE;
}

// Only that holder's number is shared, and the waiters still take turns.
//@ scenario: a_holder_that_waits_for_the_waiter_is_reported
//@ releases: 3.0
//@ workers: 1
//@ stderr once: set CARACAL_CALLERS
SCENARIO(a_holder_that_waits_for_the_waiter_is_reported) {
    CILK_FRAME;
    CHECK_EQ(own_number(), 0);
    in_a_crowd(loop_over_own_slots);
    CILK_LEAVE;
}

static pthread_barrier_t both;

NOINLINE void ask_and_meet(void) {
    CILK_FRAME;
    CHECK_EQ(own_number(), 0);
    pthread_barrier_wait(&both);
    CILK_LEAVE;
}

static void meet_in_regions(void) {
    for (int round = 0; round < 500; round++)
        ask_and_meet();
}

// It ends in time only if a waiter sees that the holder is waiting too, and soon stops hoping.
//@ scenario: callers_that_keep_meeting_do_not_stall
//@ native only: an emulator shows its own system calls
//@ releases: 3.0
//@ workers: 1
//@ stderr once: set CARACAL_CALLERS
//@ timeout: 30
SCENARIO(callers_that_keep_meeting_do_not_stall) {
    pthread_barrier_init(&both, NULL, 2);
    pthread_t first = start_thread(meet_in_regions), second = start_thread(meet_in_regions);
    // A process that computes is given the most time.
    while (pthread_tryjoin_np(first, NULL) != 0)
        ;
    join_thread(second);
}

static void sleep_in_a_slot(void) {
    CILK_FRAME;
    unsigned number = move_in();
    usleep(300000);
    move_out(number);
    CILK_LEAVE;
}

//@ scenario: a_holder_that_sleeps_keeps_its_number
//@ releases: 3.0
//@ workers: 1
SCENARIO(a_holder_that_sleeps_keeps_its_number) {
    pthread_t other = start_thread(sleep_in_a_slot);
    sleep_in_a_slot();
    join_thread(other);
}

SCENARIO_MAIN
