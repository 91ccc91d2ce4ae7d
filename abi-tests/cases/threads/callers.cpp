// Several of the program's threads are in Cilk code at once.
//@ beyond upstream: it crashes when a second thread enters Cilk code
#include <thread>
#include <threads.h>

#include "callers.h"
#include "everyone.h"

static void check_all_is_over() {
    CHECK_EQ(LOAD(views_made), LOAD(views_reduced));
    check_aftermath();
}

//@ scenario: pthreads
//@ forces steals
SCENARIO(pthreads) {
    in_a_crowd(call_beside_others);
    in_a_crowd(call_beside_others);
    check_all_is_over();
}

//@ scenario: std_threads_and_the_main_thread
//@ forces steals
SCENARIO(std_threads_and_the_main_thread) {
    std::thread threads[CROWD - 1];
    for (std::thread &thread : threads)
        thread = std::thread(call_beside_others);
    call_beside_others();
    for (std::thread &thread : threads)
        thread.join();
    check_all_is_over();
}

//@ scenario: c11_threads
//@ forces steals
SCENARIO(c11_threads) {
    thrd_t threads[CROWD];
    thrd_start_t run = [](void *) { return call_beside_others(), 0; };
    for (thrd_t &thread : threads)
        CHECK_EQ(thrd_create(&thread, run, nullptr), thrd_success);
    for (thrd_t thread : threads)
        CHECK_EQ(thrd_join(thread, nullptr), thrd_success);
    check_all_is_over();
}

static void reduce_in_a_loop() {
    sequence list = EMPTY_SEQUENCE;
    REGISTER_SEQUENCE(&list);
    CILK_FOR(emit_index, 0, 3000, &list);
    CHECK_COUNTS_TO(*SEQUENCE_VIEW(&list), 3000);
    CILK_UNREGISTER(&list);
}

static void throw_from_a_child() {
    CILK_FRAME;
    CILK_SPAWN(throw_task, 3);
    CILK_SYNC;
    CILK_LEAVE;
}

static void throw_before_any_spawn() {
    CILK_FRAME;
    {
        Local local;
        raise_error(4);
    }
    CILK_LEAVE;
}

// Each is the first Cilk code of a thread's life.
static const routine first_steps[] = {
    [] { CHECK_EQ(fib(18), 2584); },
    reduce_in_a_loop,
    [] { CHECK_EQ(caught_from(throw_from_a_child), 3); },
    [] { CHECK_EQ(caught_from(throw_before_any_spawn), 4); },
};

//@ scenario: a_hundred_threads
SCENARIO(a_hundred_threads) {
    static int started;
    pthread_t threads[100];
    for (pthread_t &thread : threads)
        thread = start_thread([] {
            int first = ADD(started, 1);
            wake_waiters(&started);
            await_count(&started, 100);
            for (int step = 0; step < 8; step++)
                first_steps[(first + step) % COUNT_OF(first_steps)]();
        });
    for (pthread_t thread : threads)
        join_thread(thread);
    check_all_is_over();
}

//@ scenario: an_unannounced_entry_gives_right_results
SCENARIO(an_unannounced_entry_gives_right_results) {
    pthread_t holder = open_other_region();
    for (routine step : first_steps) {
        in_a_crowd(step);
        step();
    }
    close_other_region(holder);
    check_all_is_over();
}

// It has no landing pad, so its frame is never left. The struct puts that frame deep, where it is not overwritten.
NOINLINE void be_unwound() {
    struct {
        cilk_frame_storage frame __attribute__((aligned(16)));
        char above[1500];
    } locals;
    cilk_frame *const cilk_sf = (cilk_frame *)&locals.frame;
    CILK_STEALABLE;
    __cilkrts_enter_frame(cilk_sf);
    CILK_SPAWN(throw_task, 3);
    CILK_SYNC;
    CILK_LEAVE;
}

// Its helper has the same frame pointer, and the dead frame among its locals.
CILK_TASK(cover_it, (int, size)) {
    char room[3000];
    __asm__ volatile("" : : "r"(room), "r"(size), "r"(__builtin_frame_address(0)) : "memory");
}

