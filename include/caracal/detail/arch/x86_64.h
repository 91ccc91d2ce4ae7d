/* The x86-64 part of caracal/detail/steps.h, which says what each piece is for.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_ARCH_X86_64_H
#define CARACAL_ARCH_X86_64_H

/* The return address, rbx and r12 to r15. */
#define CARACAL_SAVED_WORDS 6

/* rdi: frame; rsi: argument; rdx: function; ecx: headroom. The stack is never touched, so the
 * default unwind rule holds up to the jump. The library enters at 1 with the frame in rdi and
 * rbp, rsp and MXCSR loaded; there is no return address there for an unwinder to find. */
#define CARACAL_SAVE_AND_CALL_TEXT                                                                 \
    "endbr64\n"                                                                                    \
    "mov %rbp, 24(%rdi)\n"                                                                         \
    "lea 1f(%rip), %rax\n"                                                                         \
    "mov %rax, 32(%rdi)\n"                                                                         \
    "lea 8(%rsp), %rax\n"                                                                          \
    "mov %rax, 40(%rdi)\n"                                                                         \
    "mov %ecx, 76(%rdi)\n"                                                                         \
    "mov (%rsp), %rax\n"                                                                           \
    "mov %rax, 80(%rdi)\n"                                                                         \
    "mov %rbx, 88(%rdi)\n"                                                                         \
    "mov %r12, 96(%rdi)\n"                                                                         \
    "mov %r13, 104(%rdi)\n"                                                                        \
    "mov %r14, 112(%rdi)\n"                                                                        \
    "mov %r15, 120(%rdi)\n"                                                                        \
    "stmxcsr 48(%rdi)\n"                                                                           \
    "jmp *%rdx\n"                                                                                  \
    "1: .cfi_undefined %rip\n"                                                                     \
    "endbr64\n"                                                                                    \
    "mov 88(%rdi), %rbx\n"                                                                         \
    "mov 96(%rdi), %r12\n"                                                                         \
    "mov 104(%rdi), %r13\n"                                                                        \
    "mov 112(%rdi), %r14\n"                                                                        \
    "mov 120(%rdi), %r15\n"                                                                        \
    "mov 76(%rdi), %eax\n"                                                                         \
    "sub %rax, %rsp\n"                                                                             \
    "mov $1, %eax\n"                                                                               \
    "notrack jmp *80(%rdi)\n"

/* Operand 0 becomes the value of an initial-exec thread-local. */
#define CARACAL_TLS_TEXT(name) CARACAL_TLS_OFFSET_TEXT(name) "\n\t" CARACAL_TLS_AT_TEXT("%0")
#define CARACAL_TLS_OFFSET_TEXT(name) "mov " #name "@gottpoff(%%rip), %0"
#define CARACAL_TLS_AT_TEXT(offset) "mov %%fs:(" offset "), %0"
#define CARACAL_TLS_CLOBBERS

/* Whether `exc` is -1. Compilers fold no atomic load into a comparison. */
CARACAL_INLINE bool caracal_is_closed(const struct caracal_worker *w) {
    bool is_closed;
    /* It makes no code. gcc splits a recursion's base case off only if the rest starts with a call. */
    __atomic_signal_fence(__ATOMIC_RELAXED);
    __asm__ volatile("cmpq $-1, %1" : "=@ccz"(is_closed) : "m"(w->exc));
    return is_closed;
}

/* Lowers a counter, with no lock, and says whether it is now negative. */
CARACAL_INLINE bool caracal_count_down(int32_t *counter) {
    bool has_run_out;
    __asm__ volatile("subl $1, %0" : "+m"(*counter), "=@ccs"(has_run_out));
    return has_run_out;
}

#define CARACAL_STACK_POINTER_TEXT "mov %%rsp, %0"
#define CARACAL_SET_STACK_POINTER_TEXT "mov %0, %%rsp"

CARACAL_INLINE void caracal_note_stack_pointer(uintptr_t *place) {
    __asm__ volatile(CARACAL_STACK_POINTER_TEXT : "=m"(*place));
}

CARACAL_INLINE bool caracal_is_stack_pointer(const uintptr_t *place) {
    bool is_equal;
    __asm__ volatile("cmp %%rsp, %1" : "=@ccz"(is_equal) : "m"(*place));
    return is_equal;
}

/* Operand 0, this thread's worker, becomes its view of the key in operand 3, or null if the key is
 * not in its first slot. Operands 1 and 2 are scratch. */
#define CARACAL_PROBE_TEXT                                                                         \
    "mov 8(%0), %1\n\t"                                                                            \
    "mov 8(%1), %2\n\t"                                                                            \
    "mov %3, %0\n\t"                                                                               \
    "test %2, %2\n\t"                                                                              \
    "jz 1f\n\t"                                                                                    \
    "mov 32(%1), %%ecx\n\t"                                                                        \
    "mov 24(%1), %1\n\t"                                                                           \
    "imul %3, %1\n\t"                                                                              \
    "shr %%cl, %1\n\t"                                                                             \
    "add %1, %1\n\t"                                                                               \
    "xor %k0, %k0\n\t"                                                                             \
    "cmp (%2,%1,8), %3\n\t"                                                                        \
    "jne 1f\n\t"                                                                                   \
    "mov 8(%2,%1,8), %0\n1:"
#define CARACAL_PROBE_CLOBBERS "rcx", "cc"

#endif
