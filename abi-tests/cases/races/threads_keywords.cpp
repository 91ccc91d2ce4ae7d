// Code without races, built by `caracal c++`. ThreadSanitizer must be quiet.
#include <cilk/opadd_reducer.h>
#include <memory>

#include "language.h"
#include "racing.h"

//@ keywords: cc16-tsan
//@ native only: the sanitizer's library is this machine's
//@ workers: 1 4

static long fib(int n) {
    if (n < 2)
        return n;
    long x = cilk_spawn fib(n - 1);
    long y = fib(n - 2);
    cilk_sync;
    return x + y;
}

//@ scenario: spawns_loops_and_reducers
SCENARIO(spawns_loops_and_reducers) {
    cilk::opadd_reducer<long> sum = 0;
    cilk_for (int i = 0; i < 50; i++)
        sum += fib(6) + use_stack();
    CHECK_EQ(sum, 50 * 9);
}

//@ scenario: copies_of_a_shared_pointer
SCENARIO(copies_of_a_shared_pointer) {
    auto shared = std::make_shared<int>(1);
    cilk_for (int i = 0; i < 4; i++)
        CHECK_EQ(*std::shared_ptr<int>(shared), 1);
}

//@ scenario: an_array_of_variable_length_for_each_child
SCENARIO(an_array_of_variable_length_for_each_child) {
    for (int i = 0; i < 5; i++) {
        long own[opaque(2)];
        cilk_spawn first_access(own);
    }
}

struct reader {
    long value = 0;
    ~reader() { CHECK_EQ(value, 1); }
};

NOINLINE void store_and_throw(long *place) { first_access(place), throw *place; }

NOINLINE void fail(bool in_child, bool is_stolen) {
    reader last;
    if (is_stolen) {
        gate g;
        STOLEN(cilk_spawn held(g, 0));
    }
    cilk_spawn (in_child ? store_and_throw : first_access)(&last.value);
    throw 1L;
}

static void fail_both_ways(bool is_stolen) {
    for (int round = 0; round < 6; round++) {
        try {
            fail(round % 2, is_stolen);
        } catch (long &thrown) {
            CHECK_EQ(thrown++, 1);
        }
    }
}

//@ scenario: an_unwind_comes_after_the_children
SCENARIO(an_unwind_comes_after_the_children) { fail_both_ways(false); }

//@ scenario: an_unwind_of_a_stolen_frame_comes_after_the_children
//@ forces steals
SCENARIO(an_unwind_of_a_stolen_frame_comes_after_the_children) { fail_both_ways(true); }

NOINLINE void throw_held(gate g) { throw held(g, 1); }

NOINLINE void throw_from_both() {
    gate g;
    STOLEN(cilk_spawn throw_held(g));
    throw 2L;
}

//@ scenario: a_childs_exception_replaces_its_stolen_continuations
//@ forces steals
SCENARIO(a_childs_exception_replaces_its_stolen_continuations) {
    try {
        throw_from_both();
    } catch (long thrown) {
        CHECK_EQ(thrown, 1);
    }
}
