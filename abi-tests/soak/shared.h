/* What the C and C++ parts of a program share. */
#ifndef SOAK_SHARED_H
#define SOAK_SHARED_H

#include "random.h"
#include "sequence.h"

/* What a child shares with its parent. */
typedef struct {
    uint64_t value;
    int parent_has_gone_on;
    long spawner; /* its parent's thread, until the child has begun */
} Slot;

#ifdef __cplusplus
extern "C" {
#endif

/* In steals.h. */
CILK_NOTHROW long this_thread(void);
CILK_NOTHROW void await_a_thief(Slot *slot);
CILK_NOTHROW void go_on(Slot *slot, long spawner);

/* In c_versions.c, which only header programs have. */
uint64_t parallel_c_tree(uint64_t seed, int size);
uint64_t serial_c_tree(uint64_t seed, int size);
int c_views_alive(void);

#ifdef __cplusplus
}
#endif

#define COUNTING_STEALS(spawn, task, slot, ...)                                                    \
    do {                                                                                           \
        long own_thread = this_thread();                                                           \
        (slot)->spawner = own_thread;                                                              \
        spawn(task, slot, __VA_ARGS__);                                                            \
        go_on(slot, own_thread);                                                                   \
    } while (0)

/* Depends on the order of its arguments. */
HELPER CILK_NOTHROW uint64_t mix(uint64_t left, uint64_t right) {
    uint64_t state = left * 31 + right;
    return next_random(&state);
}

HELPER CILK_NOTHROW uint64_t digest_of(const Slot *slots, int count) {
    uint64_t all = 0;
    for (int i = 0; i < count; i++)
        all = mix(all, slots[i].value);
    return all;
}

#endif
