/* A piece of a loop looks a view up once and keeps its value in a register, where that cannot show. */
#include <limits.h>

#include "language.h"

//@ keywords: cc16-O3 cc19-O2
//@ cflags: -g
//@ forces steals
//@ workers: 2

enum { N = 100 };
static long numbers[N], seen[N], made, merged;

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
typedef long cilk_reducer(zero, add) counter;

/* It is all one piece, so its iterations run in order. */
#define IN_ORDER _Pragma("cilk grainsize 1000") cilk_for (long i = 0; i < N; i++)

/* Runs `test` where each reducer is its own view, and then in a strand that has no views. */
#define IN_BOTH_STRANDS(...)                                                                       \
    for (int is_stolen = 0; is_stolen < 2; is_stolen++) {                                          \
        for (long i = 0; i < N; i++)                                                               \
            numbers[i] = i, seen[i] = -1;                                                          \
        if (is_stolen) {                                                                           \
            FORCE_STEAL;                                                                           \
        }                                                                                          \
        __VA_ARGS__;                                                                               \
        cilk_sync;                                                                                 \
    }

counter exported;
static counter hidden, leaked;
struct tally {
    long before;
    counter odd;
    counter all;
};

static void least(void *view) { *(int *)view = INT_MIN; }
static void most(void *left, void *right) {
    if (*(int *)right > *(int *)left)
        *(int *)left = *(int *)right;
}

#define TWICE(statement) statement, statement

//@ scenario: a_count_passes_32_bits_in_one_piece
//@ native only: it has nearly 2^30 iterations
SCENARIO(a_count_passes_32_bits_in_one_piece) {
    const unsigned rounds = opaque(3u << 28), skipped = opaque(5);
    counter count = 1L << 40, tests = -1;
    FORCE_STEAL;
#pragma cilk grainsize 2000000000
    cilk_for (unsigned i = 0; i < rounds; i++) {
        if (i != skipped)
            TWICE(TWICE(TWICE(count++)));
        tests += i > skipped;
    }
    cilk_sync;
    CHECK(count == (1L << 40) + 8L * (rounds - 1) && tests == rounds - 7);
}

//@ scenario: many_pieces_give_the_serial_result
SCENARIO(many_pieces_give_the_serial_result) {
    static int values[5000];
    for (int i = 0; i < 5000; i++)
        values[i] = i * 7 % 5000;
    counter count = 1, none = 2;
    int cilk_reducer(least, most) best = 0;
    struct tally tally = {0, 3, 4}, *to = &tally;
    FORCE_STEAL;
#pragma cilk grainsize 37
    cilk_for (int i = 0; i < 5000; i++) {
        if (values[i] % 5 == 0)
            count++, exported++, hidden++;
        if (values[i] > best)
            best = values[i];
        if (values[i] & 1)
            to->odd++;
        to->all += values[i];
        if (values[i] < 0)
            none++;
    }
    cilk_sync;
    CHECK(count == 1001 && exported == 1000 && hidden == 1000 && none == 2 && best == 4999);
    CHECK(tally.odd == 2503 && tally.all == 4 + 4999 * 2500);
}

NOINLINE void count_twice(counter *first, counter *second) {
    IN_ORDER {
        if (i % 2 == 0)
            *first += 1;
        if (i % 5 == 0)
            *second += 100;
    }
}

NOINLINE void count_by_index(counter *all, long fixed) {
    IN_ORDER {
        if (i % 2 == 0)
            all[fixed] += 1;
        all[i % 4] += 100;
    }
}

//@ scenario: two_names_may_be_one_reducer
SCENARIO(two_names_may_be_one_reducer) {
    counter one = 0, all[4] = {0};
    IN_BOTH_STRANDS(count_twice(__builtin_addressof(one), __builtin_addressof(one)));
    IN_BOTH_STRANDS(count_by_index(all, 1));
    CHECK(one == 2 * 2050 && all[1] == 2 * 2550);

    counter local = 0, *alias = __builtin_addressof(local);
    IN_BOTH_STRANDS(IN_ORDER { local += 1, *alias += 100; });
    CHECK_EQ(local, 2 * N * 101);
}

static long *kept;
NOINLINE void keep(long *view) { kept = view; }
static long *identical(long *view) { return view; }

NOINLINE void read_through(counter *sum, const long *view) {
    counter total = 0;
    IN_ORDER {
        if (i % 2)
            *sum += 1;
        total += *view;
    }
    CHECK_EQ(total, 2500);
}

