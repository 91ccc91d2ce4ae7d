// Seeded random trees of spawns, calls, syncs and loops, with steals forced at random points,
// must build the same lists as a plain walk of the same tree.
#include "random.h"
#include "sequence.h"

enum { KEYS = 11, DEPTH = 5, SEEDS = 60, LOOP_SIZE = 5 };
static sequence lists[KEYS], expected[KEYS];

enum kind { EMIT, SPAWN, STOLEN_SPAWN, SPAWNING_HELPER, CALL, LOOP, SYNC, KINDS };

static int steps_in(uint64_t *seed) { return 1 + next_random(seed) % 8; }

static enum kind kind_of(uint64_t step, int depth) { return depth == 0 ? EMIT : step % KINDS; }

static void walk(uint64_t seed, int depth) {
    for (int steps = steps_in(&seed); steps > 0; steps--) {
        uint64_t step = next_random(&seed);
        enum kind kind = kind_of(step, depth);
        int subtrees = kind == EMIT || kind == SYNC ? 0
                       : kind == SPAWNING_HELPER    ? 2
                       : kind == LOOP               ? LOOP_SIZE
                                                    : 1;
        if (kind == EMIT)
            sequence_push(&expected[step % KEYS], step);
        for (int i = 0; i < subtrees; i++)
            walk(step + i, kind == LOOP ? depth / 2 : depth - 1);
    }
}

static void node(uint64_t seed, int depth);

CILK_TASK(node_task, (gate, g), (uint64_t, seed), (int, depth)) {
    pass_gate(g);
    node(seed, depth);
}

CILK_SPAWNING_TASK(two_nodes, (uint64_t, seed), (int, depth)) {
    SPAWN_MAYBE_STOLEN(seed & 256, node_task, seed, depth);
    node(seed + 1, depth);
    CILK_SYNC;
}

CILK_LOOP(node_loop, i, (uint64_t, seed), (int, depth)) { node(seed + i, depth); }

static void node(uint64_t seed, int depth) {
    CILK_FRAME;
    for (int steps = steps_in(&seed); steps > 0; steps--) {
        uint64_t step = next_random(&seed);
        enum kind kind = kind_of(step, depth);
        if (kind == EMIT)
            emit(&lists[step % KEYS], step);
        else if (kind == SPAWN || kind == STOLEN_SPAWN)
            SPAWN_MAYBE_STOLEN(kind == STOLEN_SPAWN, node_task, step, depth - 1);
        else if (kind == SPAWNING_HELPER)
            CILK_SPAWN(two_nodes, step, depth - 1);
        else if (kind == CALL)
            node(step, depth - 1);
        else if (kind == LOOP)
            CILK_FOR(node_loop, 0, LOOP_SIZE, step, depth / 2);
        else
            CILK_SYNC;
    }
    CILK_SYNC;
    CILK_LEAVE;
}

static void run(void) {
    for (int k = 0; k < KEYS; k++) {
        lists[k] = expected[k] = (sequence)EMPTY_SEQUENCE;
        REGISTER_SEQUENCE(&lists[k]);
    }
    for (int seed = 1; seed <= SEEDS; seed++) {
        walk(seed, DEPTH);
        node(seed, DEPTH);
        if (memcmp(lists, expected, sizeof lists) != 0)
            FAIL("seed %d differs from its serial result", seed);
        CHECK_EQ(views_reduced, views_made);
    }
}

//@ scenario: one_worker
//@ workers: 1
SCENARIO(one_worker) {
    run();
    CHECK(lists[0].length > 1000);
}

//@ scenario: with_steals
//@ forces steals
//@ workers: 2 3 8 32
SCENARIO(with_steals) {
    run();
    CHECK(steals_forced >= SEEDS && views_made >= SEEDS);
}

SCENARIO_MAIN
