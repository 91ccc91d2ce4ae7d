// A cilk_for that the library divides: by offers to spinning workers, and by steals from the back of a slice.
#include <caracal/runtime.h>
#include <cfenv>
#include <exception>
#include <initializer_list>
#include <pthread.h>

#include "language.h"
#include "processors.h"
#include "sequence.h"

//@ keywords: cc16-O0 cc19-O2

typedef sequence cilk_reducer(sequence_identity, sequence_reduce) list;

struct Error {
    static inline int live;
    int index;
    explicit Error(int index) : index(index) { ADD(live, 1); }
    ~Error() { ADD(live, -1); }
};

static void check_counts_to(sequence all, int count) {
    CHECK_COUNTS_TO(all, count);
    CHECK_EQ(LOAD(views_made), LOAD(views_reduced));
}

// Runs a loop of 1,024 iterations on two workers until its upper half has often gone whole to the other one. A
// thief would start further up, since the owner has claimed its first chunk by then.
template <class Run> static void until_offered(Run run) {
    keep_processors(2);
    cpu_set_t both;
    CHECK_EQ(sched_getaffinity(0, sizeof both, &both), 0);
    // On a busy machine the two would share a processor, and neither would spin while the other runs.
    static thread_local bool is_placed;
    const auto place = [&](int nth) {
        cpu_set_t own = both;
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &own) && nth-- != 0)
                CPU_CLR(cpu, &own);
        CHECK_EQ(sched_setaffinity(0, sizeof own, &own), 0);
        is_placed = true;
    };
    const pthread_t caller = pthread_self();
    double start = seconds_now();
    for (int offers = 0; offers < 20;) {
        int first_of_other = -1;
        run([&](int index) {
            int none = -1;
            if (!is_placed)
                place(pthread_self() != caller);
            if (pthread_self() != caller)
                __atomic_compare_exchange_n(&first_of_other, &none, index, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
            for (int turn = 0; turn < 50; turn++)
                opaque(turn);
        });
        offers += first_of_other == 512;
        if (seconds_now() - start > CASE_PATIENCE)
            FAIL("no offer was taken up");
    }
}

//@ scenario: an_offered_half_merges_in_order_and_has_the_rounding_mode
//@ workers: 2
//@ forces steals
//@ native only: under emulation no worker spins for long enough
SCENARIO(an_offered_half_merges_in_order_and_has_the_rounding_mode) {
    int runs = 0;
    until_offered([&](auto visit) {
        const int mode = runs++ % 2 ? FE_UPWARD : FE_TOWARDZERO;
        std::fesetround(mode);
        list all = EMPTY_SEQUENCE;
        cilk_for (int i = 0; i < 1024; i++) {
            visit(i);
            sequence_push(&all, i);
            CHECK_EQ(std::fegetround(), mode);
        }
        check_counts_to(all, 1024);
    });
}

//@ scenario: an_offered_half_throws
//@ workers: 2
//@ forces steals
//@ native only: under emulation no worker spins for long enough
SCENARIO(an_offered_half_throws) {
    int runs = 0;
    until_offered([&](auto visit) {
        const int first = runs++ % 2 ? 400 : 600;
        try {
            cilk_for (int i = 0; i < 1024; i++) {
                visit(i);
                if (i == first || i == 700)
                    throw Error(i);
            }
            FAIL("nothing was thrown");
        } catch (const Error &error) {
            CHECK_EQ(error.index, first);
            CHECK_EQ(LOAD(Error::live), 1);
        }
        CHECK_EQ(std::uncaught_exceptions(), 0);
    });
}

//@ scenario: thieves_take_all_that_a_long_iteration_leaves
//@ forces steals
SCENARIO(thieves_take_all_that_a_long_iteration_leaves) {
    for (int held_at : {0, 37, 99}) {
        int done = 0;
        list all = EMPTY_SEQUENCE;
#pragma cilk grainsize 1
        cilk_for (int i = 0; i < 100; i++) {
            if (i == held_at)
                await_count(&done, 99), linger();
            sequence_push(&all, i);
            count_up(&done);
        }
        check_counts_to(all, 100);
    }
}

