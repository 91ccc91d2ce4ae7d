/* A spawn in C means what its serial statement does, wherever it stands and whatever it touches. */
#include <pthread.h>

#include "language.h"

//@ keywords: cc16-O0 cc16-debug cc19-O2 cc19-opencilk30
//@ forces steals

NOINLINE void keep(long *place, long value) { *place = value; }

//@ scenario: an_argument_an_arm_or_an_element
SCENARIO(an_argument_an_arm_or_an_element) {
    gate g, h = new_gate();
    long kept = 0, chosen[2], i = 0;
    STOLEN(keep(&kept, cilk_spawn held(g, 1)));
    STOLEN(chosen[i++] = opaque(1) ? cilk_spawn held(g, 2) : 0);
    chosen[i++] = opaque(0) ? cilk_spawn held(g, 0) : 3;
    STOLEN(long nested = opaque(0) ? 0 : opaque(1) ? cilk_spawn held(g, 4) : cilk_spawn held(g, 0));
    STOLEN(opaque(1) ? cilk_spawn await_gate(g) : linger());
    STOLEN(int cast = cilk_spawn(int) held(g, 5));
    g = new_gate();
    long elements[4] = {cilk_spawn held(g, 6), (open_gate(g), 7), [3] = cilk_spawn held(h, 8)};
    CHECK(i == 2 && elements[1] == 7 && elements[2] == 0);
    open_gate(h);
    cilk_sync;
    CHECK(kept == 1 && chosen[0] == 2 && chosen[1] == 3 && nested == 4 && cast == 5);
    CHECK(elements[0] == 6 && elements[3] == 8);
}

typedef long pair __attribute__((vector_size(16)));

NOINLINE pair pair_of(gate g, long value) { return (pair){held(g, value), value}; }

static struct {
    bool truth : 1;
    int low : 3, high : 4;
} nibbles;

NOINLINE int raise_high(gate g) { return nibbles.high += held(g, 1); }

//@ scenario: a_destination_keeps_its_alignment_and_its_neighbours
SCENARIO(a_destination_keeps_its_alignment_and_its_neighbours) {
    gate g;
    _Alignas(16) static struct __attribute__((packed)) {
        char tag;
        pair both;
    } packed;
    __typeof__(packed) *unknown = (void *)opaque((long)&packed);
    pair lanes = {0, 0};
    int lane = 0;
    STOLEN(unknown->both = cilk_spawn pair_of(g, 1));
    STOLEN(nibbles.low = cilk_spawn raise_high(g));
    cilk_sync;
    STOLEN(nibbles.truth = cilk_spawn raise_high(g));
    STOLEN(lanes[lane++] = cilk_spawn held(g, 4));
    CHECK_EQ(lane, 1);
    cilk_sync;
    STOLEN(lanes[2 - lane] = opaque(1) ? cilk_spawn held(g, 5) : 0);
    cilk_sync;
    CHECK(packed.both[1] == 1 && lanes[0] == 4 && lanes[1] == 5);
    CHECK(nibbles.truth && nibbles.low == 1 && nibbles.high == 2);
}

NOINLINE _Complex double imaginary(gate g) { return __builtin_complex(0.0, (double)held(g, 1)); }

//@ scenario: a_complex_destination_is_the_parents_to_find
SCENARIO(a_complex_destination_is_the_parents_to_find) {
    gate g;
    _Complex double wide[2] = {0}, *next = wide;
    _Complex float narrow[2] = {0};
    int count = 0;
    STOLEN(*next++ = cilk_spawn imaginary(g));
    CHECK(next == wide + 1);
    STOLEN(narrow[count++] = cilk_spawn imaginary(g));
    CHECK_EQ(count, 1);
    STOLEN(__real__ narrow[count++] = cilk_spawn held(g, 2));
    CHECK_EQ(count, 2);
    cilk_sync;
    CHECK(__imag__ wide[0] == 1 && __imag__ narrow[0] == 1 && __real__ narrow[1] == 2);
}

static void try(gate g, long *place) { store_held(g, place, 1); }
static void mutable(gate g, long *place) { store_held(g, place, 2); }

