// A plug-in hides a C++ library of its own, and the program's Cilk code uses the shared one. Only one's
// state could follow a strand, so nothing may be stolen.
//@ caracal only
//@ releases: 2.1
//@ stdlib: libstdc++
//@ workers: 2
//@ parts by: headers
//@ part ldflags: -static-libstdc++ -Wl,--exclude-libs,ALL
//@ env: CARACAL_SPAWN=eager 'PLUG_IN={part headers}'
//@ stderr once: caracal: this process has two C++ libraries
#ifdef CASE_PART

#include <caracal/parallel.hpp>

#include "headers.h"

extern "C" void in_part() {
    try {
        throw 7;
    } catch (int) {
        CARACAL_SCOPE {
            CARACAL_SPAWN([] { usleep(20000); });
            CHECK(std::current_exception());
        };
    }
}

#else

#include <dlfcn.h>

#include "throwing.h"

int main() {
    CHECK_EQ(caught_from([] { raise_error(fib(5)); }), 5);
    void *part = dlopen(getenv("PLUG_IN"), RTLD_NOW);
    CHECK(part != nullptr);
    ((void (*)())dlsym(part, "in_part"))();
}

#endif
