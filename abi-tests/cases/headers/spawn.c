/* The C header: scopes, spawns and loops. */
#include <caracal/parallel.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "headers.h"

//@ headers
//@ with: reducers.c
//@ workers: 1 4

CARACAL_TASK(store_late, (gate, g), (long *, place), (long, value)) {
    await_gate(g);
    linger();
    *place = value;
}

CARACAL_TASK(fib, (long *, result), (int, n)) {
    long x = n, y = 0;
    if (n >= 2) {
        CARACAL_SCOPE {
            CARACAL_SPAWN(fib, &x, n - 1);
            CARACAL_SPAWN(fib, &y, n - 2);
        }
    }
    *result = x + y;
}

static long fib_of(int n) {
    long result;
    CARACAL_SCOPE { CARACAL_SPAWN(fib, &result, n); }
    return result;
}

//@ scenario: recursion_gives_the_serial_answer
SCENARIO(recursion_gives_the_serial_answer) { CHECK(fib_of(24) == 46368); }

static int calls;
CARACAL_TASK(no_parameters) { count_up(&calls); }
CARACAL_TASK(twelve, (char, a), (short, b), (int, c), (long, d), (float, e), (double, f),
             (long double, g), (const char *, h), (bool, i), (long (*)(long), j), (const int, k),
             (double *, sum)) {
    *sum = (double)(a + b + c + d + e + f + g + h[0] + i + j(10) + k);
}

//@ scenario: a_task_takes_from_no_parameters_to_twelve
SCENARIO(a_task_takes_from_no_parameters_to_twelve) {
    double sum = 0;
    calls = 0;
    CARACAL_SCOPE {
        CARACAL_SPAWN(no_parameters);
        CARACAL_SPAWN(twelve, 1, 2, 3, 4, 5, 6, 7, "\x08", 9, opaque, 11, &sum);
    }
    CHECK(calls == 1 && sum == 58);
}

//@ scenario: arguments_are_evaluated_once_before_the_parent_moves_on
//@ forces steals
SCENARIO(arguments_are_evaluated_once_before_the_parent_moves_on) {
    long places[3] = {0}, next = 0;
    CARACAL_SCOPE {
        for (long value = 1; value <= 3; value++)
            SPAWN_AND_BE_STOLEN(store_late, &places[next++], value);
    }
    CHECK(next == 3 && places[0] == 1 && places[1] == 2 && places[2] == 3);
}

/* More values than there are callee-saved registers, of both kinds, live across every step. */
#define EACH_VALUE(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11)
#define MAKE(n) long i##n = opaque(n); double d##n = (double)opaque(n) / 2;
#define STEP(n) i##n += opaque(1), d##n += (double)opaque(1);
#define VERIFY(n) CHECK(i##n == n + 50 && d##n == n / 2.0 + 50);

//@ scenario: locals_survive_repeated_steals_and_syncs
//@ forces steals
SCENARIO(locals_survive_repeated_steals_and_syncs) {
    EACH_VALUE(MAKE)
    CARACAL_SCOPE {
        for (int round = 0; round < 50; round++) {
            long victim = thread_id();
            FORCE_STEAL;
            CHECK(thread_id() != victim);
            EACH_VALUE(STEP)
            if (round % 7 == 0)
                CARACAL_SYNC;
        }
    }
    EACH_VALUE(VERIFY)
}

//@ scenario: an_inner_scope_waits_only_for_its_own_children
//@ forces steals
SCENARIO(an_inner_scope_waits_only_for_its_own_children) {
    gate outer_gate = new_gate();
    long outer = 0, inner = 0;
    CARACAL_SCOPE {
        CARACAL_SPAWN(store_late, outer_gate, &outer, 1);
        for (long round = 1; round <= 3; round++) {
            CARACAL_SCOPE { SPAWN_AND_BE_STOLEN(store_late, &inner, round); }
            CHECK(inner == round && fib_of(10) == 55);
        }
        open_gate(outer_gate);
    }
    CHECK(outer == 1);
}

