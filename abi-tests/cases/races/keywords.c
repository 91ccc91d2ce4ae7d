/* What -fsanitize=cilk finds in C, and what it must not. */
#include <immintrin.h>

#include "language.h"
#include "process.h"
#include "racing.h"

//@ keywords: cc16-O0 cc19-O3
//@ arch: x86_64
//@ native only: the detector is built for this machine
//@ with: parts/plain.c
//@ with lowered: parts/unseen.c
//@ cflags: -fsanitize=cilk
//@ ldflags: -fsanitize=cilk
//@ workers: 4

static long shared, cells[64];

//@ scenario: two_distant_iterations_in_a_nest_with_a_grain
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(two_distant_iterations_in_a_nest_with_a_grain) {
#pragma cilk grainsize 300
    cilk_for (int i = 0; i < 300; i++)
        cilk_for (int j = 0; j < 300; j++)
            if (i + j == 2 * 299 || (i == 7 && j == 15))
                (i == 7 ? first_access : second_access)(&shared);
}

/* The optimiser would make one store of these, with no line, and then drop it. */
//@ scenario: stores_that_could_be_merged
//@ status: 66
//@ stderr contains: keywords.c:3002
//@ stderr contains: keywords.c:3004
SCENARIO(stores_that_could_be_merged) {
    static long never_read;
    cilk_for (int i = 0; i < 2; i++) {
#line 3001
        if (i)
            never_read = 5;
        else
            never_read = 9;
    }
    (void)never_read;
}

//@ scenario: a_variable_that_a_child_could_copy
//@ status: 66
//@ stderr contains: keywords.c:3101
//@ stderr contains: keywords.c:3102
SCENARIO(a_variable_that_a_child_could_copy) {
#line 3101
    for (int i = 0; i < 4; i++)
        cilk_spawn { cells[i] = 1; }
}

//@ scenario: an_element_of_a_local_past_an_inner_scope
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: keywords.c:3201
SCENARIO(an_element_of_a_local_past_an_inner_scope) {
    long own[4];
    cilk_spawn first_access(own + opaque(2));
    cilk_scope { cilk_spawn first_access(&shared); }
#line 3201
    own[2] = 3;
}

struct large {
    long words[5];
};

NOINLINE long last_of(struct large value) { return value.words[4]; }

static union {
    char bytes[64];
    long double real;
    long wide __attribute__((vector_size(64)));
    struct __attribute__((packed)) {
        unsigned low : 20, high : 4;
    };
    struct large large;
} any;

static void touch(int at) { any.bytes[at] = 1; }

/* Each access ends just after the first byte that a child touches, and before the second. */
#define BOTH_EDGES(inside, outside, access)                                                        \
    cilk_scope {                                                                                   \
        cilk_spawn touch(is_racy ? inside : outside);                                              \
        access;                                                                                    \
    }

static void access_each_shape(bool is_racy) {
    BOTH_EDGES(9, 10, any.real = 1);
    BOTH_EDGES(2, 4, any.high = 1);
    BOTH_EDGES(39, 40, last_of(any.large));
    BOTH_EDGES(20, 21, memset(&any, 0, opaque(21)));
    memcpy(&any, "abc", 3);
    BOTH_EDGES(2, 3, opaque(memcmp(&any, "abc", 3)));
    if (is_racy)
        BOTH_EDGES(63, 63, any.wide += 1);
}

//@ scenario: accesses_of_every_shape
//@ status: 66
//@ stderr contains: detected 6 distinct races
SCENARIO(accesses_of_every_shape) { access_each_shape(true); }

__attribute__((target("avx2"))) static void use_some_lanes(bool is_racy) {
    __m256i mask = _mm256_setr_epi32(0, 0, -1, 0, 0, -1, 0, 0), places = _mm256_setr_epi32(1, 2, 9, 3, 4, 7, 5, 6);
    BOTH_EDGES(23, 12, _mm256_maskstore_epi32((int *)&any, mask, mask));
    BOTH_EDGES(8, 24, mask = _mm256_maskload_epi32((int *)&any, mask));
    mask = _mm256_setr_epi32(0, 0, -1, 0, 0, -1, 0, 0);
    BOTH_EDGES(39, 8, mask = _mm256_mask_i32gather_epi32(mask, (int *)&any, places, mask, 4));
}

//@ scenario: the_active_lanes_of_a_vector
//@ status: 66
//@ stderr contains: detected 3 distinct races
SCENARIO(the_active_lanes_of_a_vector) {
    if (!__builtin_cpu_supports("avx2"))
        SKIP("the processor lacks AVX2");
    use_some_lanes(true);
}

//@ scenario: no_access_is_wider_than_it_is
//@ stderr contains: detected 0 distinct races
SCENARIO(no_access_is_wider_than_it_is) {
    access_each_shape(false);
    if (__builtin_cpu_supports("avx2"))
        use_some_lanes(false);
}

void fill(long *, long from, long to, long step), unseen(long *);
void fill_some(long *, long from, long to, long step, long left_out);

//@ scenario: in_a_file_with_no_keyword
//@ status: 66
//@ stderr contains: plain.c:4
//@ stderr contains: plain.c:11
//@ stderr contains: detected 2 distinct races
SCENARIO(in_a_file_with_no_keyword) {
    cilk_spawn fill(cells, 0, 33, 1);
    fill(cells, 63, 31, -1);
    fill_some(cells, 63, 31, -1, 40);
}

//@ scenario: loops_that_interleave_or_meet
//@ stderr contains: detected 0 distinct races
SCENARIO(loops_that_interleave_or_meet) {
    cilk_spawn fill(cells, 0, 32, 2);
    cilk_spawn fill(cells, 1, 33, 2);
    cilk_spawn fill_some(cells, 32, 48, 1, 40);
    cilk_spawn fill(cells, 40, 41, 1);
    fill(cells, 63, 47, -1);
}

//@ scenario: what_cannot_be_checked_is_named
//@ stderr contains: unseen
//@ stderr contains: inline assembly
//@ stderr contains: llvm.x86.fxsave
SCENARIO(what_cannot_be_checked_is_named) {
    static _Alignas(16) char state[512];
    cilk_spawn first_access(&shared);
    unseen(cells);
    __asm__("incq %0" : "+m"(cells[1]));
    _fxsave(state);
}

static long fib(int n) {
    if (n < 2)
        return n * use_stack();
    long x = cilk_spawn fib(n - 1);
    long y = fib(n - 2);
    cilk_sync;
    return x + y;
}

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

//@ scenario: stacks_arrays_arguments_and_reducers
//@ stderr contains: detected 0 distinct races
SCENARIO(stacks_arrays_arguments_and_reducers) {
    long cilk_reducer(zero, add) sum = 0;
    _Atomic double real = 0;
    cilk_for (int i = 0; i < 50; i++)
        sum += fib(6), real += 1;
    CHECK(sum == 50 * 8 && real == 50);
    struct large value = {{0}};
    for (int i = 0; i < 6; i++) {
        long own[opaque(2 + 200 * i)];
        cilk_spawn first_access(own);
        value.words[4] = i;
        cells[i] = cilk_spawn last_of(value);
    }
    cilk_sync;
    CHECK_EQ(cells[5], 5);
}
