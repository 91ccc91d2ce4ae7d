/* Loops as people write them. idioms.c includes this twice: for the contender, and serially to check it.
 * It is both C and C++. */

static long NAME(count)(struct data *data) {
    const int *a = data->a;
    SUM(count);
    REDUCE(SUM, count, i, data->size, if ((a[i] & 7) == 3) count++;)
    return count;
}

static long NAME(maximum)(struct data *data) {
    const int *a = data->a;
    MAXIMUM(best);
    REDUCE(MAXIMUM, best, i, data->size, if (a[i] > best) best = a[i];)
    return best;
}

static long NAME(flat)(struct data *data) {
    int *from = data->a, *to = data->b;
    EACH(i, data->size - 2, to[i + 1] = (from[i] + 2 * from[i + 1] + from[i + 2]) >> 2;)
    data->a = to, data->b = from;
    return to[data->size / 2];
}

static long NAME(grid)(struct data *data) {
    int *from = data->a, *to = data->b;
    const long side = data->side;
    EACH(y, side - 2, {
        const int *in = from + (y + 1) * side + 1;
        int *out = to + (y + 1) * side + 1;
        INNER(x, side - 2, out[x] = (in[x - 1] + in[x + 1] + in[x - side] + in[x + side]) >> 2;)
    })
    data->a = to, data->b = from;
    return to[side + 1];
}

/* One step of Floyd-Warshall. */
static long NAME(paths)(struct data *data) {
    const long side = data->side, k = data->runs++ % side;
    int *lengths = data->a;
    EACH(i, side, if (i != k) {
        int *row = lengths + i * side;
        const int *via = lengths + k * side, first = row[k];
        for (long j = 0; j < side; j++)
            row[j] = first + via[j] < row[j] ? first + via[j] : row[j];
    })
    return lengths[1];
}

/* A sparse matrix times a vector, and the sum of the result. */
static long NAME(sparse)(struct data *data) {
    const int *starts = data->starts, *columns = data->columns, *x = data->a;
    int *y = data->b;
    SUM(total);
    REDUCE(SUM, total, i, data->size / 32, {
        int sum = 0;
        for (int at = starts[i]; at < starts[i + 1]; at++)
            sum += x[columns[at]];
        y[i] = sum;
        total += sum;
    })
    return total;
}

static long NAME(triangle)(struct data *data) {
    const int *a = data->a;
    int *b = data->b;
    EACH(i, data->side, {
        int smaller = 0;
        for (long j = 0; j < 2 * i; j++)
            smaller += a[j] < a[i];
        b[i] = smaller;
    })
    return b[data->side - 1];
}
