/* Exceptions and locals that check their own lifetimes, for the C++ cases. */
#ifndef SUPPORT_THROWING_H
#define SUPPORT_THROWING_H

#include <exception>

#include "fib.h"

// Counts its instances, and fails if one is used or destroyed after its destruction.
template <typename Kind> class Tracked {
  public:
    static inline int live;
    explicit Tracked(int id = 0) noexcept : id_(id) { ADD(live, 1); }
    Tracked(const Tracked &other) noexcept : Tracked(other.id()) {}
    __attribute__((noinline)) ~Tracked() {
        id();
        STORE(alive_, 0);
        ADD(live, -1);
    }
    int id() const noexcept {
        CHECK_EQ(LOAD(alive_), ALIVE);
        return id_;
    }

  private:
    static constexpr int ALIVE = 0x600d;
    int id_, alive_ = ALIVE;
};

using Error = Tracked<struct ErrorKind>;
using Local = Tracked<struct LocalKind>;

// The optimiser cannot tell that these never return.
HELPER volatile bool always = true;

NOINLINE void raise_error(int id) {
    Local local;
    if (always)
        throw Error(id);
}

HELPER void maybe_linger(bool late) noexcept {
    if (late)
        linger();
}

// Gives thieves some milliseconds. In an unchanged binary they decline if they cannot know the state of
// exceptions at the spawn, so there the steal cannot be forced.
HELPER void linger_at_gate(gate g) noexcept {
    for (int turn = 0; turn < 5 && LOAD(gates_opened[g % GATE_SLOTS]) < g; turn++)
        linger();
}

CILK_TASK(lingering_gate_task, (gate, g)) { linger_at_gate(g); }

#define OFFER_STEAL SPAWN_AND_BE_STOLEN(lingering_gate_task)

CILK_TASK(throw_task, (int, id)) { raise_error(id); }

CILK_TASK(throw_when_stolen, (gate, g), (int, id), (bool, late)) {
    Local local;
    await_gate(g);
    maybe_linger(late);
    raise_error(id);
}

// Lets an exception with this id out of a sync, from a child whose parent was stolen.
HELPER void throw_across_a_steal(int id, bool child_is_last = false) {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(throw_when_stolen, id, child_is_last);
    CILK_SYNC;
    CILK_LEAVE;
}

// Catches in a function that has no frame. Gives the error's id, or -1 if there was none.
template <typename Function> __attribute__((noinline)) int caught_from(Function function) {
    try {
        function();
    } catch (const Error &error) {
        return error.id();
    }
    return -1;
}

// Nothing is left alive, the region is closed, and the runtime still works.
HELPER void check_aftermath() {
    CHECK_EQ(LOAD(Error::live), 0);
    CHECK_EQ(LOAD(Local::live), 0);
    CHECK(!__cilkrts_running_on_workers());
    CHECK_EQ(forcing_steals() ? stolen_fib(8) : fib(8), 21);
}

// Whichever strand reaches the sync last goes on, so this tries until that is the thief.
NOINLINE void change_workers() {
    CILK_FRAME;
    for (long first = thread_id(); thread_id() == first;) {
        FORCE_STEAL;
        linger();
        CILK_SYNC;
    }
    CILK_LEAVE;
}

#endif