static void leave_by(int way, long *place) {
    CARACAL_SCOPE {
        SPAWN_AND_BE_STOLEN(store_late, place, 1);
        if (way == 0)
            return;
        if (way == 1)
            break;
        if (way == 2)
            continue;
        goto out;
    }
out:
    CHECK(*place == 1);
}

//@ scenario: every_way_out_of_a_scope_syncs
//@ forces steals
SCENARIO(every_way_out_of_a_scope_syncs) {
    for (int way = 0; way < 4; way++) {
        long place = 0;
        leave_by(way, &place);
        CHECK(place == 1);
    }
}

struct bulk {
    long words[2000];
};

static __attribute__((noinline)) long last_word(struct bulk bulk) {
    return bulk.words[opaque(1999)];
}

CARACAL_TASK(check_bulk, (gate, g), (struct bulk, bulk)) {
    await_gate(g);
    linger();
    CHECK(last_word(bulk) == 7);
}

//@ scenario: stack_arguments_alignment_and_an_earlier_array_survive_a_steal
//@ forces steals
SCENARIO(stack_arguments_alignment_and_an_earlier_array_survive_a_steal) {
    _Alignas(256) struct bulk bulk = {.words[1999] = 7};
    char array[opaque(100)];
    memset(array, 5, sizeof array);
    CARACAL_SCOPE {
        SPAWN_AND_BE_STOLEN(check_bulk, bulk);
        bulk.words[1999] = 8;
        CHECK(last_word(bulk) == 8 && opaque((long)&bulk) % 256 == 0);
        FORCE_STEAL;
        CHECK(last_word(bulk) == 8);
    }
    CHECK(array[opaque(0)] == 5 && array[opaque(99)] == 5);
}

//@ scenario: errno_is_the_new_threads_after_a_steal
//@ forces steals
SCENARIO(errno_is_the_new_threads_after_a_steal) {
    CARACAL_SCOPE {
        errno = 0;
        FORCE_STEAL;
        CHECK(close(-1) == -1 && errno == EBADF);
    }
}

//@ scenario: the_rounding_mode_follows_a_stolen_continuation
//@ forces steals
SCENARIO(the_rounding_mode_follows_a_stolen_continuation) {
    static volatile double one = 1, three = 3, nearest, upward;
    nearest = one / three;
    fesetround(FE_UPWARD);
    CARACAL_SCOPE {
        FORCE_STEAL;
        upward = one / three;
    }
    CHECK(upward > nearest && one / three == upward);
    fesetround(FE_TONEAREST);
}

CARACAL_TASK(mark_deque, (void **, tail)) { *tail = caracal_this_worker()->tail; }

//@ scenario: a_lone_worker_hides_its_spawns_unless_eager
//@ workers: 1
SCENARIO(a_lone_worker_hides_its_spawns_unless_eager) {
    void *parent_tail, *child_tail;
    CARACAL_SCOPE {
        parent_tail = caracal_this_worker()->tail;
        CARACAL_SPAWN(mark_deque, &child_tail);
    }
    CHECK((child_tail != parent_tail) == spawns_are_eager());
}

static void walk(int nodes, int *exposed);

CARACAL_TASK(walk_on, (int, nodes), (void *, parent_tail), (int *, exposed)) {
    *exposed += (void *)caracal_this_worker()->tail != parent_tail;
    walk(nodes, exposed);
}

static void walk(int nodes, int *exposed) {
    if (nodes > 0)
        CARACAL_SCOPE { CARACAL_SPAWN(walk_on, nodes - 1, caracal_this_worker()->tail, exposed); }
}

CARACAL_TASK(walk_while_the_other_is_busy, (int *, step), (int *, exposed)) {
    await_count(step, 1);
    linger();
    walk(1000, exposed);
    count_up(step);
}

//@ scenario: depth_alone_hides_nothing
//@ workers: 2
SCENARIO(depth_alone_hides_nothing) {
    int step = 0, exposed = 0;
    CARACAL_SCOPE {
        CARACAL_SPAWN(walk_while_the_other_is_busy, &step, &exposed);
        count_up(&step);
        await_count(&step, 2);
    }
    CHECK_EQ(exposed, 1000);
}

