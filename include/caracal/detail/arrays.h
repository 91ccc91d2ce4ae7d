/* Private: variable-length arrays in a scope.
 *
 * At the end of such an array's block the compiler puts an earlier stack pointer back, which must not be
 * another stack's. So a scope keeps its *base*, the stack pointer that it has with no array of its own,
 * and a spawn that finds any other is a plain call. That cannot help an array that comes after a steal.
 * If one has lasted until the sync, or has taken the scope back to its old stack, the sync says so.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_ARRAYS_H
#define CARACAL_ARRAYS_H

#include "steps.h"

#define CARACAL_MISPLACED_ARRAY                                                                    \
    "a variable-length array in a CARACAL_SCOPE cannot follow a spawn; declare it before the scope"
#define CARACAL_MISPLACED_ALLOCA                                                                   \
    "caracal: alloca cannot be used in a CARACAL_SCOPE; call it before the scope"

/* Enters a frame. It is a macro because clang restores the stack pointer at the end of an inlined
 * function that holds an alloca, which would undo a change of stack. The base is noted after the branch,
 * by which gcc has popped the arguments of earlier calls. */
#define CARACAL_ENTER(frame, base)                                                                 \
    (CARACAL_UNLIKELY(caracal_outside_region())                                                    \
         ? ((frame)->state = 0, caracal_pin_locals(frame), caracal_open_region(frame),             \
            caracal_note_stack_pointer(base))                                                      \
         : (void)(caracal_note_stack_pointer(base), (frame)->state = 0))

/* clang leaves a call's arguments on the stack when the call throws. After a handler, a scope can be
 * below its base with no array. Its spawns are then plain calls too, but a sync cannot object. */
#if defined(__clang__) && defined(__cpp_exceptions)
#define CARACAL_MAY_BE_BELOW_BASE 1
#else
#define CARACAL_MAY_BE_BELOW_BASE 0
#endif

#ifdef __cplusplus
extern "C" {
#endif
CARACAL_FUNCTION bool caracal_rt_is_same_stack(uintptr_t, uintptr_t);
#ifdef __cplusplus
}
#endif

/* In a stolen frame, gives up what is below the base. No call is made before that, since a child may be running there. */
CARACAL_INLINE void caracal_check_base(const uintptr_t *base) {
    if (!caracal_is_stack_pointer(base)) {
        uintptr_t found;
        caracal_note_stack_pointer(&found);
        __asm__ volatile(CARACAL_SET_STACK_POINTER_TEXT : : "r"(*base) : "memory");
        if (!CARACAL_MAY_BE_BELOW_BASE || !caracal_rt_is_same_stack(found, *base))
            caracal_rt_fatal(CARACAL_MISPLACED_ARRAY);
    }
}

CARACAL_INLINE void caracal_sync_scope(struct caracal_frame *frame, uintptr_t *base) {
    if (CARACAL_UNLIKELY(frame->state & CARACAL_SHARED) &&
        CARACAL_UNLIKELY(frame->shared.flags & CARACAL_FRAME_UNSYNCHED)) {
        if (!CARACAL_MAY_BE_BELOW_BASE)
            caracal_check_base(base);
        caracal_sync(frame);
        caracal_note_stack_pointer(base);
    } else {
        caracal_sync(frame);
    }
}

CARACAL_INLINE void caracal_leave_scope(struct caracal_frame *frame, uintptr_t *base) {
    CARACAL_MEASURE(sync, frame);
    if (CARACAL_UNLIKELY(frame->state & CARACAL_SHARED) &&
        CARACAL_UNLIKELY((frame->shared.flags & (CARACAL_FRAME_STOLEN | CARACAL_FRAME_LAST)) |
                         (frame->state & CARACAL_HAS_PEDIGREE))) {
        if (frame->shared.flags & CARACAL_FRAME_STOLEN)
            caracal_check_base(base);
        caracal_sync(frame);
        caracal_leave(frame);
    }
}

#endif
