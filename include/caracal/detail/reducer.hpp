// Typed reducers, part of caracal/parallel.hpp.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_REDUCER_HPP
#define CARACAL_REDUCER_HPP

#include <iterator>
#include <limits>
#include <memory>
#include <new>
#include <utility>

#include "view.h"

namespace caracal {

// A variable that parallel strands update without locks, with the result that the serial program
// would get. A Monoid has
//
//     using value_type = T;
//     static T identity();
//     static void reduce(T &left, T &right);   // associative; need not commute
//
// and neither function may throw. A reducer must outlive the sync of every spawn that uses it.
template <class Monoid> class reducer {
  public:
    using value_type = typename Monoid::value_type;

    reducer() : leftmost_(Monoid::identity()) { open(); }
    explicit reducer(value_type initial) : leftmost_(std::move(initial)) { open(); }
    reducer(const reducer &) = delete;
    reducer &operator=(const reducer &) = delete;
    ~reducer() { caracal_unregister(std::addressof(leftmost_)); }

    // This strand's view, good until its next spawn or sync. After the sync it is the result.
    value_type &operator*() { return *operator->(); }

    value_type *operator->() {
        return static_cast<value_type *>(
            caracal_tried_view((caracal_trial<identity, sizeof(value_type)>),
                               std::addressof(leftmost_), sizeof leftmost_, identity, reduce));
    }

  private:
    void open() {
        __cilkrts_reducer_register_64(std::addressof(leftmost_), sizeof leftmost_, identity,
                                      reduce);
    }

    static void identity(void *view) noexcept { ::new (view) value_type(Monoid::identity()); }

    static void reduce(void *left, void *right) noexcept {
        Monoid::reduce(*static_cast<value_type *>(left), *static_cast<value_type *>(right));
        std::destroy_at(static_cast<value_type *>(right));
    }

    value_type leftmost_;
};

template <class T> struct sum {
    using value_type = T;
    static T identity() { return T(); }
    static void reduce(T &left, T &right) { left += right; }
};

template <class T> struct minimum {
    using value_type = T;
    using limits = std::numeric_limits<T>;
    static T identity() { return limits::has_infinity ? limits::infinity() : limits::max(); }
    static void reduce(T &left, T &right) { left = right < left ? right : left; }
};

template <class T> struct maximum {
    using value_type = T;
    using limits = std::numeric_limits<T>;
    static T identity() { return limits::has_infinity ? T(-limits::infinity()) : limits::lowest(); }
    static void reduce(T &left, T &right) { left = left < right ? right : left; }
};

// Joins sequences, such as vectors or strings, in serial order.
template <class Sequence> struct append {
    using value_type = Sequence;
    static Sequence identity() { return Sequence(); }
    static void reduce(Sequence &left, Sequence &right) {
        left.insert(left.end(), std::make_move_iterator(right.begin()),
                    std::make_move_iterator(right.end()));
    }
};

} // namespace caracal

#endif
