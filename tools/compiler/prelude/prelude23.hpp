// What follows prelude.hpp from C++23 on, where every temporary in a loop's range lives as long as the loop.
// Only a real loop can have that, so a cilk_for is put inside one that runs once, over its whole range.

namespace __caracal {

template <class R> struct once {
    R &&range;
    __attribute__((always_inline, nodebug)) auto begin() { return __builtin_addressof(range); }
    __attribute__((always_inline, nodebug)) auto end() { return begin() + 1; }
};
template <class R> once(R &&) -> once<R>;

} // namespace __caracal
