#include <cilk/cilkscale.h>

#include "clock.h"

#define PART(function)                                                                             \
    do {                                                                                           \
        wsp_t start = wsp_getworkspan();                                                           \
        function();                                                                                \
        wsp_dump(wsp_sub(wsp_getworkspan(), start), #function);                                    \
    } while (0)

/* Each of the three ways to write Cilk has these, with the same work and span. */
#define COMMON_PARTS()                                                                             \
    do {                                                                                           \
        spend(2);                                                                                  \
        PART(children);                                                                            \
        PART(continuation);                                                                        \
        PART(loop);                                                                                \
        PART(coarse_loop);                                                                         \
        PART(tree);                                                                                \
    } while (0)
