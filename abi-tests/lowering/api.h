/* The functions that programs call by name, in libopencilk and in libopencilk-pedigrees. */
#ifndef LOWERING_API_H
#define LOWERING_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define CILK_EXTERN extern "C"
#else
#define CILK_EXTERN extern
#endif
#define CILK_NOTHROW __attribute__((nothrow))
#define CILK_INLINE static inline __attribute__((always_inline, unused))

typedef void (*cilk_identity_fn)(void *view);
typedef void (*cilk_reduce_fn)(void *left, void *right);

typedef struct __cilkrts_pedigree {
    uint64_t rank;
    struct __cilkrts_pedigree *parent;
} __cilkrts_pedigree;

CILK_EXTERN CILK_NOTHROW int __cilkrts_is_initialized(void);
CILK_EXTERN CILK_NOTHROW int __cilkrts_atinit(void (*callback)(void));
CILK_EXTERN CILK_NOTHROW int __cilkrts_atexit(void (*callback)(void));
CILK_EXTERN CILK_NOTHROW unsigned __cilkrts_get_nworkers(void);
CILK_EXTERN CILK_NOTHROW unsigned __cilkrts_get_worker_number(void);
CILK_EXTERN CILK_NOTHROW int __cilkrts_running_on_workers(void);
CILK_EXTERN CILK_NOTHROW void __cilkrts_internal_set_nworkers(unsigned count);

CILK_EXTERN CILK_NOTHROW void __cilkrts_reducer_register(void *key, size_t size, cilk_identity_fn,
                                                         cilk_reduce_fn);
CILK_EXTERN CILK_NOTHROW void __cilkrts_reducer_register_32(void *key, uint32_t size,
                                                            cilk_identity_fn, cilk_reduce_fn);
CILK_EXTERN CILK_NOTHROW void __cilkrts_reducer_register_64(void *key, uint64_t size,
                                                            cilk_identity_fn, cilk_reduce_fn);
CILK_EXTERN CILK_NOTHROW void __cilkrts_reducer_unregister(void *key);

CILK_EXTERN CILK_NOTHROW __cilkrts_pedigree __cilkrts_get_pedigree(void);
CILK_EXTERN CILK_NOTHROW void __cilkrts_bump_worker_rank(void);
CILK_EXTERN CILK_NOTHROW uint64_t __cilkrts_get_dprand(void);
CILK_EXTERN CILK_NOTHROW void __cilkrts_dprand_set_seed(uint64_t seed);
CILK_EXTERN CILK_NOTHROW void __cilkrts_init_dprng(void);

#endif
