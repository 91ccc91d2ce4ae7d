// A stack overflow is explained, and every other fault is the program's.
//@ ulimit: stack=8192
#include <sys/mman.h>

#include "depth.h"
#include "everyone.h"
#include "fib.h"
#include "interrupt.h"
#include "start.h"

static void overflow(void) { use_stack(SIZE_MAX); }

NOINLINE void on_the_caller(routine run) {
    CILK_FRAME;
    run();
    CILK_LEAVE;
}

NOINLINE void on_a_thief(routine run) {
    CILK_FRAME;
    FORCE_STEAL;
    run();
    CILK_SYNC;
    CILK_LEAVE;
}

static void overflow_on_the_caller(void) { on_the_caller(overflow); }

//@ scenario: overflow_on_the_callers_stack
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_on_the_callers_stack) { overflow_on_the_caller(); }

//@ scenario: overflow_on_a_thiefs_stack
//@ forces steals
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_on_a_thiefs_stack) { on_a_thief(overflow); }

//@ scenario: overflow_in_a_small_threads_region
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_in_a_small_threads_region) { on_a_small_thread(overflow_on_the_caller); }

//@ scenario: overflow_by_nested_spawns
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_by_nested_spawns) { nest_spawns(INT_MAX); }

static void overflow_in_strides(void) { descend(SIZE_MAX, 200 << 10); }

//@ scenario: overflow_of_a_chosen_size_by_large_frames
//@ forces steals
//@ env: CILK_STACKSIZE=1048576
//@ signal: SIGSEGV
//@ stderr: caracal: stack overflow in Cilk code; set CILK_STACKSIZE to more than its present 1024K
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_of_a_chosen_size_by_large_frames) { on_a_thief(overflow_in_strides); }

static int faults_mended;

static void mend(int signal, siginfo_t *info, void *context) {
    CHECK(signal == SIGSEGV && info->si_code == SEGV_ACCERR && context != NULL);
    CHECK_EQ(mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE), 0);
    ADD(faults_mended, 1);
}

static void fault(void) {
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    *page = 7;
    CHECK_EQ(*page, 7);
}

static void fault_everywhere(void) {
    on_every_worker(fault);
    fault();
    join_thread(start_thread(fault));
    CHECK_EQ(faults_mended, __cilkrts_get_nworkers() + 2);
}

//@ scenario: a_handler_from_before_the_first_region_gets_its_faults
//@ forces steals
SCENARIO(a_handler_from_before_the_first_region_gets_its_faults) {
    handle_signal(SIGSEGV, mend, 0);
    fault_everywhere();
}

//@ scenario: a_handler_from_after_the_first_region_gets_its_faults
//@ forces steals
SCENARIO(a_handler_from_after_the_first_region_gets_its_faults) {
    CHECK_EQ(fib(10), 55);
    handle_signal(SIGSEGV, mend, 0);
    fault_everywhere();
}

//@ scenario: overflow_is_explained_despite_an_earlier_handler
//@ forces steals
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_is_explained_despite_an_earlier_handler) {
    handle_signal(SIGSEGV, mend, 0);
    on_a_thief(overflow);
}

static struct sigaction earlier;

static void pass_on(int signal, siginfo_t *info, void *context) {
    CHECK(earlier.sa_flags & SA_SIGINFO);
    earlier.sa_sigaction(signal, info, context);
}

//@ scenario: overflow_is_explained_through_a_later_handler_that_passes_it_on
//@ forces steals
//@ signal: SIGSEGV
//@ stderr contains: CILK_STACKSIZE
//@ beyond upstream: an overflow is a bare SIGSEGV
SCENARIO(overflow_is_explained_through_a_later_handler_that_passes_it_on) {
    CHECK_EQ(fib(10), 55);
    CHECK_EQ(sigaction(SIGSEGV, NULL, &earlier), 0);
    handle_signal(SIGSEGV, pass_on, SA_ONSTACK);
    on_a_thief(overflow);
}

//@ scenario: another_fault_is_fatal_and_not_called_an_overflow
//@ forces steals
//@ signal: SIGSEGV
SCENARIO(another_fault_is_fatal_and_not_called_an_overflow) { on_a_thief(fault); }

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

//@ scenario: a_null_call_is_not_blamed_on_an_exception
//@ signal: SIGSEGV
SCENARIO(a_null_call_is_not_blamed_on_an_exception) {
    static long sum;
    static volatile routine unset;
    CILK_REGISTER(&sum, zero, add);
    on_the_caller(unset);
}

//@ scenario: overflow_outside_cilk_code_is_not_blamed_on_it
//@ signal: SIGSEGV
SCENARIO(overflow_outside_cilk_code_is_not_blamed_on_it) {
    CHECK_EQ(fib(10), 55);
    overflow();
}

SCENARIO_MAIN
