// The kernels of compared.h on oneTBB: parallel_invoke for a pair of calls, a task_group for more,
// and parallel_reduce with its default partitioner.
#include <functional>
#include <numeric>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_group.h>

#include "compared.h"

static const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers());

long parallel_fib(int n) {
    if (n < 2)
        return n;
    long x, y;
    tbb::parallel_invoke([&] { x = parallel_fib(n - 1); }, [&] { y = parallel_fib(n - 2); });
    return x + y;
}

long parallel_queens(board board) {
    if (board.rows <= SERIAL_ROWS)
        return queens_serially(board);
    long counts[MAX_QUEENS], *count = counts;
    tbb::task_group group;
    for (uint32_t squares = safe_squares(board); squares; squares &= squares - 1, count++)
        group.run([count, next = place(board, squares)] { *count = parallel_queens(next); });
    group.wait();
    return std::accumulate(counts, count, 0L);
}

long parallel_search(tree tree) {
    if (tree.leaves == 1)
        return 1;
    children children = children_of(tree);
    long left, right;
    tbb::parallel_invoke([&] { left = parallel_search(children.left); },
                         [&] { right = parallel_search(children.right); });
    return left + right;
}

long parallel_sum(const uint32_t *numbers, long count) {
    using range = tbb::blocked_range<const uint32_t *>;
    auto add = [](range part, long sum) { return std::accumulate(part.begin(), part.end(), sum); };
    return tbb::parallel_reduce(range(numbers, numbers + count, PIECE), 0L, add, std::plus<>());
}

void parallel_add(uint32_t *to, const uint32_t *from, long count) {
    using range = tbb::blocked_range<long>;
    tbb::parallel_for(range(0, count, PIECE), [=](range part) {
        for (long i = part.begin(); i < part.end(); i++)
            to[i] += from[i];
    });
}
