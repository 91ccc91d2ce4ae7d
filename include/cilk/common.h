/* The macros that Intel Cilk Plus's headers share, and the standard headers that they bring in.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_COMMON_H
#define CARACAL_CILK_COMMON_H

#include <assert.h>
#include <stdint.h>

#include "cilk_api.h"

#define CILK_LIBRARY_VERSION 102

#ifdef __cplusplus
#define __CILKRTS_EXTERN_C extern "C"
#define __CILKRTS_BEGIN_EXTERN_C extern "C" {
#define __CILKRTS_END_EXTERN_C }
#define __CILKRTS_INLINE inline
#define __STDNS std::
#else
#define __CILKRTS_EXTERN_C
#define __CILKRTS_BEGIN_EXTERN_C
#define __CILKRTS_END_EXTERN_C
#define __CILKRTS_INLINE static __inline__
#define __STDNS
#endif

#define CILK_EXPORT
#define CILK_API(result) result __attribute__((nothrow))

#define CILK_ALIGNAS(bytes) __attribute__((aligned(bytes)))
#define __CILKRTS_CACHE_LINE__ 64
#define __CILKRTS_CACHE_ALIGN CILK_ALIGNAS(__CILKRTS_CACHE_LINE__)

#ifdef __OPTIMIZE__
#define __CILKRTS_ASSERT(condition) ((void)0)
#else
#define __CILKRTS_ASSERT(condition) assert(condition)
#endif

#endif
