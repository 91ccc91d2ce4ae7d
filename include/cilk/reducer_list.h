/* Intel Cilk Plus's reducers that build a list in serial order, from either end.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_LIST_H
#define CARACAL_CILK_REDUCER_LIST_H

#include "reducer.h"

#ifdef __cplusplus
#include <list>

#include "../caracal/detail/plus/sequences.hpp"

namespace cilk {

template <class T, class Allocator = std::allocator<T>>
using op_list_append_view = caracal::cilk_plus::sequence_view<std::list<T, Allocator>, false>;
template <class T, class Allocator = std::allocator<T>, bool Align = false>
using op_list_append = monoid_with_view<op_list_append_view<T, Allocator>>;
template <class T, class Allocator = std::allocator<T>>
using reducer_list_append = caracal::cilk_plus::sequence_reducer<std::list<T, Allocator>, false>;

template <class T, class Allocator = std::allocator<T>>
using op_list_prepend_view = caracal::cilk_plus::sequence_view<std::list<T, Allocator>, true>;
template <class T, class Allocator = std::allocator<T>, bool Align = false>
using op_list_prepend = monoid_with_view<op_list_prepend_view<T, Allocator>>;
template <class T, class Allocator = std::allocator<T>>
using reducer_list_prepend = caracal::cilk_plus::sequence_reducer<std::list<T, Allocator>, true>;

} // namespace cilk
#endif

#endif
