/* The steps that code from `caracal cc` calls, and those of them that are the same on every runtime.
 * steps.c, opencilk_steps.c and checked_steps.c have the rest, and define first:
 *
 *   struct frame    one for each call of a function that spawns
 *   struct helper   one for each exposed spawn, on the child's stack
 *   is_synced()     whether a frame has no child running
 *
 * They are compiled once for each clang, and tools/compiler copies their IR into each file. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define STEP __attribute__((always_inline, nothrow))
#define THROWING_STEP __attribute__((always_inline))

typedef int child_function(struct frame *parent, void *pack);

/* ---- A function that spawns ---- */

STEP void __caracal_step_enter(struct frame *);
/* Gets the result of a dynamic alloca, in code that never runs. */
STEP void __caracal_step_pin(void *);
/* True if the spawn may be exposed, which its push then decides. Otherwise it is a call, with a null helper. */
STEP bool __caracal_step_begin_spawn(struct frame *);
THROWING_STEP void __caracal_step_expose(struct frame *, void *pack, child_function *);
THROWING_STEP void __caracal_step_sync(struct frame *, bool may_throw);
/* After the sync of a scope that has no spawns around it. */
STEP void __caracal_step_end_scope(struct frame *);
STEP void __caracal_step_enter_pad(struct frame *, int selector);
THROWING_STEP void __caracal_step_leave(struct frame *, bool may_throw);
STEP int __caracal_step_synched(struct frame *frame) { return is_synced(frame); }

/* ---- A child. If its arguments throw, it pops without having pushed. ---- */

STEP void __caracal_step_enter_helper(struct helper *, struct frame *parent);
STEP void __caracal_step_push(struct helper *);
STEP void __caracal_step_pop(struct helper *);
STEP void __caracal_step_pop_unwinding(struct helper *, void *exception);

/* ---- Loops ---- */

typedef void piece_function(const void *pack, size_t from, size_t to);

/* Runs the loop for the race detector. False, with nothing done, in any other build. */
THROWING_STEP int __caracal_step_check_loop(piece_function *, void *pack, size_t count);
STEP void __caracal_step_begin_loop(struct frame *, void *piece);
STEP int __caracal_step_needs_no_split(piece_function *, size_t count, long given);
/* Whether nothing would notice a short, light loop that makes no spawn. */
STEP int __caracal_step_may_coarsen(void);
/* `given` is the pragma's, or 0. */
STEP size_t __caracal_step_grain(size_t count, long given);
/* caracal/detail/loop.h says what these two do. */
THROWING_STEP size_t __caracal_step_run_if_short(piece_function *, void *pack, size_t count);
THROWING_STEP int __caracal_step_share(piece_function *, void *pack, size_t from, size_t to, long given);

static __attribute__((cold, noinline, noreturn, nothrow)) void fail(const char *file, unsigned line) {
    dprintf(2, "caracal: %s:%u: this cilk_for never reaches its bound; change its step's sign\n", file, line);
    abort();
}

/* For a loop whose condition holds at first. `distance` is the bound less the variable, and
 * `direction` is 1 for < and <=, -1 for > and >=, and 0 for !=. */
STEP size_t __caracal_step_trip_count(size_t distance, long step, int direction, int is_inclusive,
                                      const char *file, unsigned line) {
    if (step == 0 || (direction != 0 && (step < 0) != (direction < 0)))
        fail(file, line);
    size_t stride = step < 0 ? -(size_t)step : (size_t)step;
    return ((step < 0 ? -distance : distance) - !is_inclusive) / stride + 1;
}

/* ---- Reducers ---- */

STEP void *__caracal_step_view(void *key, size_t size, void *identity, void *reduce);

/* The same, for where tools/compiler claims that it only reads. */
__attribute__((noinline, nothrow)) void *__caracal_step_movable_view(void *key, size_t size, void *identity,
                                                                     void *reduce) {
    /* Or the optimiser would find that the function reads less than it claims to. */
    __asm__ volatile("" : : : "memory");
    return __caracal_step_view(key, size, identity, reduce);
}

STEP void __caracal_step_register(void *key, size_t size, void *identity, void *reduce);
STEP void __caracal_step_unregister(void *key);

/* Keeps the types in the IR, where tools/compiler names them. */
struct frame caracal_frame_shape;
struct helper caracal_helper_shape;

#include "arena.h"
