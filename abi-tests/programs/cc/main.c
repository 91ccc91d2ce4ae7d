#include "sum.h"
#include <stdio.h>

int main(void) {
    long sum = cilk_spawn sum_of_squares(10);
    cilk_sync;
    printf("%ld at %s:%d\n", sum, __FILE__, __LINE__);
    return 0;
}
