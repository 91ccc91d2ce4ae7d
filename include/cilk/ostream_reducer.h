/* cilk::ostream_reducer<Char>: a stream whose output comes out in serial order, whichever
 * strands write to it.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_OSTREAM_REDUCER_H
#define CARACAL_CILK_OSTREAM_REDUCER_H
#ifdef __cplusplus

#include "../caracal/detail/hyperobject.h"
#include "../caracal/detail/ostream_view.hpp"

namespace cilk {

template <typename Char, typename Traits = std::char_traits<Char>>
using ostream_reducer = CARACAL_VIEW_TYPE(ostream_view<Char, Traits>)
    CARACAL_HYPEROBJECT(&ostream_view<Char, Traits>::identity, &ostream_view<Char, Traits>::reduce);

} // namespace cilk

#endif
#endif
