/* What the frozen steps need of x86-64. */
#ifndef LOWERING_X86_64_H
#define LOWERING_X86_64_H

/* Stores rbp, a resume address and rsp. Gives 0, and 1 when the runtime jumps there. */
#define CILK_SAVE_CONTEXT(ctx) __builtin_setjmp(ctx)

#define CILK_SAVE_FP_CONTROL(ctx) __asm__ volatile("stmxcsr %0" : "=m"((ctx)[3]))

/* An initial-exec read. It is assembly because stock clang would keep the variable's address
 * across a spawn or a sync, after which the code may be on another thread. */
#define CILK_READ_TLS(variable, into)                                                              \
    __asm__ volatile("movq " #variable "@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0" : "=r"(into))

#endif
