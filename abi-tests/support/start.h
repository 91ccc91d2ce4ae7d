/* Starts threads. Nothing here needs the runtime. */
#ifndef SUPPORT_START_H
#define SUPPORT_START_H

#include <pthread.h>

#include "case.h"

typedef void (*routine)(void);

HELPER void nothing(void) {}

HELPER void *call_routine(void *run) { return ((routine)run)(), (void *)NULL; }

/* A stack size of 0 is the default. */
HELPER pthread_t start_thread_with(size_t stack, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK_EQ(pthread_attr_init(&attributes), 0);
    CHECK(stack == 0 || pthread_attr_setstacksize(&attributes, stack) == 0);
    CHECK_EQ(pthread_create(&thread, &attributes, run, argument), 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

HELPER pthread_t start_thread(routine run) {
    return start_thread_with(0, call_routine, (void *)run);
}

HELPER void join_thread(pthread_t thread) { CHECK_EQ(pthread_join(thread, NULL), 0); }

/* 64 KiB, or the least that the machine allows. */
HELPER void on_a_small_thread(routine run) {
    size_t least = PTHREAD_STACK_MIN, stack = least > 64 << 10 ? least : 64 << 10;
    join_thread(start_thread_with(stack, call_routine, (void *)run));
}

enum { CROWD = 6 };

HELPER void in_a_crowd(routine run) {
    pthread_t threads[CROWD];
    for (int i = 0; i < CROWD; i++)
        threads[i] = start_thread(run);
    for (int i = 0; i < CROWD; i++)
        join_thread(threads[i]);
}

#endif
