// Preloading into a program with no Cilk code prints nothing and starts no thread.
//@ loading: preloaded
//@ workers: 4
//@ arch: x86_64
//@ without runtime
//@ hand-lowered only
#include <dlfcn.h>

#include "case.h"

int main(void) {
    CHECK(dlsym(RTLD_DEFAULT, "__cilkrts_is_initialized") != NULL);
    CHECK_EQ(process_status("Threads"), 1);
}
