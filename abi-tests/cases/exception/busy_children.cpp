// What thieves do while a child has an exception of its own.
//@ forces steals
//@ workers: 2
//@ beyond upstream: exception state does not follow a strand
#include "processors.h"
#include "throwing.h"

using void_routine = void (*)();

static int thief_is_busy, thief_may_go, was_stolen;

// Runs `spawner` where no thief can come before it says so.
CILK_TASK(guarded_task, (void_routine, spawner)) {
    await_count(&thief_is_busy, 1);
    spawner();
}

static void hold_the_thief_back(void_routine spawner) {
    CILK_FRAME;
    CILK_SPAWN(guarded_task, spawner);
    count_up(&thief_is_busy);
    await_count(&thief_may_go, 1);
    CILK_SYNC;
    CILK_LEAVE;
}

CILK_TASK(unwind_slowly, (gate, g)) {
    try {
        struct Pause {
            gate g;
            ~Pause() { count_up(&thief_may_go), linger_at_gate(g); }
        } pause{g};
        raise_error(1);
    } catch (const Error &) {
    }
}

static void spawn_one_that_unwinds() {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(unwind_slowly);
    CHECK_EQ(std::uncaught_exceptions(), 0);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: an_unwinding_child_is_not_counted_in_its_parent
SCENARIO(an_unwinding_child_is_not_counted_in_its_parent) {
    hold_the_thief_back(spawn_one_that_unwinds);
    check_aftermath();
}

CILK_TASK(stay_in_a_handler) {
    try {
        raise_error(1);
    } catch (const Error &) {
        count_up(&thief_may_go);
        linger();
    }
}

CILK_SPAWNING_TASK(one_handler_after_another) {
    for (int turn = 0; turn < 200 && !LOAD(was_stolen); turn++)
        CILK_SPAWN(stay_in_a_handler);
    CILK_SYNC;
    CHECK(LOAD(was_stolen));
}

static void spawn_the_handlers() {
    CILK_FRAME;
    CILK_SPAWN(one_handler_after_another);
    CHECK(!std::current_exception());
    count_up(&was_stolen);
    CILK_SYNC;
    CILK_LEAVE;
}

// In a process that starts with one processor, no ordinary pop wakes a thief.
//@ scenario: a_frame_is_stolen_between_two_handlers
//@ native only: it runs itself again
SCENARIO(a_frame_is_stolen_between_two_handlers) {
    if (!getenv("CASE_HAS_ONE_PROCESSOR")) {
        keep_processors(1);
        setenv("CASE_HAS_ONE_PROCESSOR", "1", 1);
        CHECK(execl("/proc/self/exe", "again", "a_frame_is_stolen_between_two_handlers", nullptr) == 0);
    }
    hold_the_thief_back(spawn_the_handlers);
    check_aftermath();
}

SCENARIO_MAIN
