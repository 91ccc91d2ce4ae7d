// What the library adds to a `fork` or to a thread's life must be safe where that happens.
//@ caracal only
//@ releases: 2.0 3.0
//@ workers: 2
//@ native only: qemu-user cannot fork reliably beside threads
#include <signal.h>

#include "fib.h"
#include "process.h"
#include "start.h"

void *__libc_malloc(size_t);

static __thread volatile bool is_forking, forks_in_malloc;
static int forks;

static void fork_in_handler(__attribute__((unused)) int signal) {
    is_forking = true;
    IN_A_CHILD();
    is_forking = false;
    forks++;
}

// Stands for an allocator that a signal interrupts, and that cannot be entered again.
void *malloc(size_t size) {
    CHECK(!is_forking);
    if (forks_in_malloc)
        raise(SIGUSR1);
    return __libc_malloc(size);
}

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

// The library allocates under each of the locks that a `fork` takes.
//@ scenario: fork_in_a_handler_that_interrupts_the_library
//@ timeout: 20
SCENARIO(fork_in_a_handler_that_interrupts_the_library) {
    static long sum;
    signal(SIGUSR1, fork_in_handler);
    forks_in_malloc = true;
    CHECK_EQ(__cilkrts_atexit(nothing), 0);
    CILK_REGISTER(&sum, zero, add);
    CHECK_EQ(fib(5), 5);
    forks_in_malloc = false;
    CHECK(forks > 1);
}

static void compute(void) { CHECK_EQ(fib(5), 5); }

// This comes before the library's constructor, so its handler runs after the library's own.
static void add_handler(int count, char **arguments) {
    if (strstr(arguments[count - 1], "fork_handler"))
        pthread_atfork(compute, NULL, NULL);
}
__attribute__((used, section(".preinit_array"))) static void (*first)(int, char **) = add_handler;

//@ scenario: cilk_code_in_a_fork_handler_is_named
//@ timeout: 20
//@ signal: SIGABRT
//@ stderr contains: caracal: the runtime was called from a pthread_atfork handler
SCENARIO(cilk_code_in_a_fork_handler_is_named) { IN_A_CHILD(); }

static int has_finished;

static void compute_while_cancelled(void) {
    CHECK_EQ(pthread_cancel(pthread_self()), 0);
    has_finished = fib(5) == 5;
    pthread_testcancel();
    FAIL("the thread was not cancelled");
}

// The first region reads files, and `read` is a cancellation point.
//@ scenario: a_pending_cancellation_waits_for_the_program
SCENARIO(a_pending_cancellation_waits_for_the_program) {
    join_thread(start_thread(compute_while_cancelled));
    CHECK(has_finished);
}

SCENARIO_MAIN
