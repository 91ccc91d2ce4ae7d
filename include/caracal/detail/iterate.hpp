// The serial loop within a piece of a parallel one. Part of caracal/parallel.hpp.
//
// A store of a byte may change any object, so the compiler would read a lambda's captures again after
// each. It is told when they cannot change. A variable that is captured by reference still can.
// Valid programs would break a promise that the captures do not overlap, or that no iteration reads what
// another writes.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_ITERATE_HPP
#define CARACAL_ITERATE_HPP

#include <string_view>
#include <type_traits>
#include <utility>

#include "common.h"

namespace caracal::detail {

// No trait tells a lambda from a class of the program's, whose members any code may change.
template <class Body> constexpr bool is_lambda() {
    const std::string_view name = __PRETTY_FUNCTION__;
#ifdef __clang__
    const std::string_view start = "= (lambda at ", end = ")]";
#else
    const std::string_view start = "<lambda(", end = ")>]";
#endif
    // If more follows the lambda, it is only a template's argument or a class's scope.
    const auto close = name.find(')', name.rfind(start));
    return close != name.npos && name.substr(close) == end;
}

template <class Body> constexpr bool may_be_unchanging() {
    // The constant below takes as much room as the lambda. A plain function has no size.
    if constexpr (is_lambda<Body>())
        return std::is_trivially_destructible_v<Body> && sizeof(Body) <= 1024;
    return false;
}

// A constant of this type is in read-only memory, unless Body has a mutable member.
template <class Body> struct beside {
    char zero = 0;
    union {
        char nothing = 0;
        Body body;
    };
};

template <class Index, class Body>
inline void iterate_unchanging(Index from, const Index to, const Body &__restrict body) {
    // gcc warns if the test of an unrolled loop may throw.
    if constexpr (std::is_scalar_v<Index>) {
        CARACAL_UNROLLED
        for (; from != to; ++from)
            body(std::as_const(from));
    } else {
        for (; from != to; ++from)
            body(std::as_const(from));
    }
}

template <class Index, class Body>
static inline void iterate(Index from, const Index to, const Body &body) {
    if constexpr (may_be_unchanging<Body>()) {
        // This is not in a function of its own, so that one loop goes before the body is inlined.
        static constexpr beside<Body> constant{};
        const beside<Body> *address = &constant;
        __asm__ volatile("" : : "r"(address) : "memory");
        char zero = address->zero;
        if (__builtin_constant_p(zero))
            return detail::iterate_unchanging(from, to, body);
    }
    for (; from != to; ++from)
        body(std::as_const(from));
}

} // namespace caracal::detail

#endif
