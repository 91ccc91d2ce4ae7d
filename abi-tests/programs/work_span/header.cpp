#include <caracal/parallel.hpp>

#include "parts.h"

static void children() {
    CARACAL_SCOPE {
        CARACAL_SPAWN(spend, 8); // longest child
        CARACAL_SPAWN(spend, 4); // off the span
        spend(1);
    };
}

static void continuation() {
    CARACAL_SCOPE {
        CARACAL_SPAWN(spend, 1); // longest continuation
        spend(3);
        CARACAL_SYNC;
        spend(1);
    };
}

static void loop() {
    caracal::parallel_for(0, 100, [](int i) { spend(i == 99 ? 5 : 1); }); // uneven loop
}

static void coarse_loop() {
    caracal::parallel_for(0, 64, [](int) { spend(1); }, 16);
}

static void branch(int depth) {
    spend(1);
    auto half = [&] { branch(depth - 1); };
    if (depth > 0)
        caracal::invoke(half, half); // invoked tree
}

static void tree() { branch(6); }

static void throws() {
    try {
        CARACAL_SCOPE {
            CARACAL_SPAWN(spend, 3);
            spend(1);
            throw 1;
        };
    } catch (int) {
        spend(5);
    }
}

int main(int count, char **) {
    if (count == 1) {
        COMMON_PARTS();
        return 0;
    }
    PART(throws);
    caracal::invoke(children, [] {}, continuation);
    wsp_t twice = wsp_zero(), all = wsp_getworkspan();
    twice += all + all + all;
    twice -= all - wsp_zero();
    std::cout << twice << "\n";
}
