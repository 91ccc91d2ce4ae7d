// The kernels of loops.h on ParlayLib's own scheduler, with its default granularity.
#include <cstdlib>

#include <parlay/parallel.h>
#include <parlay/primitives.h>

#include "loops.h"

static const int threads = setenv("PARLAY_NUM_THREADS", std::to_string(workers()).c_str(), 1);

long parallel_sum(const uint32_t *numbers, long count) {
    return parlay::reduce(parlay::delayed_tabulate(count, [=](size_t i) -> long { return numbers[i]; }));
}

void parallel_add(uint32_t *to, const uint32_t *from, long count) {
    parlay::parallel_for(0, count, [=](size_t i) { to[i] += from[i]; });
}
