/* SAVE_AND_GO_ON(frame, label) saves a context that resumes at `label`, and falls through.
 *
 * It branches to caracal_rt_save_and_call with the label for a return address and the next
 * instruction for a callee. It clobbers what a call would, with the widest vector registers that
 * the function it is inlined into might use. */
#ifndef BITCODE_SAVE_H
#define BITCODE_SAVE_H

#ifdef __x86_64__

#define SAVE_AND_GO_ON(frame, label)                                                               \
    __asm__ goto("lea %l[" #label "](%%rip), %%rax\n\t"                                            \
                 "lea 1f(%%rip), %%rdx\n\t"                                                        \
                 "xor %%ecx, %%ecx\n\t"                                                            \
                 "push %%rax\n\t"                                                                  \
                 "jmp caracal_rt_save_and_call\n"                                                  \
                 "1: endbr64\n\t"                                                                  \
                 "pop %%rax"                                                                       \
                 :                                                                                 \
                 : "D"(frame)                                                                      \
                 : "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",           \
                   "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",        \
                   "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "xmm16", "xmm17", "xmm18",         \
                   "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26",         \
                   "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4",      \
                   "k5", "k6", "k7", "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)",            \
                   "st(6)", "st(7)", "cc", "memory"                                                \
                 : label)

#else

#define SAVE_AND_GO_ON(frame, label)                                                               \
    register void *first_argument __asm__("x0") = frame;                                           \
    __asm__ goto("adr x30, %l[" #label "]\n\t"                                                     \
                 "adr x2, 1f\n\t"                                                                  \
                 "mov w3, #0\n\t"                                                                  \
                 "b caracal_rt_save_and_call\n"                                                    \
                 "1: hint #34"                                                                     \
                 : "+r"(first_argument)                                                            \
                 :                                                                                 \
                 : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",      \
                   "x13", "x14", "x15", "x16", "x17", "x18", "lr", "v0", "v1", "v2", "v3",         \
                   "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14",          \
                   "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25",    \
                   "v26", "v27", "v28", "v29", "v30", "v31", "p0", "p1", "p2", "p3", "p4",         \
                   "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12", "p13", "p14", "p15",         \
                   "cc", "memory"                                                                  \
                 : label)

#endif
#endif
