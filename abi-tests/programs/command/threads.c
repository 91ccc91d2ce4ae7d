/* Threads and pointers, and no Cilk. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

void by_pointer(void) { sink = drand48() < 0.5; }
void (*volatile pointer)(void) = by_pointer;

__attribute__((noinline)) void serial(void) { sink = strtok(NULL, " ") != NULL; }

void *lone_thread(void *unused) { return sink = 1, unused; }

void *pool_thread(void *unused) {
    sink = rand();
    pointer();
    return unused;
}

int main(void) {
    pthread_t thread;
    serial();
#ifndef SERIAL
    pthread_create(&thread, NULL, lone_thread, NULL);
    while (sink)
        pthread_create(&thread, NULL, pool_thread, NULL);
#endif
    (void)thread;
    return 0;
}
