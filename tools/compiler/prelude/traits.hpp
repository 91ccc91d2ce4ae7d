// `std::is_class` asks a builtin, which should not see that we have made a reducer a class. This comes
// after the preludes that ask it too. It may come twice, since a precompiled preamble starts with it.

#ifndef __caracal_has_traits
#define __caracal_has_traits
namespace __caracal {
namespace reducers {

template <class T> struct shown { typedef T type; };
template <class T> struct shown<const T> : shown<T> {};

} // namespace reducers
} // namespace __caracal
#endif

#define __is_class(...) __is_class(typename ::__caracal::reducers::shown<__VA_ARGS__>::type)
