/* Intel Cilk Plus's reducers for minima and maxima, with or without an index. Of equal values, the
 * serially first is kept.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_MIN_MAX_H
#define CARACAL_CILK_REDUCER_MIN_MAX_H

#include "../caracal/detail/plus/numbers.h"

/* Programs count on Cilk Plus's header to bring these in. */
#ifndef __cplusplus
#include <math.h>
#include <wchar.h>
#endif

/* ---- C ---- */

#define CARACAL_C_EXTREME(kind, indexed, pair, type, worst, beats)                                 \
    CARACAL_C_KIND(kind, type, *left = worst, if (*right beats *left) *left = *right)              \
    typedef struct {                                                                               \
        ptrdiff_t index;                                                                           \
        type value;                                                                                \
    } pair;                                                                                        \
    CARACAL_C_KIND(indexed, pair, (left->index = 0, left->value = worst),                          \
                   if (right->value beats left->value) *left = *right)

#define CARACAL_C_EXTREMES(name, type, least, greatest)                                            \
    CARACAL_C_EXTREME(min_##name, min_index_##name, cilk_c_reducer_min_index_view_##name, type,    \
                      greatest, <)                                                                 \
    CARACAL_C_EXTREME(max_##name, max_index_##name, cilk_c_reducer_max_index_view_##name, type,    \
                      least, >)

CARACAL_C_NUMBERS(CARACAL_C_EXTREMES)

#define CARACAL_C_OFFER(reducer, beats, offer)                                                     \
    do {                                                                                           \
        __typeof__((reducer).value) caracal_offer = (offer), *caracal_best = &REDUCER_VIEW(reducer); \
        if (caracal_offer beats *caracal_best)                                                     \
            *caracal_best = caracal_offer;                                                         \
    } while (0)

#define CARACAL_C_OFFER_AT(reducer, beats, place, offer)                                           \
    do {                                                                                           \
        __typeof__((reducer).value.value) caracal_offer = (offer);                                 \
        __typeof__((reducer).value) *caracal_best = &REDUCER_VIEW(reducer);                        \
        if (caracal_offer beats caracal_best->value)                                               \
            caracal_best->index = (place), caracal_best->value = caracal_offer;                    \
    } while (0)

#define CILK_C_REDUCER_MIN_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_min_, name)
#define CILK_C_REDUCER_MAX_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_max_, name)
#define CILK_C_REDUCER_MIN_INDEX_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_min_index_, name)
#define CILK_C_REDUCER_MAX_INDEX_TYPE(name) CARACAL_C_NAME(cilk_c_reducer_max_index_, name)

#define CILK_C_REDUCER_MIN(variable, name, initial) CARACAL_C_DEFINE(variable, min_, name, initial)
#define CILK_C_REDUCER_MAX(variable, name, initial) CARACAL_C_DEFINE(variable, max_, name, initial)
#define CILK_C_REDUCER_MIN_INDEX(variable, name, initial)                                          \
    CARACAL_C_DEFINE(variable, min_index_, name, {0, initial})
#define CILK_C_REDUCER_MAX_INDEX(variable, name, initial)                                          \
    CARACAL_C_DEFINE(variable, max_index_, name, {0, initial})

#define CILK_C_REDUCER_MIN_CALC(reducer, offer) CARACAL_C_OFFER(reducer, <, offer)
#define CILK_C_REDUCER_MAX_CALC(reducer, offer) CARACAL_C_OFFER(reducer, >, offer)
#define CILK_C_REDUCER_MIN_INDEX_CALC(reducer, i, offer) CARACAL_C_OFFER_AT(reducer, <, i, offer)
#define CILK_C_REDUCER_MAX_INDEX_CALC(reducer, i, offer) CARACAL_C_OFFER_AT(reducer, >, i, offer)

/* ---- C++ ---- */

#ifdef __cplusplus

#include <algorithm>
#include <functional>
#include <limits>

#include "../caracal/detail/plus/wrapper.hpp"

