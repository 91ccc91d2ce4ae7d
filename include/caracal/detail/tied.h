/* Private: a spawn in a program with thread-locals, where the child changes thread and the continuation
 * does not. src/sched/strand/tied.rs says how.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_TIED_H
#define CARACAL_TIED_H

#include "steps.h"

#ifdef __cplusplus
extern "C" {
#endif

enum caracal_plan { CARACAL_PLAIN, CARACAL_EXPOSED, CARACAL_HANDED_OVER };

CARACAL_FUNCTION enum caracal_plan caracal_rt_plan_spawn(struct caracal_shared_frame *);
CARACAL_FUNCTION void caracal_rt_hand_over(void);
CARACAL_FUNCTION void caracal_rt_call_with_pedigree(caracal_callee *, void *argument);

#ifdef __cplusplus
}
#endif

#if defined(CARACAL_CHECKS_RACES) || defined(CARACAL_UNTIED_SCOPES)
#define CARACAL_IS_TIED 0
#else
#define CARACAL_IS_TIED CARACAL_UNLIKELY(caracal_rt_plain_scopes)
#endif

/* Takes the place of a push, `child(NULL, argument)` and a pop. The argument is on the child's own stack. */
static CARACAL_UNCHECKED __attribute__((noinline, nothrow, unused)) int
caracal_spawn_tied(struct caracal_frame *parent, caracal_callee *child, void *argument) {
    /* The child is not to be inlined, so that it finds its thread-locals once it has moved. */
    __asm__("" : "+r"(child));
    const enum caracal_plan plan = caracal_rt_plan_spawn(&parent->shared);
    if (plan != CARACAL_PLAIN) {
        caracal_push(parent);
        if (plan == CARACAL_HANDED_OVER)
            caracal_rt_hand_over();
        child(NULL, argument);
#ifdef CARACAL_THREAD_SANITIZER
        /* Two of this function's callers are on the sanitizer's call stack, and the pop leaves only one. */
        caracal_tsan_exit();
        caracal_pop(parent, NULL);
        caracal_tsan_enter(__builtin_return_address(0));
#else
        caracal_pop(parent, NULL);
#endif
    } else if (__cilkrts_use_extension) {
        caracal_share(parent);
        parent->state |= CARACAL_HAS_PEDIGREE;
        caracal_rt_call_with_pedigree(child, argument);
    } else {
        child(NULL, argument);
    }
    return 0;
}

#endif
