/* libopencilk-abi.bc: the functions that OpenCilk's compiler looks up by name and inlines, built
 * on caracal/detail/steps.h. Compile with -DOPENCILK_RELEASE=21 or 30; they differ in how a spawn helper
 * learns of its parent.
 *
 * The compiler makes every external definition here `available_externally`, so this file can own
 * no data. It gives each spawning function a frame pointer, and a personality that syncs and
 * leaves a frame when an exception unwinds it. */

/* The compiler takes the frame's size from the type called __cilkrts_stack_frame. Ours is longer
 * than the library's part, which goes by another name here. */
#define __cilkrts_stack_frame caracal_shared_frame
#include <caracal/detail/view.h>
#undef __cilkrts_stack_frame

#include "save.h"

typedef struct __cilkrts_stack_frame {
    struct caracal_frame own;
    struct caracal_frame *exposed_parent; /* in a helper; null if the spawn is hidden */
    void *displaced;                      /* what 2.1's notice stands in for */
} frame;

/* Keeps that type in the file. */
const frame caracal_rt_frame_shape;

/* The compiler reads this variable's alignment, not its value. */
const size_t __cilkrts_stack_frame_align = _Alignof(frame);

void __cilkrts_check_exception_raise(struct caracal_shared_frame *);

#define STEP __attribute__((always_inline, nothrow))

/* A bit of a helper's `state`: its parent is in the deque. */
#define PUSHED CARACAL_FIRST_FREE_BIT

/* The parent chooses between hiding and exposing, but it is the helper that pushes. So a parent
 * that has saved its context leaves a notice, which the helper takes as its first step. */
#if OPENCILK_RELEASE == 30

#define WORKER_COUNT __cilkrts_nproc
#define SINCE_30(...) , __attribute__((unused)) __VA_ARGS__
#define NOTICE (CARACAL_FIRST_FREE_BIT << 1)

CARACAL_INLINE void leave_notice(frame *parent) { parent->own.state |= NOTICE; }

CARACAL_INLINE struct caracal_frame *take_notice(frame *parent) {
    if (!CARACAL_UNLIKELY(parent->own.state & NOTICE))
        return NULL;
    parent->own.state &= ~NOTICE;
    return &parent->own;
}

#define TAKE_NOTICE take_notice(parent)

#elif OPENCILK_RELEASE == 21

#define WORKER_COUNT cilkg_nproc
#define SINCE_30(...)

CARACAL_INLINE struct caracal_fiber *this_fiber(void) {
    struct caracal_fiber *fiber;
    __asm__ volatile(CARACAL_TLS_TEXT(__cilkrts_current_fh) : "=r"(fiber) : : CARACAL_TLS_CLOBBERS);
    return fiber;
}

/* A helper is not told its parent, so the notice is the parent's address, with its low bit set,
 * standing in for the head of the fiber's list of frames. No other code runs while it does. */
CARACAL_INLINE void leave_notice(frame *parent) {
    struct caracal_fiber *fiber = this_fiber();
    parent->displaced = fiber->current_stack_frame;
    fiber->current_stack_frame = (void *)((char *)parent + 1);
}

CARACAL_INLINE struct caracal_frame *take_notice(void) {
    struct caracal_fiber *fiber = this_fiber();
    char *head = (char *)fiber->current_stack_frame;
    if (!CARACAL_UNLIKELY((uintptr_t)head & 1))
        return NULL;
    frame *parent = (frame *)(head - 1);
    fiber->current_stack_frame = parent->displaced;
    return &parent->own;
}

#define TAKE_NOTICE take_notice()

#else
#error "define OPENCILK_RELEASE as 21 or 30"
#endif

extern unsigned WORKER_COUNT;

/* ---- A spawning function ---- */

STEP void __cilkrts_enter_frame(frame *sf) {
    sf->own.state = 0;
    if (CARACAL_UNLIKELY(caracal_outside_region()))
        caracal_open_region(&sf->own);
}

/* Only a call that returns twice stops LLVM from sharing spill slots in a function, and from inlining
 * it. Without one, the way into the helper could reuse a slot that the thief has yet to read. */
static __attribute__((noinline, nothrow, returns_twice)) void second_return(void) {
    __asm__ volatile("");
}

