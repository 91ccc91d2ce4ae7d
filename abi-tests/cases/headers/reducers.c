/* The C header: reducers. */
#include <caracal/parallel.h>
#include <malloc.h>
#include <stdlib.h>

#include "headers.h"

//@ headers
//@ with: spawn.c
//@ workers: 1 4

/* A run of consecutive numbers. Joining two in the wrong order, or losing one, fails. */
struct span {
    long first, count;
};
static int live_views;

static void empty(struct span *span) {
    *span = (struct span){0, 0};
    __atomic_add_fetch(&live_views, 1, __ATOMIC_RELAXED);
}

static void extend(struct span *span, long first, long count) {
    if (span->count == 0)
        span->first = first;
    CHECK(count == 0 || span->first + span->count == first);
    span->count += count;
}

static void join(struct span *left, struct span *right) {
    extend(left, right->first, right->count);
    __atomic_sub_fetch(&live_views, 1, __ATOMIC_RELAXED);
}

CARACAL_REDUCER(sequence, struct span, empty, join);

static void zero(long *sum) { *sum = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(total, long, zero, add);

CARACAL_LOOP(record, i, (sequence *, order)) { extend(sequence_view(order), i, 1); }

//@ scenario: views_are_reduced_in_serial_order_and_none_is_left
SCENARIO(views_are_reduced_in_serial_order_and_none_is_left) {
    sequence order;
    live_views = 0;
    sequence_open(&order);
    CARACAL_FOR_GRAIN(record, 3, 0, 200000, &order);
    struct span *span = sequence_close(&order);
    CHECK(span->first == 0 && span->count == 200000 && live_views == 1);
}

CARACAL_TASK(record_late, (gate, g), (sequence *, order), (long, number)) {
    await_gate(g);
    extend(sequence_view(order), number, 1);
}

/* The lookups around the spawn have the same arguments, and the optimiser must keep them all. */
//@ scenario: a_view_is_looked_up_again_after_a_spawn_and_after_a_sync
//@ forces steals
SCENARIO(a_view_is_looked_up_again_after_a_spawn_and_after_a_sync) {
    sequence order;
    sequence_open(&order);
    struct span *leftmost = sequence_view(&order);
    CARACAL_SCOPE {
        for (long n = 0; n < 60; n += 3) {
            struct span *before = sequence_view(&order);
            extend(before, n, 1);
            gate g = new_gate();
            CARACAL_SPAWN(record_late, g, &order, n + 1);
            CHECK(sequence_view(&order) != before);
            extend(sequence_view(&order), n + 2, 1);
            open_gate(g);
        }
        CARACAL_SYNC;
        CHECK(sequence_view(&order) == leftmost);
    }
    CHECK(sequence_close(&order)->count == 60);
}

enum { MANY = 1024 };

static void add_to_each(total *totals) {
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < MANY; i++)
            *total_view(&totals[i]) += i;
}

//@ scenario: lookups_stay_right_while_the_table_grows
//@ forces steals
SCENARIO(lookups_stay_right_while_the_table_grows) {
    static total totals[MANY];
    for (int i = 0; i < MANY; i++)
        total_open(&totals[i]);
    CARACAL_SCOPE {
        for (int strand = 0; strand < 3; strand++) {
            add_to_each(totals);
            FORCE_STEAL;
        }
    }
    for (long i = 0; i < MANY; i++)
        CHECK(*total_close(&totals[i]) == 9 * i);
}

//@ scenario: a_reducer_can_be_opened_again_and_again_in_a_stolen_continuation
//@ forces steals
SCENARIO(a_reducer_can_be_opened_again_and_again_in_a_stolen_continuation) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        for (int round = 0; round < 3; round++) {
            total sum;
            total_open(&sum);
            *total_view(&sum) += 1;
            CARACAL_SCOPE {
                FORCE_STEAL;
                for (long i = opaque(100); i > 0; i--)
                    *total_view(&sum) += i;
            }
            CHECK(*total_close(&sum) == 5051);
        }
    }
}

