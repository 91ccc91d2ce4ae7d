/* Intel Cilk Plus's reducers for exclusive or.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OPXOR_H
#define CARACAL_CILK_REDUCER_OPXOR_H

#include "../caracal/detail/plus/operators.h"

#define CARACAL_C_OPXOR(name, type, ...) CARACAL_C_OPERATOR(opxor_##name, type, 0, ^=)
CARACAL_C_INTEGERS(CARACAL_C_OPXOR)
#define CILK_C_REDUCER_OPXOR_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_opxor_, name)
#define CILK_C_REDUCER_OPXOR(variable, name, initial)                                              \
    CARACAL_C_DEFINE(variable, opxor_, name, initial)

#ifdef __cplusplus
namespace cilk {
template <class T> using op_xor_view = caracal::cilk_plus::operator_view<T, '^'>;
template <class T, bool Align = false> using op_xor = monoid_with_view<op_xor_view<T>>;
template <class T> using reducer_opxor = caracal::cilk_plus::operator_reducer<T, '^'>;
} // namespace cilk
#endif

#endif
