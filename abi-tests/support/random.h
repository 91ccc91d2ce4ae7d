/* Seeded choices, and forced steals at arbitrary points. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include "case.h"

/* SplitMix64. */
HELPER uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

HELPER int children_held, steals_forced;

/* A gate if a worker would still be left to steal, and otherwise 0, which holds nobody. */
HELPER CILK_NOTHROW gate gate_if_possible(void) {
    if (ADD(children_held, 1) < (int)__cilkrts_get_nworkers())
        return ADD(steals_forced, 1), new_gate();
    ADD(children_held, -1);
    return 0;
}

HELPER CILK_NOTHROW void pass_gate(gate g) {
    if (g != 0) {
        await_gate(g);
        ADD(children_held, -1);
    }
}

/* Spawns `task(gate, args...)`, which must call pass_gate. Forces a steal if asked and able to. */
#define SPAWN_MAYBE_STOLEN(wanted, task, ...)                                                      \
    do {                                                                                           \
        gate maybe_gate = (wanted) ? gate_if_possible() : 0;                                       \
        CILK_SPAWN(task, maybe_gate, __VA_ARGS__);                                                 \
        if (maybe_gate != 0)                                                                       \
            open_gate(maybe_gate);                                                                 \
    } while (0)

#endif
