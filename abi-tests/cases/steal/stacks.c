// A stolen continuation keeps its frame pointer and gets a new stack pointer.
//@ forces steals
#include <alloca.h>

#include "fib.h"

// The optimiser cannot see through this.
static volatile int one = 1;

typedef struct {
    long words[40];
} bulky;

__attribute__((noinline)) long weigh(long a, long b, long c, long d, long e, long f, long g,
                                     long h, long i, bulky rest) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + rest.words[39];
}

CILK_TASK(weigh_task, (gate, held), (long *, out), (long, a), (long, b), (long, c), (long, d),
          (long, e), (long, f), (long, g), (long, h), (bulky, rest)) {
    await_gate(held);
    linger();
    *out = weigh(a, b, c, d, e, f, g, h, 0, rest);
}

// Receives arguments on its caller's stack, and passes some on the victim's and the thief's.
__attribute__((noinline)) long relay(long a, long b, long c, long d, long e, long f, long g,
                                     long h, long i, bulky rest) {
    CILK_FRAME;
    long first = 0, second = 0;
    SPAWN_AND_BE_STOLEN(weigh_task, &first, a, b, c, d, e, f, g, h, rest);
    long own = weigh(i, h, g, f, e, d, c, b, a, rest);
    SPAWN_AND_BE_STOLEN(weigh_task, &second, h, g, f, e, d, c, b, a, rest);
    CILK_SYNC;
    CHECK_EQ(first, 1204);
    CHECK_EQ(own, 1165);
    CHECK_EQ(second, 1120);
    CILK_RETURN(weigh(a, b, c, d, e, f, g, h, i, rest));
}

//@ scenario: stack_arguments
SCENARIO(stack_arguments) {
    bulky rest = {.words[39] = 1000};
    CHECK_EQ(relay(one, 2, 3, 4, 5, 6, 7, 8, 9, rest), 1285);
}

NOINLINE void fill(char *bytes, int size, int seed) {
    for (int i = 0; i < size; i++)
        bytes[i] = (char)(seed + i);
}

NOINLINE bool holds(const char *bytes, int size, int seed) {
    for (int i = 0; i < size; i++)
        if (bytes[i] != (char)(seed + i))
            return false;
    return true;
}

NOINLINE void use_some_stack(void) {
    char bytes[20000];
    fill(bytes, sizeof bytes, 77);
    CHECK(holds(bytes, sizeof bytes, 77));
}

//@ scenario: over_aligned_frame
SCENARIO(over_aligned_frame) {
    CILK_FRAME;
    _Alignas(256) char aligned[300];
    char *volatile address = aligned;
    CHECK_EQ((uintptr_t)address % 256, 0);
    for (int round = 0; round < 10; round++) {
        fill(aligned, sizeof aligned, round);
        FORCE_STEAL;
        use_some_stack();
        CHECK(address == aligned && holds(aligned, sizeof aligned, round));
        FORCE_STEAL;
        CILK_SYNC;
        CHECK(address == aligned && holds(aligned, sizeof aligned, round));
    }
    CILK_LEAVE;
}

//@ scenario: alloca_before_a_steal_survives_the_sync
SCENARIO(alloca_before_a_steal_survives_the_sync) {
    CILK_FRAME;
    char *blocks[5];
    for (int round = 0; round < COUNT_OF(blocks); round++) {
        blocks[round] = alloca(3000 * one);
        fill(blocks[round], 3000, round);
        FORCE_STEAL;
        FORCE_STEAL;
        CILK_SYNC;
        use_some_stack();
        for (int i = 0; i <= round; i++)
            CHECK(holds(blocks[i], 3000, i));
    }
    CILK_LEAVE;
}

CILK_TASK(read_block, (const char *, block), (int, size)) { CHECK(holds(block, size, 9)); }

//@ scenario: alloca_in_a_stolen_continuation
SCENARIO(alloca_in_a_stolen_continuation) {
    CILK_FRAME;
    FORCE_STEAL;
    char *block = alloca(5000 * one);
    fill(block, 5000, 9);
    use_some_stack();
    CHECK(holds(block, 5000, 9));
    CILK_SPAWN(read_block, block, 5000);
    CILK_SYNC;
    use_some_stack();
    CILK_LEAVE;
}

//@ scenario: variable_length_array_around_a_sync
SCENARIO(variable_length_array_around_a_sync) {
    CILK_FRAME;
    for (int round = 1; round <= 20; round++) {
        char array[round * 100 * one];
        fill(array, round * 100, round);
        FORCE_STEAL;
        use_some_stack();
        CILK_SYNC;
        use_some_stack();
        CHECK(holds(array, round * 100, round));
    }
    CILK_LEAVE;
}

NOINLINE uintptr_t stack_position(void) { return (uintptr_t)__builtin_frame_address(0); }

static uintptr_t (*volatile where)(void) = stack_position;

//@ scenario: a_thief_has_an_aligned_stack_and_a_sync_goes_home
SCENARIO(a_thief_has_an_aligned_stack_and_a_sync_goes_home) {
    CILK_FRAME;
    uintptr_t home = where();
    for (int round = 0; round < 10; round++) {
        for (int steal = 0; steal <= round % 3; steal++) {
            FORCE_STEAL;
            CHECK(where() != home);
            CHECK_EQ(where() % 16, 0);
        }
        CILK_SYNC;
        CHECK_EQ(where(), home);
    }
    CILK_LEAVE;
}

//@ scenario: a_callers_registers_survive
SCENARIO(a_callers_registers_survive) {
    long a = one, b = 2 * one, c = 3 * one, d = 4 * one, e = 5 * one;
    double x = 0.5 * one, y = 0.25 * one;
    for (int round = 0; round < 10; round++) {
        long result = stolen_fib(7);
        a += result, b += a, c += b, d += c, e += d, x += y, y += 1;
    }
    CHECK_EQ(a + b + c + d + e, 40846);
    CHECK(x == 48 && y == 10.25);
}

NOINLINE void use_half_a_megabyte(void) {
    char bytes[512 << 10];
    fill(bytes, sizeof bytes, 1);
    CHECK(holds(bytes, sizeof bytes, 1));
}

//@ scenario: room_on_every_stack
SCENARIO(room_on_every_stack) {
    CILK_FRAME;
    use_half_a_megabyte();
    FORCE_STEAL;
    use_half_a_megabyte();
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO_MAIN
