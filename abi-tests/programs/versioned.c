/* A program that only spawns, or with -DONLY_VIEWS only looks a view up. */
#include <caracal/parallel.h>
#include <unistd.h>

__attribute__((constructor)) static void say_loaded(void) {
    if (write(STDOUT_FILENO, "loaded\n", 7) != 7)
        _exit(2);
}

#ifdef ONLY_VIEWS

static void zero(int *view) { *view = 0; }
static void add(int *left, int *right) { *left += *right; }
CARACAL_REDUCER(sum, int, zero, add);

int main(void) {
    static sum status;
    return *sum_view(&status);
}

#else

CARACAL_TASK(succeed, (int *, status)) { *status = 0; }

int main(void) {
    int status = 1;
    CARACAL_SCOPE { CARACAL_SPAWN(succeed, &status); }
    return status;
}

#endif
