/* The only loop that can be vectorised is the sum, and only once its lookup has left it. */
#include <caracal/parallel.h>

enum { COUNT = 1 << 20 };

static void zero(long *view) { *view = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(total, long, zero, add);

CARACAL_LOOP(add_one, i, (const int *, numbers), (total *, sum)) { *total_view(sum) += numbers[i]; }

int numbers[COUNT];

int main(void) {
    for (volatile int i = 0; i < COUNT; i = i + 1)
        numbers[i] = i;
    total sum;
    total_open(&sum);
    CARACAL_FOR(add_one, 0, COUNT, numbers, &sum);
    return *total_close(&sum) != (long)COUNT * (COUNT - 1) / 2;
}