//@ scenario: an_expression_is_not_taken_for_a_declaration
SCENARIO(an_expression_is_not_taken_for_a_declaration) {
    gate g;
    long cells[4] = {0}, *typename = cells;
    int count = 0;
    STOLEN(cilk_spawn try(g, (linger(), cells + count++)));
    CHECK_EQ(count, 1);
    STOLEN(cilk_spawn mutable(g, (linger(), cells + count++)));
    CHECK_EQ(count, 2);
    cilk_sync;
    STOLEN(typename[count++] = cilk_spawn held(g, 3));
    CHECK_EQ(count, 3);
    STOLEN(_Generic(count, int: cells[count++]) = cilk_spawn held(g, 4));
    CHECK_EQ(count, 4);
    cilk_sync;
    CHECK(cells[0] == 1 && cells[1] == 2 && cells[2] == 3 && cells[3] == 4);
}

//@ scenario: no_child_stores_the_zeroes_after_its_element
SCENARIO(no_child_stores_the_zeroes_after_its_element) {
    FORCE_STEAL;
    struct {
        int bits : 4;
        long next;
    } both = {.bits = cilk_spawn usleep(20000)};
    both.next = 5;
    cilk_sync;
    CHECK(both.bits == 0 && both.next == 5);
}

struct big {
    long words[5];
};

NOINLINE long difference(gate g, struct big b, struct big c) { return held(g, b.words[0] - c.words[0]); }

static long calls;

NOINLINE long *next_slowly(long *all) { return linger(), linger(), all + calls++; }

//@ scenario: the_parent_evaluates_every_argument
SCENARIO(the_parent_evaluates_every_argument) {
    gate g;
    struct big b = {{5}}, c = {{2}};
    struct {
        void (*run)(gate, long *, long);
    } jobs[] = {{store_held}}, *job = jobs;
    long all[2];
    STOLEN(long apart = cilk_spawn difference(g, b, c));
    STOLEN(cilk_spawn job++->run(g, next_slowly(all), 1));
    CHECK(job == jobs + 1 && calls == 1);
    cilk_spawn memcpy(next_slowly(all), &(long){2}, sizeof(long));
    CHECK_EQ(calls, 2);
    long spare[4];
    cilk_spawn __extension__ keep(&*next_slowly(spare), 0);
    CHECK_EQ(calls, 3);
    keep(next_slowly(spare), cilk_spawn strlen("no call is left of this"));
    CHECK_EQ(calls, 4);
    cilk_sync;
    CHECK(apart == 3 && all[0] == 1 && all[1] == 2);
}

NOINLINE char *spelled(gate g, char *buffer, long number) {
    sprintf(buffer, "<%ld>", held(g, number));
    return buffer;
}

NOINLINE void copy_held(gate g, long *to, const long *from) { await_gate(g), *to = *from; }

//@ scenario: a_compound_literal_or_an_alloca_lasts
SCENARIO(a_compound_literal_or_an_alloca_lasts) {
    gate g;
    long copies[3];
    char *second;
    STOLEN(char *first = cilk_spawn spelled(g, (char[32]){0}, 1));
    char *third = cilk_spawn spelled(0, __builtin_alloca(opaque(32)), 3);
    STOLEN(second = cilk_spawn spelled(g, (char[32]){0}, 2));
    // Each of these is read after the next has been made.
    g = new_gate();
    for (long i = 0; i < 3; i++) {
        if (i == 1)
            open_gate(g);
        cilk_spawn copy_held(g, &copies[i], &(long){i});
    }
    cilk_sync;
    CHECK_TEXT(first, "<1>");
    CHECK_TEXT(second, "<2>");
    CHECK_TEXT(third, "<3>");
    CHECK(copies[0] == 0 && copies[1] == 1 && copies[2] == 2);
}

