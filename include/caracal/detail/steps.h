/* The steps that recompiled code inlines: enter, spawn, sync and leave. They are written once,
 * for caracal/parallel.h, caracal/parallel.hpp and the bitcode that OpenCilk inlines. Programs
 * use those, not this.
 *
 * A spawn is either *hidden*, a plain call, or *exposed*: the parent's frame goes into the deque,
 * where a thief can take its continuation. A frame that exposes nothing costs one store, and the
 * library never hears of it.
 *
 * The steps rely on these promises of the library's:
 *
 *   - `__cilkrts_tls_worker` and its `hyper_table` are never null.
 *   - `exc` is all ones while the thread has no region open.
 *   - A frame need not be linked into its fiber's list. It needs only `flags`, `ctx`, `extension` and
 *     the words in which a spawn records the state of exceptions.
 *   - A jump to a frame passes the frame's address as a first argument.
 *   - A landing pad runs on its frame's own stack, with the frame synced.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_STEPS_H
#define CARACAL_STEPS_H

#include <assert.h>
#include <stdbool.h>

#include "../abi.h"
#include "common.h"
#include "thread_locals.h"

#if defined(__x86_64__) && defined(__LP64__) && defined(__linux__)
#include "arch/x86_64.h"
#elif defined(__aarch64__) && defined(__LP64__) && defined(__linux__)
#include "arch/aarch64.h"
#else
#error "Caracal runs on x86-64 and aarch64 Linux"
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct caracal_frame {
    struct caracal_shared_frame shared; /* the library's part; garbage until CARACAL_SHARED */
    uint32_t state;                      /* never touched by the library */
    uint32_t headroom;
    uint64_t saved[CARACAL_SAVED_WORDS];
};

CARACAL_STATIC_ASSERT(offsetof(struct caracal_frame, shared.ctx) == 24 &&
                          offsetof(struct caracal_frame, headroom) == 76 &&
                          offsetof(struct caracal_frame, saved) == 80,
                      "the assembly in arch/ uses these offsets");

/* The bits of `state`. Those from CARACAL_FIRST_FREE_BIT up are for this file's users, and
 * CARACAL_FRAME_LOOP is passed on to the library. */
#define CARACAL_SHARED 1u       /* `shared` has been initialised */
#define CARACAL_HAS_PEDIGREE 2u /* has spawned with pedigrees on */
#define CARACAL_FIRST_FREE_BIT 4u

/* A spawn may be hidden only if the deque holds this many bytes. Its name has the version of these
 * steps, and the loader binds data at once, so they fail to load on any other library. */
CARACAL_IMPORT intptr_t caracal_v4_hide_from;
/* A program that names this, and has thread-locals, gets each sync back on the thread that entered
 * the frame. src/sched/strand/pinned_frame.rs says how. It is true if spawns are to be those of tied.h. */
CARACAL_IMPORT bool caracal_rt_plain_scopes;
CARACAL_IMPORT bool __cilkrts_use_extension;

CARACAL_FUNCTION void __cilkrts_internal_invoke_cilkified_root(struct caracal_shared_frame *);
CARACAL_FUNCTION void __cilkrts_internal_exit_cilkified_root(void *unused,
                                                             struct caracal_shared_frame *);
CARACAL_FUNCTION void __cilkrts_sync(struct caracal_shared_frame *) __attribute__((noreturn));
CARACAL_FUNCTION void Cilk_exception_handler(struct caracal_worker *, void *exception);
CARACAL_FUNCTION void __cilkrts_extend_spawn(struct caracal_worker *, void **parent, void **child);
CARACAL_FUNCTION void __cilkrts_extend_return_from_spawn(struct caracal_worker *, void **);
CARACAL_FUNCTION void __cilkrts_extend_sync(void **);
CARACAL_FUNCTION uintptr_t caracal_rt_handlers(void);
CARACAL_FUNCTION void caracal_rt_earn_credit(void);

