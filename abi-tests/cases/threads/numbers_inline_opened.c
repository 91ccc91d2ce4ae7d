// A library that came by `dlopen` does not hear of new threads.
//@ beyond upstream: it has one caller
//@ releases: 3.0
//@ frozen only
//@ workers: 2
//@ part: opened
//@ without runtime
//@ loading: linked
#ifdef CASE_PART
#include "numbers.h"

NOINLINE unsigned own_number(void) {
    struct __cilkrts_worker *w;
    CILK_READ_TLS(__cilkrts_tls_worker, w);
    return w ? w->self : 0;
}

static void fill_a_slot(void) {
    CILK_FRAME;
    move_out(move_in());
    CILK_LEAVE;
}

void call_from_two_threads(void) {
    CILK_FRAME;
    unsigned number = move_in();
    join_thread(start_thread(fill_a_slot));
    move_out(number);
    CILK_LEAVE;
}
#else
#include "start.h"

int main(void) {
    void *part = dlopen(getenv("CASE_PART"), RTLD_NOW);
    CHECK(part != NULL);
    ((routine)dlsym(part, "call_from_two_threads"))();
}
#endif
