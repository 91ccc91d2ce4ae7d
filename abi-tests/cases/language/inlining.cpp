// A frame syncs before its own landing pads run, and after those of its callees. In each scenario the
// child waits for a callee's pad.
#include "language.h"
#include "parts/callees.h"

//@ keywords: cc16-O3 cc19-O2
//@ with: parts/callees.cpp
//@ forces steals
//@ workers: 2

__attribute__((noinline)) void fail(int id) { throw id; }

static void fail_with_notice(gate g) {
    Notice on_exit{open_gate, g};
    fail(2);
}

extern inline __attribute__((always_inline, gnu_inline)) void always_inlined(void (*notice)(int), gate g) {
    Notice on_exit{notice, g};
    fail(2);
}

static void handle_and_rethrow(gate g) {
    try {
        fail(2);
    } catch (int) {
        open_gate(g);
        throw;
    }
}

#define CHECK_UNWINDS_BEFORE_THE_SYNC(attributes, ...)                                             \
    try {                                                                                          \
        [](gate g) __attribute__(attributes) {                                                     \
            cilk_spawn held(g, 0);                                                                 \
            __VA_ARGS__;                                                                           \
        }(new_gate());                                                                             \
        FAIL("nothing was thrown");                                                                \
    } catch (int id) {                                                                             \
        CHECK_EQ(id, 2);                                                                           \
    }

//@ scenario: a_callee_unwinds_before_the_sync
SCENARIO(a_callee_unwinds_before_the_sync) {
    CHECK_UNWINDS_BEFORE_THE_SYNC((), fail_with_notice(g));
    CHECK_UNWINDS_BEFORE_THE_SYNC((), handle_and_rethrow(g));
    CHECK_UNWINDS_BEFORE_THE_SYNC((), fail_with_notice_elsewhere(open_gate, g));
}

//@ scenario: even_where_attributes_ask_for_inlining
SCENARIO(even_where_attributes_ask_for_inlining) {
    CHECK_UNWINDS_BEFORE_THE_SYNC((), always_inlined(open_gate, g));
    CHECK_UNWINDS_BEFORE_THE_SYNC((flatten), fail_with_notice(g));
    CHECK_UNWINDS_BEFORE_THE_SYNC((), [[clang::always_inline]] handle_and_rethrow(g));
}

void spawn_and_fail(long *done) {
    gate g;
    STOLEN(cilk_spawn store_held(g, done, 1));
    fail(3);
}

__attribute__((flatten, noinline)) static void flattened(long *done) { spawn_and_fail(done); }

//@ scenario: a_frame_is_never_inlined
SCENARIO(a_frame_is_never_inlined) {
    void (*callers[])(long *) = {flattened, flattened_elsewhere};
    for (auto caller : callers) {
        long done = 0;
        try {
            caller(&done);
        } catch (int) {
        }
        CHECK_EQ(LOAD(done), 1);
    }
}
