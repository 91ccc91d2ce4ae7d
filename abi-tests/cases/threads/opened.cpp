// The runtime comes in by dlopen. The first crowd of threads is older than it, and the second
// newer.
//@ forces steals
//@ part: opened
//@ without runtime
//@ beyond upstream: it crashes when a second thread enters Cilk code
#ifdef CASE_PART

#include "callers.h"

extern "C" void in_part() { call_beside_others(); }

#else

#include <dlfcn.h>

#include "start.h"

static routine in_part;
static int started, opened;

int main() {
    pthread_t opener = start_thread([] {
        await_count(&started, CROWD);
        void *part = dlopen(getenv("CASE_PART"), RTLD_NOW);
        if (part == nullptr)
            FAIL("%s", dlerror());
        in_part = (routine)dlsym(part, "in_part");
        count_up(&opened);
    });
    in_a_crowd([] {
        count_up(&started);
        await_count(&opened, 1);
        in_part();
    });
    join_thread(opener);
    in_a_crowd(in_part);
}

#endif
