// A thief comes for a parent while its child is leaving a handler by `throw;`. That handler is the child's.
//@ forces steals
//@ workers: 2
//@ beyond upstream: exception state does not follow a strand
#include "throwing.h"

static int thief_is_busy, is_rethrowing;

CILK_TASK(rethrow_task, (gate, g)) {
    try {
        raise_error(1);
    } catch (const Error &) {
        struct Pause {
            gate g;
            ~Pause() { count_up(&is_rethrowing), linger_at_gate(g); }
        } pause{g};
        throw;
    }
}

static void spawn_the_rethrower() {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(rethrow_task);
    CHECK(!std::current_exception());
    CHECK_EQ(std::uncaught_exceptions(), 0);
    CILK_SYNC;
    CILK_LEAVE;
}

CILK_TASK(catch_task) {
    await_count(&thief_is_busy, 1);
    CHECK_EQ(caught_from(spawn_the_rethrower), 1);
}

static void hold_the_thief_back() {
    CILK_FRAME;
    CILK_SPAWN(catch_task);
    count_up(&thief_is_busy);
    await_count(&is_rethrowing, 1);
    CILK_SYNC;
    CILK_LEAVE;
}

int main() {
    hold_the_thief_back();
    check_aftermath();
}
