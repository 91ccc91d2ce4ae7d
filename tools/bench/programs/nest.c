/* A parallel loop over rows, around a short parallel loop over each row. */
#include "fork.h"

LOOP(add_cell, x, (uint32_t *, to), (const uint32_t *, from)) { to[x] += from[x]; }

LOOP(add_row, y, (uint32_t *, to), (const uint32_t *, from), (long, width)) {
    FOR(add_cell, 0, width, to + y * width, from + y * width);
}

/* nest ROWS WIDTH. An item is one pass of to[y][x] += from[y][x]. */
WORKLOAD(nest) {
    long rows = argument(0), width = argument(1), cells = rows * width;
    uint32_t *from = allocate(cells, sizeof *from), *to = allocate(cells, sizeof *to), passes = 0;
    for (long i = 0; i < cells; i++)
        from[i] = scramble(i);
    for (; another_step(); passes++) {
        start_step();
        FOR(add_row, 0, rows, to, from, width);
        end_step(1);
    }
    for (long i = 0; i < cells; i++)
        CHECK(to[i] == passes * from[i]);
}
