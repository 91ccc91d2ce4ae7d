/* The less usual things that OpenCilk takes in C. */
#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ forces steals

static long noted;

NOINLINE void note(long before, long value) { STORE(noted, before + value); }

//@ scenario: a_spawned_argument_takes_the_call_with_it
SCENARIO(a_spawned_argument_takes_the_call_with_it) {
    gate g;
    _Atomic long stored = 0;
    long before = 10, result = 0;
    STOLEN(note(before++, cilk_spawn held(g, 1)));
    STOLEN(result = opaque(cilk_spawn held(g, before)));
    before = 0;
    STOLEN(__c11_atomic_store(&stored, cilk_spawn held(g, 3), __ATOMIC_RELAXED));
    cilk_sync;
    CHECK(noted == 11 && result == 11 && stored == 3);
}

//@ scenario: arms_of_a_condition
SCENARIO(arms_of_a_condition) {
    gate g;
    long yes = opaque(1), no = opaque(0), first, nested;
    STOLEN(first = yes ? cilk_spawn held(g, 1) : -1);
    STOLEN(long second = no ? -1 : cilk_spawn held(g, 2));
    STOLEN(nested = yes ? no ? -1 : cilk_spawn held(g, 3) : cilk_spawn held(g, -1));
    STOLEN(long folded = 1 ? cilk_spawn held(g, 4) : -1);
    long plain = no ? cilk_spawn held(g, -1) : 5, dropped = 0 ? cilk_spawn held(g, -1) : 6;
    CHECK(plain == 5 && dropped == 6);
    cilk_sync;
    CHECK(first == 1 && second == 2 && nested == 3 && folded == 4);
}

//@ scenario: elements_of_an_array
SCENARIO(elements_of_an_array) {
    gate a = new_gate(), b = new_gate();
    long all[4] = {cilk_spawn held(a, 1), (open_gate(a), 2), cilk_spawn held(b, 3)};
    open_gate(b);
    cilk_sync;
    CHECK(all[0] == 1 && all[1] == 2 && all[2] == 3 && all[3] == 0);
}

typedef long number;

NOINLINE number (*chosen(gate g))(long) { return await_gate(g), opaque; }

//@ scenario: declarators
SCENARIO(declarators) {
    gate g;
    STOLEN(number(*function)(long) = cilk_spawn chosen(g));
    STOLEN(long(enclosed) = cilk_spawn held(g, 2));
    STOLEN(enum __attribute__((packed)){NONE, SOME = 3} small = cilk_spawn held(g, SOME));
    cilk_sync;
    CHECK(function(1) == 1 && enclosed == 2 && small == SOME);
}

//@ scenario: scopes_without_braces
SCENARIO(scopes_without_braces) {
    gate gates[3] = {new_gate(), new_gate(), new_gate()};
    long cells[3] = {0}, inner = 0;
    cilk_scope for (int i = 0; i < 3; open_gate(gates[i++])) cilk_spawn store_held(gates[i], &cells[i], i + 1);
    CHECK(cells[0] == 1 && cells[1] == 2 && cells[2] == 3);
    cilk_scope cilk_scope cilk_spawn { linger(), inner = 4; }
    CHECK_EQ(inner, 4);
}

NOINLINE long returns_in_a_loop(long *cells, long last) {
    for (long i = 0;; i++) {
        gate g;
        if (i == last)
            return i;
        STOLEN(cilk_spawn store_held(g, &cells[i], 7));
    }
    cilk_sync;
}

/* The `return` comes before any spawn in the text. */
//@ scenario: a_return_waits_for_earlier_turns
SCENARIO(a_return_waits_for_earlier_turns) {
    long cells[2] = {0};
    CHECK(returns_in_a_loop(cells, 2) == 2 && cells[0] == 7 && cells[1] == 7);
}

//@ scenario: children_that_never_return
SCENARIO(children_that_never_return) {
    gate g;
    if (opaque(0)) {
        cilk_spawn __builtin_unreachable();
        cilk_spawn abort();
        cilk_spawn { again: goto again; }
    }
    cilk_for (long i = 0; i < opaque(0); i++) __builtin_unreachable();
    STOLEN(long after = cilk_spawn held(g, 1));
    cilk_sync;
    CHECK_EQ(after, 1);
}

//@ scenario: heads_of_loops
SCENARIO(heads_of_loops) {
    long sums[5] = {0};
    unsigned long size = opaque(100), stride = opaque(20);
    FORCE_STEAL;
    cilk_for (unsigned long i = 0; i < size; i = i + (1 << 5)) ADD(sums[0], i);
    cilk_for (int i = 1; i < 10; i = 4 + i) ADD(sums[1], i);
    cilk_for (int last = size / 25, i = 1; i <= last; i++) ADD(sums[2], i);
    cilk_for (unsigned long i = size; 40 != i; i -= stride) ADD(sums[3], i);
#pragma clang loop vectorize(disable)
#pragma cilk grainsize = 2
#pragma clang loop unroll(disable)
    cilk_for (unsigned long i = size; 0 < i; i -= 30) ADD(sums[4], i);
    CHECK(sums[0] == 192 && sums[1] == 15 && sums[2] == 10 && sums[3] == 240 && sums[4] == 220);
}
