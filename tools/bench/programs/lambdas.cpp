// Loops on caracal/parallel.hpp whose lambdas capture by reference. Each workload takes a COUNT of numbers,
// and then 1 to run as an ordinary loop instead, which the same compiler has built. An item is a loop.
#include <caracal/parallel.hpp>

#include "harness.h"

namespace {

constexpr long WIDTH = 64;

// The numbers have the view's type, so the compiler cannot tell them from it.
long sum_in_parallel(const long *numbers, long count) {
    caracal::reducer<caracal::sum<long>> sum;
    caracal::parallel_for(0, count, [&](long i) { *sum += numbers[i]; });
    return *sum;
}

long sum_serially(const long *numbers, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}

void add_in_parallel(uint32_t *to, const uint32_t *from, long rows, long width) {
    caracal::parallel_for(0, rows, [&](long y) {
        caracal::parallel_for(0, width, [&](long x) { to[y * width + x] += from[y * width + x]; });
    });
}

void add_serially(uint32_t *to, const uint32_t *from, long rows, long width) {
    for (long y = 0; y < rows; y++)
        for (long x = 0; x < width; x++)
            to[y * width + x] += from[y * width + x];
}

void brighten_in_parallel(uint8_t *to, const uint8_t *from, long count) {
    caracal::parallel_for(0, count, [&](long i) { to[i] = from[i] + 1; });
}

void brighten_serially(uint8_t *to, const uint8_t *from, long count) {
    for (long i = 0; i < count; i++)
        to[i] = from[i] + 1;
}

template <class T> T *one_up_to(long count) {
    T *numbers = static_cast<T *>(allocate(count, sizeof(T)));
    for (long i = 0; i < count; i++)
        numbers[i] = i + 1;
    return numbers;
}

// Calls one of the two, which the optimiser cannot see, until the time is up. Gives the number of calls.
template <class Loop, class Call> long repeat(Loop *in_parallel, Loop *serially, Call call) {
    constexpr long loops = 16;
    Loop *volatile const loop = argument(1) ? serially : in_parallel;
    long calls = 0;
    for (; another_step(); calls += loops) {
        start_step();
        for (long i = 0; i < loops; i++)
            call(loop);
        end_step(loops);
    }
    return calls;
}

} // namespace

WORKLOAD(lambda_sum) {
    const long count = argument(0), *numbers = one_up_to<long>(count);
    repeat(sum_in_parallel, sum_serially, [=](auto sum) { CHECK(sum(numbers, count) == sum_up_to(count)); });
}

WORKLOAD(lambda_nest) {
    const long rows = argument(0) / WIDTH, count = rows * WIDTH;
    uint32_t *from = one_up_to<uint32_t>(count), *to = one_up_to<uint32_t>(count);
    const uint32_t calls = repeat(add_in_parallel, add_serially, [=](auto add) { add(to, from, rows, WIDTH); });
    for (long i = 0; i < count; i++)
        CHECK(to[i] == (1 + calls) * from[i]);
}

WORKLOAD(lambda_bytes) {
    const long count = argument(0);
    uint8_t *from = one_up_to<uint8_t>(count), *to = one_up_to<uint8_t>(count);
    repeat(brighten_in_parallel, brighten_serially, [=](auto brighten) { brighten(to, from, count); });
    for (long i = 0; i < count; i++)
        CHECK(to[i] == uint8_t(i + 2));
}
