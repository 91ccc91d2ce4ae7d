/* A header with a keyword in it, and what the other files here share. */
#ifndef SUM_H
#define SUM_H
#include <cilk/cilk.h>
#include <sched.h>

#ifdef __cplusplus
extern "C"
#endif
long sum_of_squares(int count);

/* Returns only once a thief has run the continuation. */
static inline long held(int *gate, long value) {
    while (!__atomic_load_n(gate, __ATOMIC_ACQUIRE))
        sched_yield();
    return value;
}

static inline long after_a_steal(long value) {
    int gate = 0;
    long result = cilk_spawn held(&gate, value);
    __atomic_store_n(&gate, 1, __ATOMIC_RELEASE);
    cilk_sync;
    return result;
}
#endif
