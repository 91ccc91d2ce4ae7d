/* What follows prelude.h in a C file that has reducers. */

struct __caracal_keys {
    char *first;
    unsigned long bytes, size;
};

static __inline__ __attribute__((always_inline, nodebug)) struct __caracal_keys
__caracal_register(void *(*one)(unsigned long, void *), void *first, unsigned long bytes,
                   unsigned long size) {
    struct __caracal_keys keys = {(char *)first, bytes, size};
    unsigned long at;
    for (at = 0; at < bytes; at += size)
        one(size, keys.first + at);
    return keys;
}

static __inline__ __attribute__((always_inline, nodebug)) void
__caracal_unregister(struct __caracal_keys *keys) {
    unsigned long at;
    for (at = 0; at < keys->bytes; at += keys->size)
        __caracal_step_unregister(keys->first + at);
}
