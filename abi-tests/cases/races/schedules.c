/* What -fsanitize=cilk makes of things that one serial run does not show: reductions, locks that are held
 * over a spawn or found busy, and memory that is freed. */
#define _GNU_SOURCE
#include <cilk/cilk_api.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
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

static long shared, cells[200];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
static void add_and_count(void *left, void *right) { add(left, right), second_access(&shared); }
static void zero_and_count(void *view) { zero(view), first_access(&shared); }

static void keep_larger(void *left, void *right) {
    if (*(long *)right > *(long *)left)
        *(long *)left = *(long *)right;
}

struct list {
    long *items;
    size_t count;
};

static void no_items(void *view) { *(struct list *)view = (struct list){0}; }

static void append(struct list *list, const long *items, size_t count) {
    list->items = realloc(list->items, (list->count + count) * sizeof *items);
    memcpy(list->items + list->count, items, count * sizeof *items);
    list->count += count;
}

static void join(void *left, void *right) {
    struct list *later = right;
    append(left, later->items, later->count);
    free(later->items);
}

NOINLINE void with_lock(void (*access)(long *), long *place) {
    pthread_mutex_lock(&lock), access(place), pthread_mutex_unlock(&lock);
}

static void bump_all(long *all) {
    cilk_for (int i = 0; i < 4; i++)
        second_access(all + i);
}

/* A few dozen such blocks would fill the quarantine. */
static void use_scratch(void) {
    long *block = malloc(60000);
    cilk_spawn { first_access(block), free(block); }
}

//@ scenario: right_programs_leave_no_gap
//@ stderr: Running Cilksan race detector.
//@ stderr:
//@ stderr: Cilksan detected 0 distinct races.
//@ stderr: Cilksan suppressed 0 duplicate race reports.
//@ stderr:
SCENARIO(right_programs_leave_no_gap) {
    struct list cilk_reducer(no_items, join) list = {0};
    long cilk_reducer(zero, keep_larger) most = 0;
    cilk_for (long i = 0; i < 20000; i++) {
        append(&list, &i, 1);
        for (long j = 0; j < 3; j++)
            if (i * (j % 2) > most)
                most = i;
    }
    CHECK(list.count == 20000 && most == 19999);
    for (long i = 0; i < 20000; i++)
        CHECK_EQ(list.items[i], i);

    cilk_for (int i = 0; i < 200; i++)
        with_lock(i % 3 ? bump_all : second_access, cells);
    CHECK_EQ(cells[0], 400);

    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    cilk_for (int i = 0; i < 2; i++) {
        pthread_mutex_lock(&recursive), pthread_mutex_lock(&recursive);
        cilk_spawn first_access(&shared);
        pthread_mutex_unlock(&recursive);
        cilk_sync;
        pthread_mutex_unlock(&recursive);
    }

    atomic_int rounds = 0;
    cilk_for (int i = 0; i < 200; i++)
        use_scratch(), rounds++;
    void *blocks[200];
    for (int i = 0; i < 200; i++)
        blocks[i] = malloc(60000);
    cilk_for (int i = 0; i < 200; i++)
        free(blocks[i]);
}

static int twice(int number) { return 2 * number; }

//@ scenario: checked_and_standard_functions_are_no_gap
//@ env: CILKSAN_DEBUGGER=False
//@ stderr: Running Cilksan race detector.
//@ stderr:
//@ stderr: Cilksan detected 0 distinct races.
//@ stderr: Cilksan suppressed 0 duplicate race reports.
//@ stderr:
SCENARIO(checked_and_standard_functions_are_no_gap) {
    int (*volatile own)(int) = twice, (*volatile standard)(int) = abs;
    cilk_for (int i = 0; i < 2; i++)
        cells[i] = own(i) + standard(i) + getpid();
}

//@ scenario: reductions_that_share_a_variable
//@ status: 66
//@ stderr contains: racing.h:2001
SCENARIO(reductions_that_share_a_variable) {
    long cilk_reducer(zero, add_and_count) sum = 0;
    cilk_for (int i = 0; i < 4; i++)
        sum += i;
}

//@ scenario: identities_that_share_a_variable
//@ status: 66
//@ stderr contains: racing.h:1001
SCENARIO(identities_that_share_a_variable) {
    long cilk_reducer(zero_and_count, add) sum = 0;
    cilk_spawn { sum += 1; }
    cilk_spawn { sum += 2; }
    sum += 3;
}

//@ scenario: the_leftmost_view_while_others_are_reduced_into_it
//@ status: 66
//@ stderr contains: in add
SCENARIO(the_leftmost_view_while_others_are_reduced_into_it) {
    long cilk_reducer(zero, add) sum = 0;
    long *leftmost = &sum;
    cilk_for (int i = 0; i < 3; i++)
        if (i == 1)
            sum += 1;
        else
            cells[i] = *leftmost;
}

//@ scenario: a_reducer_that_is_read_before_its_sync
//@ stderr contains: read before its sync
//@ stderr contains: schedules.c:3001
SCENARIO(a_reducer_that_is_read_before_its_sync) {
    long cilk_reducer(zero, add) sum = 0;
    cilk_spawn { sum += 1; }
    sum += 2;
#line 3001
    shared = sum;
}