//@ scenario: scopes_and_spawns_in_a_loop_use_no_more_stack
//@ workers: 1
SCENARIO(scopes_and_spawns_in_a_loop_use_no_more_stack) {
    for (int round = 0; round < 2; round++) {
        void *tail;
        CARACAL_SCOPE {
            for (long i = 0; i < 600000; i++) {
                CARACAL_SCOPE { CARACAL_SPAWN(mark_deque, &tail); }
            }
        }
        CHECK(tail != NULL);
    }
}

CARACAL_LOOP(visit, i, (int64_t, first), (int *, visits)) { visits[i - first]++; }

//@ scenario: a_loop_runs_each_iteration_once
SCENARIO(a_loop_runs_each_iteration_once) {
    static const int64_t firsts[] = {0, -500, INT64_MIN, INT64_MAX - 1000};
    for (int f = 0; f < 4; f++) {
        for (int count = 0; count <= 1000; count = 3 * count + 1) {
            int visits[1001] = {0};
            int64_t first = firsts[f];
            CARACAL_FOR(visit, first, first + count, first, visits);
            CARACAL_FOR_GRAIN(visit, 7, first, first + count, first, visits);
            CARACAL_FOR(visit, first + count, first, first, visits);
            for (int i = 0; i <= 1000; i++)
                CHECK(visits[i] == (i < count ? 2 : 0));
        }
    }
}

static int arrived;
CARACAL_LOOP(meet, i) {
    count_up(&arrived);
    await_count(&arrived, 64);
}

//@ scenario: sixty_four_iterations_can_wait_for_each_other
//@ workers: 64
SCENARIO(sixty_four_iterations_can_wait_for_each_other) {
    arrived = 0;
    CARACAL_FOR(meet, 0, 64);
    CHECK(arrived == 64);
}

enum { CALLERS = 3 };

/* Each caller opens a region while the others' are open, and needs a thief for its first spawn. */
static void *call_in(void *inside) {
    long thread = thread_id();
    CARACAL_SCOPE {
        count_up(inside);
        await_count(inside, CALLERS);
        if (spawns_are_eager())
            FORCE_STEAL;
        CHECK(fib_of(18) == 2584);
    }
    CHECK(thread_id() == thread);
    for (int i = 0; i < 100; i++)
        CHECK(fib_of(8) == 21 && thread_id() == thread);
    return NULL;
}

/* The small stacks make the library move each region to a stack of its own. */
//@ scenario: concurrent_callers_get_help_and_end_on_their_own_threads
//@ workers: 4
SCENARIO(concurrent_callers_get_help_and_end_on_their_own_threads) {
    for (size_t stack = 256 << 10; stack <= 16 << 20; stack *= 64) {
        pthread_attr_t attributes;
        pthread_t threads[CALLERS];
        int inside = 0;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, stack);
        for (int i = 0; i < CALLERS; i++)
            CHECK(pthread_create(&threads[i], &attributes, call_in, &inside) == 0);
        for (int i = 0; i < CALLERS; i++)
            pthread_join(threads[i], NULL);
        pthread_attr_destroy(&attributes);
    }
}

__attribute__((weak, noinline)) long add_nine(long a, long b, long c, long d, long e, long f, long g,
                                              long h, long i) {
    return a + b + c + d + e + f + g + h + i;
}
#define ADD_NINE(x) add_nine(x, 1, 1, 1, 1, 1, 1, 1, 1)

/* gcc puts off popping arguments, which must not pass for an array. */
//@ scenario: calls_with_arguments_on_the_stack_do_not_hinder_steals
//@ forces steals
SCENARIO(calls_with_arguments_on_the_stack_do_not_hinder_steals) {
    long sum = 0;
    CARACAL_SCOPE {
        sum = ADD_NINE(sum);
        CARACAL_SCOPE {
            sum = ADD_NINE(sum);
            FORCE_STEAL;
            sum = ADD_NINE(sum);
            FORCE_STEAL;
            sum = ADD_NINE(sum);
            CARACAL_SYNC;
            sum = ADD_NINE(sum);
            FORCE_STEAL;
            sum = ADD_NINE(sum);
        }
        sum = ADD_NINE(sum);
    }
    CHECK_EQ(sum, 56);
}
