// What -fsanitize=cilk finds in C++, and what it must not.
#include <cilk/opadd_reducer.h>
#include <set>
#include <sstream>
#include <string>

#include "language.h"
#include "racing.h"

//@ keywords: cc19-O2
//@ native only: the detector is built for this machine
//@ cflags: -fsanitize=undefined,cilk -fsanitize-trap=undefined
//@ ldflags: -fsanitize=cilk
//@ workers: 1

static long shared;

//@ scenario: a_string_that_two_iterations_change
//@ status: 66
//@ stderr contains: keywords_cxx.cpp:3001
SCENARIO(a_string_that_two_iterations_change) {
    std::string text;
    cilk_for (int i = 0; i < 2; i++)
#line 3001
        text.insert(0, "ab");
}

//@ scenario: a_local_that_a_lambda_captures
//@ status: 66
//@ stderr contains: keywords_cxx.cpp:3101
//@ stderr contains: keywords_cxx.cpp:3103
SCENARIO(a_local_that_a_lambda_captures) {
    int own = 0;
#line 3101
    auto bump = [&] { own++; };
    cilk_spawn bump();
    own = 2;
}

struct reader {
    long value = 0;
    ~reader() { CHECK_EQ(value, 1); }
};

NOINLINE void store_and_throw(long *place) { first_access(place), throw *place; }

NOINLINE void fail(int how) {
    reader last;
    if (how == 2)
        cilk_for (int i = 0; i < 3; i++)
            i == 0 ? first_access(&last.value) : i == 2 ? throw 1L : (void)0;
    cilk_spawn (how ? store_and_throw : first_access)(&last.value);
    throw 1L;
}

// It has nothing to destroy, and its handler does not fit.
NOINLINE void fail_past_a_handler() {
    try {
        cilk_spawn first_access(&shared);
        throw 1L;
    } catch (char) {
    }
}

//@ scenario: an_exception_comes_after_the_children
//@ stderr contains: detected 0 distinct races
SCENARIO(an_exception_comes_after_the_children) {
    cilk::opadd_reducer<long> caught = 0;
    cilk_for (int round = 0; round < 6; round++) {
        try {
            fail(round % 3);
        } catch (long &thrown) {
            caught += thrown++;
        }
    }
    CHECK_EQ(caught, 6);
    try {
        fail_past_a_handler();
    } catch (long) {
        second_access(&shared);
    }
}

//@ scenario: a_child_that_throws_is_a_gap
//@ stderr contains: that threw
SCENARIO(a_child_that_throws_is_a_gap) {
    try {
        cilk_spawn store_and_throw(&shared);
        second_access(&shared);
    } catch (long) {
    }
}

//@ scenario: an_iteration_that_throws_is_a_gap
//@ stderr contains: that threw
SCENARIO(an_iteration_that_throws_is_a_gap) {
    try {
        cilk_for (int i = 0; i < 2; i++)
            store_and_throw(&shared);
    } catch (long) {
    }
}

//@ scenario: what_the_library_changes_out_of_sight
//@ status: 66
//@ stderr contains: detected 3 distinct races
SCENARIO(what_the_library_changes_out_of_sight) {
    std::set<int> numbers{10, 20, 30};
    auto middle = numbers.find(20);
    cilk_spawn { CHECK(++middle != numbers.end()); }
    numbers.insert(25);
    cilk_sync;
    std::istringstream input("1");
    cilk_spawn input.get();
    shared = input.eof();
    cilk_sync;
    std::locale locale;
    cilk_for (int i = 0; i < 2; i++)
        locale = std::locale::classic();
}
