// Programs whose regions, steals and views are known.
#include "fib.h"

#include <sys/wait.h>

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
static long sum;

CILK_TASK(sleeper, (gate, g)) {
    await_gate(g);
    usleep(50000);
}

// Each steal leaves a child that ends only once its continuation is running.
NOINLINE void steal_twice(void) {
    CILK_FRAME;
    FORCE_STEAL;
    *CILK_VIEW(&sum, zero, add) += 1;
    FORCE_STEAL;
    *CILK_VIEW(&sum, zero, add) += 1;
    CILK_SYNC;
    CILK_LEAVE;
}

NOINLINE void wait_at_a_sync(void) {
    CILK_FRAME;
    SPAWN_AND_BE_STOLEN(sleeper);
    CILK_SYNC;
    CILK_LEAVE;
}

void oddly_named(void) __asm__("quote\"brace}");
__attribute__((noinline)) void oddly_named(void) {
    CILK_FRAME;
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO(workers) { printf("%u\n", __cilkrts_get_nworkers() + (unsigned)fib(0)); }

SCENARIO(three_regions) {
    for (int i = 0; i < 3; i++)
        steal_twice();
    CHECK_EQ(sum, 6);
}

SCENARIO(suspended) {
    for (int i = 0; i < 5; i++)
        wait_at_a_sync();
}

NOINLINE void one_busy_and_then_two(void) {
    CILK_FRAME;
    usleep(100000);
    gate g = new_gate();
    CILK_SPAWN(gate_task, g);
    usleep(50000);
    open_gate(g);
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO(phases) {
    usleep(75000);
    one_busy_and_then_two();
    usleep(75000);
}

SCENARIO(many_steals) {
    for (int i = 0; i < 200; i++)
        steal_twice();
}

NOINLINE void be_stolen(void) {
    CILK_FRAME;
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO(stolen_regions) {
    for (int i = 0; i < 400; i++)
        be_stolen();
}

SCENARIO(many_spawns) {
    CILK_FRAME;
    for (int i = 0; i < 200; i++)
        FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

SCENARIO(odd_name) { oddly_named(); }

SCENARIO(many_regions) {
    for (int i = 0; i < 100000; i++)
        CHECK_EQ(fib(1), 1);
}

// One child exits after this process has, and another runs this program again.
SCENARIO(children) {
    steal_twice();
    CHECK_EQ(chdir("/"), 0);
    pid_t again = fork();
    if (again == 0)
        execl("/proc/self/exe", "workload", "odd_name", (char *)NULL);
    CHECK_EQ(waitpid(again, NULL, 0), again);
    pid_t parent = getpid();
    if (fork() == 0) {
        while (getppid() == parent)
            linger();
        oddly_named();
    }
}

// The text reaches the file only after the exit handlers have run.
SCENARIO(buffered_file) {
    steal_twice();
    if (getenv("CLOSE_ALL"))
        closefrom(3);
    CHECK(fputs("mine\n", fopen(getenv("CARACAL_TRACE"), "w")) >= 0);
}

SCENARIO(shell) {
    steal_twice();
    CHECK_EQ(system(getenv("SCRIPT")), 0);
}

SCENARIO(closed_output) {
    steal_twice();
    CHECK_EQ(write(STDOUT_FILENO, "lost", 4), -1);
}

SCENARIO(fib) { CHECK(fib(atoi(getenv("N"))) > 0); }

SCENARIO_MAIN
