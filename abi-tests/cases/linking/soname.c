// Existing programs ask for libopencilk.so.1. A preloaded runtime that does not answer to that
// name lets the loader go on to the original, for which the decoy stands.
//@ loading: preloaded
//@ workers: 2
#include <dlfcn.h>

#include "fib.h"

int main(void) {
    void *library = dlopen("libopencilk.so.1", RTLD_NOW);
    CHECK(library != NULL);
    CHECK(dlsym(library, "__cilkrts_sync") == dlsym(RTLD_DEFAULT, "__cilkrts_sync"));
    CHECK_EQ(fib(10), 55);
}
