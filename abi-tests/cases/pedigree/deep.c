// The definition has 4,096 multipliers, one for each depth, and programs index them unchecked.
// Deeper strands must still draw distinct values, the same at every worker count.
//@ pedigrees
//@ hand-lowered only
//@ forces steals
//@ env: CILK_STACKSIZE=32M
//@ beyond upstream: its deque overflows at depth 1,024, and its multipliers end at 4,096
#include <sys/mman.h>
#include <sys/wait.h>

#include "dprand.h"
#include "random.h"

enum { DEPTH = 6000, DRAWS = 2 * DEPTH };

static void descend(strand self, uint64_t *draws);

CILK_TASK(descend_task, (gate, g), (strand, self), (uint64_t *, draws)) {
    pass_gate(g);
    descend(self, draws);
}

static uint64_t draw(strand *self) {
    uint64_t value = __cilkrts_get_dprand();
    model_bump(self);
    if (self->depth < 4096)
        CHECK_EQ(value, model_hash(self->sum));
    return value;
}

static void descend(strand self, uint64_t *draws) {
    CILK_FRAME;
    draws[2 * self.depth] = draw(&self);
    if (self.depth + 1 < DEPTH) {
        strand child = model_spawn(&self);
        SPAWN_MAYBE_STOLEN(self.depth == 5000, descend_task, child, draws);
    } else {
        check_pedigree(&self);
    }
    SYNC_STRAND(&self);
    draws[2 * self.depth + 1] = draw(&self);
    CILK_LEAVE;
}

static int compare(const void *a, const void *b) { return memcmp(a, b, sizeof(uint64_t)); }

int main(void) {
    static uint64_t draws[DRAWS];
    uint64_t *serial = mmap(NULL, sizeof draws, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    CHECK(serial != MAP_FAILED);
    if (fork() == 0) {
        __cilkrts_internal_set_nworkers(1);
        children_held = INT_MAX / 2; // There is no thief to wait for.
        descend(model_root(), serial);
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);

    descend(model_root(), draws);
    CHECK(memcmp(draws, serial, sizeof draws) == 0);
    qsort(draws, DRAWS, sizeof *draws, compare);
    for (int i = 1; i < DRAWS; i++)
        CHECK(draws[i - 1] != draws[i]);
}