typedef int caracal_callee(struct caracal_frame *frame, void *argument);

/* Saves the caller's context in `frame`, callee-saved registers included, and tail-calls `callee`.
 * If the library then jumps to the frame, the call returns 1 instead, perhaps on another thread,
 * with the stack pointer `headroom` bytes below the one the library chose. To the compiler this
 * is an ordinary call, so nothing around it is pessimised. */
__attribute__((visibility("hidden"), nothrow)) int
caracal_rt_save_and_call(struct caracal_frame *frame, void *argument, caracal_callee *callee,
                         uint32_t headroom);

/* The linker keeps one copy. The guard is for LTO, which joins the assembly of many files. */
#define CARACAL_DEFINE_SAVE_AND_CALL(name, guard)                                                  \
    __asm__(".ifndef " guard "\n"                                                                  \
            ".set " guard ", 1\n"                                                                  \
            ".pushsection .text." #name ",\"axG\",%progbits," #name ",comdat\n"                    \
            ".weak " #name "\n"                                                                    \
            ".hidden " #name "\n"                                                                  \
            ".type " #name ", %function\n"                                                         \
            ".p2align 4\n" #name ":\n"                                                             \
            ".cfi_startproc\n" CARACAL_SAVE_AND_CALL_TEXT ".cfi_endproc\n"                         \
            ".size " #name ", . - " #name "\n"                                                     \
            ".popsection\n"                                                                        \
            ".endif\n")
CARACAL_DEFINE_SAVE_AND_CALL(caracal_rt_save_and_call, ".Lcaracal_rt_defined");

/* Room above the stack pointer on a fresh stack. clang makes room for outgoing arguments call by
 * call. gcc may reserve it once, in the prologue, and then puts an array just above it. */
CARACAL_INLINE uint32_t caracal_headroom(void) {
#ifdef __clang__
    return 0;
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvla"
#pragma GCC diagnostic ignored "-Wpedantic"
    size_t one = 1;
    uintptr_t sp;
    __asm__("" : "+r"(one));
    char above[one];
    __asm__ volatile(CARACAL_STACK_POINTER_TEXT : "=r"(sp) : "r"(above));
    return (uint32_t)((uintptr_t)above - sp + 63) & ~63u;
#pragma GCC diagnostic pop
#endif
}

/* Volatile assembly, because a compiler would keep a thread-local's address across a spawn. */
CARACAL_INLINE struct caracal_worker *caracal_this_worker(void) {
    struct caracal_worker *w;
    __asm__ volatile(CARACAL_TLS_TEXT(__cilkrts_tls_worker) : "=r"(w) : : CARACAL_TLS_CLOBBERS);
    return w;
}

/* Prepares a frame for its first meeting with the library. It is never linked into the fiber's
 * list of frames, which the library leaves as it was across a steal and a sync. */
CARACAL_INLINE void caracal_share(struct caracal_frame *frame) {
    if (!(frame->state & CARACAL_SHARED)) {
        frame->state |= CARACAL_SHARED;
        frame->shared.flags = CARACAL_FRAME_RECORDS_EXCEPTIONS | (frame->state & CARACAL_FRAME_LOOP);
    }
}

/* For a frame that has not spawned yet. A trace names its strands after the function at `body`,
 * unless pedigrees need the word. */
CARACAL_INLINE void caracal_mark_as_loop(struct caracal_frame *frame, uintptr_t body) {
    frame->shared.extension = (void *)body;
    frame->state |= CARACAL_FRAME_LOOP;
    if (CARACAL_UNLIKELY(frame->state & CARACAL_SHARED))
        frame->shared.flags |= CARACAL_FRAME_LOOP;
}

/* ---- Enter ---- */

CARACAL_INLINE bool caracal_outside_region(void) {
    return caracal_is_closed(caracal_this_worker());
}

