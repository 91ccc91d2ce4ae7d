/* Private: what Caracal's headers need under every compiler, OpenCilk included.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_COMMON_H
#define CARACAL_COMMON_H

#include <stddef.h>
#include <stdint.h>

#include "../../cilk/cilk_api.h"
#include "measure.h"

/* Inlined at every optimisation level: a step must run in the frame of the function it serves. */
#define CARACAL_INLINE static inline __attribute__((always_inline, unused))
#define CARACAL_IMPORT extern __attribute__((visibility("default")))
#define CARACAL_FUNCTION CARACAL_IMPORT __attribute__((nothrow))
/* clang may drop the hint unless the same function branches on it. */
#define CARACAL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* gcc unrolls nothing by itself. A piece stores to its view in each iteration, and may read its captures
 * again, which made sums 0.8 as fast as serial ones. Half the branches pay for that. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#define CARACAL_UNROLLED _Pragma("GCC unroll 2")
#else
#define CARACAL_UNROLLED
#endif
#ifdef __cplusplus
#define CARACAL_STATIC_ASSERT static_assert
#else
#define CARACAL_STATIC_ASSERT __extension__ _Static_assert
#endif

#include "races.h"

#ifdef __cplusplus
extern "C" {
#endif

CARACAL_FUNCTION void __cilkrts_reducer_register_64(void *key, uint64_t size, __cilk_identity_fn,
                                                    __cilk_reduce_fn);

/* Ends a reducer, and leaves its value in the key. If the strand has been stolen since the reducer
 * was registered, it first waits for the strands before it, except a loop's earlier iterations. */
CARACAL_FUNCTION void caracal_rt_close(void *key);

/* Prints the message and aborts. */
CARACAL_FUNCTION void caracal_rt_fatal(const char *message) __attribute__((noreturn, cold));

#ifdef __cplusplus
}
#endif

/* OpenCilk's grain: eight pieces for each worker, of 1 to 2048 iterations. */
CARACAL_INLINE uint64_t caracal_grain(uint64_t iterations, unsigned workers) {
    uint64_t grain = iterations / (8 * (uint64_t)workers);
    return grain < 1 ? 1 : grain < 2048 ? grain : 2048;
}

/* cilk_api.h deprecates this call for programs, because the compiler is meant to make it. */
CARACAL_INLINE void caracal_unregister(void *key) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    __cilkrts_reducer_unregister(key);
#pragma GCC diagnostic pop
}

#endif
