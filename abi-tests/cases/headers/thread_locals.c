/* In a program with thread-locals, a scope's own statements stay on the thread that entered it. */
#include <caracal/parallel.h>

#include "headers.h"

#define SUPPORT_LANGUAGE_H
#include "sequence.h"

//@ headers: gcc-O1 clang19-O2
//@ workers: 2

static _Thread_local long scratch[4];

NOINLINE void put(long *place, long value) { place[opaque(1)] = value; }
NOINLINE long get(void) { return scratch[opaque(1)]; }

#include "parts/stolen_scopes.h"

//@ scenario: a_variable_is_the_same_after_a_scope_a_sync_and_a_call
//@ forces steals
SCENARIO(a_variable_is_the_same_after_a_scope_a_sync_and_a_call) {
    CARACAL_SCOPE {
        for (long round = 1; round <= 6; round++) {
            put(scratch, -round);
            if (round % 3 == 0) {
                CARACAL_SCOPE { OUTLAST_A_CHILD; }
            } else if (round % 3 == 1) {
                OUTLAST_A_CHILD;
                CARACAL_SYNC;
            } else {
                have_a_scope();
            }
            CHECK_EQ(get(), -round);
            put(scratch, round);
            CHECK_EQ(get(), round);
        }
    }
}

/* The scenarios below have the default settings. A region's first spawn finds every other worker idle, and so does
 * one that follows a sync. */

CARACAL_TASK(scribble, (gate, has_begun), (gate, g)) {
    put(scratch, -1);
    open_gate(has_begun);
    await_gate(g);
    CHECK_EQ(get(), -1);
}

//@ scenario: a_variable_is_the_same_between_a_spawn_and_its_sync
SCENARIO(a_variable_is_the_same_between_a_spawn_and_its_sync) {
    long thread = thread_id();
    for (long round = 1; round <= 200; round++) {
        put(scratch, round);
        CARACAL_SCOPE {
            gate has_begun = new_gate(), g = new_gate();
            CARACAL_SPAWN(scribble, has_begun, g);
            await_gate(has_begun);
            CHECK_EQ(thread_id(), thread);
            CHECK_EQ(get(), round);
            put(scratch, 2 * round);
            open_gate(g);
            CHECK_EQ(get(), 2 * round);
            if (round % 2 == 0)
                CARACAL_SYNC;
            else if (round % 8 == 1)
                linger();
        }
    }
}

static void zero(sequence *view) { *view = (sequence)EMPTY_SEQUENCE; }
static void join(sequence *left, sequence *right) { sequence_join(left, *right); }
CARACAL_REDUCER(list, sequence, zero, join);

/* It is inlined where its spawn is hidden. */
CARACAL_TASK(use_scratch, (list *, order), (long, number)) {
    put(scratch, number);
    sequence_push(list_view(order), (uint64_t)get());
}

//@ scenario: each_child_has_its_own_threads_variable_and_views_merge_in_order
//@ workers: 2 5
SCENARIO(each_child_has_its_own_threads_variable_and_views_merge_in_order) {
    enum { CHILDREN = 20000 };
    list order;
    list_open(&order);
    CARACAL_SCOPE {
        for (long number = 0; number < CHILDREN; number++)
            CARACAL_SPAWN(use_scratch, &order, number);
        sequence early = *list_close(&order);
        CHECK_COUNTS_TO(early, CHILDREN);
    }
}

CARACAL_TASK(produce, (gate, g)) { open_gate(g); }

CARACAL_LOOP(consume, i) {
    CARACAL_SCOPE {
        gate g = new_gate();
        CARACAL_SPAWN(produce, g);
        await_gate(g);
    }
}

//@ scenario: every_worker_may_wait_for_its_own_child
//@ workers: 2 3
SCENARIO(every_worker_may_wait_for_its_own_child) {
    for (int round = 0; round < 300; round++)
        CARACAL_FOR_GRAIN(consume, 1, 0, 4);
}

/* The second iteration is offered to the very worker that the first could give its child to. */
CARACAL_LOOP(need_the_first_child, i, (gate, g)) {
    CARACAL_SCOPE {
        if (i == 0)
            CARACAL_SPAWN(produce, g);
        await_gate(g);
    }
}

//@ scenario: no_worker_gets_both_a_child_and_part_of_a_loop
SCENARIO(no_worker_gets_both_a_child_and_part_of_a_loop) {
    for (int round = 0; round < 20000; round++)
        CARACAL_FOR_GRAIN(need_the_first_child, 1, 0, 2, new_gate());
}

//@ scenario: children_queue_behind_an_earlier_one_and_its_worker_runs_them
//@ env: CARACAL_SPAWN=lazy
SCENARIO(children_queue_behind_an_earlier_one_and_its_worker_runs_them) {
    gate first = new_gate(), second = new_gate(), last = new_gate();
    CARACAL_SCOPE {
        CARACAL_SPAWN(gate_task, first);
        CARACAL_SPAWN(gate_task, second);
        CARACAL_SPAWN(produce, last);
        open_gate(first), open_gate(second);
        await_gate(last);
    }
}

//@ scenario: a_worker_that_becomes_idle_takes_a_queued_child
//@ workers: 3
//@ env: CARACAL_SPAWN=lazy
SCENARIO(a_worker_that_becomes_idle_takes_a_queued_child) {
    gate outer = new_gate(), inner = new_gate();
    CARACAL_SCOPE {
        CARACAL_SPAWN(gate_task, outer);
        CARACAL_SCOPE {
            CARACAL_SPAWN(gate_task, inner);
            CARACAL_SPAWN(produce, inner);
            open_gate(outer);
            await_gate(inner);
        }
    }
}

CARACAL_LOOP(meet, i, (int *, arrived)) {
    count_up(arrived);
    await_count(arrived, 2);
}

CARACAL_TASK(attend, (int *, arrived)) {
    count_up(arrived);
    await_count(arrived, (int)__cilkrts_get_nworkers());
}

//@ scenario: a_loop_of_spawns_finds_every_idle_worker
//@ workers: 3 32
SCENARIO(a_loop_of_spawns_finds_every_idle_worker) {
    for (int round = 0; round < 30; round++) {
        int arrived = 0;
        CARACAL_SCOPE {
            for (unsigned each = 0; each < __cilkrts_get_nworkers(); each++)
                CARACAL_SPAWN(attend, &arrived);
        }
    }
}

CARACAL_TASK(need_help, (gate, has_begun), (int, depth)) {
    int arrived = 0;
    open_gate(has_begun);
    CARACAL_FOR_GRAIN(meet, 1, 0, 2, &arrived);
    CARACAL_SCOPE {
        if (depth == 0)
            break;
        gate g = new_gate();
        CARACAL_SPAWN(need_help, g, depth - 1);
        await_gate(g);
    }
    CARACAL_FOR_GRAIN(meet, 1, 0, 2, &(int){0});
}

//@ scenario: a_waiting_thread_helps_the_child_that_it_gave_away
SCENARIO(a_waiting_thread_helps_the_child_that_it_gave_away) {
    CARACAL_SCOPE {
        gate g = new_gate();
        CARACAL_SPAWN(need_help, g, 4);
        await_gate(g);
    }
}
