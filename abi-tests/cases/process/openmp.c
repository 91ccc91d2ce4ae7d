// The program also uses OpenMP. Debian installs one libomp at a time, so both releases link with
// it.
//@ forces steals
//@ cflags: -fopenmp
//@ ldflags: -l:libomp.so.5
//@ env: OMP_WAIT_POLICY=passive
//@ beyond upstream: it crashes when a second thread enters Cilk code
//@ native only: it needs this machine's OpenMP library
#include "callers.h"
#include "everyone.h"

enum { TEAM = 3 };

NOINLINE void in_a_team(routine run) {
    int members = 0;
#pragma omp parallel num_threads(TEAM) reduction(+ : members)
    {
        run();
        members++;
    }
    CHECK_EQ(members, TEAM);
}

static void use_openmp(void) { in_a_team(nothing); }
static void use_cilk(void) { with_help(steal_and_reduce); }

int main(void) {
    for (int round = 0; round < 3; round++) {
        use_openmp();
        use_cilk();
        in_a_team(use_cilk);
        on_every_worker(use_openmp);
    }
}
