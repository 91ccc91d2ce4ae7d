/* A build that only links again, since `make` takes its objects to be up to date. */
#include "language.h"
#include "racing.h"

//@ keywords: cc19-O2
//@ native only: the detector is built for this machine
//@ ldflags: -fsanitize=cilk
//@ workers: 2

//@ scenario: is_not_taken_for_a_clean_one
//@ stderr contains: No checked code ran
//@ stderr contains: its spawns were not seen
SCENARIO(is_not_taken_for_a_clean_one) {
    long cells[2];
    cilk_for (int i = 0; i < 2; i++)
        for (long j = opaque(1); j; j = opaque(0))
            first_access(&cells[i]);
}

//@ scenario: a_loop_that_is_too_short_to_call_the_runtime
//@ stderr contains: short loops run unseen
SCENARIO(a_loop_that_is_too_short_to_call_the_runtime) {
    static long total;
    cilk_for (int i = 0; i < 2; i++)
        total += i;
    CHECK_EQ(total, 1);
}