/* The view is in the array that the loop reads. */
NOINLINE void count_own_bytes(struct tally *tally) {
    const unsigned char *bytes = (const unsigned char *)tally;
    IN_ORDER {
        if (bytes[sizeof(long)] < 40)
            tally->odd++;
    }
}

//@ scenario: a_pointer_reads_what_the_loop_has_written
SCENARIO(a_pointer_reads_what_the_loop_has_written) {
    counter direct, escaped, returned, passed;
    IN_BOTH_STRANDS({
        const long *view = &direct;
        direct = 0;
        IN_ORDER { direct += 2, seen[i] = *view; }
        CHECK_EQ(seen[N - 1], 2 * N);

        escaped = 0, keep(&escaped);
        IN_ORDER { escaped += 3, seen[i] = *kept; }
        CHECK_EQ(seen[N - 1], 3 * N);

        returned = 0, kept = identical(&returned);
        IN_ORDER { returned += 4, seen[i] = *kept; }
        CHECK_EQ(seen[N - 1], 4 * N);

        leaked = 0, keep(&leaked);
        IN_ORDER { leaked += 5, seen[i] = *kept; }
        CHECK_EQ(seen[N - 1], 5 * N);

        passed = 0, read_through(__builtin_addressof(passed), &passed);
    });
    struct tally tally = {0};
    count_own_bytes(&tally);
    CHECK_EQ(tally.odd, 40);
}

NOINLINE void write_through(counter *sum, long *view) {
    IN_ORDER {
        if (i % 2)
            *sum += 1;
        *view += 100;
    }
}

static void zero_and_keep(void *view) { *(kept = view) = 0; }

//@ scenario: the_loop_reads_what_a_pointer_has_written
SCENARIO(the_loop_reads_what_a_pointer_has_written) {
    counter passed = 0, inside = 0, cast = 0;
    IN_BOTH_STRANDS(write_through(__builtin_addressof(passed), &passed));
    IN_BOTH_STRANDS(IN_ORDER { i == 3 ? keep(&inside) : i > 3 ? (void)++*kept : (void)0, inside++; });
    CHECK(passed == 2 * 10050 && inside == 2 * 196);

    long *key = (long *)__builtin_addressof(cast);
    IN_ORDER { cast += 1, *key += 100; }
    CHECK_EQ(cast, N * 101);

    long cilk_reducer(zero_and_keep, add) told = 0;
    FORCE_STEAL;
    IN_ORDER { told += 1, *kept += 100; }
    cilk_sync;
    CHECK_EQ(told, N * 101);
}

//@ scenario: a_loop_that_leaves_a_view_alone_does_not_write_it
SCENARIO(a_loop_that_leaves_a_view_alone_does_not_write_it) {
    counter sum = 0;
    long *leftmost = &sum;
    gate has_begun = new_gate(), is_written = new_gate();
    cilk_spawn {
        IN_ORDER {
            if (i == 50)
                open_gate(has_begun), await_gate(is_written);
            if (numbers[i] < 0)
                sum++;
        }
    }
    await_gate(has_begun);
    *leftmost = 7;
    open_gate(is_written);
    cilk_sync;
    CHECK_EQ(sum, 7);
}

#define LEFTMOST(reducer) (*(long *)__builtin_addressof(reducer))

/* A loop that never changes the reducer, and a write for another strand to make when it is half done. */
#define WAIT_IN_LOOP(reducer)                                                                      \
    IN_ORDER {                                                                                     \
        if (i == 50)                                                                               \
            open_gate(has_begun), await_gate(is_written);                                          \
        if (numbers[i] < 0)                                                                        \
            reducer++;                                                                             \
    }
#define WRITE_MEANWHILE(reducer) await_gate(has_begun), LEFTMOST(reducer) = 7, open_gate(is_written)

//@ scenario: a_cast_reaches_a_local_from_the_continuation
SCENARIO(a_cast_reaches_a_local_from_the_continuation) {
    counter sum = 0;
    gate has_begun = new_gate(), is_written = new_gate();
    cilk_spawn { WAIT_IN_LOOP(sum) }
    WRITE_MEANWHILE(sum);
    cilk_sync;
    CHECK_EQ(sum, 7);
}

