/* Cilk Plus's reducers in C. */
#include <caracal/parallel.h>
#include <cilk/reducer_max.h>
#include <cilk/reducer_min.h>
#include <cilk/reducer_opadd.h>
#include <cilk/reducer_opand.h>
#include <cilk/reducer_opmul.h>
#include <cilk/reducer_opor.h>
#include <cilk/reducer_opxor.h>

#include "headers.h"

//@ headers: gcc-O0 gcc-O2 gcc-O3 clang16-O3 clang19-O0 clang19-O2
//@ forces steals

typedef void (*step)(void *reducers, int i);

CARACAL_TASK(step_late, (gate, g), (step, run), (void *, reducers), (int, i)) {
    await_gate(g);
    run(reducers, i);
}

/* Steps 0 to 11. Each odd one is in a stolen continuation, and runs before the even one below it. */
static void in_stolen_strands(step run, void *reducers) {
    CARACAL_SCOPE {
        for (int i = 0; i < 12; i += 2) {
            gate g = new_gate();
            CARACAL_SPAWN(step_late, g, run, reducers, i);
            run(reducers, i + 1);
            open_gate(g);
        }
    }
}

static const int heights[12] = {5, 7, 6, 2, 9, 2, 9, 3, 2, 9, 4, 2};

static CILK_C_REDUCER_OPADD(sum, long, 100);
static CILK_C_REDUCER_OPMUL(product, double, 3);
static CILK_C_REDUCER_OPAND(cleared, ushort, 0x7fff);
static CILK_C_REDUCER_OPOR(marked, ulonglong, 1ull << 40);
static CILK_C_REDUCER_OPXOR(flipped, uchar, 0x80);
static CILK_C_REDUCER_MIN(least, int, INT_MAX);
static CILK_C_REDUCER_MAX(greatest, longdouble, -50);
static CILK_C_REDUCER_MIN_INDEX(lowest, uint, UINT_MAX);
static CILK_C_REDUCER_MAX_INDEX(highest, float, -50);

static void update_all(void *unused, int i) {
    CHECK((&REDUCER_VIEW(sum) == &sum.value) == (i == 0) && !unused);
    REDUCER_VIEW(sum) += i;
    REDUCER_VIEW(product) *= 2;
    REDUCER_VIEW(cleared) &= ~(1 << i);
    REDUCER_VIEW(marked) |= 1u << i;
    REDUCER_VIEW(flipped) ^= heights[i];
    CILK_C_REDUCER_MIN_CALC(least, heights[i]);
    CILK_C_REDUCER_MAX_CALC(greatest, -heights[i]);
    CILK_C_REDUCER_MIN_INDEX_CALC(lowest, i, heights[i]);
    CILK_C_REDUCER_MAX_INDEX_CALC(highest, i, heights[i] - 20);
}

//@ scenario: globals_need_no_registration_and_ties_go_to_the_first
SCENARIO(globals_need_no_registration_and_ties_go_to_the_first) {
    in_stolen_strands(update_all, NULL);
    CHECK(sum.value == 166 && product.value == 3 * 4096);
    CHECK(cleared.value == 0x7000 && marked.value == (1ull << 40) + 0xfff);
    CHECK_EQ(flipped.value, 0x80 ^ 5 ^ 7 ^ 6 ^ 9 ^ 3 ^ 4);
    CHECK(least.value == 2 && greatest.value == -2);
    CHECK(lowest.value.index == 3 && lowest.value.value == 2);
    CHECK(REDUCER_VIEW(highest).index == 4 && REDUCER_VIEW(highest).value == -11);
}

static void add_step(void *total, int i) {
    REDUCER_VIEW(*(CILK_C_REDUCER_OPADD_TYPE(int) *)total) += i;
}

//@ scenario: a_local_in_a_stolen_strand_can_be_read_after_it_is_unregistered
//@ workers: 3
SCENARIO(a_local_in_a_stolen_strand_can_be_read_after_it_is_unregistered) {
    CARACAL_SCOPE {
        FORCE_STEAL;
        for (int outer = 0; outer < 2; outer++) {
            CILK_C_REDUCER_OPADD(total, int, 1);
            for (int round = 1; round <= 2; round++) {
                CILK_C_REGISTER_REDUCER(total);
                in_stolen_strands(add_step, &total);
                CILK_C_UNREGISTER_REDUCER(total);
                CHECK_EQ(REDUCER_VIEW(total), 1 + 66 * round);
                CHECK_EQ(total.value, 1 + 66 * round);
            }
        }
    }
}

typedef struct {
    _Alignas(128) char letters[16];
} word;
typedef CILK_C_DECLARE_REDUCER(word) word_reducer;
static void *expected_reducer;
static int started, destroyed;

static void start_word(void *reducer, void *view) {
    CHECK(reducer == expected_reducer && (uintptr_t)view % 128 == 0);
    ((word *)view)->letters[0] = 0;
    ADD(started, 1);
}

static void join_words(void *reducer, void *left, void *right) {
    CHECK(reducer == expected_reducer);
    strcat(((word *)left)->letters, ((word *)right)->letters);
}

static void destroy_word(void *reducer, void *view) {
    CHECK(reducer == expected_reducer && ((word *)view)->letters[0] > 'a');
    ADD(destroyed, 1);
}

static void spell(void *reducer, int i) {
    strcat(REDUCER_VIEW(*(word_reducer *)reducer).letters, (char[]){(char)('a' + i), 0});
}

//@ scenario: a_programs_own_callbacks_get_the_reducer_and_keep_the_order
SCENARIO(a_programs_own_callbacks_get_the_reducer_and_keep_the_order) {
    word_reducer text = CILK_C_INIT_REDUCER(word, join_words, start_word, destroy_word, {">"});
    expected_reducer = &text;
    CILK_C_REGISTER_REDUCER(text);
    in_stolen_strands(spell, &text);
    CILK_C_UNREGISTER_REDUCER(text);
    CHECK_TEXT(text.value.letters, ">abcdefghijkl");
    CHECK(started == 6 && destroyed == 6);
}

//@ scenario: a_null_destroy_callback_means_none
SCENARIO(a_null_destroy_callback_means_none) {
    word_reducer text = CILK_C_INIT_REDUCER(word, join_words, start_word, NULL, {">"});
    expected_reducer = &text;
    CILK_C_REGISTER_REDUCER(text);
    in_stolen_strands(spell, &text);
    CILK_C_UNREGISTER_REDUCER(text);
    CHECK_TEXT(text.value.letters, ">abcdefghijkl");
}

//@ scenario: a_null_reduce_callback_is_an_error_once_it_is_needed
//@ signal: SIGABRT
//@ stderr contains: reduce or identity callback is null
SCENARIO(a_null_reduce_callback_is_an_error_once_it_is_needed) {
    word_reducer text = CILK_C_INIT_REDUCER(word, NULL, start_word, NULL, {">"});
    CILK_C_REGISTER_REDUCER(text);
    spell(&text, 0);
    CHECK_TEXT(text.value.letters, ">a");
    in_stolen_strands(spell, &text);
}
