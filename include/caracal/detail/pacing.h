/* Private: the calls around a loop whose grain is Caracal's to choose. The library times each run, and
 * raises the grain of a loop whose pieces are too short to share. src/sched/policy/pacing.rs has the rule.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_PACING_H
#define CARACAL_PACING_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

struct caracal_pace {
    uint64_t reserved[8];
};

/* Gives a number of iterations to run first. If that is 0, the grain stands. Otherwise it is a power of
 * two, at most half of `grain`, and the rest is cut at multiples of it to keep vectors aligned. */
CARACAL_FUNCTION uint64_t caracal_rt_begin_loop(struct caracal_pace *, uintptr_t body, uint64_t count,
                                                uint64_t grain);
/* After those, gives the grain for the rest. If that holds them all, they need no region. */
CARACAL_FUNCTION uint64_t caracal_rt_end_sample(struct caracal_pace *);
/* On every way out. */
CARACAL_FUNCTION void caracal_rt_end_loop(struct caracal_pace *);

#ifdef __cplusplus
}
#endif

/* For a loop whose usual grain this is. With a grain of 1, iterations may wait for each other. */
#if defined(CARACAL_CHECKS_RACES) || defined(CARACAL_CILKSCALE)
#define CARACAL_IS_PACED(grain) 0
#else
#define CARACAL_IS_PACED(grain) ((grain) > 1)
#endif

#endif
