/* A little of everything that needs the library, for cases about how it is linked. */
#ifndef SUPPORT_MIXED_H
#define SUPPORT_MIXED_H

#include "fib.h"
#include "sequence.h"

CILK_LOOP(emit_index, i, (sequence *, key)) { emit(key, i); }

HELPER void steal_and_reduce(void) {
    sequence list = EMPTY_SEQUENCE;
    REGISTER_SEQUENCE(&list);
    CILK_FOR(emit_index, 0, 1000, &list);
    emit_across_steals(&list, 1000, 5);
    CHECK_COUNTS_TO(*SEQUENCE_VIEW(&list), 1010);
    CILK_UNREGISTER(&list);
    CHECK_EQ(stolen_fib(15), 610);
}

#endif
