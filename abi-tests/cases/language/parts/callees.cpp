// Has no keyword. Under LTO, these could be inlined into inlining.cpp.
#include "callees.h"

void fail_with_notice_elsewhere(void (*notice)(int), int ticket) {
    Notice on_exit{notice, ticket};
    fail(2);
}

__attribute__((flatten, noinline)) void flattened_elsewhere(long *done) { spawn_and_fail(done); }
