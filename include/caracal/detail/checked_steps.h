/* Private: the headers' steps in code that is checked for races. It runs serially, and tells the detector
 * of each spawn, iteration and sync. These macros take the place of what the scheduler needs.
 *
 * SPDX-License-Identifier: MIT */
#if defined(CARACAL_CHECKS_RACES) && !defined(CARACAL_CHECKED_STEPS_H)
#define CARACAL_CHECKED_STEPS_H

#include "common.h"
#include "detector.h"

/* Keeps the function from being inlined, so that its variables are below its caller's. */
#define CARACAL_CALL_OPAQUELY(function) __asm__("" : "+r"(function))

/* With other workers, some of it may run. */
#define CARACAL_SKIPPED_BY_EXCEPTION "the code that is parallel with a child or an iteration that threw"

CARACAL_INLINE void caracal_note_iterations_left(uint64_t *left) {
    if (*left)
        caracal_race_unchecked(CARACAL_SKIPPED_BY_EXCEPTION);
}

CARACAL_INLINE void caracal_check_loop(void (*piece)(const void *, uint64_t, uint64_t), const void *pack,
                                       uint64_t from, uint64_t to) {
    struct caracal_race_scope caracal_iterations __attribute__((cleanup(caracal_race_sync))) = {0};
    uint64_t caracal_left __attribute__((cleanup(caracal_note_iterations_left))) = to - from;
    CARACAL_CALL_OPAQUELY(piece);
    for (; from != to; from++) {
        caracal_race_iteration(&caracal_iterations, (int64_t)from);
        piece(pack, from, from + 1);
    }
    caracal_left = 0;
}

#ifdef CARACAL_PLAIN_CHECKS
static __attribute__((constructor)) void caracal_admit_unchecked(void) {
    caracal_race_never_checked("inline assembly, masked and gathering intrinsics, structures passed by value, and "
                               "calls of other files and libraries, in files that `caracal cc` did not compile");
#ifdef __clang__
    caracal_race_never_checked("the elements and fields of local variables, vectors of over 16 bytes, long doubles "
                               "and bit-fields, and a read before a narrower write, in files that clang compiled alone");
#endif
}
#endif

#ifdef CARACAL_ARRAYS_H

/* A frame keeps its layout, which inline functions share with unchecked files. */
CARACAL_INLINE struct caracal_race_scope *caracal_children_of(struct caracal_frame *frame) {
    return (struct caracal_race_scope *)(void *)&frame->headroom;
}

CARACAL_INLINE void caracal_check_child(struct caracal_frame *parent, void *pack, caracal_callee *child) {
    CARACAL_CALL_OPAQUELY(child);
    child(parent, pack);
    caracal_race_return(caracal_children_of(parent), NULL);
}

#undef CARACAL_ENTER
#define CARACAL_ENTER(frame, base) ((void)((frame)->state = (frame)->headroom = 0))
#define caracal_should_expose() true
#define caracal_is_stack_pointer(base) true
#define caracal_note_stack_pointer(base) ((void)0)
#define caracal_rt_save_and_call(parent, pack, child, headroom) caracal_check_child(parent, pack, child)
#define caracal_push(parent) caracal_race_spawn(caracal_children_of(parent))
#define caracal_pop(parent, exception) ((void)0)
#define caracal_sync_scope(frame, base) caracal_race_sync(caracal_children_of(frame))
#define caracal_leave_scope caracal_sync_scope

#endif
#endif
