/* The kernels of compared.h on OpenMP: tasks under one `single`, and a `for` with a reduction. */
#include <omp.h>

#include "compared.h"

__attribute__((constructor)) static void set_threads(void) { omp_set_num_threads(workers()); }

#define IN_A_TEAM(call)                                                                            \
    long answer;                                                                                   \
    _Pragma("omp parallel") _Pragma("omp single") answer = call;                                   \
    return answer

static long fib(int n) {
    if (n < 2)
        return n;
    long x;
#pragma omp task shared(x)
    x = fib(n - 1);
    long y = fib(n - 2);
#pragma omp taskwait
    return x + y;
}

static long queens(struct board board) {
    if (board.rows <= SERIAL_ROWS)
        return queens_serially(board);
    long counts[MAX_QUEENS], total = 0;
    int tried = 0;
    for (uint32_t squares = safe_squares(board); squares; squares &= squares - 1, tried++) {
#pragma omp task shared(counts)
        counts[tried] = queens(place(board, squares));
    }
#pragma omp taskwait
    while (tried > 0)
        total += counts[--tried];
    return total;
}

static long search(struct tree tree) {
    if (tree.leaves == 1)
        return 1;
    struct children children = children_of(tree);
    long left;
#pragma omp task shared(left)
    left = search(children.left);
    long right = search(children.right);
#pragma omp taskwait
    return left + right;
}

long parallel_fib(int n) { IN_A_TEAM(fib(n)); }
long parallel_queens(struct board board) { IN_A_TEAM(queens(board)); }
long parallel_search(struct tree tree) { IN_A_TEAM(search(tree)); }

long parallel_sum(const uint32_t *numbers, long count) {
    long total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (long i = 0; i < count; i++)
        total += numbers[i];
    return total;
}

void parallel_add(uint32_t *to, const uint32_t *from, long count) {
#pragma omp parallel for schedule(static)
    for (long i = 0; i < count; i++)
        to[i] += from[i];
}
