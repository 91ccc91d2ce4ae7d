/* Times the loops of idioms.h, in the form that one of BENCH_KEYWORDS, BENCH_TBB, BENCH_PARLAY and _OPENMP
 * chooses, or else serially. Each takes a SIZE, which is about the numbers that it reads. An item is a loop. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

struct data {
    long size, side, runs;
    int *a, *b, *starts, *columns;
};

#define SERIALLY(i, count, ...)                                                                    \
    for (long i = 0, i##_end = count; i < i##_end; i++) {                                          \
        __VA_ARGS__                                                                                \
    }
#define SUM_TYPE long
#define MAXIMUM_TYPE int

#define NAME(name) name##_serially
#define SUM(name) SUM_TYPE name = 0
#define MAXIMUM(name) MAXIMUM_TYPE name = 0
#define EACH SERIALLY
#define INNER SERIALLY
#define REDUCE(kind, name, ...) SERIALLY(__VA_ARGS__)
#include "idioms.h"

#undef NAME
#define NAME(name) name##_contending

#if defined(BENCH_KEYWORDS) || defined(BENCH_TBB) || defined(BENCH_PARLAY) || defined(_OPENMP)
#undef EACH
#undef REDUCE
#endif

#if defined(BENCH_KEYWORDS)

#include <cilk/cilk.h>

static void zero_long(void *view) { *(long *)view = 0; }
static void zero_int(void *view) { *(int *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
static void keep_larger(void *left, void *right) {
    if (*(int *)right > *(int *)left)
        *(int *)left = *(int *)right;
}

#undef SUM
#undef MAXIMUM
#undef INNER
#define SUM(name) long cilk_reducer(zero_long, add) name = 0
#define MAXIMUM(name) int cilk_reducer(zero_int, keep_larger) name = 0
#define EACH(i, count, ...) cilk_for (long i = 0; i < count; i++) { __VA_ARGS__ }
/* A Cilk program nests its parallel loops. The peers' programs do not. */
#define INNER(i, count, ...) cilk_for (long i = 0; i < count; i++) { __VA_ARGS__ }
#define REDUCE(kind, name, ...) EACH(__VA_ARGS__)

#elif defined(_OPENMP)

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SUM_CLAUSE(name) PRAGMA(omp parallel for reduction(+ : name))
#define MAXIMUM_CLAUSE(name) PRAGMA(omp parallel for reduction(max : name))
#define EACH(i, count, ...) PRAGMA(omp parallel for) for (long i = 0; i < count; i++) { __VA_ARGS__ }
#define REDUCE(kind, name, i, count, ...) kind##_CLAUSE(name) for (long i = 0; i < count; i++) { __VA_ARGS__ }

#elif defined(BENCH_TBB) || defined(BENCH_PARLAY)

#include <algorithm>
#include <functional>

#define SUM_OPERATOR std::plus<long>()
#define MAXIMUM_OPERATOR [](int left, int right) { return std::max(left, right); }

#ifdef BENCH_TBB

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

using range = tbb::blocked_range<long>;
#define PART(i, ...) for (long i = part.begin(); i < part.end(); i++) { __VA_ARGS__ }
#define EACH(i, count, ...)                                                                        \
    static tbb::affinity_partitioner affinity;                                                     \
    tbb::parallel_for(range(0, count), [=](range part) { PART(i, __VA_ARGS__) }, affinity);
#define REDUCE(kind, name, i, count, ...)                                                          \
    static tbb::affinity_partitioner affinity;                                                     \
    auto fold = [=](range part, kind##_TYPE name) { PART(i, __VA_ARGS__) return name; };           \
    name = tbb::parallel_reduce(range(0, count), name, fold, kind##_OPERATOR, affinity);

#else

#include <parlay/parallel.h>
#include <parlay/primitives.h>

#define EACH(i, count, ...) parlay::parallel_for(0, count, [=](long i) { __VA_ARGS__ });
#define REDUCE(kind, name, i, count, ...)                                                          \
    auto term = [=](long i) { kind##_TYPE name = 0; __VA_ARGS__ return name; };                    \
    name = parlay::reduce(parlay::delayed_tabulate(count, term), parlay::binary_op(kind##_OPERATOR, name));

#endif
#endif

#include "idioms.h"

static int *numbers(long count, long below) {
    int *all = (int *)allocate(count, sizeof *all);
    for (long i = 0; i < count; i++)
        all[i] = (int)(scramble(scramble(i)) % below);
    return all;
}

static struct data fresh_data(long size) {
    long side = 1, rows = size / 32;
    while ((side + 1) * (side + 1) <= size)
        side++;
    int *starts = numbers(rows + 1, 16);
    for (long row = 0, entries = 0; row <= rows; row++) {
        long length = starts[row];
        starts[row] = (int)entries;
        entries += length;
    }
    struct data data = {size, side, 0, numbers(size, 1000), numbers(size, 1000), starts, numbers(starts[rows], rows)};
    return data;
}

static void time_loop(long (*contending)(struct data *), long (*serially)(struct data *)) {
    const long size = argument(0), loops = 1 + (1 << 20) / size;
    struct data data = fresh_data(size), expected = fresh_data(size);
    for (int run = 0; run < 3; run++)
        CHECK(contending(&data) == serially(&expected));
    CHECK(!memcmp(data.a, expected.a, size * sizeof(int)) && !memcmp(data.b, expected.b, size * sizeof(int)));
    /* Keeps the optimiser from merging the runs of a serial loop. */
    long (*volatile const run)(struct data *) = contending;
    while (another_step()) {
        start_step();
        for (long loop = 0; loop < loops; loop++)
            run(&data);
        end_step(loops);
    }
}

#define IDIOM(name) WORKLOAD(name) { time_loop(name##_contending, name##_serially); }
IDIOM(count)
IDIOM(maximum)
IDIOM(flat)
IDIOM(grid)
IDIOM(paths)
IDIOM(sparse)
IDIOM(triangle)

/* The flat stencil, while another process keeps a processor busy. */
WORKLOAD(crowded) {
    const pid_t parent = getpid(), other = fork();
    CHECK(other >= 0);
    if (other == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* It may have died already. */
        if (getppid() != parent)
            _exit(1);
        for (;;)
            __asm__ volatile("");
    }
    time_loop(flat_contending, flat_serially);
    CHECK(kill(other, SIGKILL) == 0 && waitpid(other, NULL, 0) == other);
}