static inline CARACAL_UNCHECKED int caracal_call_enter(struct caracal_frame *frame, void *unused) {
    __asm__ volatile("" : : "r"(unused), "r"(&caracal_v4_hide_from));
    caracal_share(frame);
    __cilkrts_internal_invoke_cilkified_root(&frame->shared);
    return 0;
}

CARACAL_INLINE void caracal_open_region(struct caracal_frame *frame) {
    caracal_rt_save_and_call(frame, NULL, caracal_call_enter, caracal_headroom());
}

/* A function that may go on under another stack pointer must address its locals from the frame
 * pointer. A dynamic alloca makes it do so, even one that never runs. */
CARACAL_INLINE void caracal_pin_locals(struct caracal_frame *frame) {
    size_t never = 0;
    __asm__ volatile("" : "+r"(never) : "r"(frame));
    if (never)
        __asm__ volatile("" : : "r"(__builtin_alloca(never)), "r"(&caracal_rt_plain_scopes));
}

/* ---- Spawn ---- */

/* A rare call that leaves the registers alone, so that the code around it need not save any. */
#ifdef __clang__
#define CARACAL_RARE static CARACAL_UNCHECKED __attribute__((noinline, cold, nothrow, unused, preserve_most))
#else
#define CARACAL_RARE static CARACAL_UNCHECKED __attribute__((noinline, cold, nothrow, unused))
#endif

/* The whole cost of most spawns. A thief may zero the countdown, and a lost store only costs time. */
CARACAL_INLINE bool caracal_is_hiding(void) {
    return !caracal_count_down(&caracal_this_worker()->countdown);
}

/* It gives nothing, since clang 16 restores the result's register too. */
CARACAL_RARE void caracal_earn_credit(void) { caracal_rt_earn_credit(); }

CARACAL_INLINE bool caracal_has_credit(void) {
    return __atomic_load_n(&caracal_this_worker()->credit, __ATOMIC_RELAXED) > 0;
}

/* Once the countdown has run out. src/sched/policy/hiding.rs has the rule. gcc inlines a recursion
 * into itself, if it is small. */
#ifdef __clang__
CARACAL_INLINE
#else
CARACAL_RARE
#endif
bool caracal_decide_to_expose(void) {
    struct caracal_worker *w = caracal_this_worker();
    uintptr_t waiting = (uintptr_t)__atomic_load_n(&w->tail, __ATOMIC_RELAXED) -
                        (uintptr_t)__atomic_load_n(&w->exc, __ATOMIC_RELAXED);
    return (intptr_t)waiting < __atomic_load_n(&caracal_v4_hide_from, __ATOMIC_RELAXED) ||
           caracal_has_credit() || (caracal_earn_credit(), caracal_has_credit());
}

CARACAL_INLINE bool caracal_should_expose(void) {
    return CARACAL_UNLIKELY(!caracal_is_hiding()) && caracal_decide_to_expose();
}

CARACAL_RARE void caracal_begin_child_pedigree(struct caracal_frame *parent) {
    struct caracal_worker *w = caracal_this_worker();
    parent->state |= CARACAL_HAS_PEDIGREE;
    parent->shared.extension = w->extension;
    __cilkrts_extend_spawn(w, &parent->shared.extension, &w->extension);
}

CARACAL_RARE void caracal_end_child_pedigree(struct caracal_frame *parent) {
    struct caracal_worker *w = caracal_this_worker();
    __cilkrts_extend_return_from_spawn(w, &w->extension);
    w->extension = parent->shared.extension;
}

CARACAL_RARE void caracal_record_handlers(struct caracal_frame *parent) {
    parent->shared.call_parent = (struct caracal_shared_frame *)caracal_rt_handlers();
}

