/* Intel Cilk Plus's reducers for sums.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OPADD_H
#define CARACAL_CILK_REDUCER_OPADD_H

#include "../caracal/detail/plus/operators.h"

#define CARACAL_C_OPADD(name, type, ...) CARACAL_C_OPERATOR(opadd_##name, type, 0, +=)
CARACAL_C_NUMBERS(CARACAL_C_OPADD)
#define CILK_C_REDUCER_OPADD_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_opadd_, name)
#define CILK_C_REDUCER_OPADD(variable, name, initial)                                              \
    CARACAL_C_DEFINE(variable, opadd_, name, initial)

#ifdef __cplusplus
namespace cilk {
template <class T> using op_add_view = caracal::cilk_plus::operator_view<T, '+'>;
template <class T, bool Align = false> using op_add = monoid_with_view<op_add_view<T>>;
template <class T> using reducer_opadd = caracal::cilk_plus::operator_reducer<T, '+'>;
} // namespace cilk
#endif

#endif
