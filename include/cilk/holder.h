/* cilk::holder<T>: scratch space. Parallel strands get separate objects, and a sync keeps the
 * leftmost one.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_HOLDER_H
#define CARACAL_CILK_HOLDER_H
#ifdef __cplusplus

#include <new>
#include <type_traits>

#include "../caracal/detail/hyperobject.h"

namespace cilk {

template <typename T> void init(void *view) { ::new (view) T; }

template <typename T> void reduce(void * /* kept */, void *dropped) {
    static_cast<T *>(dropped)->~T();
}

template <typename T> using holder = CARACAL_VIEW_TYPE(T) CARACAL_HYPEROBJECT(init<T>, reduce<T>);

} // namespace cilk

#endif
#endif
