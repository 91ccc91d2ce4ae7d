/* The checks on a loop whose grain the library raises. The case defines run_loop(), which calls visit()
 * for each index below COUNT, in a parallel loop with no grain size. */
#ifndef SUPPORT_PACED_H
#define SUPPORT_PACED_H

enum { COUNT = 64 };

#ifdef __cplusplus
extern "C" bool __cilkrts_need_to_cilkify;
#else
extern bool __cilkrts_need_to_cilkify;
#endif

static void run_loop(void);

static long runs, visits[COUNT];
static bool had_region;
static void (*also)(long index);

static inline void visit(long index) {
    visits[index]++;
    if (index == COUNT - 1)
        had_region = !LOAD(__cilkrts_need_to_cilkify);
    if (also)
        also(index);
}

static void run_and_check(void) {
    run_loop();
    runs++;
    for (int index = 0; index < COUNT; index++)
        CHECK_EQ(visits[index], runs);
}

static void run_until_serial(void) {
    double start = seconds_now();
    do {
        run_and_check();
        CHECK(seconds_now() - start < CASE_PATIENCE);
    } while (had_region);
}

static void check_running(long index) { CHECK(index < COUNT - 1 || __cilkrts_running_on_workers()); }

HELPER void a_light_loop_comes_to_need_no_region(void) {
    also = check_running;
    run_until_serial();
    CHECK(!__cilkrts_running_on_workers());
}

static int last_has_run;

static void be_heavy(long index) {
    if (index == 0)
        linger();
    else if (index == 1)
        await_count(&last_has_run, 1);
    else if (index == COUNT - 1)
        count_up(&last_has_run);
}

HELPER void a_loop_that_turns_heavy_is_shared_at_once(void) {
    run_until_serial();
    also = be_heavy;
    run_and_check();
}

#endif
