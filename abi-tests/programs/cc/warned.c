/* Draws warnings in and around the keywords, and with BROKEN or LOST an error too. */
#include <cilk/cilk.h>
#warning from the preprocessor
#pragma of no compiler

int twice(int);
static int never_called(void) { return 0; }

int warned(unsigned count, int ignored) {
    int unused, result = cilk_spawn twice(1.5);
    cilk_for (int i = 0; i < count; i++) {
        int idle;
#ifdef BROKEN
        cilk_spawn twice(undeclared);
#endif
    }
    cilk_sync;
    return result;
}
#ifdef LOST
#include "lost.h"
#endif
