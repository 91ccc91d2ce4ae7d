// An unchanged binary has the C++ library linked in, and exports only what OpenCilk's libraries import.
//@ forces steals
//@ releases: 3.0
//@ workers: 2
//@ stdlib: libstdc++
//@ ldflags: -static-libstdc++ -Wl,--version-script={dir}/unexported_cxx_library.map
//@ beyond upstream: the caught exception stays with the thread that caught it
#include <dlfcn.h>

#include "throwing.h"

NOINLINE void look_from_a_thief() {
    CILK_FRAME;
    FORCE_STEAL;
    CHECK(std::current_exception());
    CILK_SYNC;
    CILK_LEAVE;
}

int main() {
    CHECK(dlsym(RTLD_DEFAULT, "__cxa_get_globals") == nullptr);
    try {
        raise_error(1);
    } catch (const Error &) {
        look_from_a_thief();
    }
    CHECK_EQ(caught_from([] { throw_across_a_steal(2); }), 2);
    CHECK_EQ(std::uncaught_exceptions(), 0);
}