namespace caracal {
namespace cilk_plus {

struct no_index {};

/* A view holds an index and a value. These are the parts of that which a program sees. */
template <class Index, class T> struct shown {
    using type = std::pair<Index, T>;
    static const type &of(const type &entry) { return entry; }
    static const Index &index(const type &value) { return value.first; }
    static const T &value(const type &value) { return value.second; }
};

template <class T> struct shown<no_index, T> {
    using type = T;
    static const T &of(const std::pair<no_index, T> &entry) { return entry.second; }
    static no_index index(const T &) { return no_index(); }
    static const T &value(const T &value) { return value; }
};

/* Keeps a comparison, unless there is nothing to keep. */
template <class Less, bool = is_stateless<Less>::value> struct ordering {
    ordering() = default;
    explicit ordering(const Less &) {}
    Less less() const { return Less(); }
};

template <class Less> struct ordering<Less, false> {
    explicit ordering(const Less &given) : kept(given) {}
    Less &less() const { return kept; }
    mutable Less kept;
};

/* The right side of `*r = min_of(*r, x)`: the best of what is offered. */
template <class View> struct offers {
    offers so_far() const { return *this; }
    View best;
};

template <class Index, class T, class Compare, bool IsMax>
class extreme_view : ordering<typename std::decay<Compare>::type> {
    using parts = shown<Index, T>;
    using has_limit = std::integral_constant<bool, std::is_arithmetic<T>::value &&
                                                       std::is_same<Compare, std::less<T>>::value>;
    /* A number alone can start at its type's limit. Anything else starts without a value. */
    static constexpr bool starts_set = has_limit::value && std::is_same<Index, no_index>::value;

  public:
    using value_type = typename parts::type;
    using compare_type = typename std::decay<Compare>::type;

    explicit extreme_view(const compare_type &less)
        : ordering<compare_type>(less), best_(Index(), worst(has_limit())) {}
    extreme_view(const compare_type &less, const Index &index, const T &value)
        : ordering<compare_type>(less), best_(index, value), is_set_(true) {}
    extreme_view(const extreme_view &) = default;

    extreme_view &calc_min(const value_type &x) { return calc_min(parts::index(x), parts::value(x)); }
    extreme_view &calc_max(const value_type &x) { return calc_max(parts::index(x), parts::value(x)); }

    extreme_view &calc_min(const Index &index, const T &value) {
        static_assert(!IsMax, "caracal: this reducer keeps a maximum");
        return offer(index, value);
    }

    extreme_view &calc_max(const Index &index, const T &value) {
        static_assert(IsMax, "caracal: this reducer keeps a minimum");
        return offer(index, value);
    }

    offers<extreme_view> so_far() const { return {extreme_view(this->less())}; }
    extreme_view &operator=(const offers<extreme_view> &right) { return reduce(&right.best), *this; }
    extreme_view &operator=(const extreme_view &) = delete;

    void reduce(const extreme_view *right) {
        if (right->is_set())
            offer(right->best_.first, right->best_.second);
    }

    bool is_set() const { return starts_set || is_set_; }
    T &get_reference() { return best_.second; }
    const T &get_reference() const { return best_.second; }
    Index &get_index_reference() { return best_.first; }
    const Index &get_index_reference() const { return best_.first; }

    const value_type &view_get_value() const { return parts::of(best_); }
    void view_set_value(const value_type &x) { keep(parts::index(x), parts::value(x)); }
    void view_move_in(value_type &x) { view_set_value(x); }
    void view_move_out(value_type &x) { x = view_get_value(); }

  private:
    static T worst(std::false_type) { return T(); }

    static T worst(std::true_type) {
        using limits = std::numeric_limits<T>;
        if (limits::has_infinity)
            return IsMax ? static_cast<T>(0 - limits::infinity()) : limits::infinity();
        return IsMax ? limits::lowest() : (limits::max)();
    }

    void keep(const Index &index, const T &value) {
        best_.first = index;
        best_.second = value;
        if (!starts_set)
            is_set_ = true;
    }

    extreme_view &offer(const Index &index, const T &value) {
        if (!is_set() ||
            (IsMax ? this->less()(best_.second, value) : this->less()(value, best_.second)))
            keep(index, value);
        return *this;
    }

