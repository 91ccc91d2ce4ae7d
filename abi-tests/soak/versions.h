// Defines `parallel::tree` and `serial::tree`. The first has the lowering's macros, which may be the real
// keywords, or with SOAK_HEADERS is written with the headers. Afterwards the Cilk macros stay defined away.
#ifndef SOAK_VERSIONS_H
#define SOAK_VERSIONS_H

#include "everyone.h"
#include "place.h"
#include "steals.h"

#ifdef SOAK_HEADERS
#include "with_headers.h"
#else
#define SPAWNS
#endif

#define SPAWN(...) COUNTING_STEALS(CILK_SPAWN, __VA_ARGS__)

namespace parallel {

#ifdef SOAK_HEADERS
constexpr auto c_tree = parallel_c_tree;
#else
using ::on_every_worker;
#endif

constexpr auto tempt_a_thief = await_a_thief;

#include "tree.h"

} // namespace parallel

#include "elision/macros.h"
#undef SPAWN
#undef SPAWNS
#undef HAS_HEADER_TYPES
#define SPAWN CILK_SPAWN
#define SPAWNS

namespace serial {

#ifdef SOAK_HEADERS
constexpr auto c_tree = serial_c_tree;
#endif

static void tempt_a_thief(Slot *) {}

#include "tree.h"

} // namespace serial

#endif
