/* The reducer lookup that recompiled code inlines. Programs use caracal/parallel.h or
 * caracal/parallel.hpp, not this.
 *
 * A strand's view of a key stays put until the strand ends, and a strand ends only in a call that
 * the compiler cannot see into. So each part of the lookup is presented as a pure function of the
 * key and of a *token*, a value that only such a call can change. The compiler then moves the
 * lookup out of a loop that makes no such call, and never across a spawn or a sync.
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

#else

#include "steps.h"

#ifdef __cplusplus
extern "C" {
#endif

CARACAL_IMPORT void *caracal_v1_view(void *key, size_t size, __cilk_identity_fn, __cilk_reduce_fn);

/* The token. Any variable of the library's would do, provided that no program stores to it or
 * branches on it: either would tell the compiler its value. */
CARACAL_IMPORT uint64_t *__pedigree_dprng_m_array;

/* An inlined probe leaves a test in the loop, and a call behind it. Only clang at -O3 gets rid of
 * those, whereas every optimiser moves a lookup that is all one call. */
#ifndef CARACAL_INLINE_LOOKUPS
#ifdef __clang__
#define CARACAL_INLINE_LOOKUPS 1
#else
#define CARACAL_INLINE_LOOKUPS 0
#endif
#endif

/* Null if the key is not in its first slot. */
CARACAL_INLINE void *caracal_probe(void *key, const void *token) {
    void *view, *table, *slot, *offset;
    /* This is the same on every thread, so it may leave any loop. */
    __asm__(CARACAL_TLS_OFFSET_TEXT(__cilkrts_tls_worker) : "=r"(offset));
    __asm__(CARACAL_TLS_AT_TEXT("%5") "\n\t" CARACAL_PROBE_TEXT
            : "=&r"(view), "=&r"(table), "=&r"(slot)
            : "r"(key), "r"(token), "r"(offset)
            : CARACAL_PROBE_CLOBBERS);
    return view;
}

static __attribute__((const, noinline, nothrow, unused)) void *
caracal_find_view(void *key, size_t size, __cilk_identity_fn identity, __cilk_reduce_fn reduce,
                  const void *token) {
    void *view = CARACAL_INLINE_LOOKUPS ? NULL : caracal_probe(key, token);
    if (CARACAL_UNLIKELY(!view)) {
        /* Keeps the token a parameter, and makes code that only looks views up check the version. */
        __asm__("" : "+r"(key) : "r"(token), "r"(&caracal_v1_hide_from));
        view = caracal_v1_view(key, size, identity, reduce);
    }
    return view;
}

CARACAL_INLINE void *caracal_view(void *key, size_t size, __cilk_identity_fn identity,
                                  __cilk_reduce_fn reduce) {
    const void *token = __pedigree_dprng_m_array;
    void *view = CARACAL_INLINE_LOOKUPS ? caracal_probe(key, token) : NULL;
    return CARACAL_UNLIKELY(!view) ? caracal_find_view(key, size, identity, reduce, token) : view;
}

#ifdef __cplusplus
}
#endif

#endif

#ifdef __cilksan__
#include "cilksan_views.h"
#endif

#endif