    std::pair<Index, T> best_;
    bool is_set_ = false;
};

template <class Index, class T, class Compare, bool IsMax>
class extreme : public cilk::monoid_base<typename shown<Index, T>::type,
                                         extreme_view<Index, T, Compare, IsMax>>,
                ordering<typename std::decay<Compare>::type> {
    using view = extreme_view<Index, T, Compare, IsMax>;
    using Less = typename view::compare_type;
    using parts = shown<Index, T>;

  public:
    extreme() = default;
    explicit extreme(const Less &less) : ordering<Less>(less) {}

    void identity(view *blank) const { ::new (blank) view(this->less()); }
    void reduce(view *left, view *right) const { left->reduce(right); }

    static void construct(extreme *monoid, view *leftmost, const Less &less = Less()) {
        base::construct(monoid, leftmost, extreme(less));
    }

    static void construct(extreme *monoid, view *leftmost, const typename parts::type &initial,
                          const Less &less = Less()) {
        construct(monoid, leftmost, parts::index(initial), parts::value(initial), less);
    }

    static void construct(extreme *monoid, view *leftmost, const Index &index, const T &value,
                          const Less &less = Less()) {
        base::construct(monoid, leftmost, extreme(less), less, index, value);
    }

  private:
    using base = cilk::monoid_base<typename parts::type, view>;
};

template <class Index, class T, class Compare, bool IsMax>
class extreme_reducer
    : public wrapper<extreme_reducer<Index, T, Compare, IsMax>, extreme<Index, T, Compare, IsMax>> {
    using base = wrapper<extreme_reducer, extreme<Index, T, Compare, IsMax>>;
    using right_side = offers<extreme_view<Index, T, Compare, IsMax>>;
    using shown_type = typename shown<Index, T>::type;

  public:
    using basic_value_type = T;
    using base::base;
    using base::set_value;

    extreme_reducer &calc_min(const shown_type &x) { return this->view().calc_min(x), *this; }
    extreme_reducer &calc_max(const shown_type &x) { return this->view().calc_max(x), *this; }
    extreme_reducer &calc_min(const Index &i, const T &x) {
        return this->view().calc_min(i, x), *this;
    }
    extreme_reducer &calc_max(const Index &i, const T &x) {
        return this->view().calc_max(i, x), *this;
    }

    right_side so_far() const { return this->view().so_far(); }
    extreme_reducer &operator=(const right_side &right) { return this->view() = right, *this; }

    void set_value(const Index &index, const T &value) { set_value(shown_type(index, value)); }
    bool is_set() const { return this->view().is_set(); }
    const T &get_value() const { return get_reference(); }
    const Index &get_index() const { return get_index_reference(); }
    T &get_reference() { return this->view().get_reference(); }
    const T &get_reference() const { return this->view().get_reference(); }
    const Index &get_index_reference() const { return this->view().get_index_reference(); }
};

} // namespace cilk_plus
} // namespace caracal

/* The reducer may come first or last, and may itself be such a call. */
#define CARACAL_EXTREME(name, is_max)                                                              \
    template <class T, class Compare = std::less<T>>                                               \
    using op_##name##_view =                                                                       \
        caracal::cilk_plus::extreme_view<caracal::cilk_plus::no_index, T, Compare, is_max>;        \
    template <class T, class Compare = std::less<T>, bool Align = false>                           \
    using op_##name = caracal::cilk_plus::extreme<caracal::cilk_plus::no_index, T, Compare, is_max>; \
    template <class T, class Compare = std::less<T>>                                               \
    using reducer_##name =                                                                         \
        caracal::cilk_plus::extreme_reducer<caracal::cilk_plus::no_index, T, Compare, is_max>;     \
                                                                                                   \
    template <class Index, class T, class Compare = std::less<T>>                                  \
    using op_##name##_index_view = caracal::cilk_plus::extreme_view<Index, T, Compare, is_max>;    \
    template <class Index, class T, class Compare = std::less<T>, bool Align = false>              \
    using op_##name##_index = caracal::cilk_plus::extreme<Index, T, Compare, is_max>;              \
    template <class Index, class T, class Compare = std::less<T>>                                  \
    using reducer_##name##_index = caracal::cilk_plus::extreme_reducer<Index, T, Compare, is_max>; \
                                                                                                   \
    template <class R, class... Offer>                                                             \
    auto name##_of(const R &r, const Offer &...offer) -> decltype(r.so_far()) {                    \
        auto all = r.so_far();                                                                     \
        all.best.calc_##name(offer...);                                                            \
        return all;                                                                                \
    }                                                                                              \
    template <class T, class R> auto name##_of(const T &x, const R &r) -> decltype(r.so_far()) {   \
        return cilk::name##_of(r, x);                                                              \
    }                                                                                              \
    template <class Index, class T, class R>                                                       \
    auto name##_of(const Index &i, const T &x, const R &r) -> decltype(r.so_far()) {               \
        return cilk::name##_of(r, i, x);                                                           \
    }

namespace cilk {
CARACAL_EXTREME(min, false)
CARACAL_EXTREME(max, true)
} // namespace cilk

#undef CARACAL_EXTREME

/* So that the arguments of a call without `cilk::` lead to them. */
namespace caracal {
namespace cilk_plus {
using cilk::max_of;
using cilk::min_of;
} // namespace cilk_plus
} // namespace caracal

#endif
#endif
