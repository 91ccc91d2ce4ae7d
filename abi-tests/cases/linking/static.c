// -static-libopencilk: the runtime is in the program, and the C library is not.
//@ forces steals
//@ loading: static
#include "mixed.h"

int main(void) {
    CHECK(__cilkrts_is_initialized());
    CHECK_EQ(__cilkrts_get_nworkers(), atoi(getenv("CILK_NWORKERS")));
    steal_and_reduce();
}