//@ scenario: each_turn_of_a_loop_without_braces_has_its_own_literal
//@ workers: 4 8
SCENARIO(each_turn_of_a_loop_without_braces_has_its_own_literal) {
    long copies[2];
    gate g = new_gate();
    for (long i = 0; i < 2; i++)
        cilk_spawn copy_held(g, &copies[i], &(long){i});
    open_gate(g);
    cilk_sync;
    CHECK(copies[0] == 0 && copies[1] == 1);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define LOCKED(...) (pthread_mutex_lock(&lock), __VA_ARGS__, pthread_mutex_unlock(&lock))

//@ scenario: a_local_under_a_lock_is_not_copied
SCENARIO(a_local_under_a_lock_is_not_copied) {
    int by_parent = 0, by_sibling = 0, seen[2], done = 0;
    gate g = new_gate();
    cilk_spawn { await_gate(g), LOCKED(seen[0] = by_parent); }
    LOCKED(by_parent = 1);
    open_gate(g);
    cilk_sync;

    // The child has read this one before, when no lock was needed.
    int twice = opaque(0), before, after, has_read = 0;
    g = new_gate();
    cilk_spawn { before = twice, count_up(&has_read), await_gate(g), LOCKED(after = twice); }
    await_count(&has_read, 1), LOCKED(twice = 3), open_gate(g);
    cilk_sync;
    CHECK(before == 0 && after == 3);

    gate h = new_gate();
    cilk_spawn { await_gate(h), LOCKED(by_sibling = 2), count_up(&done); }
    cilk_for (int i = 1; i < 2; i++)
        open_gate(h), await_count(&done, 1), LOCKED(seen[i] = by_sibling);
    cilk_sync;
    CHECK(seen[0] == 1 && seen[1] == 2);
}

NOINLINE long leave_scope(int way, long *outer, long *inner) {
    gate last = new_gate(), g;
    cilk_spawn store_held(last, outer, 1);
    for (int turn = 0; turn < 1; turn++) {
        cilk_scope {
            STOLEN(cilk_spawn store_held(g, inner, 2));
            if (way == 0)
                break;
            if (way == 1)
                goto out;
            if (way == 2)
                return open_gate(last), 7;
        }
    }
out:
    CHECK(*inner == 2 && *outer == 0);
    open_gate(last);
    return 7;
}

//@ scenario: a_jump_from_a_scope_leaves_earlier_children_running
//@ workers: 3 8
SCENARIO(a_jump_from_a_scope_leaves_earlier_children_running) {
    for (int way = 0; way < 4; way++) {
        long outer = 0, inner = 0;
        CHECK(leave_scope(way, &outer, &inner) == 7 && outer == 1 && inner == 2);
    }
}

//@ scenario: a_jump_in_a_list_or_after_an_attribute_syncs
SCENARIO(a_jump_in_a_list_or_after_an_attribute_syncs) {
    gate g;
    long cell = 0;
    cilk_scope {
        STOLEN(cilk_spawn store_held(g, &cell, 1));
        long list[] = {({
            if (opaque(1))
                goto listed;
            0;
        })};
        keep(list, 0);
    }
listed:
    CHECK_EQ(cell, 1);
    cilk_scope {
        STOLEN(cilk_spawn store_held(g, &cell, 2));
    spare:
        __attribute__((unused)) goto indirectgoto;
    }
// clang has a block of this name.
indirectgoto:
    CHECK_EQ(cell, 2);
}

//@ scenario: a_pragma_stays_before_its_statement
SCENARIO(a_pragma_stays_before_its_statement) {
#pragma clang fp contract(off)
    gate g = cilk_spawn new_gate();
    cilk_sync;
#pragma pack(push, 1)
    long first = cilk_spawn held(g, 1), second = 2;
#pragma pack(pop)
    open_gate(g);
    cilk_sync;
    CHECK(first + second == 3 && _Alignof(struct { long word; }) == _Alignof(long));
}

NOINLINE long tail_call(long n) {
    long half = cilk_spawn opaque(n / 2);
    cilk_sync;
    __attribute__((musttail)) return opaque(half);
}

//@ scenario: a_tail_call_is_a_call
SCENARIO(a_tail_call_is_a_call) {
    FORCE_STEAL;
    CHECK_EQ(tail_call(6), 3);
}

struct flexible {
    long count, items[];
};

NOINLINE void *rows_of(gate g, long columns) { return calloc(held(g, 2), columns * sizeof(long)); }

//@ scenario: types_that_cannot_be_captured
SCENARIO(types_that_cannot_be_captured) {
    gate g;
    struct flexible list = {3};
    STOLEN(long count = cilk_spawn held(g, list.count));
    STOLEN(ssize_t(*rows)[list.count] = cilk_spawn rows_of(g, 3));
    CHECK_EQ(sizeof *rows, 3 * sizeof(long));
    cilk_sync;
    CHECK(count == 3 && rows[1][2] == 0);
    free(rows);
}

#ifdef __x86_64__
typedef long four __attribute__((vector_size(32)));

NOINLINE __attribute__((target("avx"))) four doubled(four x) { return x + x; }

NOINLINE __attribute__((target("avx"))) void double_all(four *all) {
    cilk_for (int i = 0; i < 2; i++)
        all[i] = cilk_spawn doubled(all[i]);
}
#endif

//@ scenario: a_task_has_its_functions_target
SCENARIO(a_task_has_its_functions_target) {
    FORCE_STEAL;
#ifdef __x86_64__
    four all[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    if (__builtin_cpu_supports("avx")) {
        double_all(all);
        CHECK_EQ(all[1][3], 16);
    }
#endif
}
