// Private: the base of Cilk Plus's older spellings, such as cilk::reducer_opadd<T>. These have their
// view's operations themselves, so `*r` is `r`.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_PLUS_WRAPPER_HPP
#define CARACAL_PLUS_WRAPPER_HPP

#include "../../../cilk/reducer.h"

namespace caracal {
namespace cilk_plus {

template <class Self, class M> class wrapper : public cilk::reducer<M> {
  public:
    using Monoid = M;
    using View = typename M::view_type;
    using cilk::reducer<M>::reducer;

    Self &operator*() { return *operator->(); }
    const Self &operator*() const { return *operator->(); }
    Self *operator->() { return static_cast<Self *>(this); }
    const Self *operator->() const { return static_cast<const Self *>(this); }
};

} // namespace cilk_plus
} // namespace caracal

#endif
