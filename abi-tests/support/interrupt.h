/* Signal handlers that wreck whatever was left below the stack pointer. */
#ifndef SUPPORT_INTERRUPT_H
#define SUPPORT_INTERRUPT_H

#include <signal.h>

#include "case.h"

typedef void (*signal_handler)(int signal, siginfo_t *info, void *context);

HELPER void handle_signal(int signal, signal_handler handler, int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK_EQ(sigaction(signal, &action, NULL), 0);
}

HELPER long interruptions;

NOINLINE void scribble(__attribute__((unused)) int signal, __attribute__((unused)) siginfo_t *info,
                       __attribute__((unused)) void *context) {
    char junk[8 << 10];
    memset(junk, 0xa5, sizeof junk);
    __asm__ volatile("" : : "r"(junk) : "memory");
    ADD(interruptions, 1);
}

#endif
