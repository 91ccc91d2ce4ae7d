/* The reducer lookup that recompiled code inlines. Programs use caracal/parallel.h or
 * caracal/parallel.hpp, not this.
 *
 * A strand's view of a key stays put until the strand ends, and a strand ends only in a call that
 * the compiler cannot see into. So each part of the lookup is presented as a pure function of the
 * key and of a *token*, a value that only such a call can change. The compiler then moves the
 * lookup out of a loop that makes no such call, and never across a spawn or a sync.
 *
 * A miss calls the identity function, which is the program's own code. So it is presented as pure
 * only if a *trial* shows the compiler that this function just stores constants in the view.
 * Otherwise it is an ordinary call.
 *
 * A `pure` function that spawns leaves the token alone. Its sync gives the strand the same views
 * back, but perhaps on another worker. And a miss, unseen by the compiler, may move the table. So
 * the way from the thread to the view is one piece of assembly, of which only the result is kept.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_VIEW_H
#define CARACAL_VIEW_H

#include "common.h"

#ifdef __cilk

/* OpenCilk's optimiser sees through a spawn, so there the lookup has to be a call. */
CARACAL_INLINE void *caracal_view(void *key, size_t size, __cilk_identity_fn identity,
                                  __cilk_reduce_fn reduce) {
    return __cilkrts_reducer_lookup(key, size, (void *)identity, (void *)reduce);
}

#ifndef __cilksan__
/* `caracal cc` moves a lookup only if the call names its identity function. */
#define caracal_view(key, size, identity, reduce)                                                  \
    __cilkrts_reducer_lookup(key, size, (void *)(identity), (void *)(reduce))
#endif

#else

#include "steps.h"

#ifdef __cplusplus
extern "C" {
#endif

CARACAL_FUNCTION void *caracal_rt_view(void *key, size_t size, __cilk_identity_fn, __cilk_reduce_fn);

/* The token. Any variable of the library's would do, provided that no program stores to it or
 * branches on it: either would tell the compiler its value. */
CARACAL_IMPORT uint64_t *__pedigree_dprng_m_array;

/* An inlined probe would leave a test in the loop, and a call behind it, whereas every optimiser
 * moves a lookup that is all one call. clang can be asked which of the two will do better. */
#ifndef CARACAL_INLINE_LOOKUPS
#ifdef __clang__
#define CARACAL_INLINE_LOOKUPS 1
#else
#define CARACAL_INLINE_LOOKUPS 0
#endif
#endif

/* This is the same on every thread, so it may leave any loop. */
CARACAL_INLINE void *caracal_offset_of_worker(void) {
    void *offset;
    __asm__(CARACAL_TLS_OFFSET_TEXT(__cilkrts_tls_worker) : "=r"(offset));
    return offset;
}

/* Null if the key is not in its first slot. */
CARACAL_INLINE void *caracal_probe(void *key, const void *token) {
    void *view, *table, *slot, *offset = caracal_offset_of_worker();
    __asm__(CARACAL_TLS_AT_TEXT("%5") "\n\t" CARACAL_PROBE_TEXT
            : "=&r"(view), "=&r"(table), "=&r"(slot)
            : "r"(key), "r"(token), "r"(offset)
            : CARACAL_PROBE_CLOBBERS);
    return view;
}

CARACAL_INLINE void *caracal_miss(void *key, size_t size, __cilk_identity_fn identity,
                                  __cilk_reduce_fn reduce) {
    /* Makes code that only looks views up check the version. */
    __asm__("" : "+r"(key) : "r"(&caracal_v4_hide_from));
    return caracal_rt_view(key, size, identity, reduce);
}

static __attribute__((const, noinline, nothrow, unused)) void *
caracal_find_view(void *key, size_t size, __cilk_identity_fn identity, __cilk_reduce_fn reduce,
                  const void *token) {
    void *view = CARACAL_INLINE_LOOKUPS ? NULL : caracal_probe(key, token);
    if (CARACAL_UNLIKELY(!view)) {
        /* Keeps the token a parameter. */
        __asm__("" : "+r"(key) : "r"(token));
        view = caracal_miss(key, size, identity, reduce);
    }
    return view;
}

CARACAL_INLINE void *caracal_view(void *key, size_t size, __cilk_identity_fn identity,
                                  __cilk_reduce_fn reduce) {
    void *view = caracal_probe(key, __pedigree_dprng_m_array);
    return CARACAL_UNLIKELY(!view) ? caracal_miss(key, size, identity, reduce) : view;
}

/* Never defined, and never called. To the compiler, two calls agree if nothing is written between. */
CARACAL_FUNCTION __attribute__((pure, weak)) long caracal_state_of_memory(void);

/* Whether the compiler knows that `trial` writes nothing. The call never runs. */
CARACAL_INLINE bool caracal_passes(void (*trial)(void)) {
    bool passes = true;
    long never;
    __asm__("" : "=r"(never) : "0"(0L));
    if (CARACAL_UNLIKELY(never)) {
        long before = caracal_state_of_memory();
        trial();
        long change = before ^ caracal_state_of_memory();
        passes = __builtin_constant_p(change);
    }
    return __builtin_constant_p(passes) && passes;
}

/* The same lookup, which can leave a loop if its identity function passes `trial`. */
CARACAL_INLINE void *caracal_tried_view(void (*trial)(void), void *key, size_t size,
                                        __cilk_identity_fn identity, __cilk_reduce_fn reduce) {
    if (!caracal_passes(trial))
        return caracal_view(key, size, identity, reduce);
    const void *token = __pedigree_dprng_m_array;
    void *view = CARACAL_INLINE_LOOKUPS ? caracal_probe(key, token) : NULL;
#if CARACAL_INLINE_LOOKUPS && defined(__clang__)
    /* The assumption leaves a loop if the probe does, and is then known here. So the call follows it. */
    uintptr_t mark;
    __asm__("" : "=r"(mark) : "0"(key), "r"(token), "r"(caracal_offset_of_worker()));
    bool is_marked = mark != 0;
    if (__builtin_constant_p(is_marked))
        view = NULL;
    if (CARACAL_UNLIKELY(!view))
        view = caracal_find_view(key, size, identity, reduce, token);
    __builtin_assume(is_marked);
    return view;
#else
    return CARACAL_UNLIKELY(!view) ? caracal_find_view(key, size, identity, reduce, token) : view;
#endif
}

#ifdef __cplusplus
}
#endif

