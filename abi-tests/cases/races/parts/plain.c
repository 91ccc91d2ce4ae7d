/* A file with no keyword, which is checked all the same. */
void fill(long *cells, long from, long to, long step) {
    for (long i = from; i != to; i += step)
        cells[i] = i;
}
