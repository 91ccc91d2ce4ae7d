/* The recursive kernels that the peers run too. Each runtime defines the functions declared here, with
 * tasks of the same size, and compared.c times and checks them. rust-peers/ restates this file. */
#ifndef BENCH_COMPARED_H
#define BENCH_COMPARED_H

#include "loops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bit masks over the next row's squares, and how many rows are still empty. */
struct board {
    uint32_t vacant, rising, falling, rows;
};

/* A subtree. Only a hash of its seed tells how its leaves are divided between its two children. */
struct tree {
    uint64_t seed;
    long leaves;
};

long parallel_fib(int n);
long parallel_queens(struct board board);
long parallel_search(struct tree tree);

/* Rows this near the end are filled without tasks. */
enum { MAX_QUEENS = 14, SERIAL_ROWS = 7 };
long queens_serially(struct board board);

static inline uint32_t safe_squares(struct board board) {
    return board.vacant & ~(board.rising | board.falling);
}

/* Puts a queen on the lowest of `squares`. */
static inline struct board place(struct board board, uint32_t squares) {
    uint32_t queen = squares & -squares;
    struct board next = {board.vacant ^ queen, (board.rising | queen) << 1,
                         (board.falling | queen) >> 1, board.rows - 1};
    return next;
}

struct children {
    struct tree left, right;
};

/* One child, on either side, gets a share of u^8 for a uniform u: under 1% more often than not. */
static inline struct children children_of(struct tree tree) {
    uint64_t hash = tree.seed;
    for (int round = 0; round < 16; round++)
        hash = scramble(hash);
    uint64_t share = hash >> 32;
    for (int squaring = 0; squaring < 3; squaring++)
        share = share * share >> 32;
    long few = 1 + (long)(share * (tree.leaves - 1) >> 32);
    long left = hash & 1 ? few : tree.leaves - few;
    struct children children = {{hash, left}, {~hash, tree.leaves - left}};
    return children;
}

#ifdef __cplusplus
}
#endif

#endif
