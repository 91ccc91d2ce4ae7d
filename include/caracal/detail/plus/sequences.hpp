// Private: Cilk Plus's reducers for lists, vectors and strings.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_PLUS_SEQUENCES_HPP
#define CARACAL_PLUS_SEQUENCES_HPP

#include <iterator>
#include <list>

#include "wrapper.hpp"

namespace caracal {
namespace cilk_plus {

template <class Sequence, class Place> void move_all(Sequence &to, Place place, Sequence &from) {
    to.insert(place, std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

template <class Sequence, class Place> void join(Sequence &to, Place place, Sequence &from) {
    cilk_plus::move_all(to, place, from);
}

template <class T, class Allocator, class Place>
void join(std::list<T, Allocator> &to, Place place, std::list<T, Allocator> &from) {
    if (to.get_allocator() == from.get_allocator())
        to.splice(place, from);
    else
        cilk_plus::move_all(to, place, from);
}

// The updates at the end where a sequence grows. Self has `get_reference`.
template <class Self, class Sequence, bool AtFront> class growth {
    using item = typename Sequence::value_type;

  public:
    void push_back(const item &x) { own().push_back(x); }
    void push_back(item &&x) { own().push_back(std::move(x)); }

    template <class... Args> void emplace_back(Args &&...args) {
        own().emplace_back(std::forward<Args>(args)...);
    }
    template <class... Args> void insert_back(Args &&...args) {
        own().insert(own().end(), std::forward<Args>(args)...);
    }
    template <class... Args> void splice_back(Args &&...args) {
        own().splice(own().end(), std::forward<Args>(args)...);
    }
    template <class... Args> Self &append(Args &&...args) {
        return own().append(std::forward<Args>(args)...), static_cast<Self &>(*this);
    }
    template <class Text> Self &operator+=(const Text &text) {
        return own() += text, static_cast<Self &>(*this);
    }

  private:
    Sequence &own() { return static_cast<Self *>(this)->get_reference(); }
};

template <class Self, class Sequence> class growth<Self, Sequence, true> {
    using item = typename Sequence::value_type;

  public:
    void push_front(const item &x) { own().push_front(x); }
    void push_front(item &&x) { own().push_front(std::move(x)); }

    template <class... Args> void emplace_front(Args &&...args) {
        own().emplace_front(std::forward<Args>(args)...);
    }
    template <class... Args> void insert_front(Args &&...args) {
        own().insert(own().begin(), std::forward<Args>(args)...);
    }
    template <class... Args> void splice_front(Args &&...args) {
        own().splice(own().begin(), std::forward<Args>(args)...);
    }

  private:
    Sequence &own() { return static_cast<Self *>(this)->get_reference(); }
};

template <class Sequence, bool AtFront>
class sequence_view : public cilk::scalar_view<Sequence>,
                      public growth<sequence_view<Sequence, AtFront>, Sequence, AtFront> {
    using base = cilk::scalar_view<Sequence>;

  public:
    explicit sequence_view(cilk::move_in_wrapper<Sequence> initial) : base(initial) {}

    template <class First, class... Rest>
    explicit sequence_view(First &&first, Rest &&...rest)
        : base(Sequence(std::forward<First>(first), std::forward<Rest>(rest)...)) {}

    sequence_view() {}
    sequence_view &operator=(const sequence_view &) = delete;

    void reduce(sequence_view *right) {
        Sequence &own = this->m_value;
        cilk_plus::join(own, AtFront ? own.begin() : own.end(), right->m_value);
    }

    Sequence &get_reference() { return this->m_value; }
};

template <class Sequence, bool AtFront>
class sequence_reducer
    : public wrapper<sequence_reducer<Sequence, AtFront>,
                     cilk::monoid_with_view<sequence_view<Sequence, AtFront>>>,
      public growth<sequence_reducer<Sequence, AtFront>, Sequence, AtFront> {
    using base = wrapper<sequence_reducer, cilk::monoid_with_view<sequence_view<Sequence, AtFront>>>;

  public:
    using base::base;

    Sequence &get_reference() { return this->view().get_reference(); }
    const Sequence &get_reference() const { return this->get_value(); }
};

} // namespace cilk_plus
} // namespace caracal

#endif
