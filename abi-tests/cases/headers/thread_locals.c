/* In a program with thread-locals, a scope ends on the thread that entered it. */
#include <caracal/parallel.h>

#include "headers.h"

//@ headers: gcc-O1 clang19-O2
//@ forces steals

static _Thread_local long scratch[4];

NOINLINE void put(long *place, long value) { place[opaque(1)] = value; }
NOINLINE long get(void) { return scratch[opaque(1)]; }

#include "parts/stolen_scopes.h"

//@ scenario: a_variable_is_the_same_after_a_scope_a_sync_and_a_call
SCENARIO(a_variable_is_the_same_after_a_scope_a_sync_and_a_call) {
    CARACAL_SCOPE {
        for (long round = 1; round <= 6; round++) {
            put(scratch, -round);
            if (round % 3 == 0) {
                CARACAL_SCOPE { OUTLAST_A_CHILD; }
            } else if (round % 3 == 1) {
                OUTLAST_A_CHILD;
                CARACAL_SYNC;
            } else {
                have_a_scope();
            }
            CHECK_EQ(get(), -round);
            put(scratch, round);
            CHECK_EQ(get(), round);
        }
    }
}

CARACAL_TASK(tree, (int, depth)) {
    long thread = thread_id();
    usleep(100);
    CARACAL_SCOPE {
        if (depth == 0)
            break;
        CARACAL_SPAWN(tree, depth - 1);
        CARACAL_SPAWN(tree, depth / 2);
        CARACAL_SPAWN(tree, depth - 1);
    }
    CHECK_EQ(thread_id(), thread);
}

//@ scenario: pool_threads_get_their_scopes_back_at_any_depth
SCENARIO(pool_threads_get_their_scopes_back_at_any_depth) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        have_a_scope();
        CARACAL_SPAWN(tree, 6);
    }
}

/* Waits for a gate that the continuation of a scope in a later strand opens. */
CARACAL_TASK(hold, (gate, g), (gate, until)) { await_gate(g), await_gate(until); }

//@ scenario: a_waiting_thread_helps_strands_that_are_several_steals_away
//@ workers: 3
SCENARIO(a_waiting_thread_helps_strands_that_are_several_steals_away) {
    long first = thread_id();
    gate is_deep = new_gate(), is_helped = new_gate();
    CARACAL_SCOPE {
        SPAWN_AND_BE_STOLEN(hold, is_deep);
        CARACAL_SCOPE {
            SPAWN_AND_BE_STOLEN(hold, is_helped);
            open_gate(is_deep);
            CARACAL_SCOPE {
                FORCE_STEAL;
                CHECK_EQ(thread_id(), first);
                open_gate(is_helped);
            }
        }
    }
}
