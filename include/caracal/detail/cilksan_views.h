/* Private, and part of caracal/detail/view.h: shows the headers' reducers to Cilksan.
 *
 * Cilksan runs on one worker, where the library has one view of each reducer. So it keeps views of
 * its own for strands that could have been stolen, through hooks that OpenCilk's compiler calls for
 * a `cilk_reducer`. These macros make the same calls. The hooks are weak because 2.0 has none.
 *
 * SPDX-License-Identifier: MIT */

#ifdef __cplusplus
extern "C" {
#endif

/* Each starts with the numbers of the call and of its callee, a count of alias facts, and flags. */
#define CARACAL_CILKSAN_HOOK(result, name, ...)                                                    \
    CARACAL_FUNCTION __attribute__((weak)) result name(int64_t, int64_t, unsigned, uint64_t, __VA_ARGS__)
#define CARACAL_CILKSAN_CALL(name, ...) name(0, -1, 0, 0, __VA_ARGS__)

CARACAL_CILKSAN_HOOK(void, __csan_llvm_reducer_register_i64, void *, size_t, __cilk_identity_fn,
                     __cilk_reduce_fn);
CARACAL_CILKSAN_HOOK(void, __csan_llvm_reducer_unregister, void *);
CARACAL_CILKSAN_HOOK(void *, __csan_llvm_hyper_lookup, void *view, void *key, size_t,
                     __cilk_identity_fn, __cilk_reduce_fn);

#ifdef __cplusplus
}
#endif

CARACAL_INLINE void caracal_cilksan_register(void *key, uint64_t size, __cilk_identity_fn identity,
                                             __cilk_reduce_fn reduce) {
    __cilkrts_reducer_register_64(key, size, identity, reduce);
    if (__csan_llvm_reducer_register_i64)
        CARACAL_CILKSAN_CALL(__csan_llvm_reducer_register_i64, key, size, identity, reduce);
}

CARACAL_INLINE void *caracal_cilksan_view(void *key, size_t size, __cilk_identity_fn identity,
                                          __cilk_reduce_fn reduce) {
    void *view = caracal_view(key, size, identity, reduce);
    if (!__csan_llvm_hyper_lookup)
        return view;
    return CARACAL_CILKSAN_CALL(__csan_llvm_hyper_lookup, view, key, size, identity, reduce);
}

CARACAL_INLINE void *caracal_cilksan_unregister(void *key) {
    if (__csan_llvm_reducer_unregister)
        CARACAL_CILKSAN_CALL(__csan_llvm_reducer_unregister, key);
    return key;
}

#define __cilkrts_reducer_register_64(...) caracal_cilksan_register(__VA_ARGS__)
#define caracal_view(...) caracal_cilksan_view(__VA_ARGS__)
#define caracal_rt_close(...) caracal_rt_close(caracal_cilksan_unregister(__VA_ARGS__))
#define caracal_unregister(...) caracal_unregister(caracal_cilksan_unregister(__VA_ARGS__))
