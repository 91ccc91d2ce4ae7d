// Cilk code in a shared object and Cilk code in the program call each other within one region.
//@ forces steals
//@ part: linked
#include "mixed.h"

void in_part(void (*callback)(void));

#ifdef CASE_PART

void in_part(void (*callback)(void)) {
    CILK_FRAME;
    FORCE_STEAL;
    callback();
    steal_and_reduce();
    CILK_SYNC;
    CILK_LEAVE;
}

#else

CILK_TASK(part_task) { in_part(steal_and_reduce); }

int main(void) {
    in_part(steal_and_reduce);
    CILK_FRAME;
    CILK_SPAWN(part_task);
    CILK_SYNC;
    CILK_RETURN(0);
}

#endif