/* Gives 0 to run the helper, and 1 on a thief, which skips it. Unlike the headers' spawn this does
 * return twice, so the two outcomes must share no code: whatever the optimiser moved there would
 * run twice. Without its own mark, LLVM would not inline a caller of second_return. */
STEP __attribute__((returns_twice)) int __cilk_prepare_spawn(frame *sf) {
    if (!caracal_should_expose())
        return 0;
    leave_notice(sf);
    SAVE_AND_GO_ON(&sf->own, stolen);
    return 0;
stolen:
    second_return();
    return 1;
}

CARACAL_INLINE void sync(struct caracal_frame *own, bool may_throw) {
    if (CARACAL_UNLIKELY(own->state & CARACAL_SHARED)) {
        caracal_await_children(own);
        if (may_throw && CARACAL_UNLIKELY(own->shared.flags & CARACAL_FRAME_EXCEPTION_PENDING))
            __cilkrts_check_exception_raise(&own->shared);
    }
    if (CARACAL_UNLIKELY(__cilkrts_use_extension))
        caracal_bump_rank();
}

__attribute__((always_inline)) void __cilk_sync(frame *sf) { sync(&sf->own, true); }

STEP void __cilk_sync_nothrow(frame *sf) { sync(&sf->own, false); }

STEP void __cilk_parent_epilogue(frame *sf) {
    if (CARACAL_UNLIKELY(sf->own.state & CARACAL_SHARED))
        caracal_leave(&sf->own);
}

/* The personality has synced the frame and put it back on its own stack already. */
STEP void __cilkrts_enter_landingpad(frame *sf, int32_t selector) { (void)sf, (void)selector; }

/* ---- A spawn helper ---- */

STEP void __cilkrts_enter_frame_helper(frame *sf SINCE_30(frame *parent) SINCE_30(bool spawner)) {
    sf->own.state = 0;
    sf->exposed_parent = TAKE_NOTICE;
}

STEP void __cilkrts_detach(frame *sf SINCE_30(frame *parent)) {
    if (CARACAL_UNLIKELY(sf->exposed_parent)) {
        sf->own.state |= PUSHED;
        caracal_push(sf->exposed_parent);
    }
}

/* Out of line, so that a helper saves no more registers than its hidden path needs. */
static __attribute__((noinline, nothrow)) void pop(struct caracal_frame *parent, void *exception) {
    caracal_pop(parent, exception);
}

/* A helper whose arguments threw has not pushed. None is a region's root. */
CARACAL_INLINE void leave_helper(frame *sf, void *exception) {
    if (CARACAL_UNLIKELY(sf->own.state & PUSHED))
        pop(sf->exposed_parent, exception);
}

STEP void __cilk_helper_epilogue(frame *sf SINCE_30(frame *parent) SINCE_30(bool spawner)) {
    leave_helper(sf, NULL);
}

STEP void __cilk_helper_epilogue_exn(frame *sf SINCE_30(frame *parent),
                                     void *exception SINCE_30(bool spawner)) {
    leave_helper(sf, exception);
}

/* ---- Looked up, but never called by the compiler ---- */

STEP void __cilkrts_leave_frame(frame *sf) { __cilk_parent_epilogue(sf); }

STEP void __cilkrts_leave_frame_helper(frame *sf SINCE_30(frame *parent) SINCE_30(bool spawner)) {
    leave_helper(sf, NULL);
}

STEP void __cilkrts_pause_frame(frame *sf SINCE_30(frame *parent),
                                void *exception SINCE_30(bool spawner)) {
    leave_helper(sf, exception);
}

/* ---- Loops and reducers. Registration is left to the library. ---- */

#define GRAINSIZE(bits)                                                                            \
    STEP uint##bits##_t __cilkrts_cilk_for_grainsize_##bits(uint##bits##_t iterations) {           \
        return (uint##bits##_t)caracal_grain(iterations, WORKER_COUNT);                            \
    }
GRAINSIZE(8)
GRAINSIZE(16)
GRAINSIZE(32)
GRAINSIZE(64)

STEP void *__cilkrts_reducer_lookup(void *key, size_t size, void *identity, void *reduce) {
    return caracal_view(key, size, (__cilk_identity_fn)identity, (__cilk_reduce_fn)reduce);
}
