/* Each function's name says where it is called. The cases of command/parallel have the answers. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef CILK_RELEASE
#include "lowered.h"
#define TASK CILK_TASK
#define SPAWN CILK_SPAWN
#define SYNC CILK_SYNC
#define SCOPE(...) CILK_FRAME; __VA_ARGS__ CILK_SYNC; CILK_LEAVE
#else
#include <caracal/parallel.h>
#define TASK CARACAL_TASK
#define SPAWN CARACAL_SPAWN
#define SYNC CARACAL_SYNC
#define SCOPE(...) CARACAL_SCOPE { __VA_ARGS__ }
#endif

volatile int sink;
char text[] = "a b";
time_t now;

#define FUNCTION __attribute__((noinline)) void
#define LEAF(name, ...) FUNCTION name(void) { __VA_ARGS__; sink = __LINE__; }

LEAF(before, srand(1))
LEAF(deep_in_child, sink = rand())
LEAF(in_child, deep_in_child())
LEAF(in_continuation, strtok(text, " "))
LEAF(if_even, )
LEAF(between_syncs, localtime(&now))
LEAF(in_spawned_loop, )
LEAF(after, setenv("A", "b", 1))
LEAF(in_serial_loop, )
LEAF(from_two_callers, )
LEAF(first_caller, from_two_callers())
LEAF(recursive, if (sink) recursive())
LEAF(in_a_case, )

TASK(child) { in_child(); }
TASK(iteration, (int, i)) { sink = i, in_spawned_loop(); }

FUNCTION spawner(int n) {
    SCOPE(
        SPAWN(child);
        in_continuation();
        if (!(sink & 1) || !(sink & 2))
            if_even();
        SYNC;
        between_syncs();
        for (int i = 0; i < n; i++)
            SPAWN(iteration, i);
    );
    sink = 0;
}

FUNCTION chooser(void) {
    while (sink)
        switch (sink) {
        case 1: sink = 7; break;
        case 2: sink *= 3; break;
        case 3: in_a_case(); break;
        case 4: sink -= 9; break;
        case 5: sink ^= 5; break;
        case 6: sink <<= 2; break;
        }
}

int main(void) {
    before();
    spawner(sink);
    after();
    while (sink)
        in_serial_loop();
    first_caller();
    from_two_callers();
    recursive();
    chooser();
    return 0;
}
