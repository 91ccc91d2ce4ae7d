/* A lookup hides nothing that an identity function reads or writes. */
#include <caracal/parallel.h>

#include "headers.h"

//@ headers: gcc-O2 clang16-O3 clang19-O2
//@ forces steals
//@ workers: 2

static long seed, views_made;
static void plant(long *view) { *view = seed; }
static void count_view(long *view) { *view = 0, views_made++; }
static void keep_left(long *left, long *right) { (void)left, (void)right; }
CARACAL_REDUCER(planted, long, plant, keep_left);
CARACAL_REDUCER(counted, long, count_view, keep_left);

//@ scenario: reads_and_writes_keep_their_order
SCENARIO(reads_and_writes_keep_their_order) {
    planted first;
    counted second;
    planted_open(&first), counted_open(&second);
    long seen = 0, made = 0;
    CARACAL_SCOPE {
        FORCE_STEAL;
        seed = 5;
        seen = *planted_view(&first);
        seed = views_made = 0;
        seen += *counted_view(&second);
        made = views_made;
    }
    planted_close(&first), counted_close(&second);
    CHECK_EQ(seen, 5);
    CHECK_EQ(made, 1);
}
