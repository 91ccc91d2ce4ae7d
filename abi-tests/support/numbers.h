/* Strands of several callers that fail if they meet under one worker number. The includer defines
 * `own_number`. */
#ifndef SUPPORT_NUMBERS_H
#define SUPPORT_NUMBERS_H

#include "start.h"

static unsigned own_number(void);

HELPER int occupants[16], arrived;

HELPER unsigned move_in(void) {
    unsigned number = own_number();
    CHECK(number < __cilkrts_get_nworkers());
    CHECK_EQ(ADD(occupants[number], 1), 1);
    return number;
}

HELPER void move_out(unsigned number) {
    CHECK_EQ(own_number(), number);
    ADD(occupants[number], -1);
}

HELPER void meet(int crowd) {
    int everyone = (ADD(arrived, 1) + crowd - 1) / crowd * crowd;
    wake_waiters(&arrived);
    await_count(&arrived, everyone);
}

CILK_TASK(occupy_until_all_have_come, (int, crowd)) {
    unsigned number = move_in();
    meet(crowd);
    move_out(number);
}

HELPER int callers_that_meet;

/* No spawn has ended yet, so all but the first caller may have entered unannounced. */
HELPER void meet_in_a_first_child(void) {
    CILK_FRAME;
    CILK_SPAWN(occupy_until_all_have_come, callers_that_meet);
    CILK_SYNC;
    CILK_LEAVE;
}

CILK_LOOP(occupy_briefly, i, (int, microseconds)) {
    unsigned number = move_in();
    usleep(i % 4 == 0 ? microseconds : 0);
    move_out(number);
}

HELPER void loop_over_own_slots(void) {
    for (int round = 0; round < 3; round++)
        CILK_FOR_GRAIN(occupy_briefly, 0, 32, 2, 200);
}

#endif
