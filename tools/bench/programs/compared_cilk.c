/* The kernels of compared.h and loops.h in Cilk. */
#include "compared.h"
#include "counter.h"

TASK(fib_into, (long *, result), (int, n)) { *result = parallel_fib(n); }

long parallel_fib(int n) {
    if (n < 2)
        return n;
    long x, y;
    SCOPE {
        SPAWN(fib_into, &x, n - 1);
        y = parallel_fib(n - 2);
    }
    return x + y;
}

TASK(queens_into, (long *, result), (struct board, board)) { *result = parallel_queens(board); }

long parallel_queens(struct board board) {
    if (board.rows <= SERIAL_ROWS)
        return queens_serially(board);
    long counts[MAX_QUEENS], total = 0;
    int tried = 0;
    SCOPE {
        for (uint32_t squares = safe_squares(board); squares; squares &= squares - 1, tried++) {
            struct board next = place(board, squares);
            SPAWN(queens_into, &counts[tried], next);
        }
    }
    while (tried > 0)
        total += counts[--tried];
    return total;
}

TASK(search_into, (long *, result), (struct tree, tree)) { *result = parallel_search(tree); }

long parallel_search(struct tree tree) {
    if (tree.leaves == 1)
        return 1;
    struct children children = children_of(tree);
    long left, right;
    SCOPE {
        SPAWN(search_into, &left, children.left);
        right = parallel_search(children.right);
    }
    return left + right;
}

LOOP(add_one, i, (uint32_t *, to), (const uint32_t *, from)) { to[i] += from[i]; }

void parallel_add(uint32_t *to, const uint32_t *from, long count) { FOR(add_one, 0, count, to, from); }

#if defined(BENCH_KEYWORDS) || defined(BENCH_SERIAL)

#ifdef BENCH_SERIAL
#define cilk_for for
#define cilk_reducer(identity, reduce)
#else
static void zero_sum(void *view) { *(long *)view = 0; }
static void add_sums(void *left, void *right) { *(long *)left += *(long *)right; }
#endif

/* It keeps up with the serial loop, which is vectorised, only if the lookup leaves the loop. */
long parallel_sum(const uint32_t *numbers, long count) {
    long cilk_reducer(zero_sum, add_sums) sum = 0;
    cilk_for (long i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}

#elif defined(BENCH_HEADER)

LOOP(add_number, i, (const uint32_t *, numbers), (counter *, total)) { *counter_view(total) += numbers[i]; }

long parallel_sum(const uint32_t *numbers, long count) {
    counter total;
    counter_open(&total);
    FOR(add_number, 0, count, numbers, &total);
    return *counter_close(&total);
}

#else

/* A cilk_for over the numbers would cut them into pieces of this size, and OpenCilk's optimiser
 * can move a lookup out of a piece's loop. Stock clang cannot move that one, so it is done here by hand. */
LOOP(add_piece, piece, (const uint32_t *, numbers), (long, count), (counter *, total)) {
    long begin = piece * PIECE, end = begin + PIECE < count ? begin + PIECE : count, sum = 0;
    for (long i = begin; i < end; i++)
        sum += numbers[i];
    *counter_view(total) += sum;
}

long parallel_sum(const uint32_t *numbers, long count) {
    counter total;
    counter_open(&total);
    FOR_EACH(add_piece, 0, (count + PIECE - 1) / PIECE, numbers, count, &total);
    return *counter_close(&total);
}

#endif
