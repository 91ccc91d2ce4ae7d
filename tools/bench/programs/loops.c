#include "loops.h"

static uint32_t *one_up_to(long count) {
    uint32_t *numbers = allocate(count, sizeof *numbers);
    for (long i = 0; i < count; i++)
        numbers[i] = i + 1;
    return numbers;
}

/* A short loop takes no longer than reading the clock, so a step has many. */
static long loops_in_step(long count) { return 1 + (1 << 20) / (count + 1); }

/* sum COUNT. An item is the whole sum. */
WORKLOAD(sum) {
    long count = argument(0), loops = loops_in_step(count);
    const uint32_t *numbers = one_up_to(count);
    while (another_step()) {
        start_step();
        for (long loop = 0; loop < loops; loop++)
            CHECK(parallel_sum(numbers, count) == sum_up_to(count));
        end_step(loops);
    }
}

/* add COUNT. An item is one pass of to[i] += from[i]. */
WORKLOAD(add) {
    long count = argument(0), loops = loops_in_step(count);
    uint32_t *from = one_up_to(count), *to = allocate(count, sizeof *to), passes = 0;
    for (; another_step(); passes += loops) {
        start_step();
        for (long loop = 0; loop < loops; loop++)
            parallel_add(to, from, count);
        end_step(loops);
    }
    for (long i = 0; i < count; i++)
        CHECK(to[i] == passes * from[i]);
}
