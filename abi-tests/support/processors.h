/* Narrows the processors that a case and its children may use. */
#ifndef SUPPORT_PROCESSORS_H
#define SUPPORT_PROCESSORS_H

#include <sched.h>

#include "process.h"

HELPER void keep_processors(int count) {
    cpu_set_t mask;
    CHECK_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
    if (CPU_COUNT(&mask) < count)
        SKIP("needs two processors");
    for (int cpu = 0; CPU_COUNT(&mask) > count; cpu++)
        CPU_CLR(cpu, &mask);
    CHECK_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
}

#endif
