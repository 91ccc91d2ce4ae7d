// Whose a handler is must not depend on how far its frame is from the spawn's stack pointer.
//@ forces steals
//@ beyond upstream: exception state does not follow a strand
#include "throwing.h"

__attribute__((noinline)) void raise_with_arguments(int id, ...) { raise_error(id); }

// The call that throws has pushed over a hundred bytes, which the unwinder pops.
static void spawn_in_the_handler() {
    CILK_FRAME;
    try {
        raise_with_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20);
    } catch (const Error &) {
        OFFER_STEAL;
        CHECK(std::current_exception() != nullptr);
        CILK_SYNC;
    }
    CILK_LEAVE;
}

//@ scenario: the_parents_after_a_call_with_many_arguments
SCENARIO(the_parents_after_a_call_with_many_arguments) {
    spawn_in_the_handler();
    check_aftermath();
}

// A function that cannot throw has the language's own personality.
static void spawn_in_a_plain_handler() noexcept {
    CILK_FRAME;
    try {
        raise_with_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    } catch (const Error &) {
        FORCE_STEAL;
        CHECK(std::current_exception() != nullptr);
        CILK_SYNC;
    }
    CILK_LEAVE;
}

//@ scenario: the_parents_without_our_personality
SCENARIO(the_parents_without_our_personality) {
    spawn_in_a_plain_handler();
    check_aftermath();
}

static int thief_is_busy, is_in_handler;

CILK_TASK(nothing) {}

// This frame is the first below its parent's stack pointer.
CILK_SPAWNING_TASK(catching_helper, (gate, g)) {
    CILK_SPAWN(nothing);
    CILK_SYNC;
    try {
        raise_error(1);
    } catch (const Error &) {
        count_up(&is_in_handler);
        linger_at_gate(g);
    }
}

NOINLINE void spawn_the_helper() {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(catching_helper);
    CHECK(!std::current_exception());
    CILK_SYNC;
    CILK_LEAVE;
}

CILK_TASK(parent_task) {
    await_count(&thief_is_busy, 1);
    spawn_the_helper();
}

static void hold_the_thief_back() {
    CILK_FRAME;
    CILK_SPAWN(parent_task);
    count_up(&thief_is_busy);
    await_count(&is_in_handler, 1);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: a_spawning_helpers_own
//@ workers: 2
SCENARIO(a_spawning_helpers_own) {
    hold_the_thief_back();
    check_aftermath();
}

SCENARIO_MAIN
