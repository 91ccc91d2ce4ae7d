/* Intel Cilk Plus's reducers whose output comes out in serial order.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_OSTREAM_H
#define CARACAL_CILK_REDUCER_OSTREAM_H

#include "reducer.h"

#ifdef __cplusplus
#include <iostream>

#include "../caracal/detail/ostream_view.hpp"
#include "../caracal/detail/plus/wrapper.hpp"

namespace cilk {

template <class Char, class Traits = std::char_traits<Char>, bool Align = false>
struct op_basic_ostream : monoid_base<std::basic_ostream<Char, Traits>, ostream_view<Char, Traits>> {
    static void reduce(ostream_view<Char, Traits> *left, ostream_view<Char, Traits> *right) {
        left->reduce(right);
    }
};

using op_ostream = op_basic_ostream<char>;
using op_wostream = op_basic_ostream<wchar_t>;

class reducer_ostream : public caracal::cilk_plus::wrapper<reducer_ostream, op_ostream> {
  public:
    explicit reducer_ostream(const std::ostream &target) : wrapper(target) {}

    std::ostream &get_reference() { return view(); }

    template <class T> std::ostream &operator<<(T &&item) {
        return get_reference() << std::forward<T>(item);
    }
    std::ostream &operator<<(std::ostream &(*manipulator)(std::ostream &)) {
        return get_reference() << manipulator;
    }
};

} // namespace cilk
#endif

#endif
