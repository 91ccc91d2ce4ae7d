/* Private, and part of caracal/detail/steps.h: the push and the pop under ThreadSanitizer.
 * src/sched/sanitizer.rs has the library's side.
 *
 * SPDX-License-Identifier: MIT */

/* Under names of our own, since gcc has these as builtins. */
CARACAL_FUNCTION void caracal_tsan_release(void *) __asm__("__tsan_release");
CARACAL_FUNCTION void caracal_tsan_enter(void *) __asm__("__tsan_func_entry");
CARACAL_FUNCTION void caracal_tsan_exit(void) __asm__("__tsan_func_exit");

#define CARACAL_SANITIZED_STEP static CARACAL_UNCHECKED __attribute__((noinline, nothrow, unused))

CARACAL_SANITIZED_STEP void caracal_sanitized_push(struct caracal_frame *parent) {
    caracal_share(parent);
    parent->shared.flags |= CARACAL_FRAME_SANITIZED;
    caracal_tsan_release(&parent->shared);
    caracal_push(parent);
}

/* The helper that calls this never returns if its parent was stolen, so it first leaves the sanitizer's call stack. */
CARACAL_SANITIZED_STEP void caracal_sanitized_pop(struct caracal_frame *parent, void *exception) {
    caracal_tsan_exit();
    caracal_pop(parent, exception);
    caracal_tsan_enter(__builtin_return_address(0));
}

#define caracal_push caracal_sanitized_push
#define caracal_pop caracal_sanitized_pop
