/* Runs a function on every worker at once. */
#ifndef SUPPORT_EVERYONE_H
#define SUPPORT_EVERYONE_H

#include "case.h"

typedef void (*errand)(void);

CILK_TASK(meet_task, (int *, arrived), (int, count), (errand, run)) {
    run();
    count_up(arrived);
    await_count(arrived, count);
}

/* No child ends before all have begun, so each has a worker to itself. */
HELPER void on_every_worker(errand run) {
    CILK_FRAME;
    int arrived = 0, count = (int)__cilkrts_get_nworkers();
    for (int i = 0; i < count; i++)
        CILK_SPAWN(meet_task, &arrived, count, run);
    CILK_SYNC;
    CILK_LEAVE;
}

#endif
