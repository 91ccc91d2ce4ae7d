// Each nested spawn takes a slot of the deque, and programs push with no bounds check.
#include "case.h"

static int nest(int depth, bool steal_everything);

CILK_TASK(nest_task, (int *, result), (int, depth), (bool, steal_everything)) {
    *result = nest(depth, steal_everything);
}

static int nest(int depth, bool steal_everything) {
    CILK_FRAME;
    int below = -1;
    if (depth > 0)
        CILK_SPAWN(nest_task, &below, depth - 1, steal_everything);
    else if (steal_everything)
        FORCE_STEAL; // Thieves take the oldest first, so this waits until the deque is empty.
    CILK_SYNC;
    CILK_RETURN(below + 1);
}

//@ scenario: nine_hundred
SCENARIO(nine_hundred) { CHECK_EQ(nest(900, false), 900); }

//@ scenario: nine_hundred_all_stolen
//@ forces steals
SCENARIO(nine_hundred_all_stolen) { CHECK_EQ(nest(900, true), 900); }

//@ scenario: five_thousand
//@ beyond upstream: its deque has 1,024 slots and its stacks 1 MiB
SCENARIO(five_thousand) { CHECK_EQ(nest(5000, false), 5000); }

//@ scenario: three_thousand_all_stolen
//@ forces steals
//@ beyond upstream: its deque has 1,024 slots
SCENARIO(three_thousand_all_stolen) { CHECK_EQ(nest(3000, true), 3000); }

SCENARIO_MAIN
