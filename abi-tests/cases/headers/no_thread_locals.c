/* Without thread-locals, the last strand of a scope goes on from it, and no thread is kept waiting. */
#include <caracal/parallel.h>

#include "headers.h"

//@ headers: gcc-O2
//@ forces steals

//@ scenario: a_scope_may_end_on_the_thief
SCENARIO(a_scope_may_end_on_the_thief) {
    CARACAL_SCOPE {
        long thread = thread_id();
        for (int round = 0; thread_id() == thread; round++) {
            CHECK(round < 1000);
            CARACAL_SCOPE {
                FORCE_STEAL;
                linger();
            }
        }
    }
}
