/* A scope ends on its own thread in a program whose thread-locals may be those of a later library. */
#include <errno.h>
#include <stdlib.h>

/* It comes before the header, as another library's would. */
static inline int overflows(const char *digits) {
    errno = 0;
    return strtol(digits, NULL, 10) && errno == ERANGE;
}

#include <caracal/parallel.h>

#include "headers.h"
#include "parts/stolen_scopes.h"

#include <dlfcn.h>

//@ headers: gcc-O2
//@ forces steals

//@ scenario: a_program_that_can_open_a_library_gets_its_scopes_back
SCENARIO(a_program_that_can_open_a_library_gets_its_scopes_back) {
    CARACAL_SCOPE {
        CHECK(dlopen("libm.so.6", RTLD_NOW) != NULL);
        for (int round = 0; round < 4; round++)
            have_a_scope();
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

//@ scenario: an_earlier_inline_function_has_the_thiefs_errno
SCENARIO(an_earlier_inline_function_has_the_thiefs_errno) {
    CARACAL_SCOPE {
        CHECK(!overflows("1"));
        FORCE_STEAL;
        CHECK(overflows("99999999999999999999999"));
    }
}
