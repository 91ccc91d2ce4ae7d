// Cilk code runs in parallel before main and after it, in the program and in a library. When the
// runtime is preloaded, the library's constructor runs before the runtime's and its destructor
// after.
//@ forces steals
//@ part: linked
//@ stdout: library constructor
//@ stdout: program constructor
//@ stdout: main
//@ stdout: atexit from main
//@ stdout: program destructor
//@ stdout: library destructor
#include "mixed.h"

void run_in(const char *place);

#ifdef CASE_PART

#define OWNER "library"

void run_in(const char *place) {
    steal_and_reduce();
    puts(place);
}

#else

#define OWNER "program"

static void at_exit(void) { run_in("atexit from main"); }

int main(void) {
    CHECK_EQ(atexit(at_exit), 0);
    run_in("main");
}

#endif

__attribute__((constructor(101))) static void first(void) { run_in(OWNER " constructor"); }
__attribute__((destructor(101))) static void last(void) { run_in(OWNER " destructor"); }