#endif

/* Compiles to nothing if all that `identity` does is to store constants in a small view. */
CARACAL_INLINE void caracal_try_identity(__cilk_identity_fn identity, size_t size) {
    uint64_t w[8];
    if (size <= sizeof w) {
        __attribute__((aligned(64))) unsigned char view[sizeof w] = {0};
        identity(view);
        __builtin_memcpy(w, view, sizeof w);
        if (__builtin_constant_p(w[0]) && __builtin_constant_p(w[1]) && __builtin_constant_p(w[2]) &&
            __builtin_constant_p(w[3]) && __builtin_constant_p(w[4]) && __builtin_constant_p(w[5]) &&
            __builtin_constant_p(w[6]) && __builtin_constant_p(w[7]))
            return;
    }
    __asm__ volatile("" : : : "memory");
}

/* A trial is a function of its own, in which nothing is known of what the variables hold. It has an
 * inner one because clang 16 notes what a function writes before it simplifies that function. */
#define CARACAL_TRIAL(name, identity, size)                                                        \
    static inline void name##_inner(void) { caracal_try_identity(identity, size); }                \
    static __attribute__((noinline, unused)) void name(void) { name##_inner(); }

#ifdef __cplusplus
template <void (*Identity)(void *), size_t Size> static __attribute__((noinline)) void caracal_trial() {
    struct inner {
        static void run() { caracal_try_identity(Identity, Size); }
    };
    inner::run();
}
#endif

#if defined(__cilk) || defined(__cilksan__)
#define caracal_tried_view(trial, ...) caracal_view(__VA_ARGS__)
#endif

#ifdef CARACAL_CHECKS_RACES
#include "detector.h"
#define __cilkrts_reducer_register_64 caracal_race_register
#define caracal_view caracal_race_view
#define caracal_rt_close caracal_race_close
#define caracal_unregister caracal_race_close
#elif defined(__cilksan__)
#include "cilksan_views.h"
#endif

#endif
