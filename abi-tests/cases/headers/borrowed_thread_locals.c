/* A scope ends on its own thread in a program whose thread-locals may be those of a later library. */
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
