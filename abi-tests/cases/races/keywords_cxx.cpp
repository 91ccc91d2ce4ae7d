// What -fsanitize=cilk finds in C++, and what it must not.
#include <cilk/cilk_api.h>
#include <cilk/holder.h>
#include <cilk/opadd_reducer.h>
#include <cilk/ostream_reducer.h>
#include <list>
#include <set>
#include <sstream>
#include <string>
#include <vector>

// For `main`, since the summary would name its question.
#define __cilkrts_get_nworkers() 1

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

template <class T> void empty(void *view) { new (view) T(); }

template <class T> void concatenate(void *left, void *right) {
    T &earlier = *static_cast<T *>(left), &later = *static_cast<T *>(right);
    if constexpr (std::is_same_v<T, std::list<int>>)
        earlier.splice(earlier.end(), later);
    else
        earlier.insert(earlier.end(), later.begin(), later.end());
    later.~T();
}

struct best {
    int value = -1, index = -1;
};

static void keep_best(void *left, void *right) {
    if (static_cast<best *>(right)->value > static_cast<best *>(left)->value)
        *static_cast<best *>(left) = *static_cast<best *>(right);
}

template <class T> using sequence = T cilk_reducer(empty<T>, concatenate<T>);

static void fill_three_views() {
    std::ostringstream written;
    sequence<std::list<int>> list;
    sequence<std::vector<int>> vector;
    sequence<std::string> string;
    best cilk_reducer(empty<best>, keep_best) most;
    cilk::ostream_reducer<char> stream(written);
    cilk::holder<std::vector<int>> scratch;
    auto add = [&](int i) {
        list.push_back(i), vector.push_back(i), string.append(20, '0' + i), scratch.assign(9, i);
        stream << i;
        if (std::min(i, 1) > most.value)
            most.value = std::min(i, 1), most.index = i;
    };
    cilk_spawn add(0);
    cilk_spawn add(1);
    add(2);
    cilk_sync;
    CHECK(*&list == std::list({0, 1, 2}) && *&vector == std::vector({0, 1, 2}));
    CHECK(*&string == std::string(20, '0') + std::string(20, '1') + std::string(20, '2'));
    CHECK(written.str() == "012" && most.index == 1 && scratch.at(8) == 0);
}

//@ scenario: three_views_of_each_kind_of_reducer
//@ stderr: Running Cilksan race detector.
//@ stderr:
//@ stderr: Cilksan detected 0 distinct races.
//@ stderr: Cilksan suppressed 0 duplicate race reports.
//@ stderr:
SCENARIO(three_views_of_each_kind_of_reducer) {
    cilk_spawn fill_three_views();
    fill_three_views();
}
