// The C++ header beside the standard library's own thread-locals, and under a later target pragma.
// The library's headers come first, which leaves ours the least to work with.
#include <mutex>
#include <stdexcept>
#include <string>

#include <caracal/parallel.hpp>

#include "headers.h"

//@ headers
//@ with: exceptions.cpp scopes.cpp
//@ workers: 1 4

namespace {

//@ scenario: call_once_works_after_a_steal
//@ forces steals
SCENARIO(call_once_works_after_a_steal) {
    std::once_flag first, second, third;
    int calls = 0;
    CARACAL_SCOPE {
        std::call_once(first, [&] { calls++; });
        FORCE_STEAL;
        std::call_once(second, [&] { calls++; });
        std::call_once(third, [&](int more) { calls += more; }, 2);
    };
    CHECK(calls == 4);
}

// Would return on the thread that stole its continuation, in a program without thread-locals.
__attribute__((noinline)) void change_thread() {
    CARACAL_SCOPE {
        FORCE_STEAL;
        for (int turn = 0; turn < 5; turn++)
            linger();
    };
}

// Flattened, as the compiler may do by itself.
__attribute__((flatten)) bool second_number_overflows(const std::string &first, const std::string &second) {
    CHECK(std::stol(first) == 7);
    change_thread();
    try {
        return std::stol(second) < 0;
    } catch (const std::out_of_range &) {
        return true;
    }
}

//@ scenario: stol_sees_an_overflow_after_a_call_that_changes_thread
//@ forces steals
SCENARIO(stol_sees_an_overflow_after_a_call_that_changes_thread) {
    CARACAL_SCOPE { CHECK(second_number_overflows("7", std::string(30, '9'))); };
}

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SSE4_2__)
#pragma GCC target("sse4.2")
#endif

//@ scenario: a_scope_may_follow_a_target_pragma
SCENARIO(a_scope_may_follow_a_target_pragma) {
    long value = 0;
    CARACAL_SCOPE { CARACAL_SPAWN_INTO(value, opaque, 3); };
    CHECK(value == 3);
}

} // namespace
