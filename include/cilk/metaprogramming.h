/* Intel Cilk Plus's helpers for objects with a large alignment, and the standard headers that come with
 * its reducers in C++.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_METAPROGRAMMING_H
#define CARACAL_CILK_METAPROGRAMMING_H
#ifdef __cplusplus

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <new>
#include <utility>

#define __CILKRTS_STATIC_ASSERT(condition, message) static_assert(condition, message)

namespace cilk {

/* Like `new T(args…)`, which before C++17 ignores a large alignment. Null if there is no memory. */
template <class T, class... Args> T *aligned_new(Args &&...args) {
    void *memory = nullptr;
    if (posix_memalign(&memory, std::max(alignof(T), sizeof(void *)), sizeof(T)) != 0)
        return nullptr;
    std::unique_ptr<void, void (*)(void *)> until_built(memory, std::free);
    T *object = ::new (memory) T(std::forward<Args>(args)...);
    until_built.release();
    return object;
}

template <class T> void aligned_delete(const T *object) {
    if (object)
        object->~T();
    std::free(const_cast<T *>(object));
}

} // namespace cilk

#endif
#endif
