// Variable-length arrays and alloca in the C++ header's scopes.
#include <caracal/parallel.hpp>

#include "headers.h"
#include "parts/arrays.h"

#include <alloca.h>

//@ headers: gcc-O2 clang19-O0

//@ scenario: an_array_may_last_across_spawns_and_syncs
//@ workers: 2
SCENARIO(an_array_may_last_across_spawns_and_syncs) { an_array_around_a_spawn(); }

//@ scenario: one_that_takes_a_scope_to_its_old_stack_is_an_error
//@ forces steals
//@ signal: SIGABRT
//@ stderr contains: variable-length array in a CARACAL_SCOPE
SCENARIO(one_that_takes_a_scope_to_its_old_stack_is_an_error) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        long line[opaque(40)];
        opaque((long)line);
    };
}

struct on_the_stack {
    long words[6];
};
__attribute__((weak, noinline)) void throw_first(on_the_stack argument) { throw argument.words[0]; }

//@ scenario: the_arguments_of_a_call_that_threw_are_no_array
//@ forces steals
SCENARIO(the_arguments_of_a_call_that_threw_are_no_array) {
    long sum = 0;
    CARACAL_SCOPE {
        for (int round = 0; round < 2; round++) {
            FORCE_STEAL;
            try {
                throw_first({{opaque(4)}});
            } catch (long thrown) {
                sum += thrown;
            }
            if (round == 0)
                CARACAL_SYNC;
        }
    };
    CHECK_EQ(sum, 8);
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
