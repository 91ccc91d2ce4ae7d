/* A program may have a malloc of its own, which the detector must not call from a hook inside it. */
#include "language.h"

//@ keywords: cc19-O1
//@ native only: the detector is built for this machine
//@ cflags: -fsanitize=cilk -fno-builtin
//@ ldflags: -fsanitize=cilk
//@ workers: 1

static _Alignas(16) char pool[1 << 20];
static _Atomic size_t used;
static _Thread_local volatile int is_inside;

void *malloc(size_t size) {
    if (is_inside++)
        __builtin_trap();
    size_t start = used += (size + 15) & ~(size_t)15;
    is_inside--;
    return start <= sizeof pool ? pool + sizeof pool - start : NULL;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

/* It does not know the old size, and so may copy too much. */
void *realloc(void *old, size_t size) {
    char *new = malloc(size);
    for (char *from = old, *to = new; from && new && from < pool + sizeof pool && to < new + size;)
        *to++ = *from++;
    return new;
}

void free(void *block) { (void)block; }

//@ scenario: is_left_to_the_program
//@ stderr contains: detected 0 distinct races
SCENARIO(is_left_to_the_program) {
    cilk_for (int i = 0; i < 100; i++)
        *(volatile int *)malloc(sizeof i) = i;
}
