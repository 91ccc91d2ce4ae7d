/* The half of mixed.c's test that stands for an existing binary. */
#include "lowered.h"
#include "mixed.h"

CILK_TASK(after_gate, (int *, gate), (struct walk *, walk), (int, depth), (long, first)) {
    await_count(gate, walk->force_steals);
    walk_below(walk, depth, first);
}

/* It spawns after a call too, which goes wrong if the callee left the list of frames changed. */
void drop_in_level(struct walk *walk, int depth, long first) {
    CILK_FRAME;
    int gates[2] = {0, 0};
    CILK_SPAWN(after_gate, &gates[0], walk, depth, first);
    if (walk->force_steals)
        open_gate(&gates[0]);
    walk_below(walk, depth, first + leaves(depth - 1));
    CILK_SPAWN(after_gate, &gates[1], walk, depth, first + 2 * leaves(depth - 1));
    if (walk->force_steals)
        open_gate(&gates[1]);
    CILK_SYNC;
    CILK_LEAVE;
}

struct range *drop_in_view(struct walk *walk) {
    return CILK_VIEW(&walk->seen, no_leaves, join_leaves);
}
