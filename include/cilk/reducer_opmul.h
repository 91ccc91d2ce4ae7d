/* Intel Cilk Plus's reducers for products.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OPMUL_H
#define CARACAL_CILK_REDUCER_OPMUL_H

#include "../caracal/detail/plus/operators.h"

#define CARACAL_C_OPMUL(name, type, ...) CARACAL_C_OPERATOR(opmul_##name, type, 1, *=)
CARACAL_C_NUMBERS(CARACAL_C_OPMUL)
#define CILK_C_REDUCER_OPMUL_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_opmul_, name)
#define CILK_C_REDUCER_OPMUL(variable, name, initial)                                              \
    CARACAL_C_DEFINE(variable, opmul_, name, initial)

#ifdef __cplusplus
namespace cilk {
template <class T> using op_mul_view = caracal::cilk_plus::operator_view<T, '*'>;
template <class T, bool Align = false> using op_mul = monoid_with_view<op_mul_view<T>>;
template <class T> using reducer_opmul = caracal::cilk_plus::operator_reducer<T, '*'>;
} // namespace cilk
#endif

#endif
