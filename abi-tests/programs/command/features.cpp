// A loop, which shows the release, and whichever features are asked for.
#include "lowered.h"

extern "C" void __cilkrts_of_the_future();

static long sum;
[[maybe_unused]] static void zero(void *view) { *static_cast<long *>(view) = 0; }
[[maybe_unused]] static void add(void *left, void *right) {
    *static_cast<long *>(left) += *static_cast<long *>(right);
}

CILK_LOOP(body, i) {
#ifdef REDUCERS
    *CILK_VIEW(&sum, zero, add) += i;
#endif
#ifdef PEDIGREES
    __cilkrts_get_dprand();
#endif
#ifdef EXCEPTIONS
    throw 1;
#endif
#ifdef FUTURE
    __cilkrts_of_the_future();
#endif
}

// The names by which the tools' static libraries show.
#ifdef TOOLS
extern "C" void __cilksan_begin_atomic() {}
extern "C" void wsp_getworkspan() {}
#endif

int main(int argc, char **) {
    CILK_FOR(body, 0, argc);
    return sum;
}
