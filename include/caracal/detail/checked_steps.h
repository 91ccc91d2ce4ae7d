/* Private, and part of caracal/detail/steps.h: the steps under ThreadSanitizer. Each tells the library,
 * which runs a child as another thread than its parent in the sanitizer's eyes.
 *
 * SPDX-License-Identifier: MIT */

CARACAL_FUNCTION bool caracal_rt_check_admits(struct caracal_shared_frame *, void *site);
CARACAL_FUNCTION void caracal_rt_check_child(struct caracal_shared_frame *, void *site, void *inner);
CARACAL_FUNCTION void caracal_rt_check_continuation(struct caracal_shared_frame *, bool has_thrown);
CARACAL_FUNCTION void caracal_rt_check_sync(struct caracal_shared_frame *);

#define CARACAL_CHECKED_STEP static CARACAL_UNCHECKED __attribute__((noinline, nothrow, unused))

CARACAL_CHECKED_STEP bool caracal_checked_exposes(struct caracal_frame *frame) {
    return caracal_rt_check_admits(&frame->shared, __builtin_return_address(0));
}

/* `site` is the helper's return address. `inner` is null if the helper itself makes this call, and
 * otherwise the return address of its callee that does. */
CARACAL_CHECKED_STEP void caracal_checked_push(struct caracal_frame *parent, void *site, void *inner) {
    parent->state |= CARACAL_HAS_CHECKED_CHILD;
    caracal_rt_check_child(&parent->shared, site, inner);
    caracal_push(parent);
}

CARACAL_CHECKED_STEP void caracal_checked_pop(struct caracal_frame *parent, void *exception) {
    caracal_pop(parent, exception);
    caracal_rt_check_continuation(&parent->shared, exception != NULL);
}

/* For a frame whose children have all finished. */
CARACAL_INLINE void caracal_checked_join(struct caracal_frame *frame) {
    if (frame->state & CARACAL_HAS_CHECKED_CHILD) {
        frame->state &= ~CARACAL_HAS_CHECKED_CHILD;
        caracal_rt_check_sync(&frame->shared);
    }
}

#define caracal_push(parent) caracal_checked_push(parent, __builtin_return_address(0), NULL)
#define caracal_pop(parent, exception) caracal_checked_pop(parent, exception)
#define caracal_await_children(frame) (caracal_await_children(frame), caracal_checked_join(frame))
