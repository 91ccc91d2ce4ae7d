// What follows prelude.h in C++. It too is not preprocessed, and includes nothing. It keeps to what clang takes in C++98.

namespace std {
template <class> class initializer_list;
}

namespace __caracal {

template <class T> struct bare { typedef T type; };
template <class T> struct bare<const T> : bare<T> {};
template <class T> struct bare<T &> : bare<T> {};
template <class T> struct bare<T &&> : bare<T> {};

template <bool, class T = void> struct only_if {};
template <class T> struct only_if<true, T> { typedef T type; };

// clang 16 cannot mangle a signature that has such a test in it.
template <class T> struct is_class { enum { value = __is_class(T) || __is_union(T) }; };

// ---- Spawns ----

// clang cannot put `throw` in a condition beside a complex number, so that gets a zero.
template <class T> struct complex { enum { is = false, zero = 0 }; };
template <> struct complex<_Complex float> { enum { is = true }; static _Complex float zero; };
template <> struct complex<_Complex double> { enum { is = true }; static _Complex double zero; };
template <> struct complex<_Complex long double> { enum { is = true }; static _Complex long double zero; };

// The arguments of __caracal_returning.
template <class T, bool = is_class<T>::value, class = void> struct returned {
    enum { destroy, of_type = 0, is_trivial = 0 };
};
template <class T> struct returned<T, true, __decltype(((T *)0)->~T())> {
    enum { is_trivial = __is_trivially_destructible(T) };
    __attribute__((nodebug)) static void destroy(T *value) { value->~T(); }
    __attribute__((always_inline, nodebug)) static T of_type() { __builtin_unreachable(); }
};

// ---- Loops ----

// What a loop's condition finds at first.
struct span {
    bool holds;
    unsigned __int128 distance;
};

// The comparisons, by the direction in which they let a loop go and whether they include the bound.
template <int Direction, int IsInclusive> struct comparison;
template <> struct comparison<1, 0> { template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return at < to ? true : false; } };
template <> struct comparison<1, 1> { template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return at <= to ? true : false; } };
template <> struct comparison<-1, 0> { template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return at > to ? true : false; } };
template <> struct comparison<-1, 1> { template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return at >= to ? true : false; } };
template <> struct comparison<0, 0> { template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return at != to ? true : false; } };

template <class I, class E, class = long> struct has_difference { enum { value = false }; };
template <class I, class E> struct has_difference<I, E, __decltype(static_cast<long>((*(E *)0 - *(I *)0) | 0))> { enum { value = true }; };

// A bound is multiplied by its counter's `one()`. That promotes a bit-field, as comparing it would, and takes
// the value of a constant member, which may have no definition to refer to.
struct as_it_is {};
template <class E> __attribute__((always_inline, nodebug))
inline typename only_if<!is_class<E>::value, E>::type operator*(E bound, as_it_is) { return bound; }
template <class E> __attribute__((always_inline, nodebug))
inline typename only_if<is_class<typename bare<E>::type>::value, E &&>::type operator*(E &&bound, as_it_is) { return static_cast<E &&>(bound); }

// A pointer or an iterator.
template <class I, bool = is_class<I>::value || __is_pointer(I)> struct counter {
    typedef long step;
    enum { bits = 64 };
    __attribute__((always_inline, nodebug)) static as_it_is one() { return as_it_is(); }

    template <class E> __attribute__((always_inline, nodebug)) static long distance(I &from, E &to) {
        _Static_assert(has_difference<I, E>::value, "a cilk_for needs random access, so that 'end - begin' counts its iterations; write a for loop that spawns");
        return static_cast<long>(to - from);
    }
    template <class J> __attribute__((always_inline, nodebug)) static I advanced(J from, long by, __decltype((void)(from += by), 0)) {
        from += by;
        return from;
    }
    template <class J> __attribute__((always_inline, nodebug)) static __decltype(*(J *)0 + 0L) advanced(J from, long by, long) { return from + by; }
};

// A number.
template <class I> struct counter<I, false> {
    typedef __typeof__(__builtin_choose_expr(sizeof(I) > 8, (__int128)0, 0L)) step;
    typedef unsigned __int128 modular;
    enum { bits = 8 * sizeof(I) };
    __attribute__((always_inline, nodebug)) static int one() { return 1; }

    template <class E> __attribute__((always_inline, nodebug)) static modular distance(I &from, E &to) {
        typedef __decltype(from + to) common;
        _Static_assert(!__is_floating_point(common), "a cilk_for cannot have a floating-point variable or bound; convert it to an integer");
        return __caracal_difference((modular)(common)to, (modular)(common)from);
    }
    __attribute__((always_inline, nodebug)) static I advanced(I from, step by, int) {
        return sizeof(I) >= 8 ? I(__caracal_advanced((modular)from, 1, by)) : I((step)from + by);
    }
};

// This runs while the bound's temporaries live.
template <int Direction, int IsInclusive, class I, class E> __attribute__((always_inline, nodebug)) inline span compare(I &from, E &&to) {
    span found = {comparison<Direction, IsInclusive>::holds(from, to), 0};
    if (found.holds)
        found.distance = (unsigned __int128)counter<I>::distance(from, to);
    return found;
}

template <class T, unsigned long N> inline T *begin_of(T (&all)[N], int) { return all; }
template <class T, unsigned long N> inline T *end_of(T (&all)[N], int) { return all + N; }
template <class R> inline __decltype((void)((R *)0)->end(), ((R *)0)->begin()) begin_of(R &all, int) { return all.begin(); }
template <class R> inline __decltype((void)((R *)0)->begin(), ((R *)0)->end()) end_of(R &all, int) { return all.end(); }
template <class R> inline __decltype(begin(*(R *)0)) begin_of(R &all, long) { return begin(all); }
template <class R> inline __decltype(end(*(R *)0)) end_of(R &all, long) { return end(all); }

} // namespace __caracal
