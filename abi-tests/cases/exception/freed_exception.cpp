// What is left of a freed exception must not make a thief count a child's exception as its parent's.
//@ forces steals
//@ workers: 2
//@ beyond upstream: exception state does not follow a strand
#include "process.h"
#include "throwing.h"

static int thief_is_busy, is_unwinding, was_stolen;

// No spawning function sees this exception.
NOINLINE void unwind_until_stolen() {
    try {
        struct Pause {
            ~Pause() { count_up(&is_unwinding), await_count(&was_stolen, 1); }
        } pause;
        throw 2;
    } catch (int) {
    }
}

CILK_TASK(unwinding_task) { unwind_until_stolen(); }

NOINLINE void throw_one() { throw 1; }

static void spawn_after_a_catch() {
    CILK_FRAME;
    uintptr_t object = 0;
    try {
        throw_one();
    } catch (int &thrown) {
        object = (uintptr_t)&thrown;
    }
    // libstdc++ puts 128 bytes before the object. The next owner of the block clears its first half.
    auto block = (volatile char *)malloc(128 + sizeof(int));
    if ((uintptr_t)block + 128 != object)
        SKIP("the allocator did not reuse the exception's block");
    for (int i = 0; i < 64; i++)
        block[i] = 0;

    CILK_SPAWN(unwinding_task);
    CHECK_EQ(std::uncaught_exceptions(), 0);
    count_up(&was_stolen);
    CILK_SYNC;
    free((void *)block);
    CILK_LEAVE;
}

CILK_TASK(catch_task) {
    await_count(&thief_is_busy, 1);
    spawn_after_a_catch();
}

int main() {
    CILK_FRAME;
    CILK_SPAWN(catch_task);
    count_up(&thief_is_busy);
    await_count(&is_unwinding, 1);
    CILK_SYNC;
    CILK_LEAVE;
}
