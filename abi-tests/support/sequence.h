/* A reducer that is sensitive to order, and that counts its views. */
#ifndef SUPPORT_SEQUENCE_H
#define SUPPORT_SEQUENCE_H

#include "case.h"

/* A polynomial hash of a list of numbers. Joining is associative and not commutative. */
typedef struct {
    uint64_t hash, scale, length;
} sequence;

#define EMPTY_SEQUENCE {0, 1, 0}

HELPER int views_made, views_reduced;

HELPER void sequence_join(sequence *left, sequence right) {
    left->hash = left->hash * right.scale + right.hash;
    left->scale *= right.scale;
    left->length += right.length;
}

HELPER void sequence_push(sequence *list, uint64_t value) {
    sequence one = {value + 1, 0x9e3779b97f4a7c15, 1};
    sequence_join(list, one);
}

HELPER void sequence_identity(void *view) {
    sequence empty = EMPTY_SEQUENCE;
    CHECK_EQ((uintptr_t)view % 64, 0);
    *(sequence *)view = empty;
    ADD(views_made, 1);
}

HELPER void sequence_reduce(void *left, void *right) {
    /* A scale is odd until its view is reduced away. */
    CHECK(((sequence *)left)->scale & ((sequence *)right)->scale & 1);
    sequence_join((sequence *)left, *(sequence *)right);
    ((sequence *)right)->scale = 0;
    ADD(views_reduced, 1);
}

/* Checks that a list is 0, 1, ... count - 1. */
#define CHECK_COUNTS_TO(list, count)                                                               \
    do {                                                                                           \
        sequence serial = EMPTY_SEQUENCE;                                                          \
        for (int next = 0; next < (count); next++)                                                 \
            sequence_push(&serial, next);                                                          \
        CHECK_EQ((list).length, serial.length);                                                    \
        CHECK_EQ((list).hash, serial.hash);                                                        \
    } while (0)

/* The rest is for cases that are lowered by hand. */
#ifndef SUPPORT_LANGUAGE_H

#define REGISTER_SEQUENCE(key) CILK_REGISTER(key, sequence_identity, sequence_reduce)
#define SEQUENCE_VIEW(key) CILK_VIEW(key, sequence_identity, sequence_reduce)

NOINLINE void emit(sequence *key, uint64_t value) { sequence_push(SEQUENCE_VIEW(key), value); }

CILK_TASK(emit_when_stolen, (gate, g), (sequence *, key), (int, value)) {
    await_gate(g);
    emit(key, value);
}

/* Emits `first` and the numbers after it, two for each of `steals` stolen spawns. */
HELPER void emit_across_steals(sequence *key, int first, int steals) {
    CILK_FRAME;
    for (int i = 0; i < steals; i++) {
        SPAWN_AND_BE_STOLEN(emit_when_stolen, key, first + 2 * i);
        emit(key, first + 2 * i + 1);
    }
    CILK_SYNC;
    CILK_LEAVE;
}

#endif
#endif
