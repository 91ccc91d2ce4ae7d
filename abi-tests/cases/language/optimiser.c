/* What the optimiser must not assume of spawns, thread-locals and reducers, in C. */
#include <errno.h>
#include <malloc.h>

#include "language.h"

//@ keywords: cc16-O3 cc19-O2 cc19-opencilk30
//@ cflags: -fexceptions
//@ with: parts/plain.c
//@ forces steals
//@ workers: 3

inline __attribute__((always_inline)) long spawns_inline(long (*callee)(long), long value) {
    long result = cilk_spawn callee(value);
    cilk_sync;
    return result;
}

//@ scenario: an_inline_definition_may_spawn
SCENARIO(an_inline_definition_may_spawn) { CHECK_EQ(spawns_inline(opaque, 7), 7); }

/* ---- Thread-locals ---- */

/* For use within a region. The last strand to reach a sync goes on from it. */
void change_thread(void) {
    for (long first = thread_id(); thread_id() == first;) {
        FORCE_STEAL;
        linger();
        cilk_sync;
    }
}

static __thread long marks[2];

__attribute__((noinline, weak)) void set_errno(int value) { errno = value; }
__attribute__((noinline, weak)) long own_mark(void) { return marks[1]; }
__attribute__((noinline, weak, pure)) long pure_change(long value) { return change_thread(), value; }
__attribute__((noinline, weak, const)) long const_change(long value) { return change_thread(), value; }
NOINLINE long inferred_change(long value) { return const_change(value) + 1; }
int errno_after_a_change_of_thread(int value);

#define CHECK_RENEWED_AFTER(call)                                                                  \
    marks[1] = opaque(0) + marks[0];                                                               \
    marks[0] = call;                                                                               \
    marks[1] = __LINE__;                                                                           \
    CHECK_EQ(own_mark(), __LINE__)

//@ scenario: no_address_is_kept_across_a_call
SCENARIO(no_address_is_kept_across_a_call) {
    FORCE_STEAL;
    CHECK_RENEWED_AFTER(pure_change(1));
    CHECK_RENEWED_AFTER(const_change(2));
    CHECK_RENEWED_AFTER(inferred_change(3));
    marks[pure_change(1)] = -1;
    CHECK_EQ(own_mark(), -1);
    static __thread long others[2];
    long plain[2];
    for (long arm = 0; arm < 3; arm++)
        (arm == 0 ? plain : arm == 1 ? others : marks)[pure_change(1)] = arm + 7;
    CHECK(own_mark() == 9 && plain[1] == 7);
}

//@ scenario: nor_in_a_file_with_no_keyword
SCENARIO(nor_in_a_file_with_no_keyword) {
    FORCE_STEAL;
    CHECK_EQ(errno_after_a_change_of_thread(EDOM), EDOM);
}

/* ---- Reducers ---- */

static long seed, views_made;
static void plant(void *view) { *(long *)view = seed; }
static void count_view(void *view) { *(long *)view = 0, views_made++; }
static void keep_left(void *left, void *right) { (void)left, (void)right; }

//@ scenario: an_identity_function_reads_and_writes_in_order
SCENARIO(an_identity_function_reads_and_writes_in_order) {
    long cilk_reducer(plant, keep_left) planted = 0;
    long cilk_reducer(count_view, keep_left) counted = 0;
    FORCE_STEAL;
    seed = 5;
    long seen = planted;
    seed = views_made = 0;
    seen += counted;
    long made = views_made;
    cilk_sync;
    CHECK(seen == 5 && made == 1);
}

/* ---- Arrays of variable length ---- */

enum { ROUNDS = 200, BYTES = 50000 };

static long heap_in_use(void) { return (long)mallinfo2().uordblks; }

NOINLINE void check_array(gate g, const char *array, char value, int *finished) {
    await_gate(g);
    CHECK(array[0] == value && array[BYTES - 1] == value);
    count_up(finished);
}

//@ scenario: arrays_are_released_while_an_earlier_child_runs
SCENARIO(arrays_are_released_while_an_earlier_child_runs) {
    gate g = new_gate();
    cilk_spawn held(g, 0);
    long before = heap_in_use();
    for (int round = 0; round < ROUNDS; round++) {
        char array[opaque(BYTES)];
        opaque((long)array);
    }
    CHECK(heap_in_use() - before < 20 * BYTES);
    open_gate(g);
}

/* Each child reads its array only after the next iteration has filled one. */
//@ scenario: an_array_lasts_as_long_as_its_child
SCENARIO(an_array_lasts_as_long_as_its_child) {
    int finished = 0;
    gate g = new_gate();
    long before = heap_in_use();
    for (int round = 0; round < ROUNDS; round++) {
        char array[opaque(BYTES)];
        memset(array, round, sizeof array);
        open_gate(g);
        await_count(&finished, round);
        g = new_gate();
        cilk_spawn check_array(g, array, (char)round, &finished);
    }
    CHECK(heap_in_use() - before < 20 * BYTES);
    open_gate(g);
}
