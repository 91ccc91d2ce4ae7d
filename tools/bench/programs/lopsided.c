/* Programs whose long tasks lie deep, where a rule of depth would hide them. A task sleeps, so that
 * each worker stands for a core. Each takes a scale, and an item is a run. */
#include <string.h>

#include "fork.h"

enum { SHORT = 20 };

static void task(long micros) {
    sleep_micros(micros);
    work(0, 1);
}

LOOP(uneven, i, (long, first_long), (long, micros)) {
    task(i >= first_long && i < first_long + workers() ? micros : SHORT);
}

WORKLOAD(long_iterations) {
    long count = 4 * argument(0) * workers();
    while (another_step()) {
        start_step();
        FOR_EACH(uneven, 0, count, count / 4, 500 * argument(0));
        end_step(1);
    }
    check_marks(count);
}

/* The second argument of these two is 1 for a grain of 1, and 0 for the runtime's choice. */
#define FOR_AS_ASKED(...)                                                                          \
    if (argument(1)) {                                                                             \
        FOR_EACH(__VA_ARGS__);                                                                     \
    } else {                                                                                       \
        FOR(__VA_ARGS__);                                                                          \
    }

LOOP(marked, i, (const char *, is_long), (long, micros)) {
    if (is_long[i])
        task(micros);
}

WORKLOAD(moving_iterations) {
    long count = 16 * argument(0) * workers(), longs = workers(), drawn = 0;
    char *is_long = allocate(count, 1);
    while (another_step()) {
        memset(is_long, 0, count);
        for (long left = longs; left > 0;) {
            char *place = &is_long[scramble(scramble(drawn++)) % count];
            left -= !*place;
            *place = 1;
        }
        start_step();
        FOR_AS_ASKED(marked, 0, count, is_long, 200 * argument(0))
        end_step(1);
    }
    check_marks(longs);
}

/* Only the heavy run is timed. */
WORKLOAD(turning_loop) {
    long count = argument(0) * workers();
    char *is_long = allocate(count, 1);
    while (another_step()) {
        for (int run = 0; run <= 100; run++) {
            memset(is_long, run == 100, count);
            start_step();
            FOR_AS_ASKED(marked, 0, count, is_long, 10 * SHORT)
        }
        end_step(1);
    }
    check_marks(count);
}

LOOP(even, i, (long, micros)) { (void)i, task(micros); }

LOOP(rarely_nested, i, (long, rare), (long, micros)) {
    if (i == rare)
        FOR_EACH(even, 0, 2 * workers(), micros);
    task(SHORT);
}

WORKLOAD(nested_loop) {
    long count = 4 * argument(0) * workers();
    while (another_step()) {
        start_step();
        FOR_EACH(rarely_nested, 0, count, count / 4, 200 * argument(0));
        end_step(1);
    }
    check_marks(count + 2 * workers());
}

static void walk(long nodes);
TASK(walk_task, (long, nodes)) { walk(nodes); }

static void walk(long nodes) {
    if (nodes == 0)
        return;
    SCOPE {
        SPAWN(walk_task, nodes - 1);
        task(10 * SHORT);
    }
}

/* The walk starts once the other workers have had time to take an iteration each. */
LOOP(walk_or_wait, i, (long, nodes)) {
    task(i == 0 ? 2000 : 4000);
    if (i == 0)
        walk(nodes);
}

WORKLOAD(list) {
    long nodes = argument(0) * workers();
    while (another_step()) {
        start_step();
        FOR_EACH(walk_or_wait, 0, workers(), nodes);
        end_step(1);
    }
    check_marks(nodes + workers());
}
