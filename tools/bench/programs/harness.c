#include "harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORKLOADS = 32, MAX_SAMPLES = 512, MAX_THREADS = 4096 };

static struct {
    const char *name;
    void (*run)(void);
} workloads[MAX_WORKLOADS];
static int workload_count;

static char **arguments;
static int argument_count;
static double budget;
static long steps_begun;

/* The steps that count. Its CPU time includes whatever the workload does between them. */
static struct phase {
    double began, cpu_before, cpu, step_began, seconds;
    long steps, items;
    double samples[MAX_SAMPLES];
} phase;

static struct {
    _Alignas(128) long total;
} marks[MAX_THREADS];
static atomic_int marking_threads;

void offer_workload(const char *name, void (*run)(void)) {
    CHECK(workload_count < MAX_WORKLOADS);
    workloads[workload_count].name = name;
    workloads[workload_count++].run = run;
}

void fail(const char *what) {
    fprintf(stderr, "%s\n", what);
    _Exit(1);
}

long argument(int index) {
    CHECK(index < argument_count);
    return atol(arguments[index]);
}

int workers(void) {
    const char *setting = getenv("CILK_NWORKERS");
    if (!setting)
        fail("set CILK_NWORKERS");
    return atoi(setting);
}

double seconds_on(clockid_t clock) {
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

void sleep_micros(long micros) {
    struct timespec time = {micros / 1000000, micros % 1000000 * 1000};
    CHECK(nanosleep(&time, NULL) == 0);
}

void *allocate(size_t count, size_t size) {
    void *memory;
    CHECK(posix_memalign(&memory, 64, count * size) == 0);
    return memset(memory, 0, count * size);
}

bool another_step(void) {
    double now = seconds_on(CLOCK_MONOTONIC);
    if (steps_begun > 0 && now - phase.began >= budget) {
        phase.cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - phase.cpu_before;
        return false;
    }
    if (steps_begun++ < 2)
        phase = (struct phase){.began = now, .cpu_before = seconds_on(CLOCK_PROCESS_CPUTIME_ID)};
    return true;
}

void start_step(void) { phase.step_began = seconds_on(CLOCK_MONOTONIC); }

void end_step(long items) { record_step(seconds_on(CLOCK_MONOTONIC) - phase.step_began, items); }

void record_step(double seconds, long items) {
    phase.samples[phase.steps++ % MAX_SAMPLES] = seconds / items;
    phase.seconds += seconds;
    phase.items += items;
}

/* A thread-local would tie the headers' scopes to their threads. */
static pthread_key_t own_total;

static __attribute__((constructor)) void make_key(void) { CHECK(pthread_key_create(&own_total, NULL) == 0); }

/* Each turn is a multiplication and an addition that wait for the last: four cycles, which is
 * 1.25 ns at 3.2 GHz. */
void work(long nanos, long mark) {
    uint64_t x = mark;
    for (long turn = 0; turn < nanos * 4 / 5; turn++) {
        x = x * x + 1;
        __asm__ volatile("" : "+r"(x));
    }
    long *total = pthread_getspecific(own_total);
    if (!total) {
        int thread = marking_threads++;
        CHECK(thread < MAX_THREADS);
        total = &marks[thread].total;
        pthread_setspecific(own_total, total);
    }
    *total += mark;
}

void check_marks(long per_step) {
    long total = 0;
    for (int thread = 0; thread < marking_threads; thread++)
        total += marks[thread].total;
    CHECK(total == per_step * steps_begun);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Not getrusage, whose figure starts at the size of the process that launched this one. */
static long peak_kib(void) {
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    long kib;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmHWM: %ld", &kib) == 1)
            return kib;
    fail("/proc/self/status has no VmHWM");
}

static void report(void) {
    long kept = phase.steps < MAX_SAMPLES ? phase.steps : MAX_SAMPLES;
    qsort(phase.samples, kept, sizeof *phase.samples, ascending);
    printf("{\"mean\": %g, \"median\": %g, \"cpu\": %g, \"peak\": %ld}\n",
           phase.seconds / phase.items, phase.samples[kept / 2], phase.cpu / phase.items,
           peak_kib() * 1024);
}

int main(int argc, char **argv) {
    for (int i = 0; argc > 2 && i < workload_count; i++) {
        if (strcmp(argv[2], workloads[i].name) == 0) {
            budget = atof(argv[1]);
            arguments = argv + 3;
            argument_count = argc - 3;
            workloads[i].run();
            report();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SECONDS WORKLOAD ARGUMENT...\n", argv[0]);
    for (int i = 0; i < workload_count; i++)
        fprintf(stderr, "  %s\n", workloads[i].name);
    return 2;
}
