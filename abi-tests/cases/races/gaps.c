/* A run that may have missed a race says so, and the libraries' hidden variables race like any other. */
#define _GNU_SOURCE
#include <cilk/cilk_api.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "language.h"
#include "racing.h"

//@ keywords: cc19-O2
//@ native only: the detector is built for this machine
//@ with lowered: parts/unseen.c parts/unseen_spawn.c
//@ cflags: -fsanitize=cilk
//@ ldflags: -fsanitize=cilk
//@ workers: 1

static long shared, cells[2];

long unseen_counter(void);
extern void (*unseen_pointer)(void);
void unseen_spawn(void (*)(long *), long *);

//@ scenario: unchecked_code_that_is_given_no_memory
//@ stderr contains: `unseen_counter` was compiled without -fsanitize=cilk
//@ stderr contains: called through a pointer
SCENARIO(unchecked_code_that_is_given_no_memory) {
    cilk_for (int i = 0; i < 2; i++)
        unseen_counter(), unseen_pointer();
}

//@ scenario: unchecked_code_that_spawns
//@ stderr contains: its spawns were not seen
SCENARIO(unchecked_code_that_spawns) { unseen_spawn(first_access, &shared); }

__attribute__((weak)) void has_two_copies(long *place) { ++*place; }

//@ scenario: a_copy_that_the_linker_takes_from_an_unchecked_file
//@ stderr contains: The linker took `has_two_copies`
SCENARIO(a_copy_that_the_linker_takes_from_an_unchecked_file) {
    cilk_for (int i = 0; i < 2; i++)
        has_two_copies(&shared);
}

//@ scenario: a_part_for_each_worker
//@ stderr contains: asked for the number of workers
SCENARIO(a_part_for_each_worker) {
    cilk_for (unsigned i = 0; i < __cilkrts_get_nworkers(); i++)
        first_access(&shared);
}

//@ scenario: a_slot_for_each_worker
//@ status: 66
//@ stderr contains: Use a reducer
//@ stderr contains: iterations 200 and 197
SCENARIO(a_slot_for_each_worker) {
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
    cilk_for (unsigned char i = 200; i > 190; i -= 3)
        cells[__cilkrts_get_worker_number()] += i;
}

//@ scenario: iterations_beyond_the_signed_range
//@ status: 66
//@ stderr contains: iterations 18446744073709551600 and 18446744073709551601
//@ stderr contains: iterations -16 and -15
SCENARIO(iterations_beyond_the_signed_range) {
    cilk_for (unsigned long i = -16ul; i < -14ul; i++)
        first_access(&shared);
    cilk_for (long i = -16; i < -14; i++)
        second_access(&shared);
}

//@ scenario: a_slot_for_each_thread
//@ status: 66
//@ stderr contains: Use a reducer
SCENARIO(a_slot_for_each_thread) {
    static _Thread_local long *own;
    own = cells;
    cilk_for (int i = 0; i < 2; i++)
        second_access(own);
}

//@ scenario: a_child_that_ends_the_process
//@ stderr contains: ended the program
SCENARIO(a_child_that_ends_the_process) {
    cilk_spawn { first_access(&shared), _exit(0); }
    second_access(&shared);
}

//@ scenario: assembly_that_names_its_own_memory
//@ stderr contains: inline assembly
SCENARIO(assembly_that_names_its_own_memory) {
    cilk_for (int i = 0; i < 2; i++)
#ifdef __x86_64__
        __asm__ volatile("orq $0, (%rsp)");
#else
        __asm__ volatile("ldr xzr, [sp]");
#endif
}

//@ scenario: a_stream_on_the_programs_memory
//@ stderr contains: a stream on the program's memory
SCENARIO(a_stream_on_the_programs_memory) {
    FILE *file = fmemopen(cells, sizeof cells, "w");
    cilk_spawn { fputc('a', file), fflush(file); }
    shared = cells[0];
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

//@ scenario: a_lock_that_a_child_releases
//@ status: 66
//@ env: CILKSAN_DEBUGGER=off
//@ stderr contains: racing.h:2001
SCENARIO(a_lock_that_a_child_releases) {
    pthread_mutex_lock(&lock);
    cilk_spawn {
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&lock), first_access(&shared), pthread_mutex_unlock(&lock);
    }
    second_access(&shared);
}

static jmp_buf handler;

NOINLINE void set_handler(void) {
    if (!setjmp(handler))
        longjmp(handler, 1);
}

static long *map(void *at, int flags) {
    return mmap(at, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

#define PAIR(child, continuation) cilk_scope { cilk_spawn { child; } continuation; }

//@ scenario: what_the_c_library_keeps
//@ status: 66
//@ stderr contains: detected 7 distinct races
SCENARIO(what_the_c_library_keeps) {
    FILE *file = fopen("/dev/null", "w");
    long *replaced = map(NULL, 0), *shrunk = map(NULL, 0);
    PAIR(fprintf(file, "%d", 1), fclose(file));
    PAIR(drand48(), lrand48());
    PAIR(setenv("NAME", "value", 1), CHECK(getenv("NAME")));
    PAIR((pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock)), pthread_mutex_destroy(&lock));
    PAIR(set_handler(), set_handler());
    PAIR(first_access(replaced), map(replaced, MAP_FIXED));
    PAIR(mremap(shrunk, 1 << 17, 1 << 16, MREMAP_MAYMOVE), second_access(shrunk));
}
