// Invites steals and counts them.
#ifndef SOAK_STEALS_H
#define SOAK_STEALS_H

#include <pthread.h>
#include <sched.h>
#include <utility>

#include "shared.h"

namespace parallel {

static long steals;
// How a child waits for its parent to be stolen: this many turns, spinning or yielding.
static int patience;
static bool yields;

// The latest threads to have stolen something.
static long thieves[4];

} // namespace parallel

#ifdef SOAK_TIED
// With a thread-local in the program, the headers' scopes move their children and not their continuations.
__attribute__((used)) static thread_local int ties_scopes;
#endif

__attribute__((noinline)) CILK_NOTHROW long this_thread() {
    static const pthread_key_t key = [] {
        pthread_key_t made;
        CHECK_EQ(pthread_key_create(&made, nullptr), 0);
        return made;
    }();
    if (!pthread_getspecific(key))
        pthread_setspecific(key, (void *)thread_id());
    return (long)pthread_getspecific(key);
}

static void count_if_moved(long spawner) {
    if (long thread = this_thread(); spawner && thread != spawner)
        STORE(parallel::thieves[ADD(parallel::steals, 1) % COUNT_OF(parallel::thieves)], thread);
}

CILK_NOTHROW void await_a_thief(Slot *slot) {
    count_if_moved(std::exchange(slot->spawner, 0));
    for (int turn = 0; turn < parallel::patience && !LOAD(slot->parent_has_gone_on); turn++)
        if (parallel::yields)
            sched_yield();
        else
            seconds_now();
}

// A continuation is on another thread than its spawn exactly when it has been stolen.
__attribute__((noinline)) CILK_NOTHROW void go_on(Slot *slot, long spawner) {
    STORE(slot->parent_has_gone_on, 1);
    count_if_moved(spawner);
}

#endif
