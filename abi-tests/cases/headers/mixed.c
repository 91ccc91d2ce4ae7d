/* Recompiled code and drop-in code (parts/drop_in.c) calling each other, with steals at every level. */
#include <caracal/parallel.h>

#include "headers.h"
#include "parts/mixed.h"

//@ headers: gcc
//@ cflags: -O2
//@ with lowered: parts/drop_in.c
//@ workers: 1 4

/* Fewer children wait than there are workers, so one is always left to steal. */
gate gate_if_spare(struct walk *walk) {
    if (__atomic_sub_fetch(&walk->spare_gates, 1, __ATOMIC_RELAXED) >= 0)
        return new_gate();
    __atomic_add_fetch(&walk->spare_gates, 1, __ATOMIC_RELAXED);
    return 0;
}

void open_if_any(gate g) {
    if (g)
        open_gate(g);
}

void pass_gate(struct walk *walk, gate g) {
    if (g) {
        await_gate(g);
        __atomic_add_fetch(&walk->spare_gates, 1, __ATOMIC_RELAXED);
    }
}

CARACAL_TASK(descend, (gate, g), (struct walk *, walk), (int, depth), (long, first)) {
    pass_gate(walk, g);
    walk_below(walk, depth, first);
}

void recompiled_level(struct walk *walk, int depth, long first) {
    long third = leaves(depth - 1);
    CARACAL_SCOPE {
        for (int i = 0; i < 2; i++) {
            gate g = gate_if_spare(walk);
            CARACAL_SPAWN(descend, g, walk, depth, first + i * third);
            open_if_any(g);
        }
        walk_below(walk, depth, first + 2 * third);
    }
}

/* A view is the range of leaves seen, which must come in order. */
void no_leaves(void *range) { *(struct range *)range = (struct range){-1, -1}; }

void join_leaves(void *left, void *right) {
    struct range *earlier = left, *later = right;
    if (later->begin < 0)
        return;
    CHECK(earlier->begin < 0 || earlier->end == later->begin);
    *earlier = (struct range){earlier->begin < 0 ? later->begin : earlier->begin, later->end};
}

/* Which kind of code runs a node depends on its place, so every kind of neighbour occurs. */
void walk_below(struct walk *walk, int depth, long first) {
    bool drop_in = ((unsigned long)(first + depth + walk->seed) * 0x9e3779b97f4a7c15u) >> 63;
    if (depth > 1) {
        (drop_in ? drop_in_level : recompiled_level)(walk, depth - 1, first);
    } else {
        void *seen = drop_in ? drop_in_view(walk)
                             : caracal_view(&walk->seen, sizeof walk->seen, no_leaves, join_leaves);
        join_leaves(seen, &(struct range){first, first + 1});
    }
}

static void walk_trees(int depth, int gates) {
    for (int seed = 0; seed < 8; seed++) {
        struct walk walk = {{-1, -1}, seed, gates};
        __cilkrts_reducer_register_64(&walk.seen, sizeof walk.seen, no_leaves, join_leaves);
        walk_below(&walk, depth + 1, 0);
        caracal_rt_close(&walk.seen);
        CHECK(walk.seen.begin == 0 && walk.seen.end == leaves(depth));
    }
}

//@ scenario: mixed_code_keeps_serial_order
SCENARIO(mixed_code_keeps_serial_order) { walk_trees(9, 0); }

//@ scenario: mixed_code_keeps_serial_order_when_steals_are_forced
//@ forces steals
SCENARIO(mixed_code_keeps_serial_order_when_steals_are_forced) { walk_trees(5, 3); }
