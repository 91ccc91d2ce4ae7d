/* Those of Intel Cilk Plus's unofficial calls that programs use.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_UNDOCUMENTED_H
#define CARACAL_CILK_UNDOCUMENTED_H

#include <stdio.h>

#include "common.h"

/* Non-zero only if it is sure that no child of the calling function is running. A program asks this to
 * reuse its child's memory, and only the serial program can promise that. */
static __inline__ int __cilkrts_synched(void) {
#ifdef CARACAL_CILK_STUB_H
    return 1;
#else
    return 0;
#endif
}

/* The runtime keeps other statistics only for a run that asks for them. */
static __inline__ void __cilkrts_dump_stats(void) {
    fprintf(stderr, "caracal: workers %u; set CARACAL_STATS=1 for more statistics\n",
            __cilkrts_get_nworkers());
}

/* As in Cilk Plus, this prints only under Intel's race detector, which cannot run these programs. */
static __inline__ void __cilkrts_cilkscreen_puts(const char *message) { (void)message; }

#endif
