/* Spawn, sync, parallel loops and reducers for C, under gcc, clang or OpenCilk.
 * Link with -lopencilk. docs/headers.md is the manual.
 *
 *     static long fib(int n);
 *     CARACAL_TASK(fib_into, (long *, result), (int, n)) { *result = fib(n); }
 *
 *     static long fib(int n) {
 *         if (n < 2)
 *             return n;
 *         long x, y;
 *         CARACAL_SCOPE {
 *             CARACAL_SPAWN(fib_into, &x, n - 1);
 *             y = fib(n - 2);
 *         }
 *         return x + y;
 *     }
 *
 *   CARACAL_TASK(name, (type, param)...) {}         defines something to spawn; up to 12 parameters
 *   CARACAL_SCOPE {}                                waits for its spawns, however it is left
 *   CARACAL_SPAWN(name, args...);                   only in a scope; the arguments are copied first
 *   CARACAL_SYNC;                                   only in a scope; waits for its spawns so far
 *
 *   CARACAL_LOOP(name, index, (type, param)...) {}  defines one iteration; the index is an int64_t
 *   CARACAL_FOR(name, begin, end, args...);         runs them all and waits; needs no scope
 *   CARACAL_FOR_GRAIN(name, grain, begin, end, args...);     at most `grain` iterations a piece
 *
 *   CARACAL_REDUCER(name, type, identity, reduce);  defines the type `name`, and for it
 *       name_open(&r)   starts at the identity
 *       name_view(&r)   points at this strand's view, until its next spawn or sync
 *       name_close(&r)  points at the result; waits if earlier children are still running
 *
 * `break` and `continue` in a scope leave the scope. Declare what children point at before the
 * scope, and variable-length arrays too.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_PARALLEL_H
#define CARACAL_PARALLEL_H

#ifdef __cplusplus
#error "caracal/parallel.h is for C; include caracal/parallel.hpp"
#endif

#include "detail/params.h"
#include "detail/stub_check.h"
#include "detail/view.h"
#ifndef __cilk
#include "detail/arrays.h"
#include "detail/loop.h"
#include "detail/tied.h"
#endif
#include "detail/checked_steps.h"

/* A task's body takes a leading dummy, so that its own parameters may be none. */
#define CARACAL_TASK_BODY(...)                                                                     \
    static inline void CARACAL_PART(_caracal_body, __VA_ARGS__)(                                   \
        __attribute__((unused)) int caracal_dummy CARACAL_PARAMS(__VA_ARGS__))

/* Spawning a task passes its name along with its arguments. The name is a constant, which makes
 * it an error to call a task or to spawn something else. */
#define CARACAL_TASK_NAME(...) enum { CARACAL_HEAD(__VA_ARGS__) }

#ifdef __cilk

/* The loop is inside, because nothing may jump out of a scope. */
#define CARACAL_SCOPE _Cilk_scope for (int caracal_scope = 1; caracal_scope; caracal_scope = 0)

#define CARACAL_TASK(...)                                                                          \
    CARACAL_TASK_NAME(__VA_ARGS__);                                                                \
    CARACAL_TASK_BODY(__VA_ARGS__)

#define CARACAL_SPAWN(...)                                                                         \
    do {                                                                                           \
        (void)caracal_scope;                                                                       \
        _Cilk_spawn CARACAL_PART(_caracal_body, __VA_ARGS__)(__VA_ARGS__);                         \
    } while (0)

#define CARACAL_SYNC                                                                               \
    do {                                                                                           \
        (void)caracal_scope;                                                                       \
        _Cilk_sync;                                                                                \
    } while (0)

#else

struct caracal_scope_frame {
    struct caracal_frame frame;
    uintptr_t base;
};

CARACAL_INLINE void caracal_end_scope(struct caracal_scope_frame *scope) {
    caracal_leave_scope(&scope->frame, &scope->base);
}

#define CARACAL_SCOPE                                                                              \
    for (struct caracal_scope_frame caracal_own __attribute__((cleanup(caracal_end_scope))),       \
         *caracal_scope = (CARACAL_ENTER(&caracal_own.frame, &caracal_own.base), &caracal_own);    \
         caracal_scope; caracal_scope = NULL)

/* Its memory would be on a stack that the sync frees. A scope hides this declaration. */
void caracal_own(void);
#define __builtin_alloca(size)                                                                     \
    __builtin_alloca((size) + __extension__({                                                      \
        _Static_assert(__builtin_types_compatible_p(__typeof__(caracal_own), void(void)),          \
                       CARACAL_MISPLACED_ALLOCA);                                                  \
        0;                                                                                         \
    }))

