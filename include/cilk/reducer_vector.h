/* Intel Cilk Plus's reducer that builds a vector in serial order.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_VECTOR_H
#define CARACAL_CILK_REDUCER_VECTOR_H

#include "reducer.h"

#ifdef __cplusplus
#include <vector>

#include "../caracal/detail/plus/sequences.hpp"

namespace cilk {
template <class T, class Allocator = std::allocator<T>>
using op_vector_view = caracal::cilk_plus::sequence_view<std::vector<T, Allocator>, false>;
template <class T, class Allocator = std::allocator<T>>
using op_vector = monoid_with_view<op_vector_view<T, Allocator>>;
} // namespace cilk
#endif

#endif
