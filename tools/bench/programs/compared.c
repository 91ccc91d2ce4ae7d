#include "compared.h"

#define REPEAT(items, call, expected)                                                              \
    while (another_step()) {                                                                       \
        start_step();                                                                              \
        long answer = call;                                                                        \
        end_step(items);                                                                           \
        CHECK(answer == expected);                                                                 \
    }

/* fib N. An item is a spawn, of which there are fib(N + 1) - 1. */
WORKLOAD(fib) {
    long n = argument(0), expected = 0, next = 1;
    for (int i = 0; i < n; i++) {
        next += expected;
        expected = next - expected;
    }
    REPEAT(next - 1, parallel_fib(n), expected)
}

long queens_serially(struct board board) {
    long count = board.rows == 0;
    for (uint32_t squares = safe_squares(board); squares; squares &= squares - 1)
        count += queens_serially(place(board, squares));
    return count;
}

/* queens N. An item is the whole count. */
WORKLOAD(queens) {
    long n = argument(0);
    CHECK(n <= MAX_QUEENS);
    struct board empty = {(1u << n) - 1, 0, 0, n};
    long expected = queens_serially(empty);
    REPEAT(1, parallel_queens(empty), expected)
}

/* tree LEAVES. An item is a leaf. */
WORKLOAD(tree) {
    struct tree root = {1, argument(0)};
    REPEAT(root.leaves, parallel_search(root), root.leaves)
}
