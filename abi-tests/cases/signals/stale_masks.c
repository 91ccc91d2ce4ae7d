// A worker must not unblock a signal that the program has blocked since that worker last ran.
//@ forces steals
//@ workers: 2
//@ native only: it looks at threads in /proc, where an emulator has its own
//@ beyond upstream: its workers keep the mask that they started with
#include <signal.h>

#include "process.h"

int caracal_set_nworkers(unsigned workers) __attribute__((weak));

static sigset_t block_usr1(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &set, NULL), 0);
    return set;
}

NOINLINE void be_stolen(void) {
    CILK_FRAME;
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

NOINLINE void empty_region(void) {
    CILK_FRAME;
    CILK_LEAVE;
}

//@ scenario: a_retiring_worker_takes_no_signal
SCENARIO(a_retiring_worker_takes_no_signal) {
    be_stolen();
    await_parked_workers();
    sigset_t awaited = block_usr1();
    CHECK_EQ(kill(getpid(), SIGUSR1), 0);
    CHECK_EQ(caracal_set_nworkers(1), 0);
    CHECK_EQ(sigwaitinfo(&awaited, NULL), SIGUSR1);
}

// Regions too short to share make the caller stop sending wake-ups.
//@ scenario: a_worker_that_wakes_by_its_timer_takes_no_signal
SCENARIO(a_worker_that_wakes_by_its_timer_takes_no_signal) {
    for (int i = 0; i < 20; i++)
        empty_region(), linger();
    sigset_t awaited = block_usr1();
    for (int i = 0; i < 20; i++)
        empty_region(), linger();
    CHECK_EQ(kill(getpid(), SIGUSR1), 0);
    be_stolen();
    CHECK_EQ(sigwaitinfo(&awaited, NULL), SIGUSR1);
}

SCENARIO_MAIN
