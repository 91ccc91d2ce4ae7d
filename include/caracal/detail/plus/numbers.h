/* Private: the types for which Cilk Plus's C reducers come ready made.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_PLUS_NUMBERS_H
#define CARACAL_PLUS_NUMBERS_H

#include <limits.h>

#include "../../../cilk/reducer.h"

/* EACH(one-word name, type, least, greatest) */
#define CARACAL_C_INTEGERS(EACH)                                                                   \
    EACH(char, char, CHAR_MIN, CHAR_MAX)                                                           \
    EACH(schar, signed char, SCHAR_MIN, SCHAR_MAX)                                                 \
    EACH(uchar, unsigned char, 0, UCHAR_MAX)                                                       \
    EACH(wchar_t, wchar_t, WCHAR_MIN, WCHAR_MAX)                                                   \
    EACH(short, short, SHRT_MIN, SHRT_MAX)                                                         \
    EACH(ushort, unsigned short, 0, USHRT_MAX)                                                     \
    EACH(int, int, INT_MIN, INT_MAX)                                                               \
    EACH(uint, unsigned, 0, UINT_MAX)                                                              \
    EACH(unsigned, unsigned, 0, UINT_MAX)                                                          \
    EACH(long, long, LONG_MIN, LONG_MAX)                                                           \
    EACH(ulong, unsigned long, 0, ULONG_MAX)                                                       \
    EACH(longlong, long long, LLONG_MIN, LLONG_MAX)                                                \
    EACH(ulonglong, unsigned long long, 0, ULLONG_MAX)

#define CARACAL_C_NUMBERS(EACH)                                                                    \
    CARACAL_C_INTEGERS(EACH)                                                                       \
    EACH(float, float, -__builtin_huge_valf(), __builtin_huge_valf())                              \
    EACH(double, double, -__builtin_huge_val(), __builtin_huge_val())                              \
    EACH(longdouble, long double, -__builtin_huge_vall(), __builtin_huge_vall())

/* Defines cilk_c_reducer_KIND and its callbacks. `start` and `fold` use `*left` and `*right`. */
#define CARACAL_C_KIND(kind, type, start, fold)                                                    \
    typedef CILK_C_DECLARE_REDUCER(type) cilk_c_reducer_##kind;                                    \
    static inline void caracal_c_start_##kind(void *reducer, void *view) {                         \
        type *left = (type *)view;                                                                 \
        (void)reducer;                                                                             \
        start;                                                                                     \
    }                                                                                              \
    static inline void caracal_c_fold_##kind(void *reducer, void *earlier, void *later) {          \
        type *left = (type *)earlier, *right = (type *)later;                                      \
        (void)reducer;                                                                             \
        fold;                                                                                      \
    }

#define CARACAL_C_NAME(prefix, name) prefix##name

#define CARACAL_C_DEFINE(variable, family, name, ...)                                              \
    cilk_c_reducer_##family##name variable =                                                       \
        CILK_C_INIT_REDUCER(, caracal_c_fold_##family##name, caracal_c_start_##family##name,       \
                            __cilkrts_hyperobject_noop_destroy, __VA_ARGS__)

#endif
