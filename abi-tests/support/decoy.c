/* Stands where a program's original libopencilk.so.1 would. A replacement must keep it from being
 * loaded at all, since the original's constructor would start a second runtime. */
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void loaded(void) {
    fputs("the decoy libopencilk.so.1 was loaded\n", stderr);
    _exit(97);
}
