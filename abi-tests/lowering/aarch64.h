/* What the frozen steps need of aarch64. 2.0's form shares 2.1's saved context, and has not been
 * compared with a real program. */
#ifndef LOWERING_AARCH64_H
#define LOWERING_AARCH64_H

/* Stores x29, a resume address, sp and x19, which may be the base pointer and which the runtime
 * reloads. Gives 0, and 1 when the runtime jumps there. */
CILK_INLINE CILK_NOTHROW int cilk_save_context(void **ctx) {
    register void **buffer __asm__("x0") = ctx;
    __asm__ goto("adr x2, %l[resumed]\n\t"
                 "stp x29, x2, [x0]\n\t"
                 "mov x2, sp\n\t"
                 "stp x2, x19, [x0, #16]"
                 : "+r"(buffer)
                 :
                 : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
                   "x13", "x14", "x15", "x16", "x17", "x18", "x20", "x21", "x22", "x23", "x24",
                   "x25", "x26", "x27", "x28", "lr", "v0", "v1", "v2", "v3", "v4", "v5", "v6",
                   "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17",
                   "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28",
                   "v29", "v30", "v31", "cc", "memory"
                 : resumed);
    return 0;
resumed:
    return 1;
}

#define CILK_KEEP_BASE_POINTER(buffer) ((void)0)

/* FPCR is not part of a context. */
#define CILK_SAVE_FP_CONTROL(ctx) ((void)0)

/* An initial-exec read; x86_64.h says why it is assembly. */
#define CILK_READ_TLS(variable, into)                                                              \
    __asm__ volatile("adrp %0, :gottprel:" #variable "\n\t"                                        \
                     "ldr %0, [%0, :gottprel_lo12:" #variable "]\n\t"                              \
                     "mrs x16, tpidr_el0\n\t"                                                      \
                     "ldr %0, [x16, %0]"                                                           \
                     : "=r"(into)                                                                  \
                     :                                                                             \
                     : "x16")

#endif
