/* Private: Cilk Plus's reducers for + * & | and ^.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_PLUS_OPERATORS_H
#define CARACAL_PLUS_OPERATORS_H

#include "numbers.h"

#define CARACAL_C_OPERATOR(kind, type, identity, assignment)                                       \
    CARACAL_C_KIND(kind, type, *left = (type)(identity), *left assignment *right)

#ifdef __cplusplus

#include "wrapper.hpp"

namespace caracal {
namespace cilk_plus {

template <class T, char Sign> struct operation;

template <class T> struct operation<T, '+'> {
    static T identity() { return T(); }
    static void fold(T &left, const T &right) { left += right; }
};

template <class T> struct operation<T, '*'> {
    static T identity() { return T(1); }
    static void fold(T &left, const T &right) { left *= right; }
};

template <class T> struct operation<T, '&'> {
    static T identity() { return static_cast<T>(~T()); }
    static void fold(T &left, const T &right) { left &= right; }
};

template <> inline bool operation<bool, '&'>::identity() { return true; }

template <class T> struct operation<T, '|'> {
    static T identity() { return T(); }
    static void fold(T &left, const T &right) { left |= right; }
};

template <class T> struct operation<T, '^'> {
    static T identity() { return T(); }
    static void fold(T &left, const T &right) { left ^= right; }
};

template <class T, char Sign> struct operand;

/* The updates that commute with the reduction. Self has `get_reference`, and `terms`, which is what
 * it contributes to the right side of `*r = *r + a - b`. */
template <class Self, class T, char Sign> class operators {
    using result = operand<T, Sign>;

  public:
    Self &operator+=(const T &x) { return value<'+'>() += x, self(); }
    Self &operator-=(const T &x) { return value<'+'>() -= x, self(); }
    Self &operator*=(const T &x) { return value<'*'>() *= x, self(); }
    Self &operator&=(const T &x) { return value<'&'>() &= x, self(); }
    Self &operator|=(const T &x) { return value<'|'>() |= x, self(); }
    Self &operator^=(const T &x) { return value<'^'>() ^= x, self(); }
    Self &operator++() { return ++value<'+'>(), self(); }
    Self &operator--() { return --value<'+'>(), self(); }
    void operator++(int) { ++*this; }
    void operator--(int) { --*this; }

    result operator+(const T &x) const { return self().terms() += x; }
    result operator-(const T &x) const { return self().terms() -= x; }
    result operator*(const T &x) const { return self().terms() *= x; }
    result operator&(const T &x) const { return self().terms() &= x; }
    result operator|(const T &x) const { return self().terms() |= x; }
    result operator^(const T &x) const { return self().terms() ^= x; }

  private:
    Self &self() { return static_cast<Self &>(*this); }
    const Self &self() const { return static_cast<const Self &>(*this); }

    template <char Used> T &value() {
        static_assert(Used == Sign, "caracal: this reducer is for another operator");
        return self().get_reference();
    }
};

template <class T, char Sign> struct operand : operators<operand<T, Sign>, T, Sign> {
    T &get_reference() { return total; }
    operand terms() const { return *this; }
    T total = operation<T, Sign>::identity();
};

template <class T, char Sign>
class operator_view : public cilk::scalar_view<T>, public operators<operator_view<T, Sign>, T, Sign> {
  public:
    operator_view() : cilk::scalar_view<T>(operation<T, Sign>::identity()) {}
    explicit operator_view(const T &initial) : cilk::scalar_view<T>(initial) {}

    /* Assigning one view to another would discard updates. */
    operator_view &operator=(const operator_view &) = delete;
    operator_view &operator=(const operand<T, Sign> &right) {
        operation<T, Sign>::fold(this->m_value, right.total);
        return *this;
    }

    void reduce(operator_view *right) { operation<T, Sign>::fold(this->m_value, right->m_value); }
    T &get_reference() { return this->m_value; }
    static operand<T, Sign> terms() { return operand<T, Sign>(); }
};

template <class T, char Sign>
class operator_reducer
    : public wrapper<operator_reducer<T, Sign>, cilk::monoid_with_view<operator_view<T, Sign>>>,
      public operators<operator_reducer<T, Sign>, T, Sign> {
    using base = wrapper<operator_reducer, cilk::monoid_with_view<operator_view<T, Sign>>>;

  public:
    operator_reducer() {}
    explicit operator_reducer(const T &initial) : base(initial) {}

    using base::operator*;
    using operators<operator_reducer, T, Sign>::operator*;

    operator_reducer &operator=(const operand<T, Sign> &right) { return this->view() = right, *this; }

    T &get_reference() { return this->view().get_reference(); }
    const T &get_reference() const { return this->get_value(); }
    static operand<T, Sign> terms() { return operand<T, Sign>(); }
};

} // namespace cilk_plus
} // namespace caracal

#endif
#endif
