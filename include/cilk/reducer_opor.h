/* Intel Cilk Plus's reducers for bitwise or.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OPOR_H
#define CARACAL_CILK_REDUCER_OPOR_H

#include "../caracal/detail/plus/operators.h"

#define CARACAL_C_OPOR(name, type, ...) CARACAL_C_OPERATOR(opor_##name, type, 0, |=)
CARACAL_C_INTEGERS(CARACAL_C_OPOR)
#define CILK_C_REDUCER_OPOR_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_opor_, name)
#define CILK_C_REDUCER_OPOR(variable, name, initial)                                               \
    CARACAL_C_DEFINE(variable, opor_, name, initial)

#ifdef __cplusplus
namespace cilk {
template <class T> using op_or_view = caracal::cilk_plus::operator_view<T, '|'>;
template <class T, bool Align = false> using op_or = monoid_with_view<op_or_view<T>>;
template <class T> using reducer_opor = caracal::cilk_plus::operator_reducer<T, '|'>;
} // namespace cilk
#endif

#endif
