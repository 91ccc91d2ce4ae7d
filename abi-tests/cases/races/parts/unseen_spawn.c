/* An unchanged binary's spawn, which the detector does not see. */
#include "case.h"

typedef void step(long *);

CILK_TASK(one_step, (step *, work), (long *, place)) { work(place); }

void unseen_spawn(step *work, long *place) {
    CILK_FRAME;
    CILK_SPAWN(one_step, work, place);
    work(place);
    CILK_SYNC;
    CILK_LEAVE;
}
