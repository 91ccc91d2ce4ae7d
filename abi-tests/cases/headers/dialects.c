/* The C header suits each dialect, and leaves the program's own names and functions alone. */
#include <caracal/parallel.h>

//@ headers: gcc clang19
//@ scenario: C99
//@ compile only: -fsyntax-only -std=c99 -pedantic
//@ scenario: GNU99
//@ compile only: -fsyntax-only -std=gnu99 -fgnu89-inline
//@ scenario: C2X
//@ compile only: -fsyntax-only -std=c2x -pedantic

//@ scenario: OWN_NAMES
//@ compile only: -fsyntax-only -D_GNU_SOURCE
#ifdef OWN_NAMES
typedef enum { EBUSY, EDOM } error_t;
struct result {
    error_t errno;
};
#else
#include <errno.h>
#endif

//@ scenario: ERRNO_IN_ANY_FUNCTION
//@ compile only: -O2 -S -o /dev/null
#ifdef ERRNO_IN_ANY_FUNCTION
inline int in_an_inline_function(void) { return errno; }
#ifdef __x86_64__
__attribute__((target("arch=haswell"))) int for_another_target(void) { return errno++; }
#endif
#endif

static void zero(long *view) { *view = 0; }
static void add(long *left, long *right) { *left += *right; }
CARACAL_REDUCER(sum, long, zero, add);
CARACAL_LOOP(add_index, i, (sum *, total)) { *sum_view(total) += i; }
CARACAL_TASK(add_indices, (sum *, total)) { CARACAL_FOR(add_index, 0, 9, total); }

void use_all(sum *total) {
    CARACAL_SCOPE {
        CARACAL_SPAWN(add_indices, total);
        CARACAL_SYNC;
    }
}
