// What -fsanitize=cilk makes of locks, initialisers, shared owners, the heap and the libraries' functions.
#include <atomic>
#include <cilk/cilk_api.h>
#include <cstdio>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <vector>

// For `main`, since the summary would name its question.
#define __cilkrts_get_nworkers() 1

#include "language.h"

//@ keywords: cc19-O1
//@ native only: the detector is built for this machine
//@ cflags: -fsanitize=cilk
//@ ldflags: -fsanitize=cilk
//@ workers: 1

static volatile long shared, out[8];

NOINLINE void look(const volatile long *place, int slot) { out[slot] = *place; }
NOINLINE void own(std::shared_ptr<std::vector<long>> all, int slot) { look(all->data(), slot); }
NOINLINE int depth(int left) {
    int below = 0;
    if (left)
        below = cilk_spawn depth(left - 1);
    cilk_sync;
    return below + 1;
}

//@ scenario: right_programs
//@ stderr contains: detected 0 distinct races
//@ stderr contains: taken for a spin lock
//@ stderr contains: last owner
SCENARIO(right_programs) {
    std::atomic<bool> busy{false};
    std::shared_mutex lock;
    std::once_flag once;
    long spun = 0, locked = 0, setting = 0;
    char texts[8][3];
    cilk_for (int i = 0; i < 8; i++) {
        while (busy.exchange(true, std::memory_order_acquire)) {}
        spun++;
        busy.store(false, std::memory_order_release);
        if (i % 2) {
            std::shared_lock<std::shared_mutex> held(lock);
            look(&locked, i);
        } else {
            std::unique_lock<std::shared_mutex> held(lock);
            locked++;
        }
        std::call_once(once, [&] { setting = 10; });
        static std::vector<long> table(8, 1);
        std::stringstream stream;
        stream << setting + table[i];
        snprintf(texts[i], sizeof texts[i], "%s", stream.str().c_str());
    }
    auto all = std::make_shared<std::vector<long>>(100);
    for (int i = 0; i < 3; i++)
        cilk_spawn own(all, i);
    all.reset();
    cilk_sync;
    CHECK_EQ(spun + locked, 12);
    CHECK_EQ(depth(150000), 150001);
}

//@ scenario: locks_that_keep_nothing_apart
//@ status: 66
//@ stderr contains: detected 4 distinct races
SCENARIO(locks_that_keep_nothing_apart) {
    std::atomic<bool> ignored{false}, unordered{false};
    std::shared_mutex common;
    cilk_for (int i = 0; i < 2; i++) {
        if (ignored.exchange(true))
            out[4 + i] = 1;
        out[0] = i;
        ignored = false;

        while (unordered.exchange(true)) {}
        out[1] = i;
        unordered.store(false, std::memory_order_relaxed);

        common.lock_shared();
        out[2] = i;
        common.unlock_shared();

        std::mutex mine;
        std::lock_guard<std::mutex> held(mine);
        out[3] = i;
    }
}

//@ scenario: a_strand_that_does_not_wait_for_an_initialiser
//@ status: 66
//@ stderr contains: the variable `shared`
SCENARIO(a_strand_that_does_not_wait_for_an_initialiser) {
    std::once_flag once;
    cilk_spawn [&] { std::call_once(once, [] { shared = 1; }); }();
    look(&shared, 0);
}

//@ scenario: a_freed_block_whose_size_is_wanted_again
//@ status: 66
//@ stderr contains: * Free
//@ stderr contains: a heap block, at byte 8 of 24
SCENARIO(a_freed_block_whose_size_is_wanted_again) {
    long *volatile block = (long *)calloc(3, sizeof(long));
    cilk_spawn free(block);
    long *volatile other = (long *)malloc(3 * sizeof(long));
    look(block + 1, 0);
    free(other);
}

//@ scenario: the_libraries_accesses_on_another_thread
//@ status: 66
//@ stderr contains: detected 4 distinct races
//@ stderr contains: iterations 0 and 1
SCENARIO(the_libraries_accesses_on_another_thread) {
    std::thread([] {
        char text[8];
        long last;
        std::istringstream in("1 2");
        std::list<int> list;
        cilk_for (int i = 0; i < 2; i++) {
            int own[5];
            snprintf(text + 2 * i, 4, "%.0f%d", 1.0, i);
            sscanf("1 2 3 4 5 6", "%d %d %d %d %d %ld", own, own + 1, own + 2, own + 3, own + 4, &last);
            in >> own[0];
            list.push_back(i);
        }
    }).join();
}

static std::mutex one_lock, other_lock;

//@ scenario: two_locks_at_once
//@ stderr: Running Cilksan race detector.
//@ stderr:
//@ stderr: Cilksan detected 0 distinct races.
//@ stderr: Cilksan suppressed 0 duplicate race reports.
//@ stderr:
SCENARIO(two_locks_at_once) {
    cilk_for (int i = 0; i < 4; i++) {
        std::scoped_lock both(i % 2 ? one_lock : other_lock, i % 2 ? other_lock : one_lock);
        shared = shared + 1;
    }
}

//@ scenario: two_locks_that_are_only_tried
//@ stderr contains: only one of its answers was followed
SCENARIO(two_locks_that_are_only_tried) {
    cilk_spawn {
        if (std::try_lock(one_lock, other_lock) < 0)
            one_lock.unlock(), other_lock.unlock();
    }
    std::scoped_lock both(one_lock, other_lock);
}