static void race_within(long *place) {
    cilk_spawn first_access(place);
    second_access(place);
}

//@ scenario: children_under_one_hold_of_a_lock
//@ status: 66
//@ stderr contains: detected 1 distinct races
//@ stderr contains: racing.h:2001
SCENARIO(children_under_one_hold_of_a_lock) {
    cilk_spawn with_lock(first_access, &shared);
    with_lock(race_within, &shared);
}

static void unlock_too_soon(long *place) {
    pthread_mutex_lock(&lock);
    cilk_spawn { *place = 3; }
    pthread_mutex_unlock(&lock);
}

//@ scenario: a_lock_that_is_released_before_the_sync
//@ status: 66
//@ stderr contains: detected 2 distinct races
SCENARIO(a_lock_that_is_released_before_the_sync) {
    cilk_spawn with_lock(first_access, cells);
    cilk_spawn unlock_too_soon(cells);
    cilk_spawn unlock_too_soon(cells + 1);
    with_lock(second_access, cells + 1);
}

//@ scenario: a_trylock_that_is_ignored
//@ status: 66
//@ stderr contains: racing.h:1001
SCENARIO(a_trylock_that_is_ignored) {
    cilk_for (int i = 0; i < 2; i++)
        pthread_mutex_trylock(&lock), first_access(&shared), pthread_mutex_unlock(&lock);
}

//@ scenario: a_trylock_with_another_path
//@ stderr contains: only one of its answers was followed
SCENARIO(a_trylock_with_another_path) {
    long *seen = mmap(NULL, 8, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(!mprotect(seen, 8, PROT_READ | PROT_WRITE));
    cilk_scope {
        cilk_spawn {
            if (pthread_mutex_trylock(&lock))
                first_access(seen);
            else
                first_access(&shared), pthread_mutex_unlock(&lock);
        }
        with_lock(second_access, &shared);
    }
    /* The copy of the process that took that path has left no trace. */
    CHECK_EQ(*seen, 0);
}

static long *_Atomic published;

static void publish_and_free(void) {
    long *block = malloc(sizeof *block);
    cilk_spawn free(block);
    published = block;
}

//@ scenario: a_freed_block_that_a_child_has_published
//@ status: 66
//@ stderr contains: * Free
SCENARIO(a_freed_block_that_a_child_has_published) {
    cilk_spawn publish_and_free();
    opaque(*published);
}

//@ scenario: a_wait_on_a_condition_gives_the_lock_up
//@ status: 66
//@ stderr contains: racing.h:1001
SCENARIO(a_wait_on_a_condition_gives_the_lock_up) {
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    static const struct timespec past;
    cilk_for (int i = 0; i < 2; i++) {
        pthread_mutex_lock(&lock);
        cilk_spawn first_access(&shared);
        CHECK(pthread_cond_timedwait(&never, &lock, &past) != 0);
        cilk_sync;
        pthread_mutex_unlock(&lock);
    }
}

//@ scenario: a_trylock_that_fails_in_this_run
//@ stderr contains: only one of its answers was followed
SCENARIO(a_trylock_that_fails_in_this_run) {
    pthread_mutex_lock(&lock);
    cilk_spawn { CHECK(pthread_mutex_trylock(&lock) != 0); }
    pthread_mutex_unlock(&lock);
}

static long cilk_reducer(zero, add) total;

NOINLINE void add_one(void) { total++; }

//@ scenario: a_later_lookup_keeps_the_history_of_a_view
//@ status: 66
//@ stderr contains: in add_one
SCENARIO(a_later_lookup_keeps_the_history_of_a_view) {
    cilk_spawn first_access(&shared);
    long *view = &total;
    cilk_spawn { add_one(), opaque(total); }
    opaque(*view);
}

static void join_and_free_early(void *left, void *right) {
    struct list *later = right;
    if (later->count > 1) {
        cilk_spawn free(later->items);
        second_access(later->items + 1);
    }
    ((struct list *)left)->count += later->count;
}

//@ scenario: a_reduce_function_that_uses_what_its_child_frees
//@ status: 66
//@ stderr contains: * Free
SCENARIO(a_reduce_function_that_uses_what_its_child_frees) {
    struct list cilk_reducer(no_items, join_and_free_early) list = {0};
    cilk_for (int i = 0; i < 8; i++)
        list.items = malloc(64), list.count++;
}

static void add_scaled(void *left, void *right) {
    if (*(long *)left != 0)
        *(long *)left += *(long *)right * shared;
    else
        add(left, right);
}

//@ scenario: a_reduce_function_whose_path_depends_on_its_views
//@ stderr contains: only one order of reductions ran
SCENARIO(a_reduce_function_whose_path_depends_on_its_views) {
    long cilk_reducer(zero, add_scaled) sum = 0;
    cilk_for (int i = 0; i < 3; i++) {
        sum += 1;
        if (i == 0)
            shared = 2;
    }
}
