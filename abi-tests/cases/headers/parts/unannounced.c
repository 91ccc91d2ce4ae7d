/* The drop-in code of paced_unannounced.c. */
#include "callers.h"

CILK_TASK(call_task, (routine, run)) { run(); }

NOINLINE void in_a_spawn(routine run) {
    CILK_FRAME;
    CILK_SPAWN(call_task, run);
    CILK_SYNC;
    CILK_LEAVE;
}

void enter_unannounced(routine run) {
    CHECK_EQ(fib(2), 1);
    pthread_t holder = open_other_region();
    in_a_spawn(run);
    close_other_region(holder);
}
