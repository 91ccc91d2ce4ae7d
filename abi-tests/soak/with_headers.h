// Gives tree.h's constructs their meaning in caracal/parallel.hpp. Tasks stay plain functions.
#ifndef SOAK_WITH_HEADERS_H
#define SOAK_WITH_HEADERS_H

#include <caracal/parallel.hpp>

#include "everyone.h"
#include "sequence.h"

#undef CILK_SCOPE
#undef CILK_SPAWN
#undef CILK_SYNC
#undef CILK_FOR
#undef CILK_FOR_GRAIN

#define SPAWNS CARACAL_SCOPE
#define CILK_SCOPE CARACAL_SCOPE
#define CILK_SPAWN CARACAL_SPAWN
#define CILK_SYNC CARACAL_SYNC
#define CILK_FOR(loop, begin, end, ...) CILK_FOR_GRAIN(loop, begin, end, 0, __VA_ARGS__)
#define CILK_FOR_GRAIN(loop, begin, end, grain, ...)                                               \
    caracal::parallel_for(begin, end, [&](int index) { loop(index, __VA_ARGS__); }, grain)

#define HAS_HEADER_TYPES

namespace parallel {

struct Joining {
    using value_type = sequence;
    static sequence identity() { return ADD(views_made, 1), sequence EMPTY_SEQUENCE; }
    static void reduce(sequence &left, sequence &right) { sequence_reduce(&left, &right); }
};

struct List : caracal::reducer<Joining> {
    List() : reducer(sequence EMPTY_SEQUENCE) {}
};

// The suite's own is serial here.
static void on_every_worker(errand run) {
    int arrived = 0, count = (int)__cilkrts_get_nworkers();
    CARACAL_SCOPE {
        for (int i = 0; i < count; i++)
            CARACAL_SPAWN(meet_task, &arrived, count, run);
    };
}

} // namespace parallel

#endif
