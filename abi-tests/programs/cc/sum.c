#include "sum.h"

#define GRAIN 2

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

long sum_of_squares(int count) {
    long cilk_reducer(zero, add) total = 0;
#pragma cilk grainsize GRAIN
    cilk_for (int i = 1; i <= count; i++)
        total += i * i;
    return after_a_steal(total);
}
