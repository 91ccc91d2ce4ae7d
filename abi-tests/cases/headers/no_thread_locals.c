/* Without thread-locals, the last strand of a scope goes on from it, and no thread is kept waiting. */
#include <caracal/parallel.h>

#include "headers.h"

//@ headers: gcc-O2 clang16-O2 clang19-O3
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

static void zero(long *view) { *view = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(total, long, zero, add);

static gate thief_is_free, thief_is_leftmost, has_looked;

/* Returns on the worker that stole its continuation, once `stolen` and `go_on` have been opened. */
static __attribute__((noinline)) void change_thread(gate stolen, gate go_on) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        open_gate(stolen);
        await_gate(go_on);
        for (int turn = 0; turn < 5; turn++)
            linger();
    }
}

CARACAL_TASK(take_the_thief_over) {
    gate g = new_gate();
    await_gate(thief_is_free);
    change_thread(g, g);
    open_gate(thief_is_leftmost);
    await_gate(has_looked);
}

/* The compiler is told that this changes nothing. */
static __attribute__((pure, noinline)) long purely_change_thread(long value) {
    change_thread(thief_is_free, thief_is_leftmost);
    return opaque(value);
}

/* The worker of the first lookup is in the leftmost strand by the time of the second. */
//@ scenario: a_lookup_after_a_pure_function_that_spawns_uses_the_new_worker
//@ workers: 3
//@ forces steals
SCENARIO(a_lookup_after_a_pure_function_that_spawns_uses_the_new_worker) {
    total sums[2];
    thief_is_free = new_gate(), thief_is_leftmost = new_gate(), has_looked = new_gate();
    total_open(&sums[0]);
    total_open(&sums[1]);
    CARACAL_SCOPE {
        CARACAL_SPAWN(take_the_thief_over);
        long *before = total_view(&sums[0]);
        long *after = total_view(&sums[purely_change_thread(*before + 1)]);
        CHECK(after != &sums[1].caracal_leftmost);
        open_gate(has_looked);
    }
    total_close(&sums[0]);
    total_close(&sums[1]);
}
