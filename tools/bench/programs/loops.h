/* The loops that the peers run too. Each runtime defines these, and loops.c times and checks them. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

long parallel_sum(const uint32_t *numbers, long count);
void parallel_add(uint32_t *to, const uint32_t *from, long count);

/* The fewest numbers that are worth a task. */
enum { PIECE = 2048 };

#ifdef __cplusplus
}
#endif

#endif