/* Offers the saved continuation to thieves. From here on the parent may be running. */
CARACAL_INLINE void caracal_push(struct caracal_frame *parent) {
    caracal_share(parent);
    if (CARACAL_UNLIKELY(__cilkrts_use_extension))
        caracal_begin_child_pedigree(parent);
    struct caracal_worker *w = caracal_this_worker();
    /* The child may be in handlers of its own by the time a thief comes. */
    const struct caracal_exceptions *exceptions = w->exceptions;
    void *caught = __atomic_load_n(&exceptions->caught, __ATOMIC_RELAXED);
    parent->shared.ctx[4] = caught;
    parent->shared.magic = __atomic_load_n(&exceptions->uncaught, __ATOMIC_RELAXED);
    if (CARACAL_UNLIKELY(caught))
        caracal_record_handlers(parent);
    struct caracal_shared_frame **tail = __atomic_load_n(&w->tail, __ATOMIC_RELAXED);
    *tail = &parent->shared;
    /* Pairs with the thief's load of `tail`, and publishes the slot and the frame. */
    __atomic_store_n(&w->tail, tail + 1, __ATOMIC_RELEASE);
}

#define CARACAL_MOST_DEBT 64

/* Takes the continuation back. If a thief has it, this never returns. */
CARACAL_INLINE void caracal_pop(struct caracal_frame *parent, void *exception) {
    if (CARACAL_UNLIKELY(__cilkrts_use_extension))
        caracal_end_child_pedigree(parent);
    struct caracal_worker *w = caracal_this_worker();
    if (w->credit > -CARACAL_MOST_DEBT)
        caracal_count_down(&w->credit);
    __atomic_store_n(&w->countdown, 0, __ATOMIC_RELAXED);
    /* A thief raises `exc`, fences and reads `tail`; we lower `tail` and read `exc`. With both
     * in one total order, at least one side sees the other. */
    struct caracal_shared_frame **tail = __atomic_load_n(&w->tail, __ATOMIC_RELAXED) - 1;
    __atomic_store_n(&w->tail, tail, __ATOMIC_SEQ_CST);
    if (CARACAL_UNLIKELY((uintptr_t)__atomic_load_n(&w->exc, __ATOMIC_SEQ_CST) > (uintptr_t)tail))
        Cilk_exception_handler(w, exception);
}

/* ---- Sync and leave: both need a shared frame ---- */

static inline CARACAL_UNCHECKED int caracal_call_sync(struct caracal_frame *frame, void *unused) {
    (void)unused;
    __cilkrts_sync(&frame->shared);
}

CARACAL_INLINE void caracal_await_children(struct caracal_frame *frame) {
    if (CARACAL_UNLIKELY(frame->shared.flags & CARACAL_FRAME_UNSYNCHED))
        caracal_rt_save_and_call(frame, NULL, caracal_call_sync, 0);
}

#ifdef CARACAL_THREAD_SANITIZER
#include "sanitized_steps.h"
#endif

/* Out of line, because OpenCilk's compiler would take assembly in a sync for a call that throws. */
CARACAL_RARE void caracal_bump_rank(void) {
    __cilkrts_extend_sync(&caracal_this_worker()->extension);
}

static inline CARACAL_UNCHECKED int caracal_call_exit(struct caracal_frame *frame, void *unused) {
    (void)unused;
    __cilkrts_internal_exit_cilkified_root(NULL, &frame->shared);
    return 0;
}

CARACAL_INLINE void caracal_leave(struct caracal_frame *frame) {
    if (CARACAL_UNLIKELY(frame->shared.flags & CARACAL_FRAME_LAST))
        caracal_rt_save_and_call(frame, NULL, caracal_call_exit, 0);
}

/* A sync under a stock compiler. With pedigrees on every spawn is exposed, so whether it bumps
 * the rank does not depend on the schedule. */
CARACAL_INLINE void caracal_sync(struct caracal_frame *frame) {
    CARACAL_MEASURE(sync, frame);
    if (CARACAL_UNLIKELY(frame->state & CARACAL_SHARED)) {
        caracal_await_children(frame);
        if (CARACAL_UNLIKELY(frame->state & CARACAL_HAS_PEDIGREE))
            caracal_bump_rank();
    }
}

#ifdef __cplusplus
}
#endif

#endif
