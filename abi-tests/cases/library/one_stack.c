// Of the thieves that see one frame, only one maps a stack. Mapping is slow here, so that many do see it.
#include "case.h"

//@ caracal only
//@ forces steals
//@ workers: 8
//@ opt: 2
//@ loading: linked

#include <sys/mman.h>

static long thieves_stacks;

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (size >= 1 << 20 && thread_id() != getpid()) {
        ADD(thieves_stacks, 1);
        usleep(100000);
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

NOINLINE void steal_once(void) {
    CILK_FRAME;
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

int main(void) {
    steal_once();
    CHECK_EQ(LOAD(thieves_stacks), 1);
}
