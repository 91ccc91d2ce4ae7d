/* What a file with reducers starts with, in C and in C++. It is not preprocessed. */

void *__caracal_step_view(void *key, unsigned long size, void *identity, void *reduce)
    __attribute__((nothrow));
void __caracal_step_register(void *key, unsigned long size, void *identity, void *reduce)
    __attribute__((nothrow));
void __caracal_step_unregister(void *key) __attribute__((nothrow));

/* The callbacks of a reducer that was given none. LINKAGE stands for the language's way to inline. */
int __caracal_print(int, const char *, ...) __asm__("dprintf");

LINKAGE void __caracal_no_identity(void *view) {
    __caracal_print(2, "caracal: a reducer with no callbacks was used in parallel; give it some, as in "
                       "cilk_reducer(identity, reduce)\n");
    __builtin_abort();
}

LINKAGE void __caracal_no_reduce(void *left, void *right) { __caracal_no_identity(right); }
