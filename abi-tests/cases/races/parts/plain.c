/* A file with no keyword, which is checked all the same. */
void fill(long *cells, long from, long to, long step) {
    for (long i = from; i != to; i += step)
        cells[i] = i;
}

/* Its stores cannot be foreseen. */
void fill_some(long *cells, long from, long to, long step, long left_out) {
    for (long i = from; i != to; i += step)
        if (i != left_out)
            cells[i] = i;
}
