/* Private: what changes in code that is built with ThreadSanitizer. docs/races.md is the manual.
 * Without it, each macro here gives the usual code.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_RACES_H
#define CARACAL_RACES_H

#ifdef __SANITIZE_THREAD__
#define CARACAL_CHECKS_RACES 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CARACAL_CHECKS_RACES 1
#endif
#endif

#ifndef CARACAL_CHECKS_RACES

#define CARACAL_UNCHECKED
#define CARACAL_CHECKED_NAME
#define CARACAL_HAS_CHECKED_CHILD 0u
#define CARACAL_EXPOSES(frame) caracal_should_expose()
/* Where a tree of spawns cuts a loop. */
#define CARACAL_LOWER_PART(count, grain) ((void)(grain), (count) / 2)
#define CARACAL_CHECKED_GRAIN(loop, count, grain) (grain)

#else

#include <stdbool.h>

/* For a function that uses the scheduler's memory, or that may not return. The sanitizer sees
 * neither its accesses nor its call. */
#ifdef __clang__
#define CARACAL_UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define CARACAL_UNCHECKED __attribute__((no_sanitize_thread))
#endif

/* Keeps the linker from taking a template's instance from a file without the sanitizer. */
#define CARACAL_CHECKED_NAME __attribute__((abi_tag("checked")))

/* A bit of a frame's `state`, from a spawn until the sync. */
#define CARACAL_HAS_CHECKED_CHILD 0x40000000u

/* The library decides, whatever the other workers are doing. */
#define CARACAL_EXPOSES(frame) caracal_checked_exposes(frame)

/* A loop spawns its pieces one after another, since the library can tell more children of one frame
 * apart than it can leaves of a tree. Pedigrees follow the pieces, so with them nothing changes. */
#define CARACAL_LOWER_PART(count, grain) (__cilkrts_use_extension ? (count) / 2 : (grain))
#define CARACAL_CHECKED_GRAIN(loop, count, grain)                                                  \
    caracal_checked_grain((uintptr_t)(loop), count, grain)

#ifdef __cplusplus
extern "C" {
#endif

CARACAL_IMPORT bool __cilkrts_use_extension;
CARACAL_FUNCTION uint64_t caracal_rt_check_grain(uintptr_t loop, uint64_t count);

#ifdef __cplusplus
}
#endif

CARACAL_INLINE uint64_t caracal_checked_grain(uintptr_t loop, uint64_t count, uint64_t grain) {
    uint64_t fine = __cilkrts_use_extension ? grain : caracal_rt_check_grain(loop, count);
    return fine < grain ? fine : grain;
}

#endif
#endif
