#include <caracal/parallel.h>

#include "parts.h"

CARACAL_TASK(task, (long, time)) {
    wait_for_a_processor(50);
    spend(time);
}

static void children(void) {
    CARACAL_SCOPE {
        CARACAL_SPAWN(task, 8); /* longest child */
        CARACAL_SPAWN(task, 4); /* off the span */
        spend(1);
    }
}

static void continuation(void) {
    CARACAL_SCOPE {
        CARACAL_SPAWN(task, 1); /* longest continuation */
        spend(3);
        CARACAL_SYNC;
        spend(1);
    }
}

CARACAL_LOOP(iteration, i, (long, last)) { spend(i == last ? 5 : 1); }

static void loop(void) { CARACAL_FOR(iteration, 0, 100, 99); /* uneven loop */ }
static void coarse_loop(void) { CARACAL_FOR_GRAIN(iteration, 16, 0, 64, -1); }

CARACAL_TASK(branch, (int, depth)) {
    spend(1);
    CARACAL_SCOPE {
        for (int i = 0; i < 2 && depth > 0; i++)
            CARACAL_SPAWN(branch, depth - 1);
    }
}

static void tree(void) {
    CARACAL_SCOPE { CARACAL_SPAWN(branch, 6); }
}

int main(void) {
    COMMON_PARTS();
    return 0;
}