//@ scenario: a_cast_reaches_a_local_from_another_iteration
SCENARIO(a_cast_reaches_a_local_from_another_iteration) {
    counter sum = 0;
    gate has_begun = new_gate(), is_written = new_gate();
#pragma cilk grainsize 1
    cilk_for (int side = 0; side < 2; side++) {
        if (side == 0)
            WAIT_IN_LOOP(sum)
        else
            WRITE_MEANWHILE(sum);
    }
    CHECK_EQ(sum, 7);
}

static counter shared;
static int turn;

/* It calls nothing, so all that it does is known. */
NOINLINE void count_and_wait(void) {
    IN_ORDER {
        shared++;
        if (i == 50) {
            __atomic_store_n(&turn, 1, __ATOMIC_RELEASE);
            while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != 2) {}
        }
    }
}

//@ scenario: a_cast_reaches_a_global_while_the_loop_waits
SCENARIO(a_cast_reaches_a_global_while_the_loop_waits) {
    cilk_spawn count_and_wait();
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != 1)
        linger();
    LEFTMOST(shared) += 1000;
    __atomic_store_n(&turn, 2, __ATOMIC_RELEASE);
    cilk_sync;
    CHECK_EQ(shared, 1000 + N);
}

NOINLINE void raise_odd(struct tally *tally) {
    IN_ORDER {
        if (numbers[i] > tally->odd)
            tally->odd = numbers[i];
    }
}

//@ scenario: a_reducer_that_is_only_read_may_be_a_constant
SCENARIO(a_reducer_that_is_only_read_may_be_a_constant) {
    static const long constant[3] = {0, N, 0};
    struct tally *volatile tally = (struct tally *)constant;
    raise_odd(tally);
    CHECK_EQ(tally->odd, N);
}

NOINLINE void add_to_hidden(long value) { hidden += value; }
NOINLINE void add_by_steal(counter *sum) {
    FORCE_STEAL;
    *sum += 100;
}
NOINLINE void steal(void) { FORCE_STEAL; }

//@ scenario: calls_and_spawns_use_the_same_reducer
SCENARIO(calls_and_spawns_use_the_same_reducer) {
    IN_BOTH_STRANDS(IN_ORDER { hidden += 1, add_to_hidden(100); });
    CHECK_EQ(hidden, 2 * N * 101);

    counter called = 0, beside = 0, spawned = 0, nested = 0;
    IN_BOTH_STRANDS(IN_ORDER {
        called++, beside++;
        if (i % 50 == 7)
            add_by_steal(__builtin_addressof(called)), steal();
    });
    IN_BOTH_STRANDS(IN_ORDER {
        spawned++;
        if (i % 50 == 7) {
            gate g;
            STOLEN(cilk_spawn { spawned += held(g, 100); });
            CHECK_EQ(spawned, 0);
        }
    });
    IN_BOTH_STRANDS(IN_ORDER {
        nested++;
        cilk_for (int j = 0; j < 10; j++)
            nested += 10;
    });
    CHECK(called == 600 && beside == 200 && spawned == 600 && nested == 2 * N * 101);
}

static counter helped;
struct wide {
    long first, second, third;
};

static long help(counter *sum, long value) {
    long twice[2] = {value, value};
    if (value % 10 == 9)
        return 0;
    for (int k = 0; k < 2; k++)
        *sum += twice[k];
    return ++helped;
}
static long help_twice(counter *sum, long value) { return help(sum, value) && help(sum, 1); }
static void help_either(counter *sum, counter *other, long i) {
    if (i >= 30)
        sum = other;
    ++*sum;
}
static void help_with_copy(struct wide own) { helped += ++own.third; }
static void help_down(long depth);
static void help_again(long depth) { helped++, depth ? help_down(depth - 1) : (void)0; }
static void help_down(long depth) { help_again(depth), helped++; }

//@ scenario: a_helper_is_part_of_the_body
SCENARIO(a_helper_is_part_of_the_body) {
    counter sum = 0, early = 0, late = 0;
    IN_BOTH_STRANDS(IN_ORDER { seen[i] = help_twice(__builtin_addressof(sum), i), sum += 1000; });
    CHECK(sum == 2 * (2 * 4410 + 180 + 1000 * N) && helped == 360 && seen[8] == 1 && seen[9] == 0);
    IN_BOTH_STRANDS(IN_ORDER help_either(__builtin_addressof(early), __builtin_addressof(late), i););
    CHECK(early == 60 && late == 140);

    const struct wide wide = {0, 0, 1};
    helped = 0;
    IN_BOTH_STRANDS(IN_ORDER { help_with_copy(wide), help_down(4); });
    CHECK_EQ(helped, 2 * N * 12);
}

