/* The steps of steps.h, made of those that the headers and the bitcode use.
 *
 * A frame opens a region at its first spawn, and not on entry, so that a call which returns early
 * never meets the library. */
#ifdef CARACAL_INTEL_SYNTAX
__asm__(".att_syntax");
#endif

#include <caracal/detail/loop.h>
#include <caracal/detail/view.h>

struct frame {
    struct caracal_frame own;
};

struct helper {
    struct caracal_frame *parent;
    bool has_pushed;
};

CARACAL_INLINE bool is_synced(struct frame *frame) {
    return !(frame->own.state & CARACAL_SHARED) || !(frame->own.shared.flags & CARACAL_FRAME_UNSYNCHED);
}

#include "steps.h"

CARACAL_IMPORT void __cilkrts_check_exception_raise(struct caracal_shared_frame *);

/* caracal_rt_save_and_call, under a name that does not promise to throw nothing. */
__attribute__((visibility("hidden"))) int caracal_rt_save_and_spawn(struct frame *, void *, child_function *, uint32_t);
CARACAL_DEFINE_SAVE_AND_CALL(caracal_rt_save_and_spawn, ".Lcaracal_rt_spawn_defined");

#ifdef CARACAL_INTEL_SYNTAX
__asm__(".intel_syntax noprefix");
#endif

/* One copy in a file, and not one for each spawn, which would double the time to compile it. */
#ifndef CARACAL_THREAD_SANITIZER
#define ONCE __attribute__((noinline, nothrow))
#else
/* The helper itself must make the pop. */
#define ONCE __attribute__((always_inline, nothrow))
#endif

CARACAL_INLINE void be_in_region(struct frame *frame) {
    if (CARACAL_UNLIKELY(caracal_outside_region()))
        caracal_open_region(&frame->own);
}

CARACAL_INLINE void join(struct caracal_frame *own, bool may_throw) {
    caracal_sync(own);
    /* A second sync with no spawn between bumps no rank, so that it can be left out. */
    own->state &= ~CARACAL_HAS_PEDIGREE;
    if (may_throw && CARACAL_UNLIKELY(own->shared.flags & CARACAL_FRAME_EXCEPTION_PENDING))
        __cilkrts_check_exception_raise(&own->shared);
}

void __caracal_step_enter(struct frame *frame) { frame->own.state = 0; }

void __caracal_step_pin(void *dynamic) { __asm__ volatile("" : : "r"(dynamic)); }

bool __caracal_step_begin_spawn(struct frame *frame) {
#ifdef CARACAL_SERIAL_STEPS
    return false;
#endif
#ifdef CARACAL_CILKSCALE
    /* Only the child of an exposed spawn knows its parent. Its statement names the site. */
    if (CARACAL_IS_MEASURING)
        return be_in_region(frame), caracal_rt_measure_site(frame, NULL, 0), true;
#endif
    /* The countdown runs only in a region. */
    if (__builtin_expect(caracal_is_hiding(), 1))
        return false;
    be_in_region(frame);
    return true;
}

void __caracal_step_expose(struct frame *frame, void *pack, child_function *child) {
    caracal_rt_save_and_spawn(frame, pack, child, caracal_headroom());
}

void __caracal_step_sync(struct frame *frame, bool may_throw) {
    CARACAL_MEASURE(sync, frame);
    if (CARACAL_UNLIKELY(frame->own.state))
        if (frame->own.state & CARACAL_SHARED)
            join(&frame->own, may_throw);
}

void __caracal_step_end_scope(struct frame *frame) {
    if (CARACAL_UNLIKELY(frame->own.state) && (frame->own.shared.flags & CARACAL_FRAME_LAST)) {
        caracal_leave(&frame->own);
        frame->own.state = 0;
    }
}

/* The personality has synced the frame and put it back on its own stack already. */
void __caracal_step_enter_pad(struct frame *frame, int selector) {
    (void)frame, (void)selector;
    CARACAL_MEASURE(sync, frame);
}

/* The source has synced, unless it returned from an expression that the rewriter did not read. */
void __caracal_step_leave(struct frame *frame, bool may_throw) {
    if (CARACAL_UNLIKELY(frame->own.state) && (frame->own.state & CARACAL_SHARED)) {
        join(&frame->own, may_throw);
        caracal_leave(&frame->own);
    }
}

void __caracal_step_enter_helper(struct helper *helper, struct frame *parent) {
    *helper = (struct helper){.parent = &parent->own};
}

/* The call's arguments are in registers. */
static ONCE __attribute__((preserve_most)) void push_unless_hidden(struct helper *helper) {
    helper->has_pushed = CARACAL_IS_MEASURING || caracal_decide_to_expose();
    if (helper->has_pushed)
        caracal_push(helper->parent);
}

void __caracal_step_push(struct helper *helper) {
    if (helper) {
        push_unless_hidden(helper);
        CARACAL_MEASURE(spawn, helper->parent);
    }
}

static ONCE void pop_if_pushed(struct helper *helper, void *exception) {
    CARACAL_MEASURE(return, helper->parent);
    if (helper->has_pushed)
        caracal_pop(helper->parent, exception);
}

void __caracal_step_pop_unwinding(struct helper *helper, void *exception) { pop_if_pushed(helper, exception); }

void __caracal_step_pop(struct helper *helper) { pop_if_pushed(helper, NULL); }

int __caracal_step_check_loop(piece_function *piece, void *pack, size_t count) {
    return (void)piece, (void)pack, (void)count, false;
}

/* Even a loop of one piece runs in a region, where its thread has a worker number. */
void __caracal_step_begin_loop(struct frame *frame, void *piece) {
    caracal_mark_as_loop(&frame->own, (uintptr_t)piece);
    be_in_region(frame);
}

int __caracal_step_needs_no_split(piece_function *piece, size_t count, long given) {
#ifdef CARACAL_SERIAL_STEPS
    return true;
#endif
    if (count == 1)
        return !caracal_outside_region();
    return given > 0 ? caracal_is_lone_and_hiding() : caracal_is_plain_loop(piece, count);
}

int __caracal_step_may_coarsen(void) {
    return !CARACAL_IS_MEASURING && !__cilkrts_use_extension;
}

size_t __caracal_step_run_if_short(piece_function *piece, void *pack, size_t count) {
    return caracal_run_if_short(piece, pack, 0, count);
}

int __caracal_step_share(piece_function *piece, void *pack, size_t from, size_t to, long given) {
    return caracal_share_loop(piece, pack, from, to, given > 0 ? (size_t)given : 0);
}

size_t __caracal_step_grain(size_t count, long given) {
    if (given > 0)
        return given;
    /* Pedigrees follow the pieces, and must not depend on the machine. */
    if (__cilkrts_use_extension)
        return caracal_grain(count, 64);
    unsigned workers = CARACAL_LOOP_WORKERS(__cilkrts_nproc);
    return workers == 1 && !CARACAL_SHARES_LOOPS ? count : caracal_grain(count, workers);
}

void *__caracal_step_view(void *key, size_t size, void *identity, void *reduce) {
    return caracal_view(key, size, (__cilk_identity_fn)identity, (__cilk_reduce_fn)reduce);
}

void __caracal_step_register(void *key, size_t size, void *identity, void *reduce) {
    __cilkrts_reducer_register_64(key, size, (__cilk_identity_fn)identity, (__cilk_reduce_fn)reduce);
}

void __caracal_step_unregister(void *key) { caracal_rt_close(key); }
