// gcc's OpenMP library binds the main thread as it is loaded, which may be before the runtime is. Each
// scenario starts the program again with the mask that the workers must then have.
//@ releases: 3.0
//@ workers: default
//@ part: opened
//@ without runtime
//@ loading: linked
//@ beyond upstream: it takes the mask that it finds
//@ native only: it needs this machine's OpenMP library
#include <sched.h>

#ifdef CASE_PART

#include "everyone.h"

static int processors;

static void check_mask(void) {
    cpu_set_t mask;
    CHECK_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
    CHECK_EQ(CPU_COUNT(&mask), thread_id() == getpid() ? 1 : processors);
}

void in_part(int expected) {
    processors = expected;
    CHECK_EQ(__cilkrts_get_nworkers(), processors);
    on_every_worker(check_mask);
}

#else

#include <dlfcn.h>

#include "processors.h"

static char *program;

static void run_on(int processors, const char *preloaded) {
    keep_processors(processors);
    setenv("OMP_PROC_BIND", "true", 1);
    setenv("LD_PRELOAD", preloaded, 1);
    IN_A_CHILD(execl(program, program, "expect", processors == 1 ? "1" : "2", NULL); _exit(1));
}

// The later of two preloaded libraries is initialised first.
//@ scenario: both_come_with_the_program
SCENARIO(both_come_with_the_program) { run_on(2, "libopencilk.so.1 libgomp.so.1"); }

//@ scenario: the_runtime_comes_later
SCENARIO(the_runtime_comes_later) { run_on(2, ""); }

//@ scenario: the_programs_own_mask_is_kept
SCENARIO(the_programs_own_mask_is_kept) { run_on(1, ""); }

int main(int argc, char **argv) {
    program = argv[0];
    if (argc != 3)
        return run_scenario(argc, argv);
    CHECK(dlopen("libgomp.so.1", RTLD_NOW) != NULL);
    void *part = dlopen(getenv("CASE_PART"), RTLD_NOW);
    CHECK(part != NULL);
    ((void (*)(int))dlsym(part, "in_part"))(atoi(argv[2]));
}

#endif
