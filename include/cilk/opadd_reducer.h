/* cilk::opadd_reducer<T>: a T that parallel strands may add to.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_OPADD_REDUCER_H
#define CARACAL_CILK_OPADD_REDUCER_H
#ifdef __cplusplus

#include <new>

#include "../caracal/detail/hyperobject.h"

namespace cilk {

template <typename T> void zero(void *view) { ::new (view) T(static_cast<T>(0)); }

template <typename T> void plus(void *left, void *right) {
    T &addend = *static_cast<T *>(right);
    *static_cast<T *>(left) += addend;
    addend.~T();
}

template <typename T>
using opadd_reducer = CARACAL_VIEW_TYPE(T) CARACAL_HYPEROBJECT(zero<T>, plus<T>);

} // namespace cilk

#endif
#endif
