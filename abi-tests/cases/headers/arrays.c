/* Variable-length arrays and alloca in the C header's scopes. */
#include <caracal/parallel.h>

#include "headers.h"
#include "parts/arrays.h"

#include <alloca.h>

//@ headers: gcc-O0 gcc-O2 clang19-O2

//@ scenario: an_array_may_last_across_spawns_and_syncs
//@ workers: 2
SCENARIO(an_array_may_last_across_spawns_and_syncs) { an_array_around_a_spawn(); }

//@ scenario: one_that_follows_a_steal_is_an_error_at_the_sync
//@ forces steals
//@ workers: 2
//@ signal: SIGABRT
//@ stderr contains: variable-length array in a CARACAL_SCOPE
SCENARIO(one_that_follows_a_steal_is_an_error_at_the_sync) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        {
            long line[opaque(40)];
            line[opaque(3)] = 7;
            CARACAL_SYNC;
            CHECK_EQ(line[opaque(3)], 7);
        }
    }
}

//@ scenario: ALLOCA
//@ compile only: -fsyntax-only -w
//@ refused: alloca cannot be used
void use_alloca(void) {
    opaque((long)alloca(opaque(8)));
#ifdef ALLOCA
    CARACAL_SCOPE { opaque((long)alloca(opaque(8))); };
#endif
}
