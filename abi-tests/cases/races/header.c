/* The race detector, on code that a plain compiler builds with the C header. */
#include <caracal/parallel.h>

#include "headers.h"
#include "racing.h"

//@ headers: gcc-cilksan clang16-cilksan
//@ native only: the detector is built for this machine
//@ workers: 4

static long shared, cells[2000];

CARACAL_TASK(child) { first_access(&shared); }

//@ scenario: a_child_and_its_continuation
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
//@ stderr contains: header.c:3001
SCENARIO(a_child_and_its_continuation) {
    CARACAL_SCOPE {
#line 3001
        CARACAL_SPAWN(child);
        second_access(&shared);
    }
}

CARACAL_LOOP(two_of_many, i, (long, first), (long, second)) {
    if (i == first)
        first_access(&shared);
    if (i == second)
        second_access(&shared);
}

//@ scenario: two_neighbours_in_one_grain
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(two_neighbours_in_one_grain) { CARACAL_FOR_GRAIN(two_of_many, 100, 0, 1000, 502, 503); }

//@ scenario: the_first_iteration_and_the_last
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(the_first_iteration_and_the_last) { CARACAL_FOR(two_of_many, 0, 1000, 0, 999); }

CARACAL_LOOP(produce, i) { first_access(&cells[i]); }
CARACAL_LOOP(consume, i) { second_access(&cells[i]); }
CARACAL_TASK(produce_all) { CARACAL_FOR(produce, 0, COUNT_OF(cells)); }

//@ scenario: two_long_loops_with_no_sync_between
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(two_long_loops_with_no_sync_between) {
    CARACAL_SCOPE {
        CARACAL_SPAWN(produce_all);
        CARACAL_FOR(consume, 0, COUNT_OF(cells));
    }
}

CARACAL_TASK(first_at, (long *, place)) { first_access(place); }

CARACAL_TASK(tree, (int, depth), (bool, is_racy)) {
    long own = 0;
    CARACAL_SCOPE {
        if (depth > 0) {
            CARACAL_SPAWN(tree, depth - 1, is_racy);
            CARACAL_SPAWN(tree, depth - 1, is_racy);
        } else if (is_racy) {
            CARACAL_SPAWN(first_at, &own);
            second_access(&own);
        }
    }
}

//@ scenario: on_the_stack_in_the_leaves_of_a_large_tree_after_another
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(on_the_stack_in_the_leaves_of_a_large_tree_after_another) {
    for (int round = 0; round < 2; round++)
        CARACAL_SCOPE { CARACAL_SPAWN(tree, 12, round == 1); }
}

static void zero(long *sum) { *sum = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(total, long, zero, add);

CARACAL_LOOP(count_and_race, i, (total *, sum)) {
    ++*total_view(sum);
    if (i < 2)
        (i == 0 ? first_access : second_access)(&shared);
    ++*total_view(sum);
}

//@ scenario: a_reducer_orders_nothing
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(a_reducer_orders_nothing) {
    total sum;
    total_open(&sum);
    CARACAL_FOR(count_and_race, 0, 10, &sum);
    total_close(&sum);
}

CARACAL_LOOP(count, i, (total *, sum)) { *total_view(sum) += use_stack(); }

//@ scenario: a_clean_run_says_what_the_compiler_left_out
//@ stderr contains: detected 0 distinct races
//@ stderr contains: inline assembly
SCENARIO(a_clean_run_says_what_the_compiler_left_out) {
    total sum;
    total_open(&sum);
    CARACAL_SCOPE {
        CARACAL_SPAWN(tree, 5, false);
        CARACAL_SPAWN(child);
        CARACAL_FOR(count, 0, 10, &sum);
        CARACAL_SYNC;
        second_access(&shared);
    }
    CHECK_EQ(*total_close(&sum), 10);
}

static void add_and_look(long *left, long *right) { add(left, right), opaque(shared); }
CARACAL_REDUCER(looking, long, zero, add_and_look);

CARACAL_TASK(add_one, (looking *, sum), (bool, writes)) {
    ++*looking_view(sum);
    if (writes)
        first_access(&shared);
}

static void close_before_the_sync(int children, bool first_writes) {
    looking sum;
    looking_open(&sum);
    CARACAL_SCOPE {
        for (int i = 0; i < children; i++)
            CARACAL_SPAWN(add_one, &sum, i == 0 && first_writes);
        ++*looking_view(&sum);
        CHECK_EQ(*looking_close(&sum), children + 1);
    }
}

//@ scenario: three_views_that_are_closed_before_the_sync
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: detected 1 distinct races
SCENARIO(three_views_that_are_closed_before_the_sync) {
    for (int children = 0; children < 9; children++)
        close_before_the_sync(children, children == 2);
}
