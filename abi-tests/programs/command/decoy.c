/* Stands for OpenCilk's own runtime, which must not load. */
#include <unistd.h>

int __cilkrts_is_initialized(void) { return 0; }

__attribute__((constructor)) static void loaded(void) { _exit(99); }
