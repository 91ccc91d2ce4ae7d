/* Each line that ends in a number is run that many times. */
#include "sum.h"
#include <assert.h>

#define LIMIT 9000
#define GIVE_UP() return -1

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

static long fib(int n) {
    if (n < 0) // 177
        GIVE_UP(); // 0
    if (n < 2) // 177
        return n; // 89

    long x = cilk_spawn fib(n - 1); // 88
    long y = fib(n - 2); // 88
    cilk_sync; // 88
    return x + y; // 88
}

int main(int argc, char **argv) {
    long cilk_reducer(zero, add) sum = after_a_steal(0); // 1
    cilk_for (int i = 0; i < LIMIT; i++) {
        if (i % 3 == 0) // 9000
            sum += 1; // 3000
        else if (argc > 1) // 6000
            assert(argv[1]); // 0
    } // 9000
    cilk_for (int i = 1; i < argc; i++)
        sum += i; // 0
    cilk_scope {
        cilk_spawn {
            sum += fib(10); // 1
        }
    }
    return sum != 3055; // 1
}
