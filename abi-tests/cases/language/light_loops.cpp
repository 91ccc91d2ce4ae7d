// A short cilk_for whose body is plainly light runs as a plain loop. Each loop here runs once, so the
// library has learnt nothing of it, and it opens a region unless the compiler has decided.
#include <cilk/opadd_reducer.h>

#include <cassert>
#include <cmath>
#include <vector>

#include "language.h"

//@ keywords: cc16-O0 cc16-O3 cc19-O2
//@ workers: 2

extern "C" bool __cilkrts_need_to_cilkify;

#ifdef __aarch64__
using in_software = long double;
#else
using in_software = _BitInt(256);
#endif

enum { FEW = 100, MANY = 2049 };

static std::vector<long> numbers(MANY, 1);
static bool was_outside[MANY];

#define RUN(count, ...)                                                                            \
    cilk_for (int i = 0; i < (count); i++) {                                                       \
        was_outside[i] = __cilkrts_need_to_cilkify;                                                \
        __VA_ARGS__;                                                                               \
    }

#define CHECK_PLAIN(...)                                                                           \
    do {                                                                                           \
        was_outside[FEW - 1] = false;                                                              \
        RUN(FEW, __VA_ARGS__)                                                                      \
        CHECK(was_outside[FEW - 1]);                                                               \
    } while (0)

#define CHECK_SHARED(count, ...)                                                                   \
    do {                                                                                           \
        was_outside[(count) - 1] = true;                                                           \
        RUN(count, __VA_ARGS__)                                                                    \
        CHECK(!was_outside[(count) - 1]);                                                          \
    } while (0)

static long halved(long n) { return n / 2; }
__attribute__((weak)) long replaceable(long n) { return n; }
static long steps_to_one(long n) { return n <= 1 ? 0 : 1 + steps_to_one(n / 2); }

//@ scenario: plain
SCENARIO(plain) {
    CHECK_PLAIN(numbers[i] += i);
    CHECK_PLAIN(assert(numbers[i] > 0); numbers.at(i) = halved(4 * numbers[i]));
    cilk::opadd_reducer<long> sum = 0;
    CHECK_PLAIN(if (i % 2) sum += numbers[i]);
    CHECK_EQ((long)sum, 5100);
}

//@ scenario: shared
SCENARIO(shared) {
    long (*unknown)(long) = halved;
    CHECK_SHARED(MANY, numbers[i]++);
    CHECK_SHARED(FEW, for (long n = numbers[i]; n > 0; n--) numbers[i]++);
    CHECK_SHARED(FEW, again: if (++numbers[i] < 10) goto again);
    CHECK_SHARED(FEW, numbers[i] = steps_to_one(numbers[i]));
    CHECK_SHARED(FEW, numbers[i] = unknown(numbers[i]));
    CHECK_SHARED(FEW, numbers[i] = replaceable(numbers[i]));
    CHECK_SHARED(FEW, numbers[i] = (in_software)numbers[i] * numbers[i] / 7);
    CHECK_SHARED(FEW, numbers[i] = std::exp(numbers[i]));
    CHECK_SHARED(FEW, memset(&numbers[FEW + i], 0, numbers[i] % 8));
    CHECK_SHARED(FEW, ADD(numbers[0], 1));
    CHECK_SHARED(FEW, cilk_for (int j = 0; j < 2; j++) numbers[2 * i + j]++);
}

//@ scenario: a_given_grain_stands
SCENARIO(a_given_grain_stands) {
#pragma cilk grainsize 10
    cilk_for (int i = 0; i < FEW; i++)
        was_outside[i] = __cilkrts_need_to_cilkify;
    CHECK(!was_outside[FEW - 1]);
}

//@ scenario: a_long_row_among_short_ones_is_shared
SCENARIO(a_long_row_among_short_ones_is_shared) {
    static const int lengths[] = {FEW, 0, MANY, FEW};
    static unsigned long places[4][MANY];
    cilk::opadd_reducer<long> sum = 0;
#pragma cilk grainsize 4
    cilk_for (int row = 0; row < 4; row++) {
        const long weight = row + 1;
        cilk_for (int i = 0; i < lengths[row]; i++) {
            char local;
            places[row][i] = (unsigned long)&local;
            sum += weight * numbers[i];
        }
    }
    // A row that the library runs is in another frame.
    CHECK(places[2][0] != places[0][0] && places[2][0] != places[3][0]);
    CHECK_EQ((long)sum, 5 * FEW + 3 * MANY);
}
