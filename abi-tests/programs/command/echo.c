/* Prints its worker count and its arguments, from either side of a spawn. */
#include "lowered.h"

#include <stdio.h>

CILK_TASK(count_workers, (unsigned *, count)) { *count = __cilkrts_get_nworkers(); }

int main(int argc, char **argv) {
    CILK_FRAME;
    unsigned count;
    CILK_SPAWN(count_workers, &count);
    CILK_SYNC;
    printf("%u", count);
    for (int i = 1; i < argc; i++)
        printf("[%s]", argv[i]);
    CILK_RETURN(0);
}
