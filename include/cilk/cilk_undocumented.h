/* Those of Intel Cilk Plus's unofficial calls that programs use.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_UNDOCUMENTED_H
#define CARACAL_CILK_UNDOCUMENTED_H

#include <stdio.h>

#include "common.h"

/* Non-zero unless the calling function has been stolen since its last sync, so that a child may be running.
 * `caracal cc` puts a test of the function's frame in place of the call. */
#ifdef CARACAL_CILK_STUB_H
static __inline__ int __cilkrts_synched(void) { return 1; }
#else
__CILKRTS_EXTERN_C int __cilkrts_synched(void) __attribute__((
    nothrow, error("this needs caracal cc, and must stand beside the cilk_spawn that it asks "
                   "about, outside any inner cilk_scope or try; move it, or write 0")));
#endif

/* The runtime keeps other statistics only for a run that asks for them. */
static __inline__ void __cilkrts_dump_stats(void) {
    fprintf(stderr, "caracal: workers %u; set CARACAL_STATS=1 for more statistics\n",
            __cilkrts_get_nworkers());
}

/* As in Cilk Plus, this prints only under Intel's race detector, which cannot run these programs. */
static __inline__ void __cilkrts_cilkscreen_puts(const char *message) { (void)message; }

#endif
