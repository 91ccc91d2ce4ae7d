// With -fcf-protection, each spawn writes the shadow stack's pointer, or zero, over the saved MXCSR.
//@ forces steals
//@ arch: x86_64
//@ cflags: -fcf-protection=full
//@ beyond upstream: it loads that zero, which unmasks every floating-point exception
#include "fib.h"

int main(void) {
    CILK_FRAME;
    volatile double three = 3, zero = 0;
    for (int round = 0; round < 5; round++) {
        FORCE_STEAL;
        CHECK(1 / three < 0.34 && three / zero > 1e300);
        CHECK_EQ(fib(15), 610);
        CILK_SYNC;
        CHECK(1 / three > 0.33);
    }
    CILK_RETURN(0);
}