CARACAL_TASK(record_last, (gate, g), (sequence *, order), (long, number)) {
    await_gate(g);
    linger();
    extend(sequence_view(order), number, 1);
}

static long close_two_scopes_down(void) {
    sequence order;
    long count = 0;
    sequence_open(&order);
    CARACAL_SCOPE {
        SPAWN_AND_BE_STOLEN(record_last, &order, 0);
        extend(sequence_view(&order), 1, 1);
        SPAWN_AND_BE_STOLEN(record_last, &order, 2);
        CARACAL_SCOPE {
            SPAWN_AND_BE_STOLEN(record_last, &order, 3);
            CARACAL_FOR(record, 4, 100, &order);
            count = sequence_close(&order)->count;
        }
    }
    return count;
}

//@ scenario: a_reducer_closed_before_the_sync_has_its_serial_value
//@ workers: 6
//@ forces steals
SCENARIO(a_reducer_closed_before_the_sync_has_its_serial_value) {
    live_views = 0;
    CHECK(close_two_scopes_down() == 100);
    CARACAL_SCOPE {
        FORCE_STEAL;
        CHECK(close_two_scopes_down() == 100);
    }
    CHECK(live_views == 2);
}

static total unused_totals[2];
static int iterations_closed;

CARACAL_LOOP(close_second_first, i) {
    await_count(&iterations_closed, 1 - (int)i);
    *total_view(&unused_totals[i]) += 5;
    CHECK(*total_close(&unused_totals[i]) == 5);
    count_up(&iterations_closed);
}

//@ scenario: a_close_does_not_wait_for_a_loops_earlier_iterations
//@ workers: 2
//@ forces steals
SCENARIO(a_close_does_not_wait_for_a_loops_earlier_iterations) {
    total_open(&unused_totals[0]);
    total_open(&unused_totals[1]);
    CARACAL_FOR(close_second_first, 0, 2);
}

static size_t heap_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

//@ scenario: ended_reducers_give_their_memory_back_while_the_region_is_open
//@ forces steals
SCENARIO(ended_reducers_give_their_memory_back_while_the_region_is_open) {
    enum { COUNT = 200000, ALLOWED = 4 << 20 };
    total *totals = malloc(COUNT * sizeof *totals);
    size_t before = heap_in_use();
    CARACAL_SCOPE {
        /* First as views, which the sync merges, and then as reducers of a stolen strand's own. */
        for (int is_local = 0; is_local < 2; is_local++) {
            if (is_local)
                FORCE_STEAL;
            for (int i = 0; i < COUNT; i++)
                total_open(&totals[i]);
            CARACAL_SCOPE {
                FORCE_STEAL;
                for (int i = 0; i < COUNT; i++)
                    ++*total_view(&totals[i]);
            }
            for (int i = 0; i < COUNT; i++)
                CHECK(*total_close(&totals[i]) == 1);
            CHECK(heap_in_use() < before + ALLOWED);
        }
    }
    free(totals);
}

static int merges_that_spawned;

CARACAL_TASK(do_nothing, (int, i)) { (void)i; }

static void start_at_zero(long *view) { *view = 0; }

static void add_after_spawning(long *left, long *right) {
    CARACAL_SCOPE {
        for (int i = 0; i < 10000; i++) {
            CARACAL_SPAWN(do_nothing, i);
            CHECK(caracal_this_worker()->countdown <= 0);
        }
    }
    *left += *right;
    merges_that_spawned++;
}

CARACAL_REDUCER(spawning_sum, long, start_at_zero, add_after_spawning);

//@ scenario: a_reduce_function_leaves_no_countdown
//@ forces steals
//@ workers: 2
SCENARIO(a_reduce_function_leaves_no_countdown) {
    spawning_sum sum;
    spawning_sum_open(&sum);
    *spawning_sum_view(&sum) += 1;
    CARACAL_SCOPE {
        FORCE_STEAL;
        *spawning_sum_view(&sum) += 2;
    }
    CHECK(*spawning_sum_close(&sum) == 3 && merges_that_spawned == 1);
}
