/* Runs every test linked with it, or those whose names contain the argument. */
#include <caracal/runtime.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { SECONDS_PER_TEST = 60, GATES = 1 << 16 };

static struct test *tests;
static const char *running = "start-up";
static unsigned workers;

void add_test(struct test *test) {
    test->next = tests;
    tests = test;
}

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s, on %u workers: %s\n", file, line, running, workers, what);
    _exit(1);
}

static void give_up(int signal_number) {
    fail(__FILE__, __LINE__, signal_number == SIGALRM ? "timed out" : "crashed");
}

bool spawns_are_eager(void) {
    const char *mode = getenv("CARACAL_SPAWN");
    return mode && strcmp(mode, "eager") == 0;
}

long thread_id(void) { return syscall(SYS_gettid); }

void count_up(int *counter) {
    __atomic_add_fetch(counter, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, counter, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void await_count(const int *counter, int count) {
    for (int seen; (seen = __atomic_load_n(counter, __ATOMIC_SEQ_CST)) < count;)
        syscall(SYS_futex, counter, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

int *new_gate(void) {
    static int gates[GATES], used;
    int index = __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);
    CHECK(index < GATES);
    return &gates[index];
}

void linger(void) { usleep(2000); }

long opaque(long value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

static void run(const struct test *test, unsigned on) {
    running = test->name;
    workers = on;
    alarm(SECONDS_PER_TEST);
    CHECK(caracal_set_nworkers(on) == 0);
    long thread = thread_id();
    test->run();
    CHECK(thread_id() == thread);
}

int main(int argc, char **argv) {
    signal(SIGALRM, give_up);
    signal(SIGSEGV, give_up);
    int ran = 0;
    for (const struct test *test = tests; test; test = test->next) {
        if ((argc > 1 && !strstr(test->name, argv[1])) ||
            (test->forces_steals && !spawns_are_eager()))
            continue;
        if (test->workers == 0)
            run(test, 1);
        run(test, test->workers ? test->workers : 4);
        ran++;
    }
    CHECK(ran > 0);
    return 0;
}
