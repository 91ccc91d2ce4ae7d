// fib in C++: by the keywords under `caracal c++`, and otherwise by caracal/parallel.hpp.
#include "harness.h"

#ifdef __cilk
long fib(int n) {
    if (n < 2)
        return n;
    long x = cilk_spawn fib(n - 1);
    long y = fib(n - 2);
    cilk_sync;
    return x + y;
}
#else
#include <caracal/parallel.hpp>

long fib(int n) {
    if (n < 2)
        return n;
    long x, y;
    CARACAL_SCOPE {
        CARACAL_SPAWN_INTO(x, fib, n - 1);
        y = fib(n - 2);
    };
    return x + y;
}
#endif

/* As in compared.c. */
WORKLOAD(fib) {
    long n = argument(0), spawns = fib(n + 1) - 1, expected = spawns + 1 - fib(n - 1);
    while (another_step()) {
        start_step();
        CHECK(fib(n) == expected);
        end_step(spawns);
    }
}
