/* Counts the ways to put n queens on an n by n board with none attacking another. The search
 * tree is irregular, and work stealing balances it unaided. */
#include <caracal/parallel.h>

#include "example.h"

static void zero(long *count) { *count = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(counter, long, zero, add);

/* One bit for each square of the next row. */
struct row {
    unsigned free_columns;
    unsigned attacked_from_left, attacked_from_right;
};

/* Each child gets its own copy of the row, so nothing is shared but the reducer. */
CARACAL_TASK(search, (struct row, row), (counter *, solutions)) {
    if (row.free_columns == 0) {
        *counter_view(solutions) += 1;
        return;
    }
    unsigned safe = row.free_columns & ~(row.attacked_from_left | row.attacked_from_right);
    CARACAL_SCOPE {
        for (; safe; safe &= safe - 1) {
            unsigned queen = safe & -safe;
            struct row next = {row.free_columns ^ queen, (row.attacked_from_left | queen) << 1,
                               (row.attacked_from_right | queen) >> 1};
            CARACAL_SPAWN(search, next, solutions);
        }
    }
}

int main(int argc, char **argv) {
    static const long known[] = {1,   1,   0,    0,     2,     10,     4,       40,      92,
                                 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512};
    int n = (int)size_argument(argc, argv, 14, 16);

    double start = seconds();
    counter solutions;
    counter_open(&solutions);
    CARACAL_SCOPE {
        CARACAL_SPAWN(search, (struct row){(1u << n) - 1, 0, 0}, &solutions);
    }
    long count = *counter_close(&solutions);
    double elapsed = seconds() - start;

    printf("%d queens: %ld solutions\n", n, count);
    return verdict(count == known[n], elapsed);
}
