/* The steps of steps.h, made of OpenCilk's own, as the conformance suite has frozen them. A program
 * built with these runs on either runtime. Compile with -DCILK_RELEASE=21 or 30. */
#include <lowering/steps.h>

struct frame {
    cilk_frame own;
};

struct helper {
    cilk_frame own;
    cilk_frame *parent;
};

CILK_INLINE bool is_synced(struct frame *frame) { return !(frame->own.flags & CILK_UNSYNCHED); }

#include "steps.h"

CILK_EXTERN CILK_NOTHROW __attribute__((returns_twice)) int cilk_returns_twice(void *) __asm__("_setjmp");

void __caracal_step_enter(struct frame *frame) { __cilkrts_enter_frame(&frame->own); }

/* OpenCilk's steps return twice, which keeps the spill slots that a resume reads from being shared. */
__attribute__((returns_twice)) void __caracal_step_pin(void *dynamic) {
    CILK_KEEP_BASE_POINTER(dynamic);
    (void)cilk_returns_twice(dynamic);
}

bool __caracal_step_begin_spawn(struct frame *frame) { return (void)frame, true; }

void __caracal_step_expose(struct frame *frame, void *pack, child_function *child) {
    /* On the thief's path the optimiser sees no child, and must still expect what it writes. */
    __asm__ volatile("" : : "r"(pack) : "memory");
    if (__cilk_prepare_spawn(&frame->own) == 0)
        child(frame, pack);
}

void __caracal_step_sync(struct frame *frame, bool may_throw) { cilk_sync_frame(&frame->own, may_throw); }

void __caracal_step_end_scope(struct frame *frame) { (void)frame; }

void __caracal_step_enter_pad(struct frame *frame, int selector) {
    __cilkrts_enter_landingpad(&frame->own, selector);
}

void __caracal_step_leave(struct frame *frame, bool may_throw) {
    if (__builtin_expect(!is_synced(frame), 0))
        cilk_sync_frame(&frame->own, may_throw);
    __cilk_parent_epilogue(&frame->own);
}

void __caracal_step_enter_helper(struct helper *helper, struct frame *parent) {
    helper->parent = &parent->own;
    __cilkrts_enter_frame_helper(&helper->own CILK_SINCE_30(helper->parent, false));
}

void __caracal_step_push(struct helper *helper) {
    __cilkrts_detach(&helper->own CILK_SINCE_30(helper->parent));
}

void __caracal_step_pop(struct helper *helper) {
    __cilk_helper_epilogue(&helper->own CILK_SINCE_30(helper->parent, false));
}

void __caracal_step_pop_unwinding(struct helper *helper, void *exception) {
    __cilk_helper_epilogue_exn(&helper->own CILK_SINCE_30(helper->parent), exception CILK_SINCE_30(false));
}

int __caracal_step_check_loop(piece_function *piece, void *pack, size_t count) {
    return (void)piece, (void)pack, (void)count, false;
}

void __caracal_step_begin_loop(struct frame *frame, void *piece) { (void)frame, (void)piece; }

int __caracal_step_needs_no_split(piece_function *piece, size_t count, long given) {
    return (void)piece, (void)count, (void)given, false;
}

/* OpenCilk's optimiser coarsens such loops too. */
int __caracal_step_may_coarsen(void) { return !__cilkrts_use_extension; }

/* Every loop is a tree of spawns. */
size_t __caracal_step_run_if_short(piece_function *piece, void *pack, size_t count) {
    return (void)piece, (void)pack, (void)count, 0;
}

int __caracal_step_share(piece_function *piece, void *pack, size_t from, size_t to, long given) {
    return (void)piece, (void)pack, (void)from, (void)to, (void)given, false;
}

size_t __caracal_step_grain(size_t count, long given) {
    return given > 0 ? (size_t)given : __cilkrts_cilk_for_grainsize_64(count);
}

void *__caracal_step_view(void *key, size_t size, void *identity, void *reduce) {
    return __cilkrts_reducer_lookup(key, size, identity, reduce);
}

void __caracal_step_register(void *key, size_t size, void *identity, void *reduce) {
    __cilkrts_reducer_register_64(key, size, (cilk_identity_fn)identity, (cilk_reduce_fn)reduce);
}

void __caracal_step_unregister(void *key) { __cilkrts_reducer_unregister(key); }
