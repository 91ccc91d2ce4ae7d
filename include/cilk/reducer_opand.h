/* Intel Cilk Plus's reducers for bitwise and.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OPAND_H
#define CARACAL_CILK_REDUCER_OPAND_H

#include "../caracal/detail/plus/operators.h"

#define CARACAL_C_OPAND(name, type, ...) CARACAL_C_OPERATOR(opand_##name, type, -1, &=)
CARACAL_C_INTEGERS(CARACAL_C_OPAND)
#define CILK_C_REDUCER_OPAND_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_opand_, name)
#define CILK_C_REDUCER_OPAND(variable, name, initial)                                              \
    CARACAL_C_DEFINE(variable, opand_, name, initial)

#ifdef __cplusplus
namespace cilk {
template <class T> using op_and_view = caracal::cilk_plus::operator_view<T, '&'>;
template <class T, bool Align = false> using op_and = monoid_with_view<op_and_view<T>>;
template <class T> using reducer_opand = caracal::cilk_plus::operator_reducer<T, '&'>;
} // namespace cilk
#endif

#endif