NOINLINE void count_above(struct tally *tally, struct tally **indirect, long limit) {
    IN_ORDER {
        if (numbers[i] > limit)
            tally->odd++, (*indirect)->all++;
    }
}

static struct tally *current;
NOINLINE void count_and_move(struct tally *next) {
    IN_ORDER {
        if (i == 30)
            current = next;
        current->all++;
    }
}

//@ scenario: a_key_may_be_invalid_or_may_change
SCENARIO(a_key_may_be_invalid_or_may_change) {
    struct tally first = {0}, second = {0}, *to = &first;
    IN_BOTH_STRANDS(count_above(NULL, NULL, N));
    IN_BOTH_STRANDS(count_above(to, &to, 89));
    CHECK(first.odd == 20 && first.all == 20);
    IN_BOTH_STRANDS((current = to, count_and_move(&second)));
    CHECK(first.all == 80 && second.all == 140);
}

union link {
    counter *to;
    long bits;
};

NOINLINE void add_through(union link *link, long step) {
    IN_ORDER { *link->to += step; }
}

//@ scenario: an_update_may_change_its_own_key
SCENARIO(an_update_may_change_its_own_key) {
    counter next = 0;
    union link link = {.to = (counter *)&link.bits};
    const long step = (long)__builtin_addressof(next) - (long)&link;
    add_through(&link, step);
    CHECK_EQ(next, (N - 1) * step);
}

static void zero_and_count(void *view) { *(long *)view = 0, made++; }
static void add_and_count(void *left, void *right) { add(left, right), merged++; }
static void copy_seen(void *view) { *(long *)view = seen[0]; }
static void take_right(void *left, void *right) { *(long *)left = *(long *)right; }

//@ scenario: a_view_is_made_when_it_would_have_been
SCENARIO(a_view_is_made_when_it_would_have_been) {
    long cilk_reducer(zero_and_count, add) counted = 0;
    long cilk_reducer(zero, add_and_count) reduced = 0;
    long cilk_reducer(zero, take_right) last = 5;
    long cilk_reducer(zero, take_right) cleared = 6;
    long cilk_reducer(copy_seen, take_right) seeded = 0;
    FORCE_STEAL;
    IN_ORDER {
        if (numbers[i] < 0)
            counted++, reduced++, last = i;
    }
    IN_ORDER {
        if (i == 20)
            cleared = 0;
    }
    IN_ORDER { seen[i] = 1000, seeded++; }
    cilk_sync;
    CHECK(made == 0 && merged == 0 && last == 5 && cleared == 0 && seeded == 1000 + N);
}

static void no_place(void *view) { *(long **)view = NULL; }
static void keep_larger_place(void *left, void *right) {
    long **earlier = left, **later = right;
    if (!*earlier || **later > **earlier)
        *earlier = *later;
}
static void leave_unset(void *view) { (void)view; }
static void keep_both_bits(void *left, void *right) { *(long *)left &= *(long *)right; }

//@ scenario: a_reduce_function_may_count_on_each_view_being_used
SCENARIO(a_reduce_function_may_count_on_each_view_being_used) {
    long *cilk_reducer(no_place, keep_larger_place) place = seen;
    long cilk_reducer(leave_unset, keep_both_bits) bits = -1;
    FORCE_STEAL;
    IN_ORDER {
        if (numbers[i] < 0)
            place = &numbers[i], bits = i;
    }
    cilk_sync;
    CHECK(place == seen && bits == -1);
}

//@ scenario: volatile_and_atomic_accesses_are_to_the_view
SCENARIO(volatile_and_atomic_accesses_are_to_the_view) {
    counter sum = 0;
    IN_BOTH_STRANDS(IN_ORDER {
        if (i % 2)
            sum += 1;
        __atomic_fetch_add(&sum, 100, __ATOMIC_RELAXED);
        *(volatile long *)&sum += 10000;
    });
    IN_BOTH_STRANDS({
        long *view = &exported;
        IN_ORDER {
            if (i % 2)
                exported += 1;
            __atomic_fetch_add(view, 100, __ATOMIC_RELAXED);
        }
    });
    CHECK(sum == 2 * 1010050 && exported == 2 * 10050);
}
