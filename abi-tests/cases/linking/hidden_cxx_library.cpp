// The program has its own copy of the C++ library, and exports none of it.
//@ headers: gcc-O2 clang19-O2
//@ forces steals
//@ workers: 2
//@ ldflags: -static-libstdc++ -Wl,--exclude-libs,ALL
#include <caracal/parallel.hpp>

#include "headers.h"

//@ scenario: a_handler_follows_its_strand
SCENARIO(a_handler_follows_its_strand) {
    try {
        throw 7;
    } catch (int) {
        std::exception_ptr handled = std::current_exception();
        try {
            CARACAL_SCOPE {
                FORCE_STEAL;
                CHECK(std::current_exception() == handled);
                throw;
            };
            FAIL("nothing was thrown");
        } catch (int again) {
            CHECK_EQ(again, 7);
        }
    }
    CHECK_EQ(std::uncaught_exceptions(), 0);
}

//@ scenario: beside_a_shared_one
//@ preload: libstdc++.so.6
SCENARIO(beside_a_shared_one) { scenario_a_handler_follows_its_strand(); }
