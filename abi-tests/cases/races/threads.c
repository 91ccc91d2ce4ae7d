/* ThreadSanitizer, on code that is built with the C header. It reports only what two threads do. */
#include <caracal/parallel.h>
#include <errno.h>
#include <pthread.h>

#include "headers.h"
#include "racing.h"

//@ headers: gcc-tsan clang16-tsan
//@ with lowered: parts/unchecked.c
//@ native only: the sanitizer's library is this machine's
//@ workers: 1 4

static long cells[64];

CARACAL_LOOP(bump, i) {
    cells[i] += use_stack();
    usleep(50);
}

//@ scenario: loops_in_turn_on_the_same_memory_and_stacks
SCENARIO(loops_in_turn_on_the_same_memory_and_stacks) {
    for (int round = 0; round < 5; round++)
        CARACAL_FOR(bump, 0, COUNT_OF(cells));
    for (int i = 0; i < COUNT_OF(cells); i++)
        CHECK_EQ(cells[i], 5);
}

CARACAL_TASK(fib, (long *, result), (int, n)) {
    long x = n, y = 0;
    CARACAL_SCOPE {
        if (n >= 2) {
            CARACAL_SPAWN(fib, &x, n - 1);
            CARACAL_SPAWN(fib, &y, n - 2);
        }
    }
    *result = x + y;
}

static void *call_in(void *result) {
    CARACAL_SCOPE { CARACAL_SPAWN(fib, result, 15); }
    return NULL;
}

//@ scenario: trees_from_threads_that_come_and_go
SCENARIO(trees_from_threads_that_come_and_go) {
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        long own, other;
        CHECK(pthread_create(&thread, NULL, call_in, &other) == 0);
        call_in(&own);
        CHECK(pthread_join(thread, NULL) == 0 && own == 610 && other == 610);
    }
}

static _Thread_local long scratch;

NOINLINE void use_thread_locals(void) {
    errno = 0;
    first_access(&scratch);
}

CARACAL_LOOP(with_thread_locals, i) { use_thread_locals(); }

//@ scenario: strands_may_share_their_threads_variables
SCENARIO(strands_may_share_their_threads_variables) { CARACAL_FOR(with_thread_locals, 0, 20); }

/* The view owns memory, which reductions read and free. */
struct list {
    long count, *items;
};

static void empty(struct list *list) { *list = (struct list){0, NULL}; }

static void push(struct list *list, long item) {
    list->items = realloc(list->items, (list->count + 1) * sizeof item);
    list->items[list->count++] = item;
}

static void join(struct list *left, struct list *right) {
    for (long i = 0; i < right->count; i++)
        push(left, right->items[i]);
    free(right->items);
}

CARACAL_REDUCER(sequence, struct list, empty, join);

static void check_and_free(struct list *list, long count) {
    CHECK_EQ(list->count, count);
    for (long i = 0; i < count; i++)
        CHECK_EQ(list->items[i], i);
    free(list->items);
}

CARACAL_LOOP(record, i, (sequence *, order)) { push(sequence_view(order), i); }
CARACAL_LOOP(record_ten, i, (sequence *, order)) { CARACAL_FOR(record, 10 * i, 10 * i + 10, order); }

//@ scenario: a_reducer_keeps_serial_order
SCENARIO(a_reducer_keeps_serial_order) {
    sequence order;
    sequence_open(&order);
    CARACAL_FOR(record_ten, 0, 30, &order);
    check_and_free(sequence_close(&order), 300);
}

CARACAL_TASK(record_one, (sequence *, order), (long, item)) { push(sequence_view(order), item); }

//@ scenario: a_reducer_closed_before_the_sync_has_its_serial_value
SCENARIO(a_reducer_closed_before_the_sync_has_its_serial_value) {
    sequence order;
    sequence_open(&order);
    CARACAL_SCOPE {
        CARACAL_SPAWN(record_one, &order, 0);
        if (spawns_are_eager() && __cilkrts_get_nworkers() > 1)
            FORCE_STEAL;
        CARACAL_SPAWN(record_one, &order, 1);
        CARACAL_SCOPE {
            CARACAL_SPAWN(record_one, &order, 2);
            push(sequence_view(&order), 3);
            check_and_free(sequence_close(&order), 4);
        }
    }
}

#ifndef __clang__
unsigned long __tsan_testonly_shadow_stack_current_size(void);
#define CALL_DEPTH __tsan_testonly_shadow_stack_current_size()
#else
#define CALL_DEPTH 0
#endif

CARACAL_TASK(store_held, (gate, g), (long *, place)) {
    await_gate(g);
    *place = use_stack();
}

//@ scenario: steals_leave_the_sanitizers_call_stack_as_it_was
//@ forces steals
SCENARIO(steals_leave_the_sanitizers_call_stack_as_it_was) {
    long depth = CALL_DEPTH;
    for (int round = 0; round < 10; round++) {
        CARACAL_SCOPE {
            for (int i = 0; i < 3; i++) {
                SPAWN_AND_BE_STOLEN(store_held, &cells[i]);
                CHECK_EQ(use_stack(), 1);
            }
        }
        CHECK_EQ(CALL_DEPTH + cells[0] + cells[1] + cells[2], depth + 3);
    }
}

static void *bump_on_a_thief(void *place) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        linger();
        second_access(place);
    }
    return NULL;
}

CARACAL_TASK(call_pinned, (long *, place)) {
    caracal_call_pinned(bump_on_a_thief, place);
    second_access(place);
}

//@ scenario: a_pinned_call_takes_its_strand_back
//@ forces steals
SCENARIO(a_pinned_call_takes_its_strand_back) {
    for (int round = 1; round <= 5; round++) {
        CARACAL_SCOPE { CARACAL_SPAWN(call_pinned, &cells[0]); }
        CHECK_EQ(cells[0], 4 * round);
    }
}

static bool has_begun, has_gone_on;

CARACAL_TASK(store_then_wait, (long *, place)) {
    __atomic_store_n(&has_begun, true, __ATOMIC_RELAXED);
    while (!__atomic_load_n(&has_gone_on, __ATOMIC_RELAXED))
        linger();
    first_access(place);
}

//@ scenario: a_child_and_its_stolen_continuation
//@ forces steals
//@ status: 66
//@ stderr once: -fsanitize=cilk
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(a_child_and_its_stolen_continuation) {
    CARACAL_SCOPE {
        CARACAL_SPAWN(store_then_wait, &cells[0]);
        while (!__atomic_load_n(&has_begun, __ATOMIC_RELAXED))
            linger();
        second_access(&cells[0]);
        __atomic_store_n(&has_gone_on, true, __ATOMIC_RELAXED);
    }
}

void unchecked_pair(void (*)(long *), long *child, long *continuation);

NOINLINE void spawn_and_bump(long *place) {
    long result;
    CARACAL_SCOPE { CARACAL_SPAWN(fib, &result, 5); }
    *place += result;
}

//@ scenario: code_without_the_sanitizer_may_spawn_checked_code
//@ forces steals
SCENARIO(code_without_the_sanitizer_may_spawn_checked_code) {
    for (int round = 1; round <= 5; round++) {
        cells[0]++, cells[1]++;
        unchecked_pair(spawn_and_bump, &cells[0], &cells[1]);
        CHECK(cells[0] == 6 * round && cells[1] == 6 * round);
    }
}
