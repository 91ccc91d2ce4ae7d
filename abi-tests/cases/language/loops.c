/* Each shape of cilk_for in C, against the same loop run serially. */
#include <stdint.h>

#include "language.h"

//@ keywords

static uint64_t mixed(uint64_t value) { return (value + 1) * 0x9e3779b97f4a7c15 >> 7; }

#define SAME_AS_SERIAL(...)                                                                        \
    do {                                                                                           \
        uint64_t serial = 0, parallel = 0;                                                         \
        for (__VA_ARGS__)                                                                          \
            serial += mixed((uint64_t)i);                                                          \
        cilk_for (__VA_ARGS__)                                                                     \
            ADD(parallel, mixed((uint64_t)i));                                                     \
        CHECK_EQ(parallel, serial);                                                                \
    } while (0)

//@ scenario: shapes
SCENARIO(shapes) {
    static short array[100];
    for (int n = 0; n < 100; n += 11) {
        SAME_AS_SERIAL(int i = 0; i < n; i++);
        SAME_AS_SERIAL(long i = -n; n >= i; i += 3);
        SAME_AS_SERIAL(int i = n; i > -5; i -= n / 2 + 1);
        SAME_AS_SERIAL(int i = n; i >= 7; i += -2);
        SAME_AS_SERIAL(unsigned char i = n; i != 0; --i);
        SAME_AS_SERIAL(size_t i = 0; i != 4 * (size_t)n; i = i + 4);
        SAME_AS_SERIAL(unsigned i = n; i > 3; i -= 2u);
        SAME_AS_SERIAL(int i = 0, end = n * 2; (i < end); ++i);
        SAME_AS_SERIAL(short *i = array; i < array + n; i += 2);
        SAME_AS_SERIAL(const short *i = &array[n]; i > array; i--);
        SAME_AS_SERIAL(int i = INT_MIN + n; i < INT_MAX - (1 << 28); i += 1 << 28);
        SAME_AS_SERIAL(uint64_t i = n; i < UINT64_MAX / 8 * 7; i += UINT64_MAX / 16);
        SAME_AS_SERIAL(__int128 i = n; i > -n; i--);
        SAME_AS_SERIAL(__int128 i = n; i < (__int128)1 << 100; i += (__int128)3 << 95);
        SAME_AS_SERIAL(unsigned i = n - 1; i != -1u; i--);
        SAME_AS_SERIAL(unsigned i = 2 * n; i > 1; i += -2u);
        SAME_AS_SERIAL(unsigned char i = 250; i != n; i++);
        SAME_AS_SERIAL(unsigned short i = n; i != (unsigned short)(n - 300); i -= 3);
        SAME_AS_SERIAL(short i = n; i > 0; i -= opaque(0x10002));
        SAME_AS_SERIAL(signed char i = 0; i < n; i += (1ul << 63) + opaque(3));
        SAME_AS_SERIAL(int i = 0; i < n; i += 100 / n);
        SAME_AS_SERIAL(long i = (long)array; i < (long)&array[n]; i += 2);
        SAME_AS_SERIAL(short *i = array; i < array + sizeof array / sizeof *i; i++);
        SAME_AS_SERIAL(short *i = array; i < (short *)((char *)array + n); i++);
        SAME_AS_SERIAL(uint64_t i = n; i < (1ul << 63) + 500; i += (1ul << 63) + 500);
    }
}

//@ scenario: the_variable_never_wraps
SCENARIO(the_variable_never_wraps) {
    int count = 0;
    cilk_for (unsigned char i = 250; i <= 255; i++)
        ADD(count, 1);
    cilk_for (int i = INT_MAX - 10; i < INT_MAX; i += 7)
        ADD(count, 100);
    cilk_for (uint64_t i = UINT64_MAX; i > 0; i -= 1ul << 63)
        ADD(count, 1000);
    CHECK_EQ(count, 2206);
}

//@ scenario: the_head_is_evaluated_once
SCENARIO(the_head_is_evaluated_once) {
    int bounds = 0, steps = 0, count = 0;
    cilk_for (int i = 0; i < (bounds++, 100); i += (steps++, 2)) {
        if (i % 4)
            continue;
        for (;;)
            break;
        ADD(count, 1);
    }
    CHECK(bounds == 1 && steps == 1 && count == 25);
}

#define ONE (2 - 1)

//@ scenario: iterations_run_in_parallel
//@ forces steals
SCENARIO(iterations_run_in_parallel) {
    int arrived[4] = {0};
    cilk_for (int i = 0; i < 2; i++)
        count_up(&arrived[0]), await_count(&arrived[0], 2);
#pragma cilk grainsize ONE
    cilk_for (int i = 0; i < 100000; i++)
        if (i < 2)
            count_up(&arrived[1]), await_count(&arrived[1], 2);
    cilk_for (int i = 0; i < 1; i++) {
        cilk_spawn await_count(&arrived[2], 1);
        count_up(&arrived[2]);
    }
}

//@ scenario: a_grain_stays_in_order
SCENARIO(a_grain_stays_in_order) {
    int next = 0;
#pragma cilk grainsize = 64
    cilk_for (int i = 0; i < 64; i++) {
        CHECK_EQ(next++, i);
        usleep(50);
    }
}

//@ scenario: nests_with_arrays_of_variable_length
SCENARIO(nests_with_arrays_of_variable_length) {
    int n = opaque(40);
    long table[n][n + 1];
    cilk_for (int i = 0; i < n; i++) {
        long row[i + 1];
        cilk_for (int j = 0; j <= i; j++)
            row[j] = i * j;
        cilk_for (int j = 0; j <= n; j++)
            table[i][j] = cilk_spawn opaque(j <= i ? row[j] : (long)sizeof table[0]);
    }
    CHECK(table[39][38] == 39 * 38 && table[3][40] == 41 * sizeof(long));
}

//@ scenario: an_array_that_only_the_loop_uses
SCENARIO(an_array_that_only_the_loop_uses) {
    int n = opaque(9), sum = 0;
    int scratch[n];
    cilk_for (int i = 0; i < n; i++)
        scratch[i] = i, ADD(sum, scratch[i]);
    CHECK_EQ(sum, 36);
}

//@ scenario: a_step_away_from_the_bound
//@ signal: SIGABRT
//@ stderr contains: loops.c:
//@ stderr contains: never reaches its bound
SCENARIO(a_step_away_from_the_bound) {
    cilk_for (int i = 0; i < 9; i += opaque(-1))
        FAIL("iteration %d ran", i);
}

/* Steps through 0, 1 and 2 by a static table of labels, and then by an automatic one. */
#define INTERPRET(total)                                                                           \
    {                                                                                              \
        __label__ more, last, end;                                                                 \
        static void *const table[] = {&&more, &&more, &&last};                                     \
        void *volatile out = &&end;                                                                \
        int step = 0;                                                                              \
    more:                                                                                          \
        ADD(total, 1);                                                                             \
        goto *table[++step];                                                                       \
    last:                                                                                          \
        goto *out;                                                                                 \
    end:;                                                                                          \
    }

//@ scenario: computed_gotos
SCENARIO(computed_gotos) {
    long total = 0;
    cilk_for (int i = 0; i < 100; i++)
        INTERPRET(total)
    cilk_spawn INTERPRET(total)
    cilk_sync;
    CHECK_EQ(total, 202);
}
