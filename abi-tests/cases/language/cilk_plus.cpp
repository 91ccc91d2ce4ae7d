// Source for Cilk Plus, as it is commonly written.
#include <cilk/cilk_api.h>
#include <cilk/cilk_api_linux.h>
#include <cilk/cilk_undocumented.h>
#include <cilk/cilksan.h>
#include <cilk/cilkscale.h>
#include <cilk/reducer_file.h>
#include <cilk/reducer_list.h>
#include <cilk/reducer_max.h>
#include <cilk/reducer_min.h>
#include <cilk/reducer_opadd.h>

#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ cflags: -fcilkplus
//@ workers: 2
//@ forces steals
//@ scenario: reducers_and_workers

static_assert(__cilk == 200);

extern "C" CILK_EXPORT __CILKRTS_NOTHROW int __cilkrts_synched(void);

SCENARIO(reducers_and_workers) {
    __cilkrts_end_cilk();
    CHECK_EQ(__cilkrts_set_param("nworkers", "3"), 0);
    cilk::reducer_opadd<long> sum;
    cilk::reducer<cilk::op_min<int>> least;
    cilk::reducer_max_index<int, int> most;
    cilk::reducer_list_append<int> all;
    int arrived = 0;
#pragma cilk grainsize = 1
    cilk_for (int i = 0; i < 3; i++) {
        count_up(&arrived), await_count(&arrived, 3);
        sum += i + 1;
        least->calc_min(10 - i);
        most.calc_max(i, i % 2);
        all.push_back(i);
    }
    CHECK(sum.get_value() == 6 && least.get_value() == 8 && most.get_index() == 1);
    CHECK(all.get_value() == std::list<int>({0, 1, 2}));
}

//@ scenario: the_lesser_headers
//@ stderr: caracal: workers 2; set CARACAL_STATS=1 for more statistics
SCENARIO(the_lesser_headers) {
    struct wide {
        explicit wide(int given) : value(given) {}
        CILK_ALIGNAS(4096) int value;
    };
    wide *made = cilk::aligned_new<wide>(7);
    CHECK(made->value == 7 && reinterpret_cast<uintptr_t>(made) % 4096 == 0);
    cilk::aligned_delete(made);
    int arrived = 0;
    CHECK(__cilkrts_synched());
    cilk_spawn await_count(&arrived, 1);
    CHECK(!__cilkrts_synched());
    count_up(&arrived);
    cilk_sync;
    CHECK(__cilkrts_synched());
    __cilkrts_dump_stats();
}

struct digits : __cilkrts_hyperobject_base {
    std::list<int> leftmost;
    int made = 0, freed = 0;

    using list = std::list<int>;
    digits() {
        __c_monoid = {
            [](void *, void *left, void *right) { ((list *)left)->splice(((list *)left)->end(), *(list *)right); },
            [](void *, void *view) { new (view) list; },
            [](void *, void *view) { ((list *)view)->~list(); },
            [](__cilkrts_hyperobject_base *own, size_t size) { return count_up(&((digits *)own)->made), malloc(size); },
            [](__cilkrts_hyperobject_base *own, void *view) { count_up(&((digits *)own)->freed), free(view); }};
        __view_offset = (char *)&leftmost - (char *)this;
        __view_size = sizeof leftmost;
        __cilkrts_hyper_create(this);
    }
    ~digits() { __cilkrts_hyper_destroy(this); }
    void add(int digit) { ((list *)__cilkrts_hyper_lookup(this))->push_back(digit); }
};

//@ scenario: a_reducer_on_the_hyperobject_base
SCENARIO(a_reducer_on_the_hyperobject_base) {
    digits all;
    int arrived = 0;
    for (int i = 1; i <= 3; i++) {
        cilk_spawn [&all, &arrived, i] { await_count(&arrived, i), all.add(i); }();
        count_up(&arrived);
    }
    all.add(4);
    cilk_sync;
    CHECK(all.leftmost == std::list<int>({1, 2, 3, 4}));
    CHECK(all.made == 3 && all.freed == 3);
}
