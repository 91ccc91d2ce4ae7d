// exit gives its status and flushes the output, whichever strand calls it.
//@ status: 42
//@ stdout: buffered
//@ stdout: handler
//@ beyond upstream: exit during a region crashes, aborts or hangs
#include "callers.h"

static void handler(void) {
    CHECK_EQ(fib(15), 610);
    puts("handler");
}

NOINLINE void quit(void) {
    CHECK_EQ(setvbuf(stdout, NULL, _IOFBF, BUFSIZ), 0);
    puts("buffered");
    CHECK_EQ(atexit(handler), 0);
    exit(42);
}

static void wait_for_ever(void) {
    for (;;)
        pause();
}

static void compute_for_ever(void) {
    while (fib(15) == 610)
        ;
    FAIL("fib went wrong while the process was ending");
}

CILK_TASK(call_task, (routine, run)) { run(); }

CILK_TASK(call_when_stolen, (gate, g), (routine, run)) {
    await_gate(g);
    run();
}

NOINLINE void side_by_side(routine child, routine continuation) {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(call_when_stolen, child);
    continuation();
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: in_the_root_before_any_spawn
SCENARIO(in_the_root_before_any_spawn) {
    CILK_FRAME;
    quit();
    CILK_LEAVE;
}

static void quit_in_a_child(void) {
    CILK_FRAME;
    CILK_SPAWN(call_task, quit);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: in_a_child
SCENARIO(in_a_child) { quit_in_a_child(); }

//@ scenario: in_a_child_whose_parent_was_stolen
//@ forces steals
SCENARIO(in_a_child_whose_parent_was_stolen) { side_by_side(quit, wait_for_ever); }

//@ scenario: in_a_stolen_continuation
//@ forces steals
SCENARIO(in_a_stolen_continuation) { side_by_side(wait_for_ever, quit); }

//@ scenario: in_a_thiefs_child_while_the_caller_is_idle
//@ forces steals
SCENARIO(in_a_thiefs_child_while_the_caller_is_idle) { side_by_side(nothing, quit_in_a_child); }

//@ scenario: while_other_strands_spawn
//@ forces steals
SCENARIO(while_other_strands_spawn) { side_by_side(compute_for_ever, quit); }

//@ scenario: after_a_sync
//@ forces steals
SCENARIO(after_a_sync) {
    CILK_FRAME;
    side_by_side(nothing, linger);
    quit();
    CILK_LEAVE;
}

static void quit_in_reduce(void *left, void *right) {
    sequence_reduce(left, right);
    quit();
}

//@ scenario: in_a_reduce_function
//@ forces steals
SCENARIO(in_a_reduce_function) {
    CILK_FRAME;
    sequence list = EMPTY_SEQUENCE;
    CILK_REGISTER(&list, sequence_identity, quit_in_reduce);
    FORCE_STEAL;
    sequence_push(CILK_VIEW(&list, sequence_identity, quit_in_reduce), 1);
    CILK_SYNC;
    CILK_LEAVE;
}

static void quit_on_a_thief(void) { side_by_side(wait_for_ever, quit); }

//@ scenario: in_another_threads_region
//@ forces steals
SCENARIO(in_another_threads_region) { join_thread(start_thread(quit_on_a_thief)); }

static int busy;

static void announce_and_compute(void) {
    count_up(&busy);
    compute_for_ever();
}

static void stay_busy(void) { side_by_side(announce_and_compute, compute_for_ever); }

//@ scenario: outside_cilk_code_while_another_thread_is_in_it
//@ forces steals
SCENARIO(outside_cilk_code_while_another_thread_is_in_it) {
    start_thread(stay_busy);
    await_count(&busy, 1);
    quit();
}

SCENARIO_MAIN
