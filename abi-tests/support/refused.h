/* A program that must be stopped before any of its own code runs. */
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void too_late(void) {
    puts("the program was allowed to start");
    fflush(stdout);
    _exit(0);
}
