/* A reducer in the body of a loop, which can be vectorised only if the lookup leaves it. */
static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

long sum_of(const int *numbers, long count) {
    long cilk_reducer(zero, add) sum = 0;
    cilk_for (long i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}
