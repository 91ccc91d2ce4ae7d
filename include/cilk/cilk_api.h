/* The functions that OpenCilk programs call by name.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_API_H
#define CARACAL_CILK_API_H

#include <inttypes.h>
#include <stddef.h>

#if defined(__cilk) && __cilk == 200
/* Source for Cilk Plus writes this before a declaration too. */
#define __CILKRTS_NOTHROW __attribute__((nothrow))
#elif defined(__cplusplus) && __cplusplus >= 201103L
#define __CILKRTS_NOTHROW noexcept
#else
#define __CILKRTS_NOTHROW
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Non-zero once the runtime is set up, which includes the time its start-up callbacks run. */
int __cilkrts_is_initialized(void);

/* Adds a callback to run at the end of start-up, after those added earlier.
 * Returns 0, or -1 if start-up is over or there are already 32. */
int __cilkrts_atinit(void (*callback)(void));

/* Adds a callback to run at shutdown, before those added earlier.
 * Returns 0, or -1 if there are already 32. */
int __cilkrts_atexit(void (*callback)(void));

unsigned __cilkrts_get_nworkers(void);

/* From 0 to one less than the worker count. It can change at any spawn or sync: a reducer is
 * the safe way to keep something for each worker. */
unsigned __cilkrts_get_worker_number(void) __attribute__((deprecated));

/* Non-zero while any thread of the process is in a Cilk region. */
int __cilkrts_running_on_workers(void);

/* From Intel Cilk Plus. OpenCilk's own runtime lacks these. */
enum __cilkrts_set_param_status {
    __CILKRTS_SET_PARAM_SUCCESS = 0,
    __CILKRTS_SET_PARAM_UNIMP = 1,
    __CILKRTS_SET_PARAM_XRANGE = 2,
    __CILKRTS_SET_PARAM_INVALID = 3,
    __CILKRTS_SET_PARAM_LATE = 4
};

/* Sets "nworkers", while no region is open, or raises "stack size", before the first one.
 * Returns one of the above. */
int __cilkrts_set_param(const char *name, const char *value);

/* Starts the workers' threads now, and not at the next region. */
void __cilkrts_init(void);

/* Ends the workers' threads until the next region. Does nothing while any region is open. */
void __cilkrts_end_cilk(void);

/* Above every worker number. */
int __cilkrts_get_total_workers(void);

/* Reducers. `identity` initialises a view. `reduce` folds the right view into the left one and
 * destroys the right one, but does not free it. The compiler makes these calls for a variable
 * declared with cilk_reducer. */
typedef void (*__cilk_identity_fn)(void *view);
typedef void (*__cilk_reduce_fn)(void *left, void *right);

void *__cilkrts_reducer_lookup(void *key, size_t size, void *identity, void *reduce);
void __cilkrts_reducer_register(void *key, size_t size, __cilk_identity_fn identity,
                                __cilk_reduce_fn reduce) __attribute__((deprecated));
void __cilkrts_reducer_unregister(void *key) __attribute__((deprecated));

/* Pedigrees and deterministic random numbers. Link with -lopencilk-pedigrees. */
typedef struct __cilkrts_pedigree {
    uint64_t rank;
    struct __cilkrts_pedigree *parent;
} __cilkrts_pedigree;

/* This strand's rank, linked to each ancestor's rank at its spawn. */
__cilkrts_pedigree __cilkrts_get_pedigree(void);
void __cilkrts_bump_worker_rank(void) __CILKRTS_NOTHROW;

/* A number that depends on the strand's place in the program, and not on the schedule. */
uint64_t __cilkrts_get_dprand(void);
void __cilkrts_dprand_set_seed(uint64_t seed);
void __cilkrts_init_dprng(void);

#ifdef __cplusplus
}
#endif

/* Cilk Plus's header brings this in, and OpenCilk's does not. */
#if defined(__cilk) && __cilk == 200
#include "common.h"
#endif

#endif
