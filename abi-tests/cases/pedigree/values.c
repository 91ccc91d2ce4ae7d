// Pedigrees and random numbers are those of the definition, whatever the schedule.
// A real compiler decides which syncs to keep, and each sync changes them.
//@ pedigrees
//@ hand-lowered only
#include "dprand.h"
#include "fib.h"
#include "random.h"

CILK_TASK(draw, (gate, g), (uint64_t *, value)) {
    pass_gate(g);
    *value = __cilkrts_get_dprand();
}

//@ scenario: published_vectors
//@ workers: 1 2
SCENARIO(published_vectors) {
    CHECK_EQ(model_hash(DPRAND_SEED), 0x9a40050b7fc5edd7);
    CHECK_EQ(model_root().sum, 0x9391cf984ffe1d61);
    CHECK_EQ(__cilkrts_get_dprand(), 0x1860e125fc1519e5);
    CHECK_EQ(__cilkrts_get_dprand(), 0x9cc1ebf2a4f2d434);
    CILK_FRAME;
    uint64_t child = 0;
    SPAWN_MAYBE_STOLEN(true, draw, &child);
    CHECK_EQ(__cilkrts_get_dprand(), 0x8f7f7b31a4cccb72);
    CILK_SYNC;
    CHECK_EQ(child, 0x4a5054c97b127d74);
    CHECK_EQ(__cilkrts_get_dprand(), 0x36fec3dd380dd823);
    CILK_LEAVE;
}

//@ scenario: another_seed
//@ workers: 2
SCENARIO(another_seed) {
    __cilkrts_dprand_set_seed(42);
    __cilkrts_init_dprng();
    CHECK_EQ(__cilkrts_get_dprand(), 0xd647b7b7b095b170);
    CHECK_EQ(fib(10), 55);
}

CILK_TASK(check_leaf, (gate, g), (strand, self)) {
    pass_gate(g);
    check_draw(&self);
    check_pedigree(&self);
}

static void steal_at_this_depth(strand *self) {
    CILK_FRAME;
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i <= round % 3; i++) {
            strand child = model_spawn(self);
            SPAWN_MAYBE_STOLEN(true, check_leaf, child);
            check_draw(self);
        }
        if (round % 2)
            linger();
        SYNC_STRAND(self);
        check_draw(self);
        check_pedigree(self);
    }
    CILK_LEAVE;
}

//@ scenario: the_root_goes_on_across_regions
//@ forces steals
SCENARIO(the_root_goes_on_across_regions) {
    strand root = model_root();
    for (int region = 0; region < 4; region++) {
        steal_at_this_depth(&root);
        __cilkrts_bump_worker_rank();
        model_bump(&root);
        check_pedigree(&root);
        check_draw(&root);
    }
}

static void descend(strand *self, int levels);

CILK_TASK(descend_task, (strand, self), (int, levels)) { descend(&self, levels); }

static void descend(strand *self, int levels) {
    CILK_FRAME;
    if (levels > 0) {
        strand child = model_spawn(self);
        CILK_SPAWN(descend_task, child, levels - 1);
        SYNC_STRAND(self);
    } else {
        steal_at_this_depth(self);
    }
    check_pedigree(self);
    check_draw(self);
    CILK_LEAVE;
}

//@ scenario: spawns_after_a_stolen_sync
//@ forces steals
//@ beyond upstream: a stolen sync lets new children overwrite their ancestors' pedigrees
SCENARIO(spawns_after_a_stolen_sync) {
    strand root = model_root();
    for (int levels = 1; levels < 6; levels++)
        descend(&root, levels);
}

static void tree(strand *self, uint64_t seed, int depth);

CILK_TASK(tree_task, (gate, g), (strand, self), (uint64_t, seed), (int, depth)) {
    pass_gate(g);
    tree(&self, seed, depth);
}

static void tree(strand *self, uint64_t seed, int depth) {
    CILK_FRAME;
    for (int steps = depth > 0 ? 2 + next_random(&seed) % 5 : 0; steps > 0; steps--) {
        uint64_t step = next_random(&seed);
        if (step % 5 == 0) {
            SYNC_STRAND(self);
        } else if (step % 5 == 1) {
            tree(self, step, depth - 1);
        } else {
            strand child = model_spawn(self);
            SPAWN_MAYBE_STOLEN(step % 5 == 2, tree_task, child, step, depth - 1);
        }
        check_draw(self);
    }
    SYNC_STRAND(self);
    check_pedigree(self);
    CILK_LEAVE;
}

static void forest(void) {
    strand root = model_root();
    for (int seed = 1; seed <= 20; seed++)
        tree(&root, seed, 5);
    check_draw(&root);
}

//@ scenario: random_trees_on_one_worker
//@ workers: 1
SCENARIO(random_trees_on_one_worker) { forest(); }

//@ scenario: random_trees_with_steals
//@ forces steals
//@ beyond upstream: a stolen sync lets new children overwrite their ancestors' pedigrees
SCENARIO(random_trees_with_steals) {
    forest();
    CHECK(steals_forced >= 20);
}

SCENARIO_MAIN
