/* Private: keeps the standard libraries' own thread-locals working where code changes thread.
 *
 * Compilers compute a thread-local's address once for a whole function, inlined callees included,
 * and nothing in a header can tell them that a spawn or a call may return on another thread. What a
 * header can do is put a use into a function of its own. That is done here for the two that the C
 * and C++ libraries reach from inline code without the program naming them.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_THREAD_LOCALS_H
#define CARACAL_THREAD_LOCALS_H

#pragma GCC system_header

#include <stdint.h> /* for __GLIBC__ */

/* ---- errno, which std::stoi and its kin read ---- */

/* <errno.h> may come before this file, after it or never, and its names are the program's until then.
 * It makes errno a call of __errno_location, which it declares `const`, so that two calls may be
 * merged. No call through a volatile pointer is. The macro leaves that declaration as it is. */
#ifdef __GLIBC__
#ifdef __cplusplus
extern "C" int *__errno_location() __THROW;

inline int *caracal_errno() __THROW {
    int *(*volatile locate)() __THROW = __errno_location;
    return locate();
}

/* For the templates of headers that came earlier. This body replaces each call before they are
 * inlined, and the function's address is still glibc's. */
extern "C" {
extern inline __attribute__((gnu_inline)) int *__errno_location() __THROW {
    int *(*volatile locate)() __THROW = __errno_location;
    return locate();
}
}
#define CARACAL_ERRNO_WITH_ caracal_errno()
#else
/* The same, for their inline functions. */
extern int *__errno_location(void) __THROW;
extern __inline__ __attribute__((gnu_inline)) int *__NTH(__errno_location(void)) {
    int *(*volatile locate)(void) = __errno_location;
    return locate();
}
#define CARACAL_ERRNO_WITH_ (__extension__(int *(*volatile)(void)){__errno_location})()
#endif
#define CARACAL_ERRNO_WITH_void __errno_location(void)
#define __errno_location(parameters) CARACAL_ERRNO_WITH_##parameters
#endif

/* ---- std::call_once, to which libstdc++ passes the callable in a thread-local ---- */

#ifdef __cplusplus
#include <utility>
#ifdef __GLIBCXX__

namespace std {
_GLIBCXX_BEGIN_NAMESPACE_VERSION

struct once_flag;
template <class Callable, class... Rest> void call_once(once_flag &, Callable &&, Rest &&...);

// These are more specialised than that one, so calls prefer them. Naming a type reaches it still.
template <int = 0, class Callable>
__attribute__((noinline)) void call_once(once_flag &flag, Callable &&callable) {
    std::call_once<Callable>(flag, std::forward<Callable>(callable));
}

template <int = 0, class Callable, class First, class... Rest>
__attribute__((noinline)) void call_once(once_flag &flag, Callable &&callable, First &&first,
                                         Rest &&...rest) {
    std::call_once<Callable>(flag, std::forward<Callable>(callable), std::forward<First>(first),
                             std::forward<Rest>(rest)...);
}

_GLIBCXX_END_NAMESPACE_VERSION
} // namespace std

#endif
#endif

#endif
