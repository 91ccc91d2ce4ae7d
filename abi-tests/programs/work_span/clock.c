/* Stands in for the kernel's clocks, so that every figure is exact. With REAL, it burns the time. */
#define _GNU_SOURCE
#include "clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef REAL

static double used(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

void spend(long time) {
    for (double end = used() + time; used() < end;)
        ;
}

void wait_for_a_processor(long time) { (void)time; }
void block(long time) { nanosleep(&(struct timespec){time / 1000, time % 1000 * 1000000}, NULL); }

#else

static __thread long running, absent, blocks;

void spend(long time) { running += time; }
void wait_for_a_processor(long time) { absent += time; }
void block(long time) { absent += time, blocks++; }

int clock_gettime(clockid_t clock, struct timespec *now) {
    long time = running + (clock == CLOCK_THREAD_CPUTIME_ID ? 0 : absent);
    *now = (struct timespec){time / 1000, time % 1000 * 1000000};
    return 0;
}

/* The library's set-up of a thread is slow, and is neither work nor span. */
int mprotect(void *start, size_t length, int access) {
    spend(getenv("FREE_SET_UP") ? 0 : 1);
    return (int)syscall(SYS_mprotect, start, length, access);
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
    (void)who;
    memset(usage, 0, sizeof *usage);
    usage->ru_nvcsw = blocks;
    return 0;
}

#endif
