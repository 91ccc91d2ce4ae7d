/* A small Cilk computation, for cases that need any. */
#ifndef SUPPORT_FIB_H
#define SUPPORT_FIB_H

#include "case.h"

HELPER long fib(int n);

CILK_TASK(fib_task, (long *, result), (int, n)) { *result = fib(n); }

HELPER long fib(int n) {
    CILK_FRAME;
    if (n < 2)
        CILK_RETURN((long)n);
    long x;
    CILK_SPAWN(fib_task, &x, n - 1);
    long y = fib(n - 2);
    CILK_SYNC;
    CILK_RETURN(x + y);
}

/* fib, in a continuation that has been stolen. */
HELPER long stolen_fib(int n) {
    CILK_FRAME;
    long victim = thread_id();
    FORCE_STEAL;
    CHECK(thread_id() != victim);
    long result = fib(n);
    CILK_SYNC;
    CILK_RETURN(result);
}

#endif
