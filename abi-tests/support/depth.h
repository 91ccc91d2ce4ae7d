/* Ways to use a great deal of stack. */
#ifndef SUPPORT_DEPTH_H
#define SUPPORT_DEPTH_H

#include "case.h"

/* Goes `bytes` down the stack in frames of `step` bytes, writing to each and reading it back. */
NOINLINE void descend(size_t bytes, size_t step) {
    volatile size_t *frame = (size_t *)__builtin_alloca(step);
    *frame = bytes;
    if (bytes > step)
        descend(bytes - step, step);
    CHECK_EQ(*frame, bytes);
}

/* Touches every page on the way. */
HELPER void use_stack(size_t bytes) { descend(bytes, 4000); }

HELPER int nest_spawns(int depth);

CILK_TASK(nest_spawns_task, (int *, result), (int, depth)) { *result = nest_spawns(depth); }

/* Recursion in the child: a slot of the deque for each level. Gives `depth`. */
HELPER int nest_spawns(int depth) {
    CILK_FRAME;
    int below = -1;
    if (depth > 0)
        CILK_SPAWN(nest_spawns_task, &below, depth - 1);
    CILK_SYNC;
    CILK_RETURN(below + 1);
}

CILK_TASK(level_task, (gate, g), (int *, result)) {
    if (g != 0)
        await_gate(g);
    *result = 1;
}

/* Recursion in the continuation: a stack for each steal. The first `stolen` levels wait for a
 * thief. Gives `depth`. */
HELPER int recurse_past_spawns(int depth, int stolen) {
    CILK_FRAME;
    int here = 0, below = 0;
    if (depth > 0) {
        if (stolen > 0)
            SPAWN_AND_BE_STOLEN(level_task, &here);
        else
            CILK_SPAWN(level_task, 0, &here);
        below = recurse_past_spawns(depth - 1, stolen - 1);
    }
    CILK_SYNC;
    CILK_RETURN(here + below);
}

#endif
