// As main.c, but the sum is thrown across a steal.
#include "sum.h"
#include <stdio.h>

static void throw_late(int *gate, long value) { throw held(gate, value); }

int main() {
    int gate = 0;
    long sum = sum_of_squares(10);
    try {
        cilk_spawn throw_late(&gate, sum);
        __atomic_store_n(&gate, 1, __ATOMIC_RELEASE);
    } catch (long caught) {
        printf("%ld at %s:%d\n", caught, __FILE__, __LINE__);
    }
}