static void catch_and_spawn() {
    CILK_FRAME;
    try {
        be_unwound();
    } catch (const Error &) {
    }
    CILK_SPAWN(cover_it, 0);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: an_unwound_frame_does_not_become_a_root
SCENARIO(an_unwound_frame_does_not_become_a_root) {
    pthread_t holder = open_other_region();
    join_thread(start_thread(catch_and_spawn));
    close_other_region(holder);
    CHECK(!__cilkrts_running_on_workers());
    check_all_is_over();
}

//@ scenario: an_unannounced_entry_gets_help
//@ forces steals
SCENARIO(an_unannounced_entry_gets_help) {
    pthread_t holder = open_other_region();
    with_help(steal_reduce_and_throw);
    after_a_finished_spawn(steal_reduce_and_throw);
    in_a_crowd(call_beside_others);
    close_other_region(holder);
    check_all_is_over();
}

CILK_TASK(outlast_task, (pthread_t, holder), (sequence *, key)) {
    emit(key, 1);
    close_other_region(holder);
    emit(key, 2);
    emit_across_steals(key, 3, 3);
}

static void outlast_the_other_region() {
    pthread_t holder = open_other_region();
    sequence list = EMPTY_SEQUENCE;
    REGISTER_SEQUENCE(&list);
    [&]() __attribute__((noinline)) {
        CILK_FRAME;
        emit(&list, 0);
        CILK_SPAWN(outlast_task, holder, &list);
        emit(&list, 9);
        CILK_SYNC;
        CILK_LEAVE;
    }();
    CHECK_COUNTS_TO(list, 10);
    CILK_UNREGISTER(&list);
}

// The second time, the library has met the thread.
//@ scenario: the_other_region_closes_under_an_unannounced_entry
//@ forces steals
SCENARIO(the_other_region_closes_under_an_unannounced_entry) {
    for (int round = 0; round < 2; round++) {
        long caller = thread_id();
        outlast_the_other_region();
        CHECK_EQ(thread_id(), caller);
        check_all_is_over();
    }
}

//@ scenario: none_waits_for_a_region_that_holds_every_worker
SCENARIO(none_waits_for_a_region_that_holds_every_worker) {
    static int held, released;
    pthread_t hog = start_thread([] {
        on_every_worker([] {
            count_up(&held);
            await_count(&released, 1);
        });
    });
    await_count(&held, (int)__cilkrts_get_nworkers());
    for (routine step : first_steps)
        in_a_crowd(step);
    count_up(&released);
    join_thread(hog);
    check_all_is_over();
}

CILK_TASK(linger_task) { linger(); }

static void offer_continuations() {
    CILK_FRAME;
    long caller = thread_id();
    for (int offer = 0; offer < 20; offer++) {
        CILK_SPAWN(linger_task);
        CHECK_EQ(thread_id(), caller);
    }
    CILK_SYNC;
    CILK_LEAVE;
}

// The only idle worker is the main thread, which may hold a lock that the other's strands want.
//@ scenario: a_waiting_caller_runs_no_other_threads_strand
//@ forces steals
//@ workers: 2
SCENARIO(a_waiting_caller_runs_no_other_threads_strand) {
    CILK_FRAME;
    FORCE_STEAL;
    join_thread(start_thread([] { with_help(offer_continuations); }));
    CILK_SYNC;
    CILK_LEAVE;
}

CILK_LOOP(occupy_a_slot, i, (int *, slots)) {
    unsigned number = __cilkrts_get_worker_number();
    CHECK(number < __cilkrts_get_nworkers());
    CHECK_EQ(ADD(slots[number], 1), 1);
    if (i % 16 == 0)
        usleep(50);
    CHECK_EQ(ADD(slots[number], -1), 0);
}

static void use_per_worker_slots() {
    CILK_FRAME;
    int slots[8] = {};
    FORCE_STEAL;
    CILK_FOR_GRAIN(occupy_a_slot, 0, 256, 1, slots);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: worker_numbers_are_unique_within_a_region
//@ forces steals
//@ workers: 2 3 8
SCENARIO(worker_numbers_are_unique_within_a_region) {
    in_a_crowd([] {
        for (int round = 0; round < 5; round++)
            with_help(use_per_worker_slots);
    });
}

// The key is made after the library's own, so its destructor runs after that one.
//@ scenario: in_the_destructors_of_an_ending_thread
//@ forces steals
SCENARIO(in_the_destructors_of_an_ending_thread) {
    static int farewells;
    static pthread_key_t key;
    struct Farewell {
        ~Farewell() {
            with_help(steal_reduce_and_throw);
            ADD(farewells, 1);
        }
    };
    CHECK_EQ(fib(5), 5);
    CHECK_EQ(pthread_key_create(&key, [](void *) { Farewell last; }), 0);
    in_a_crowd([] {
        thread_local Farewell first;
        CHECK_EQ(pthread_setspecific(key, &first), 0);
        CHECK_EQ(fib(10), 55);
    });
    CHECK_EQ(farewells, 2 * CROWD);
    check_all_is_over();
}

SCENARIO_MAIN
