/* The aarch64 part of caracal/detail/steps.h, which says what each piece is for.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_ARCH_AARCH64_H
#define CARACAL_ARCH_AARCH64_H

/* x20 to x28, the return address, and d8 to d15. x19 has its place in `ctx`. */
#define CARACAL_SAVED_WORDS 18

/* x0: frame; x1: argument; x2: function; w3: headroom. The stack is never touched, so the default
 * unwind rule holds up to the branch. The library enters at 1 with the frame in x0 and x19, x29
 * and sp loaded. The hints are `bti c` and `bti jc`, and x16 is a register through which a branch
 * may land on the former. */
#define CARACAL_SAVE_AND_CALL_TEXT                                                                 \
    "hint #34\n"                                                                                   \
    "adr x9, 1f\n"                                                                                 \
    "mov x10, sp\n"                                                                                \
    "stp x29, x9, [x0, #24]\n"                                                                     \
    "stp x10, x19, [x0, #40]\n"                                                                    \
    "str w3, [x0, #76]\n"                                                                          \
    "stp x20, x21, [x0, #80]\n"                                                                    \
    "stp x22, x23, [x0, #96]\n"                                                                    \
    "stp x24, x25, [x0, #112]\n"                                                                   \
    "stp x26, x27, [x0, #128]\n"                                                                   \
    "stp x28, x30, [x0, #144]\n"                                                                   \
    "stp d8, d9, [x0, #160]\n"                                                                     \
    "stp d10, d11, [x0, #176]\n"                                                                   \
    "stp d12, d13, [x0, #192]\n"                                                                   \
    "stp d14, d15, [x0, #208]\n"                                                                   \
    "mov x16, x2\n"                                                                                \
    "br x16\n"                                                                                     \
    "1: .cfi_undefined x30\n"                                                                      \
    "hint #38\n"                                                                                   \
    "ldp x20, x21, [x0, #80]\n"                                                                    \
    "ldp x22, x23, [x0, #96]\n"                                                                    \
    "ldp x24, x25, [x0, #112]\n"                                                                   \
    "ldp x26, x27, [x0, #128]\n"                                                                   \
    "ldp x28, x30, [x0, #144]\n"                                                                   \
    "ldp d8, d9, [x0, #160]\n"                                                                     \
    "ldp d10, d11, [x0, #176]\n"                                                                   \
    "ldp d12, d13, [x0, #192]\n"                                                                   \
    "ldp d14, d15, [x0, #208]\n"                                                                   \
    "ldr w9, [x0, #76]\n"                                                                          \
    "sub sp, sp, x9\n"                                                                             \
    "mov w0, #1\n"                                                                                 \
    "ret\n"

/* Operand 0 becomes the value of an initial-exec thread-local. */
#define CARACAL_TLS_TEXT(name) CARACAL_TLS_OFFSET_TEXT(name) "\n\t" CARACAL_TLS_AT_TEXT("%0")
#define CARACAL_TLS_OFFSET_TEXT(name)                                                              \
    "adrp %0, :gottprel:" #name "\n\t"                                                             \
    "ldr %0, [%0, #:gottprel_lo12:" #name "]"
#define CARACAL_TLS_AT_TEXT(offset) "mrs x16, tpidr_el0\n\tldr %0, [x16, " offset "]"
#define CARACAL_TLS_CLOBBERS "x16"

CARACAL_INLINE bool caracal_is_closed(const struct caracal_worker *w) {
    return (intptr_t)__atomic_load_n(&w->exc, __ATOMIC_RELAXED) == -1;
}

/* Lowers a counter, with no lock, and says whether it is now negative. */
CARACAL_INLINE bool caracal_count_down(int32_t *counter) {
    int32_t left = __atomic_load_n(counter, __ATOMIC_RELAXED) - 1;
    __atomic_store_n(counter, left, __ATOMIC_RELAXED);
    return left < 0;
}

#define CARACAL_STACK_POINTER_TEXT "mov %0, sp"
#define CARACAL_SET_STACK_POINTER_TEXT "mov sp, %0"

CARACAL_INLINE void caracal_note_stack_pointer(uintptr_t *place) {
    __asm__ volatile(CARACAL_STACK_POINTER_TEXT : "=r"(*place));
}

CARACAL_INLINE bool caracal_is_stack_pointer(const uintptr_t *place) {
    uintptr_t now;
    caracal_note_stack_pointer(&now);
    return now == *place;
}

/* Operand 0, this thread's worker, becomes its view of the key in operand 3, or null if the key is
 * not in its first slot. Operands 1 and 2 are scratch. */
#define CARACAL_PROBE_TEXT                                                                         \
    "ldr %1, [%0, #8]\n\t"                                                                         \
    "ldr %2, [%1, #8]\n\t"                                                                         \
    "mov %0, %3\n\t"                                                                               \
    "cbz %2, 1f\n\t"                                                                               \
    "ldr %0, [%1, #24]\n\t"                                                                        \
    "ldr %w1, [%1, #32]\n\t"                                                                       \
    "mul %0, %0, %3\n\t"                                                                           \
    "lsr %0, %0, %1\n\t"                                                                           \
    "add %2, %2, %0, lsl #4\n\t"                                                                   \
    "ldp %1, %0, [%2]\n\t"                                                                         \
    "cmp %1, %3\n\t"                                                                               \
    "csel %0, %0, xzr, eq\n1:"
#define CARACAL_PROBE_CLOBBERS "x16", "cc"

#endif
