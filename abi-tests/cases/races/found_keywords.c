/* Races in code built by `caracal cc`. */
#include "language.h"
#include "racing.h"

//@ keywords: cc16
//@ cflags: -O1 -g -fsanitize=thread
//@ ldflags: -fsanitize=thread
//@ native only: the sanitizer's library is this machine's
//@ workers: 1 4
//@ env: TSAN_OPTIONS=halt_on_error=1
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001

static long shared;

//@ scenario: a_child_and_its_continuation
SCENARIO(a_child_and_its_continuation) {
    cilk_spawn first_access(&shared);
    second_access(&shared);
}

//@ scenario: two_iterations
SCENARIO(two_iterations) {
    cilk_for (int i = 0; i < 1000; i++)
        if (i == 3 || i == 4)
            (i == 3 ? first_access : second_access)(&shared);
}

//@ scenario: two_iterations_in_the_middle_of_a_nest
SCENARIO(two_iterations_in_the_middle_of_a_nest) {
    cilk_for (int i = 0; i < 30; i++)
        cilk_for (int j = 0; j < 30; j++)
            if (i == 15 && j / 2 == 7)
                (j == 14 ? first_access : second_access)(&shared);
}
