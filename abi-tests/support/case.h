/* What every case includes: the lowering, checks, scenarios, and a way to force a steal. */
#ifndef SUPPORT_CASE_H
#define SUPPORT_CASE_H

#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lowered.h"

#define HELPER static __attribute__((unused))
#define NOINLINE static __attribute__((noinline, unused))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

#define FAIL(...)                                                                                  \
    (flockfile(stderr), fprintf(stderr, "%s:%d: ", __FILE_NAME__, __LINE__),                       \
     fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), _exit(1))

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

#define CHECK_EQ(actual, expected)                                                                 \
    do {                                                                                           \
        long long check_actual = (long long)(actual), check_expected = (long long)(expected);      \
        if (check_actual != check_expected)                                                        \
            FAIL("%s is %lld (%#llx), expected %lld (%#llx)", #actual, check_actual, check_actual, \
                 check_expected, check_expected);                                                  \
    } while (0)

#define CHECK_TEXT(actual, expected)                                                               \
    (strcmp(actual, expected) == 0                                                                 \
         ? (void)0                                                                                 \
         : FAIL("%s is \"%s\", expected \"%s\"", #actual, actual, expected))

/* Atomics that read the same in C and C++. ADD gives the new value. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define ADD(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)

/* SCENARIO(name) {} defines what runs for `//@ scenario: name`, and SCENARIO_MAIN chooses. */
struct scenario {
    const char *name;
    void (*run)(void);
    struct scenario *next;
};
HELPER struct scenario *scenarios;

#define SCENARIO(name)                                                                             \
    static __attribute__((noinline)) void scenario_##name(void);                                   \
    __attribute__((constructor)) static void add_scenario_##name(void) {                           \
        static struct scenario self = {#name, scenario_##name, NULL};                              \
        self.next = scenarios;                                                                     \
        scenarios = &self;                                                                         \
    }                                                                                              \
    static void scenario_##name(void)

HELPER int run_scenario(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    for (struct scenario *s = scenarios; s; s = s->next)
        if (strcmp(s->name, argv[1]) == 0)
            return s->run(), 0;
    FAIL("no scenario is called %s", argv[1]);
}

#define SCENARIO_MAIN                                                                              \
    int main(int argc, char **argv) { return run_scenario(argc, argv); }

/* Unlike pthread_self, this is not assumed to be the same after a spawn or a sync. */
HELPER CILK_NOTHROW long thread_id(void) { return syscall(SYS_gettid); }

HELPER CILK_NOTHROW double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Makes an order of events likely. No check may depend on it. */
HELPER CILK_NOTHROW void linger(void) { usleep(2000); }

/* A number from /proc/self/status, such as "VmRSS" (in KiB) or "Threads". */
HELPER long process_status(const char *field) {
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file != NULL);
    char line[256];
    size_t length = strlen(field);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, length) == 0 && line[length] == ':')
            return fclose(file), atol(line + length + 1);
    FAIL("the process has no %s", field);
}

enum { CASE_PATIENCE = 30 };

/* Counters that strands wait on. A wait of CASE_PATIENCE seconds fails the case: the steal that
 * would have ended it did not happen. */
HELPER CILK_NOTHROW void wake_waiters(int *counter) {
    syscall(SYS_futex, counter, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

HELPER CILK_NOTHROW void count_up(int *counter) {
    ADD(*counter, 1);
    wake_waiters(counter);
}

HELPER CILK_NOTHROW void await_count(int *counter, int count) {
    double start = seconds_now();
    for (int seen; (seen = LOAD(*counter)) < count;) {
        double waited = seconds_now() - start;
        struct timespec limit = {1, 0};
        if (waited > (int)CASE_PATIENCE)
            FAIL("waited in vain for another strand: nothing was stolen");
        if (waited > 20e-6)
            syscall(SYS_futex, counter, FUTEX_WAIT_PRIVATE, seen, &limit, NULL, 0);
    }
}

/* Whether this case is marked `forces steals`, for code that is shared with cases that are not. */
HELPER CILK_NOTHROW bool forcing_steals(void) { return getenv("CASE_FORCES_STEALS") != NULL; }

/* A gate holds a child until its parent's continuation opens it. It is a ticket and not an
 * object, so that the continuation can go on without keeping anything alive. */
typedef int gate;
enum { GATE_SLOTS = 1 << 16 };
HELPER int gates_issued, gates_opened[GATE_SLOTS];

HELPER CILK_NOTHROW gate new_gate(void) { return ADD(gates_issued, 1); }

HELPER CILK_NOTHROW void open_gate(gate g) {
    STORE(gates_opened[g % GATE_SLOTS], g);
    wake_waiters(&gates_opened[g % GATE_SLOTS]);
}

HELPER CILK_NOTHROW void await_gate(gate g) { await_count(&gates_opened[g % GATE_SLOTS], g); }

/* Spawns `task(gate, args...)`, which must call await_gate, and goes on only on a thief. */
#define SPAWN_AND_BE_STOLEN(task, ...)                                                             \
    do {                                                                                           \
        gate stolen_gate = new_gate();                                                             \
        CILK_SPAWN(task, stolen_gate __VA_OPT__(, ) __VA_ARGS__);                                  \
        open_gate(stolen_gate);                                                                    \
    } while (0)

CILK_TASK(gate_task, (gate, g)) { await_gate(g); }

/* What follows runs on another thread and another stack, and is unsynced. */
#define FORCE_STEAL SPAWN_AND_BE_STOLEN(gate_task)

#endif
