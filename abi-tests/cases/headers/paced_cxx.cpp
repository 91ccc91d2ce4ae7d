// A loop of the C++ header whose grain the library raises.
#include <caracal/parallel.hpp>

#include "headers.h"
#include "paced.h"

//@ headers: gcc-O0 gcc-O2 clang16-O3 clang19-O2
//@ workers: 2
//@ env: CARACAL_SPAWN=lazy
//@ native only: under emulation no loop is light

static void run_loop() {
    caracal::parallel_for(visits, visits + COUNT, [](long *place) { visit(place - visits); });
}

//@ scenario: light
SCENARIO(light) { a_light_loop_comes_to_need_no_region(); }

//@ scenario: heavy
//@ forces steals
SCENARIO(heavy) { a_loop_that_turns_heavy_is_shared_at_once(); }

//@ scenario: throwing
SCENARIO(throwing) {
    for (void (*thrower)(long) : {+[](long i) { i == 0 ? throw i : (void)0; }, +[](long i) { i == 9 ? throw i : (void)0; }}) {
        also = nullptr;
        run_until_serial();
        also = thrower;
        try {
            run_loop();
            FAIL("nothing was thrown");
        } catch (long) {
        }
        CHECK(!__cilkrts_running_on_workers());
        memset(visits, 0, sizeof visits);
        runs = 0;
    }
}
