// Scopes, spawns, parallel loops and reducers for C++17, under gcc, clang or OpenCilk.
// Link with -lopencilk. docs/headers.md is the manual.
//
//     long fib(int n) {
//         if (n < 2)
//             return n;
//         long x, y;
//         CARACAL_SCOPE {
//             CARACAL_SPAWN_INTO(x, fib, n - 1);
//             y = fib(n - 2);
//         };
//         return x + y;
//     }
//
//   CARACAL_SCOPE {};                       waits for its spawns, then throws the serially earliest
//                                           exception, if any; `return` leaves only the scope
//   CARACAL_SPAWN(f, args...);              calls a copy of f on copies of the arguments
//   CARACAL_SPAWN_INTO(result, f, args...); and assigns what it returns
//   CARACAL_SYNC;                           waits and throws like the scope's end
//
//   caracal::invoke(f, g, ...)                    calls them in parallel, and waits
//   caracal::parallel_for(begin, end, f[, grain]) calls f(i) for each integer or iterator; waits
//   caracal::reducer<Monoid>                      see caracal/detail/reducer.hpp
//
// Declare what children point at before the scope, and variable-length arrays too.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_PARALLEL_HPP
#define CARACAL_PARALLEL_HPP

#if __cplusplus < 201703L
#error "caracal/parallel.hpp needs C++17"
#endif

#include "detail/iterate.hpp"
#include "detail/loop.h"
#include "detail/reducer.hpp"
#include "detail/scope.hpp"
#include "detail/stub_check.h"
#ifdef CARACAL_CILKSCALE
#include "detail/measure.hpp"
#endif

// These are macros because a scope's spawns and its sync must all end up in one function, whose
// frame is what a thief takes over. Only a macro can force the body inline at every optimisation
// level, and refuse a spawn from any other function.
#define CARACAL_SCOPE                                                                              \
    ::caracal::detail::run_scope{CARACAL_SCOPE_FUNCTION} =                                         \
        [&]([[maybe_unused]] ::caracal::detail::open_scope & caracal_scope)                        \
            __attribute__((always_inline)) -> void

#define CARACAL_THIS_SCOPE                                                                         \
    caracal_scope.template own<::caracal::detail::is_scope_body(__PRETTY_FUNCTION__)>()

#define CARACAL_SPAWNING_SCOPE (CARACAL_MEASURE_SITE(caracal_scope.frame()) CARACAL_THIS_SCOPE)
#define CARACAL_SPAWN(...) CARACAL_SPAWNING_SCOPE.spawn(__VA_ARGS__)
#define CARACAL_SPAWN_INTO(...) CARACAL_SPAWNING_SCOPE.spawn_into(__VA_ARGS__)
#define CARACAL_SYNC CARACAL_THIS_SCOPE.sync()

namespace caracal {

namespace detail {

// These are added and subtracted as unsigned ones, so that no range overflows.
template <class Index> constexpr bool is_narrow_integer = std::is_integral_v<Index> && sizeof(Index) <= 8;

template <class Index> std::uint64_t distance(Index begin, Index end) {
    if constexpr (is_narrow_integer<Index>)
        return static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
    else
        return static_cast<std::uint64_t>(end - begin);
}

template <class Index, class Body> struct loop {
    Index begin;
    const Body &body;

    Index at(std::uint64_t offset) const {
        if constexpr (is_narrow_integer<Index>)
            return static_cast<Index>(static_cast<std::uint64_t>(begin) + offset);
        else
            return begin + static_cast<decltype(begin - begin)>(offset);
    }
};

template <class Index, class Body>
__attribute__((noinline)) void run_piece(const void *pack, std::uint64_t from, std::uint64_t to) {
    const auto &whole = *static_cast<const loop<Index, Body> *>(pack);
#ifdef CARACAL_CHECKS_RACES
    if constexpr (std::is_unsigned_v<Index>)
        caracal_race_name_unsigned_iteration(static_cast<std::uint64_t>(whole.at(from)));
    else if constexpr (std::is_integral_v<Index>)
        caracal_race_name_iteration(static_cast<std::int64_t>(whole.at(from)));
#endif
    detail::iterate(whole.at(from), whole.at(to), whole.body);
}

// Where the library does not run the loop, spawns the lower half and keeps the upper, as OpenCilk does.
// `given` is the program's grain, or 0.
template <class Index, class Body>
void split(const void *pack, std::uint64_t begin, std::uint64_t end, std::uint64_t given, std::uint64_t grain) {
    CARACAL_SCOPE {
        std::uint64_t from = begin;
        if (end - from > grain && caracal_share_loop(run_piece<Index, Body>, pack, from, end, given))
            return;
        while (end - from > grain) {
            const std::uint64_t middle = from + (end - from) / 2;
            CARACAL_SPAWN(detail::split<Index, Body>, pack, from, middle, given, grain);
            from = middle;
        }
        detail::run_piece<Index, Body>(pack, from, end);
    };
}

// Inlined, this would take registers from the plain loop beside it.
template <class Index, class Body>
__attribute__((noinline)) void run_loop(Index begin, Index end, const Body &body, std::uint64_t given) {
    const loop<Index, Body> whole{begin, body};
    const std::uint64_t count = detail::distance(begin, end);
#ifdef CARACAL_CHECKS_RACES
    (void)given, caracal_check_loop(run_piece<Index, Body>, &whole, 0, count);
#else
    std::uint64_t grain = given, done = 0;
    if (!given) {
        grain = caracal_grain(count, CARACAL_LOOP_WORKERS(__cilkrts_get_nworkers()));
        done = caracal_run_if_short(run_piece<Index, Body>, &whole, 0, count);
    }
    if (done != count)
        detail::split<Index, Body>(&whole, done, count, given, grain);
#endif
}

// Keeps a parameter out of template argument deduction.
template <class T> using undeduced = std::enable_if_t<true, T>;

} // namespace detail

// Calls body(i) for each i from `begin` up to `end`, in pieces of at most `grain` iterations; 0
// lets Caracal choose. The index has the type of `end`, an integer or a random-access
// iterator. An exception abandons the rest of its piece, and the earliest one is thrown.
template <class Index, class Body>
void parallel_for(detail::undeduced<Index> begin, Index end, const Body &body,
#ifdef CARACAL_CILKSCALE
                  std::uint64_t grain = 0, detail::place at = {__builtin_FILE(), __builtin_LINE()}) {
    const detail::measured_loop measured(at, false);
#else
                  std::uint64_t grain = 0) {
#endif
    if (!(begin < end))
        return;
    if (grain == 0 && caracal_is_plain_loop(detail::run_piece<Index, Body>, detail::distance<Index>(begin, end)))
        detail::iterate<Index>(begin, end, body);
    else
        detail::run_loop<Index>(begin, end, body, grain);
}

// The caller does not move on before all of them have returned, so they may capture by reference.
#ifdef CARACAL_CILKSCALE
template <class... Rest> void invoke(detail::placed_call first, Rest &&...rest) {
    const detail::measured_loop measured(first.at, true);
#else
template <class First, class... Rest> void invoke(First &&first, Rest &&...rest) {
#endif
    if constexpr (sizeof...(Rest) == 0) {
        first();
    } else {
        CARACAL_SCOPE {
            CARACAL_SPAWN([](auto *call) { (*call)(); }, std::addressof(first));
            caracal::invoke(rest...);
        };
    }
}

} // namespace caracal

#endif