/* The child copies its arguments to its own stack before the push lets the parent move on. */
#define CARACAL_TASK(...)                                                                          \
    CARACAL_TASK_NAME(__VA_ARGS__);                                                                \
    CARACAL_TASK_BODY(__VA_ARGS__);                                                                \
    struct CARACAL_PART(_caracal_pack, __VA_ARGS__) {                                              \
        CARACAL_FIELDS(__VA_ARGS__)                                                                \
    };                                                                                             \
    static __attribute__((noinline, unused)) int CARACAL_PART(_caracal_tied, __VA_ARGS__)(         \
        struct caracal_frame * parent, void *arguments) {                                          \
        typedef struct CARACAL_PART(_caracal_pack, __VA_ARGS__) pack;                              \
        pack caracal_pack = *(pack *)arguments;                                                    \
        if (parent)                                                                                \
            return caracal_spawn_tied(parent, CARACAL_PART(_caracal_tied, __VA_ARGS__),            \
                                      &caracal_pack);                                              \
        CARACAL_PART(_caracal_body, __VA_ARGS__)(0 CARACAL_UNPACKED(__VA_ARGS__));                 \
        return 0;                                                                                  \
    }                                                                                              \
    static inline int CARACAL_PART(_caracal_child, __VA_ARGS__)(struct caracal_frame * parent,     \
                                                                void *arguments) {                 \
        typedef struct CARACAL_PART(_caracal_pack, __VA_ARGS__) pack;                              \
        if (CARACAL_IS_TIED)                                                                       \
            return CARACAL_PART(_caracal_tied, __VA_ARGS__)(parent, arguments);                    \
        __attribute__((unused)) pack caracal_pack = *(pack *)arguments;                            \
        caracal_push(parent);                                                                      \
        CARACAL_PART(_caracal_body, __VA_ARGS__)(0 CARACAL_UNPACKED(__VA_ARGS__));                 \
        caracal_pop(parent, NULL);                                                                 \
        return 0;                                                                                  \
    }                                                                                              \
    CARACAL_INLINE void CARACAL_PART(_caracal_spawn, __VA_ARGS__)(                                 \
        struct caracal_scope_frame * caracal_in, int caracal_dummy CARACAL_PARAMS(__VA_ARGS__)) {  \
        struct caracal_frame *const caracal_parent = &caracal_in->frame;                           \
        CARACAL_MEASURE(spawn, caracal_parent);                                                    \
        if (caracal_should_expose() && caracal_is_stack_pointer(&caracal_in->base)) {              \
            struct CARACAL_PART(_caracal_pack, __VA_ARGS__)                                        \
                caracal_pack = {0 CARACAL_NAMES(__VA_ARGS__)};                                     \
            caracal_rt_save_and_call(caracal_parent, &caracal_pack,                                \
                                     CARACAL_PART(_caracal_child, __VA_ARGS__),                    \
                                     caracal_headroom());                                          \
            caracal_note_stack_pointer(&caracal_in->base);                                         \
        } else {                                                                                   \
            CARACAL_PART(_caracal_body, __VA_ARGS__)(caracal_dummy CARACAL_NAMES(__VA_ARGS__));    \
        }                                                                                          \
        CARACAL_MEASURE(return, caracal_parent);                                                   \
    }                                                                                              \
    CARACAL_TASK_BODY(__VA_ARGS__)

#define CARACAL_SPAWN(...)                                                                         \
    (CARACAL_MEASURE_SITE(caracal_scope)                                                           \
         CARACAL_PART(_caracal_spawn, __VA_ARGS__)(caracal_scope, __VA_ARGS__))
#define CARACAL_SYNC caracal_sync_scope(&caracal_scope->frame, &caracal_scope->base)

#endif

/* ---- Loops ---- */

struct caracal_loop {
    void (*run)(const void *arguments, uint64_t begin, uint64_t end);
    const void *arguments;
    uint64_t given; /* the program's grain, or 0 */
    uint64_t grain; /* for a tree of spawns */
};

/* Where the library does not run the loop, spawns the lower half and keeps the upper, as OpenCilk does. */
CARACAL_TASK(caracal_split, (const struct caracal_loop *, loop), (uint64_t, begin), (uint64_t, end)) {
    CARACAL_SCOPE {
#ifndef __cilk
        caracal_mark_as_loop(&caracal_scope->frame, (uintptr_t)loop->run);
        if (end - begin > loop->grain &&
            caracal_share_loop(loop->run, loop->arguments, begin, end, loop->given))
            break;
#endif
        while (end - begin > loop->grain) {
            uint64_t middle = begin + (end - begin) / 2;
            CARACAL_SPAWN(caracal_split, loop, begin, middle);
            begin = middle;
        }
        loop->run(loop->arguments, begin, end);
    }
}

/* Fills in the loop's grain, runs what is too short to share, and gives the rest's beginning. Inlined, this
 * slowed the serial loop beside it by a sixth, for 64 iterations under clang. */
static __attribute__((noinline, unused)) uint64_t caracal_start_loop(struct caracal_loop *loop, uint64_t begin,
                                                                     uint64_t end) {
    if (loop->given)
        return begin;
    loop->grain = caracal_grain(end - begin, CARACAL_LOOP_WORKERS(__cilkrts_get_nworkers()));
#ifndef __cilk
    begin += caracal_run_if_short(loop->run, loop->arguments, begin, end);
#endif
    return begin;
}

