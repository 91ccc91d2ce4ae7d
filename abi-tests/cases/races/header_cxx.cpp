// The race detector, on code that a plain compiler builds with the C++ header.
#include <caracal/parallel.hpp>

#include "headers.h"
#include "racing.h"

//@ headers: gcc-cilksan
//@ native only: the detector is built for this machine
//@ workers: 4

static long shared;

//@ scenario: a_child_that_throws_and_its_continuation
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(a_child_that_throws_and_its_continuation) {
    try {
        CARACAL_SCOPE {
            CARACAL_SPAWN([] { first_access(&shared), throw 1; });
            second_access(&shared);
        };
    } catch (int) {
    }
}

//@ scenario: two_iterations
//@ status: 66
//@ stderr contains: racing.h:1001
//@ stderr contains: racing.h:2001
SCENARIO(two_iterations) {
    caracal::parallel_for(0, 1000, [](int i) {
        if (i == 3 || i == 4)
            (i == 3 ? first_access : second_access)(&shared);
    });
}

//@ scenario: iterations_beyond_the_signed_range
//@ status: 66
//@ stderr contains: iterations 18446744073709551600 and 18446744073709551601
SCENARIO(iterations_beyond_the_signed_range) {
    caracal::parallel_for(-16ul, -14ul, [](unsigned long) { first_access(&shared); });
}

//@ scenario: a_handler_comes_after_children_and_iterations
//@ stderr contains: detected 0 distinct races
SCENARIO(a_handler_comes_after_children_and_iterations) {
    caracal::reducer<caracal::sum<long>> sum;
    try {
        CARACAL_SCOPE {
            for (int i = 0; i < 3; i++)
                CARACAL_SPAWN([](int thrown) { throw thrown; }, i);
            caracal::parallel_for(0, 9, [&](int i) { i == 0 ? first_access(&shared) : i == 8 ? throw i : (void)++*sum; });
        };
    } catch (int thrown) {
        second_access(&shared);
        CHECK_EQ(thrown, 0);
    }
    CHECK_EQ(*sum + shared, 7 + 3);
}
