// `std::is_class` asks a builtin, which should not see that we have made a reducer a class. So it is asked
// about `shown<T>::type`. This may come twice, since a precompiled preamble starts with it.

#ifndef __caracal_has_traits
#define __caracal_has_traits
namespace __caracal {
namespace reducers {

template <class T> struct shown { typedef T type; };
template <class T> struct shown<const T> : shown<T> {};

} // namespace reducers
} // namespace __caracal
#endif