//@ scenario: the_first_exception_wins_though_it_comes_last
//@ forces steals
SCENARIO(the_first_exception_wins_though_it_comes_last) {
    int thrown = 0;
    try {
#pragma cilk grainsize 1
        cilk_for (int i = 0; i < 10; i++) {
            if (i == 2)
                await_count(&thrown, 1), linger();
            if (i == 9)
                count_up(&thrown);
            if (i == 2 || i == 9)
                throw Error(i);
        }
        FAIL("nothing was thrown");
    } catch (const Error &error) {
        CHECK_EQ(error.index, 2);
        CHECK_EQ(LOAD(Error::live), 1);
    }
}

static void push_held(gate g, list *all, int value) { sequence_push(&*all, (int)held(g, value)); }

//@ scenario: an_iteration_spawns_and_is_stolen
//@ forces steals
SCENARIO(an_iteration_spawns_and_is_stolen) {
    for (int spawner : {0, 4, 7}) {
        list all = EMPTY_SEQUENCE;
#pragma cilk grainsize 1
        cilk_for (int i = 0; i < 8; i++) {
            gate g;
            if (i == spawner) {
                STOLEN(cilk_spawn push_held(g, __builtin_addressof(all), 2 * i));
            } else {
                sequence_push(&all, 2 * i);
            }
            sequence_push(&all, 2 * i + 1);
        }
        check_counts_to(all, 16);
    }
}

//@ scenario: an_inner_loop_is_split_once_the_outer_has_run_out
//@ forces steals
SCENARIO(an_inner_loop_is_split_once_the_outer_has_run_out) {
    int done = 0;
    list all = EMPTY_SEQUENCE;
#pragma cilk grainsize 1
    cilk_for (int row = 0; row < 6; row++) {
#pragma cilk grainsize 1
        cilk_for (int column = 0; column < 6; column++) {
            if (row + column == 0)
                await_count(&done, 35);
            sequence_push(&all, 6 * row + column);
            count_up(&done);
        }
    }
    check_counts_to(all, 36);
}

//@ scenario: a_loop_in_a_handler_is_shared_and_sees_its_exception
//@ forces steals
SCENARIO(a_loop_in_a_handler_is_shared_and_sees_its_exception) {
    int done = 0;
    try {
        throw Error(5);
    } catch (const Error &) {
        const std::exception_ptr caught = std::current_exception();
        cilk_for (int i = 0; i < 4; i++) {
            CHECK(std::current_exception() == caught);
            i == 0 ? await_count(&done, 3) : count_up(&done);
        }
    }
    CHECK_EQ(LOAD(Error::live), 0);
}

template <class Function> static void pinned(Function function) {
    caracal_call_pinned([](void *it) -> void * { return (*static_cast<Function *>(it))(), it; }, &function);
}

// An owner runs its last chunk with nothing pushed, so the two calls begin at the same slot.
//@ scenario: a_thread_in_a_pinned_call_starts_no_other_iteration
//@ workers: 4
//@ env: CARACAL_SPAWN=eager
SCENARIO(a_thread_in_a_pinned_call_starts_no_other_iteration) {
    static thread_local int calls;
    const auto iteration = [](int micros) {
        calls++;
        pinned([&] {
            cilk_spawn usleep(200);
            usleep(micros);
        });
        calls--;
    };
    for (int run = 0; run < 150; run++)
        cilk_scope {
            cilk_spawn opaque(run);
            pinned([&] {
                cilk_for (int i = 0; i < 4 + run % 23; i++) {
                    CHECK_EQ(calls, 0);
                    rand() % 4 ? void(usleep(rand() % 1000)) : iteration(300 + rand() % 2000);
                }
            });
        }
}

static int depth_of(int levels) {
    int depth = 0;
    cilk_for (int i = 0; i < (levels ? 2 : 0); i++)
        if (i == 0)
            depth = 1 + depth_of(levels - 1);
    return depth;
}

//@ scenario: a_deep_nest_fits_in_the_stack
//@ workers: 2
SCENARIO(a_deep_nest_fits_in_the_stack) { CHECK_EQ(depth_of(5000), 5000); }

//@ scenario: an_iteration_that_ends_its_thread_is_named
//@ workers: 2
//@ signal: SIGABRT
//@ stderr contains: caracal: an iteration has ended its thread
SCENARIO(an_iteration_that_ends_its_thread_is_named) {
    cilk_for (int i = 0; i < 4; i++)
        pthread_exit(nullptr);
}
