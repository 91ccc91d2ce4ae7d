/* Has no Cilk code, and runs a module's `main` as an interpreter would run an extension. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *module = dlopen(argv[1], RTLD_NOW);
    if (!module)
        return puts(dlerror()), 1;
    return ((int (*)(int, char **))dlsym(module, "main"))(argc - 1, argv + 1);
}
