/* A reduce function races with each strand that it is parallel with in some schedule, and with no other. */
#include <cilk/cilk_api.h>
#include <sys/wait.h>
#include <unistd.h>

/* For `main`, since the summary would name its question. */
#define __cilkrts_get_nworkers() 1

#include "language.h"
#include "racing.h"

//@ keywords: cc19-O2
//@ native only: the detector is built for this machine
//@ cflags: -fsanitize=cilk
//@ ldflags: -fsanitize=cilk
//@ workers: 1

static long global, *place;
static enum { READS, WRITES, WRITES_IN_A_CHILD } use;

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }

static void add_and_use(void *left, void *right) {
    add(left, right);
    if (use == READS)
        opaque(*place);
    else if (use == WRITES)
        first_access(place);
    else
        cilk_spawn first_access(place);
}

/* A set of a loop's iterations, with a bit for each. */
typedef unsigned set;

/* A loop in which two reducers get views, and one iteration uses what their reduce function does. */
struct trial {
    int count, rival;
    set one, other;
    int is_leftmost;
};

static long cilk_reducer(zero, add_and_use) one, cilk_reducer(zero, add_and_use) other;

static void loop(struct trial trial) {
    cilk_for (int i = 0; i < trial.count; i++) {
        if (trial.one >> i & 1)
            one += 1;
        if (trial.other >> i & 1)
            other += 1;
        if (i == trial.rival)
            use == READS ? first_access(place) : (void)opaque(*place);
    }
}

static void run(struct trial trial) {
    long local = 0, *places[] = {&global, &local, calloc(1, sizeof local)};
    place = places[(trial.count + trial.rival + use) % 3];
    one = other = 0;
    cilk_scope {
        if (!trial.is_leftmost)
            cilk_spawn opaque(0);
        loop(trial);
    }
    CHECK(one == __builtin_popcount(trial.one) && other == __builtin_popcount(trial.other));
}

static int has_two(set views) { return __builtin_popcount(views) >= 2; }

/* A reduction needs two views, and is parallel with all that is to one side of both. */
static int has_race(struct trial trial) {
    set both[] = {trial.one | trial.is_leftmost, trial.other | trial.is_leftmost};
    for (int i = 0; i < trial.count; i++) {
        set before = (1u << i) - 1;
        for (int j = 0; j < 2; j++) {
            if (i == trial.rival && (has_two(both[j] & before) || has_two(both[j] >> i >> 1)))
                return 1;
            for (int k = 0; k < 2; k++)
                if (use != READS && has_two(both[j] & before) && has_two(both[k] >> i))
                    return 1;
        }
    }
    return 0;
}

/* In a process of its own, since a pair of lines is reported only once. */
static void expect_report(struct trial trial) {
    CHECK(has_race(trial));
    pid_t child = fork();
    if (child == 0) {
        CHECK(freopen("/dev/null", "w", stderr));
        run(trial);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) != 66)
        fprintf(stderr, "use %d, rival %d, views %#x and %#x\n", use, trial.rival, trial.one, trial.other);
    CHECK_EQ(WEXITSTATUS(status), 66);
}

//@ scenario: each_iteration_that_can_be_parallel_with_a_reduction
//@ stderr contains: detected 0 distinct races
SCENARIO(each_iteration_that_can_be_parallel_with_a_reduction) {
    for (int count = 3; count <= 6; count++)
        for (int rival = 0; rival < count; rival++) {
            use = READS;
            /* The middle one of three comes before every reduction. */
            if (count > 3 || rival != 1)
                expect_report((struct trial){count, rival, (1u << count) - 1, 0, count % 2});
        }
    for (use = WRITES; use <= WRITES_IN_A_CHILD; use++)
        for (int rival = 0; rival < 3; rival += 2)
            expect_report((struct trial){3, rival, 07, 0, 1});
}

//@ scenario: views_in_only_some_iterations
//@ stderr contains: detected 0 distinct races
SCENARIO(views_in_only_some_iterations) {
    expect_report((struct trial){4, 3, 0b1101, 0b0010, 0});
    expect_report((struct trial){4, 0, 0b1101, 0b0010, 1});
    expect_report((struct trial){6, 2, 0b101001, 0b010110, 1});
    use = WRITES;
    /* The first reducer's reduction must not hide the iteration from the other's. */
    expect_report((struct trial){3, 0, 0b011, 0b110, 0});
    /* With no rival, only the last two views of five are clear of the other reducer's. */
    expect_report((struct trial){5, -1, 0b11111, 0b00110, 0});
}

//@ scenario: every_loop_without_a_race_is_quiet
//@ stderr contains: detected 0 distinct races
SCENARIO(every_loop_without_a_race_is_quiet) {
    for (use = READS; use <= WRITES_IN_A_CHILD; use++)
        for (set views = 0; views < 1 << 11; views++)
            for (int rival = -1; rival < 5; rival++) {
                struct trial trial = {5, rival, views & 31, views >> 5 & 31, views >> 10};
                if (!has_race(trial))
                    run(trial);
            }
}

//@ scenario: the_report_names_the_iteration
//@ status: 66
//@ stderr contains: The first is in iteration 0 of the loop
//@ stderr contains: The second is in a reduction
SCENARIO(the_report_names_the_iteration) { run((struct trial){3, 0, 07, 0, 1}); }

static long cilk_reducer(zero, add) reductions;

static void add_and_count(void *left, void *right) { add(left, right), reductions += 1; }

//@ scenario: a_reduce_function_that_updates_another_reducer
//@ stderr: Running Cilksan race detector.
//@ stderr:
//@ stderr: Cilksan detected 0 distinct races.
//@ stderr: Cilksan suppressed 0 duplicate race reports.
//@ stderr:
SCENARIO(a_reduce_function_that_updates_another_reducer) {
    for (int count = 2; count < 20; count++) {
        long cilk_reducer(zero, add_and_count) sum = 0;
        reductions = 0;
        cilk_for (int i = 0; i < 2; i++) {
            for (int j = 0; j < count % 5; j++)
                cilk_spawn { sum += 1, reductions += 1000; }
            cilk_for (int j = 0; j < count; j++)
                sum += 1, reductions += 1000;
        }
        CHECK_EQ(sum, 2 * (count + count % 5));
        CHECK(reductions / 1000 == sum && reductions % 1000 >= sum - 1);
    }
}
