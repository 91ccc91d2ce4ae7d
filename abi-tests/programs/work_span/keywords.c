/* Both C and C++. */
#include <cilk/cilk.h>

#include "parts.h"

static long spent(long time) { return spend(time), time; }

static void children(void) {
    long eight = cilk_spawn spent(8); /* longest child */
    cilk_spawn { spend(4); }          /* off the span */
    spend(1);
    cilk_sync;
    spend(eight - 8);
}

/* An argument is the parent's work. */
static void continuation(void) {
    cilk_spawn spend(spent(1)); /* longest continuation */
    spend(3);
}

static void loop(void) {
    cilk_for (int i = 0; i < 100; i++) /* uneven loop */
        spend(i == 99 ? 5 : 1);
}

static void coarse_loop(void) {
#pragma cilk grainsize 16
    cilk_for (int i = 0; i < 64; i++)
        spend(1);
}

static void branch(int depth) {
    spend(1);
    if (depth > 0)
        cilk_scope {
            cilk_spawn branch(depth - 1);
            branch(depth - 1);
        }
}

static void tree(void) { branch(6); }

#ifdef __cplusplus
static void fail(long time) { spend(time), throw 1; }

static void parent_throws() {
    cilk_spawn spend(3);
    fail(1);
}

static void iteration_throws() {
    cilk_spawn spend(3);
    cilk_for (int i = 0; i < 9; i++)
        fail(1);
}

template <void thrower()> static void caught() {
    try {
        thrower();
    } catch (int) {
        spend(5);
    }
}

static void throws() { caught<parent_throws>(), caught<iteration_throws>(); }
#else
static void throws(void) {}
#endif

int main(int count, char **words) {
    (void)words;
    if (count == 1)
        COMMON_PARTS();
    else
        PART(throws);
    return 0;
}
