/* After a steal, makes the mistake that its argument names. */
#include "sum.h"
#include <stdlib.h>

__attribute__((noinline)) static int at_fault(int *four, int index, int addend) {
    return four[index] + addend;
}

int main(int argc, char **argv) {
    int *four = calloc(4, sizeof *four), result[2], mistake = argc > 1 ? argv[1][0] : 0;
    four[0] = after_a_steal(1);
    cilk_for (int turn = 0; turn < 2; turn++) {
        int index = mistake == 'b' ? 4 : 0;
        result[turn] = cilk_spawn at_fault(four, index, mistake == 'o' ? __INT_MAX__ : 0);
    }
    free(four);
    return result[0] != result[1];
}
