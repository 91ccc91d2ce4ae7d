// glibc starts a C11 thread without calling `pthread_create`.
//@ beyond upstream: it has one caller
//@ releases: 3.0
//@ frozen only
//@ workers: 2
#include <threads.h>

#include "numbers.h"

NOINLINE unsigned own_number(void) {
    struct __cilkrts_worker *w;
    CILK_READ_TLS(__cilkrts_tls_worker, w);
    return w ? w->self : 0;
}

static int fill_a_slot(void *unused) {
    CILK_FRAME;
    move_out(move_in());
    CILK_LEAVE;
    return unused != NULL;
}

int main(void) {
    CILK_FRAME;
    thrd_t thread;
    unsigned number = move_in();
    CHECK_EQ(thrd_create(&thread, fill_a_slot, NULL), thrd_success);
    CHECK_EQ(thrd_join(thread, NULL), thrd_success);
    move_out(number);
    CILK_LEAVE;
}
