// Python calls Cilk code through ctypes.
//@ forces steals
//@ workers: 2 4
//@ part: only
//@ run: python3 {dir}/python.py {part}
//@ beyond upstream: it allows one calling thread, and a forked child has no workers
//@ scenario: threads
//@ scenario: multiprocessing
#include "callers.h"

long helped_fib(int n) {
    with_help(steal_and_reduce);
    return fib(n);
}

static void (*callback)(void);

static void call_back_from_a_thief(void) {
    CILK_FRAME;
    FORCE_STEAL;
    callback();
    CILK_SYNC;
    CILK_LEAVE;
}

void call_back(void (*function)(void)) {
    callback = function;
    with_help(call_back_from_a_thief);
}
