/* The steps of steps.h for -fsanitize=cilk. The program runs serially, and tells the race detector of each
 * spawn, iteration and sync. */
#include <caracal/detail/checked_steps.h>
#include <stdbool.h>

struct frame {
    struct caracal_race_scope children;
};

struct helper {
    struct frame *parent;
};

CARACAL_INLINE bool is_synced(struct frame *frame) { return !frame->children.open; }

/* A child that has used an array does not race with the arena, which would have waited for it. */
#define FORGET(start, end) caracal_race_forget(start, (char *)(end) - (char *)(start))

#include "steps.h"

CARACAL_INLINE void join(struct frame *frame) {
    if (!is_synced(frame))
        caracal_race_sync(&frame->children);
}

void __caracal_step_enter(struct frame *frame) { frame->children.open = 0; }

void __caracal_step_pin(void *dynamic) { (void)dynamic; }

bool __caracal_step_begin_spawn(struct frame *frame) { return (void)frame, true; }

void __caracal_step_expose(struct frame *frame, void *pack, child_function *child) {
    CARACAL_CALL_OPAQUELY(child);
    child(frame, pack);
    caracal_race_return(&frame->children, NULL);
}

void __caracal_step_sync(struct frame *frame, bool may_throw) { (void)may_throw, join(frame); }

void __caracal_step_end_scope(struct frame *frame) { (void)frame; }

void __caracal_step_enter_pad(struct frame *frame, int selector) { (void)selector, join(frame); }

void __caracal_step_leave(struct frame *frame, bool may_throw) { (void)may_throw, join(frame); }

void __caracal_step_enter_helper(struct helper *helper, struct frame *parent) { helper->parent = parent; }

void __caracal_step_push(struct helper *helper) {
    if (helper)
        caracal_race_spawn(&helper->parent->children);
}

void __caracal_step_pop(struct helper *helper) { (void)helper; }

void __caracal_step_pop_unwinding(struct helper *helper, void *exception) {
    (void)helper, (void)exception;
    caracal_race_unchecked(CARACAL_SKIPPED_BY_EXCEPTION);
}

int __caracal_step_check_loop(piece_function *piece, void *pack, size_t count) {
    caracal_check_loop(piece, pack, 0, count);
    return true;
}

/* The prelude's other ways to run a loop are never reached. */

void __caracal_step_begin_loop(struct frame *frame, void *piece) { (void)frame, (void)piece, __builtin_trap(); }

int __caracal_step_needs_no_split(piece_function *piece, size_t count, long given) {
    (void)piece, (void)count, (void)given, __builtin_trap();
}

int __caracal_step_may_coarsen(void) { __builtin_trap(); }

size_t __caracal_step_grain(size_t count, long given) { (void)count, (void)given, __builtin_trap(); }

size_t __caracal_step_run_if_short(piece_function *piece, void *pack, size_t count) {
    (void)piece, (void)pack, (void)count, __builtin_trap();
}

int __caracal_step_share(piece_function *piece, void *pack, size_t from, size_t to, long given) {
    (void)piece, (void)pack, (void)from, (void)to, (void)given, __builtin_trap();
}

void *__caracal_step_view(void *key, size_t size, void *identity, void *reduce) {
    return caracal_race_view(key, size, (__cilk_identity_fn)identity, (__cilk_reduce_fn)reduce);
}

void __caracal_step_register(void *key, size_t size, void *identity, void *reduce) {
    caracal_race_register(key, size, (__cilk_identity_fn)identity, (__cilk_reduce_fn)reduce);
}

void __caracal_step_unregister(void *key) { caracal_race_close(key); }
