/* Private to the reducer types in cilk/: `CARACAL_VIEW_TYPE(T) CARACAL_HYPEROBJECT(identity, reduce)` is
 * a reducer, or a plain T in the serial program that cilk/cilk_stub.h leaves.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_HYPEROBJECT_H
#define CARACAL_HYPEROBJECT_H

#ifdef CARACAL_CILK_STUB_H

namespace caracal {

/* stub_check.h refuses a type that is used, and may come after the use. So the check is in a function,
 * which is instantiated at the end of the file. */
template <class T, class> struct stub_check {};
template <class T> void check_stub_reducer() { (void)sizeof(stub_check<T, void>); }
template <class T, void (*)()> using stub_reducer = T;

} // namespace caracal

#define CARACAL_VIEW_TYPE(...)                                                                     \
    ::caracal::stub_reducer<__VA_ARGS__, &::caracal::check_stub_reducer<__VA_ARGS__>>
#define CARACAL_HYPEROBJECT(...)
#else
#define CARACAL_VIEW_TYPE(...) __VA_ARGS__
#define CARACAL_HYPEROBJECT _Hyperobject
#endif

#endif
