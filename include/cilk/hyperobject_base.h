/* The callbacks of Intel Cilk Plus's reducers in C. cilk/reducer.h has the reducers.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_HYPEROBJECT_BASE_H
#define CARACAL_CILK_HYPEROBJECT_BASE_H

#include <stddef.h>
#include <stdlib.h>

#include "common.h"

typedef void (*cilk_c_reducer_reduce_fn_t)(void *reducer, void *left, void *right);
typedef void (*cilk_c_reducer_identity_fn_t)(void *reducer, void *view);
typedef void (*cilk_c_reducer_destroy_fn_t)(void *reducer, void *view);

static inline void __cilkrts_hyperobject_noop_destroy(void *reducer, void *view) {
    (void)reducer, (void)view;
}

#endif