/* It is inline so that a trace names the user's function. */
CARACAL_INLINE void caracal_run_loop(void (*run)(const void *, uint64_t, uint64_t), const void *arguments,
                                     uint64_t begin, uint64_t end, uint64_t given) {
#ifdef CARACAL_CHECKS_RACES
    (void)given, caracal_check_loop(run, arguments, begin, end);
#else
    struct caracal_loop loop = {run, arguments, given, given};
    begin = caracal_start_loop(&loop, begin, end);
    if (begin != end)
        caracal_split_caracal_body(0, &loop, begin, end);
#endif
}

#ifdef __cilk
#define CARACAL_IS_PLAIN_LOOP(piece, count) 0
#else
#define CARACAL_IS_PLAIN_LOOP(piece, count) caracal_is_plain_loop(piece, count)
#endif

/* Here the index is the head of the list of pairs. */
#define CARACAL_LOOP(name, ...)                                                                    \
    CARACAL_ITERATION(name, __VA_ARGS__);                                                          \
    struct name##_caracal_pack {                                                                   \
        CARACAL_FIELDS(__VA_ARGS__)                                                                \
    };                                                                                             \
    static inline void name##_caracal_piece(const void *arguments, uint64_t from, uint64_t to) {   \
        typedef const struct name##_caracal_pack pack;                                             \
        __attribute__((unused)) pack caracal_pack = *(pack *)arguments;                            \
        CARACAL_UNROLLED                                                                           \
        for (int64_t begin = (int64_t)from, end = (int64_t)to; begin < end; begin++)               \
            name##_caracal_iteration(begin CARACAL_UNPACKED(__VA_ARGS__));                         \
    }                                                                                              \
    CARACAL_INLINE void name##_caracal_for(uint64_t caracal_given, int64_t caracal_begin,          \
                                           int64_t caracal_end CARACAL_PARAMS(__VA_ARGS__)) {      \
        if (caracal_begin >= caracal_end)                                                          \
            return;                                                                                \
        if (!caracal_given &&                                                                      \
            CARACAL_IS_PLAIN_LOOP(name##_caracal_piece,                                            \
                                  (uint64_t)caracal_end - (uint64_t)caracal_begin)) {              \
            for (; caracal_begin < caracal_end; caracal_begin++)                                   \
                name##_caracal_iteration(caracal_begin CARACAL_NAMES(__VA_ARGS__));                \
        } else {                                                                                   \
            struct name##_caracal_pack caracal_pack = {0 CARACAL_NAMES(__VA_ARGS__)};              \
            caracal_run_loop(name##_caracal_piece, &caracal_pack, (uint64_t)caracal_begin,         \
                             (uint64_t)caracal_end, caracal_given);                                \
        }                                                                                          \
    }                                                                                              \
    CARACAL_ITERATION(name, __VA_ARGS__)

#define CARACAL_ITERATION(name, ...)                                                               \
    static inline void name##_caracal_iteration(                                                   \
        __attribute__((unused)) int64_t CARACAL_HEAD(__VA_ARGS__) CARACAL_PARAMS(__VA_ARGS__))

#define CARACAL_FOR(name, ...) CARACAL_MEASURE_LOOP(name##_caracal_for(0, __VA_ARGS__))
#define CARACAL_FOR_GRAIN(name, ...) CARACAL_MEASURE_LOOP(name##_caracal_for(__VA_ARGS__))

/* ---- Reducers ---- */

/* `void identity(type *view)` initialises a view. `void reduce(type *left, type *right)` folds
 * the later view into the earlier one, and releases whatever the later one owns. */
#define CARACAL_REDUCER(name, type, identity, reduce)                                              \
    typedef __typeof__(type) name##_caracal_value;                                                 \
    typedef struct name {                                                                          \
        name##_caracal_value caracal_leftmost;                                                     \
    } name;                                                                                        \
    static inline void name##_caracal_identity(void *caracal_new) {                                \
        identity((name##_caracal_value *)caracal_new);                                             \
    }                                                                                              \
    static inline void name##_caracal_reduce(void *caracal_left, void *caracal_right) {            \
        reduce((name##_caracal_value *)caracal_left, (name##_caracal_value *)caracal_right);       \
    }                                                                                              \
    CARACAL_TRIAL(name##_caracal_trial, name##_caracal_identity, sizeof(struct name))              \
    CARACAL_INLINE void name##_open(struct name *caracal_key) {                                    \
        name##_caracal_identity(caracal_key);                                                      \
        __cilkrts_reducer_register_64(caracal_key, sizeof *caracal_key, name##_caracal_identity,   \
                                      name##_caracal_reduce);                                      \
    }                                                                                              \
    CARACAL_INLINE name##_caracal_value *name##_view(struct name *caracal_key) {                   \
        return (name##_caracal_value *)caracal_tried_view(                                         \
            name##_caracal_trial, caracal_key, sizeof *caracal_key, name##_caracal_identity,       \
            name##_caracal_reduce);                                                                \
    }                                                                                              \
    CARACAL_INLINE name##_caracal_value *name##_close(struct name *caracal_key) {                  \
        caracal_rt_close(caracal_key);                                                             \
        return &caracal_key->caracal_leftmost;                                                     \
    }                                                                                              \
    struct name

#endif
