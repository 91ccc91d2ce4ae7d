// Defines `parallel::tree` and `serial::tree`. Afterwards the Cilk macros stay defined away.
#ifndef SOAK_VERSIONS_H
#define SOAK_VERSIONS_H

#include <sched.h>

#include "place.h"

// What a child shares with its parent.
struct Slot {
    uint64_t value = 0;
    int parent_has_gone_on = 0;
};

namespace parallel {

static long steals;
// How a child waits for its parent to be stolen: this many turns, spinning or yielding.
static int patience;
static bool yields;

// The latest threads to have stolen something.
static long thieves[4];

// Out of line, because the compiler would keep a thread-local's address across a spawn.
NOINLINE CILK_NOTHROW long this_thread() {
    static thread_local long id;
    __asm__ volatile("" : : : "memory");
    return id ? id : id = thread_id();
}

static void tempt_a_thief(Slot *slot) noexcept {
    for (int turn = 0; turn < patience && !LOAD(slot->parent_has_gone_on); turn++)
        if (yields)
            sched_yield();
        else
            seconds_now();
}

// A continuation is on another thread than its spawn exactly when it has been stolen.
NOINLINE CILK_NOTHROW void go_on(Slot *slot, long spawner) {
    STORE(slot->parent_has_gone_on, 1);
    if (long thread = this_thread(); thread != spawner)
        STORE(thieves[ADD(steals, 1) % COUNT_OF(thieves)], thread);
}

#define SPAWN(task, slot, ...)                                                                     \
    do {                                                                                           \
        long spawner = this_thread();                                                              \
        CILK_SPAWN(task, slot, __VA_ARGS__);                                                       \
        go_on(slot, spawner);                                                                      \
    } while (0)

#include "tree.h"

} // namespace parallel

// The serial elision makes no call to the runtime, and reads none of its variables.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wmacro-redefined"
#define CILK_FRAME
#define CILK_SCOPED_FRAME
#define CILK_SCOPE
#define CILK_SYNC (void)0
#define CILK_RETURN(value) return value
#define CILK_TASK(name, ...) static void name(CILK_PARAMS(__VA_ARGS__))
#define CILK_SPAWNING_TASK CILK_TASK
#define CILK_LOOP(name, index, ...) CILK_TASK(name, (int64_t, index), __VA_ARGS__)
#define CILK_FOR_GRAIN(loop, begin, end, grain, ...)                                               \
    for (int64_t index = ((void)grain, begin); index < end; index++)                               \
    loop(index, __VA_ARGS__)
#define CILK_REGISTER(key, identity, reduce) (void)(key)
#define CILK_UNREGISTER(key) (void)(key)
#define CILK_VIEW(key, identity, reduce) (key)
#define SPAWN(task, ...) task(__VA_ARGS__)
#pragma clang diagnostic pop

namespace serial {

static void tempt_a_thief(Slot *) {}

#include "tree.h"

} // namespace serial

#endif
