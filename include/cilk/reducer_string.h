/* Intel Cilk Plus's reducers that build a string in serial order.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_STRING_H
#define CARACAL_CILK_REDUCER_STRING_H

#include "reducer.h"

#ifdef __cplusplus
#include <string>

#include "../caracal/detail/plus/sequences.hpp"

namespace cilk {

template <class Char, class Traits = std::char_traits<Char>, class Allocator = std::allocator<Char>>
using op_basic_string_view =
    caracal::cilk_plus::sequence_view<std::basic_string<Char, Traits, Allocator>, false>;
template <class Char, class Traits = std::char_traits<Char>, class Allocator = std::allocator<Char>,
          bool Align = false>
using op_basic_string = monoid_with_view<op_basic_string_view<Char, Traits, Allocator>>;
template <class Char, class Traits = std::char_traits<Char>, class Allocator = std::allocator<Char>>
using reducer_basic_string =
    caracal::cilk_plus::sequence_reducer<std::basic_string<Char, Traits, Allocator>, false>;

using op_string = op_basic_string<char>;
using op_wstring = op_basic_string<wchar_t>;
using reducer_string = reducer_basic_string<char>;
using reducer_wstring = reducer_basic_string<wchar_t>;

} // namespace cilk
#endif

#endif
