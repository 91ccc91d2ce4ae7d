/* Private: the two calls that run a parallel loop. src/sched/loops/mod.rs says how the library does it.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_LOOP_H
#define CARACAL_LOOP_H

#include "steps.h"

#ifdef __cplusplus
extern "C" {
#endif

CARACAL_IMPORT unsigned __cilkrts_nproc;

/* Runs the iterations from `from` up to `to`, which count modulo 2^64. */
typedef void caracal_piece(const void *pack, uint64_t from, uint64_t to);

/* Both calls pass the serially first exception on, and may return on another thread. */

/* For a loop whose grain is Caracal's to choose. If it has lately been too short to share, runs it at once,
 * with no region. Gives the number of iterations that it has run, from the first on. */
CARACAL_IMPORT uint64_t caracal_rt_run_if_short(caracal_piece *, const void *pack, uint64_t from, uint64_t to);

/* In a region, runs the loop in pieces of `grain`, or as it sees fit if that is 0. False, with nothing
 * done, if the loop has to be a tree of spawns. */
CARACAL_IMPORT bool caracal_rt_share(caracal_piece *, const void *pack, uint64_t from, uint64_t to,
                                     uint64_t grain);

#ifdef __cplusplus
}
#endif

/* The tools follow spawns. */
#if defined(CARACAL_CHECKS_RACES) || defined(CARACAL_CILKSCALE)
#define CARACAL_SHARES_LOOPS 0
#else
#define CARACAL_SHARES_LOOPS 1
#endif

/* Whether a loop is to be a serial one, with no call. The library gives an allowance of iterations to a loop
 * that has just proved short inside another, and to any loop of a lone worker. This spends it. */
CARACAL_INLINE bool caracal_is_plain_loop(caracal_piece *piece, uint64_t count) {
    if (!CARACAL_SHARES_LOOPS)
        return false;
    const uintptr_t body = (uintptr_t)piece;
    struct caracal_allowance *own =
        __atomic_load_n(&caracal_this_worker()->allowances, __ATOMIC_RELAXED) + body / 64 % CARACAL_ALLOWANCES;
    /* Or else clang works the address out twice. */
    __asm__("" : "+r"(own));
    if (CARACAL_UNLIKELY(own->body != body) || CARACAL_UNLIKELY(own->left < count))
        return false;
    own->left -= count;
    return true;
}

/* A lone worker hides a whole loop, as it would each of its spawns. */
CARACAL_INLINE bool caracal_is_lone_and_hiding(void) {
    return CARACAL_SHARES_LOOPS && __cilkrts_nproc == 1 && !caracal_outside_region() && !caracal_should_expose();
}

CARACAL_INLINE uint64_t caracal_run_if_short(caracal_piece *piece, const void *pack, uint64_t from, uint64_t to) {
    return CARACAL_SHARES_LOOPS ? caracal_rt_run_if_short(piece, pack, from, to) : 0;
}

CARACAL_INLINE bool caracal_share_loop(caracal_piece *piece, const void *pack, uint64_t from, uint64_t to,
                                       uint64_t grain) {
    if (grain || !caracal_is_lone_and_hiding())
        return CARACAL_SHARES_LOOPS && caracal_rt_share(piece, pack, from, to, grain);
    piece(pack, from, to);
    return true;
}

#endif
