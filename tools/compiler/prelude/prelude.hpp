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

// `anything a(f(x));` declares a function if `f` is a type, and otherwise a variable.
struct anything { template <class T> anything(const T &); };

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

// One that was written with the bound on its left stays so, since an iterator need not have both.
template <int Direction, int IsInclusive, bool IsFlipped> struct condition : comparison<Direction, IsInclusive> {};
template <int Direction, int IsInclusive> struct condition<Direction, IsInclusive, true> {
    template <class I, class E> __attribute__((always_inline, nodebug)) static bool holds(I &at, E &to) { return comparison<-Direction, IsInclusive>::holds(to, at); }
};

template <class I, class E, class = long> struct has_difference { enum { value = false }; };
template <class I, class E> struct has_difference<I, E, __decltype(static_cast<long>((*(E *)0 - *(I *)0) | 0))> { enum { value = true }; };

template <class I, class E> __attribute__((always_inline, nodebug)) inline long length(I &from, E &to) {
    _Static_assert(has_difference<I, E>::value, "a cilk_for needs random access, so that 'end - begin' counts its iterations; write a for loop that spawns");
    return static_cast<long>(to - from);
}

// A bound is multiplied by its counter's `one()`. That promotes a bit-field, as comparing it would, and takes
// the value of a constant member, which may have no definition to refer to. No operator of the user's fits.
template <class I> struct as_it_is {};
template <class E, class I> struct is_plain_bound { enum { value = !is_class<E>::value }; };
template <class E, class T> struct is_plain_bound<E, T *> { enum { value = __is_pointer(E) }; };
template <class E, class I> __attribute__((always_inline, nodebug))
inline typename only_if<is_plain_bound<E, I>::value, E>::type operator*(E bound, as_it_is<I>) { return bound; }
template <class E, class I> __attribute__((always_inline, nodebug))
inline typename only_if<is_class<typename bare<E>::type>::value, E &&>::type operator*(E &&bound, as_it_is<I>) { return static_cast<E &&>(bound); }
template <class T> __attribute__((always_inline, nodebug)) inline T *operator*(__decltype(__nullptr), as_it_is<T *>) { return 0; }

enum as_a_number { unit = 1 };
template <class E> struct is_enum { enum { value = __is_enum(E) }; };
template <class E> __attribute__((always_inline, nodebug))
inline typename only_if<is_enum<E>::value, __decltype(+*(E *)0)>::type operator*(E bound, as_a_number) { return +bound; }
template <class E> __attribute__((always_inline, nodebug))
inline typename only_if<is_class<typename bare<E>::type>::value, __decltype(+static_cast<E &&>(*(typename bare<E>::type *)0))>::type
operator*(E &&bound, as_a_number) { return +static_cast<E &&>(bound); }

template <class I> struct element { enum { size = 1 }; };
template <class T> struct element<T *> { enum { size = sizeof(T) }; };

// A pointer or an iterator. Its operators may take or give unsigned numbers, so a loop that goes down uses
// those that subtract, if there are any.
template <class I, bool = is_class<I>::value || __is_pointer(I)> struct counter : element<I> {
    enum { bits = 64 };
    __attribute__((always_inline, nodebug)) static as_it_is<I> one() { return as_it_is<I>(); }

    template <bool Descends, class T, class E> __attribute__((always_inline, nodebug)) static long distance(T *from, E *to, int) {
        typedef __decltype(true ? from : to) common;
        return (const char *)(common)to - (const char *)(common)from;
    }
    template <bool Descends, class E> __attribute__((always_inline, nodebug))
    static typename only_if<Descends && has_difference<E, I>::value, long>::type distance(I &from, E &to, long) {
        return -length(to, from) * element<I>::size;
    }
    template <bool Descends, class E> __attribute__((always_inline, nodebug))
    static typename only_if<!(Descends && has_difference<E, I>::value), long>::type distance(I &from, E &to, long) {
        return length(from, to) * element<I>::size;
    }

    template <class J> __attribute__((always_inline, nodebug)) static I advanced(J from, __int128 by, __decltype((void)(from += 0L), 0)) {
        from += (long)by;
        return from;
    }
    template <class J> __attribute__((always_inline, nodebug)) static __decltype(*(J *)0 + 0L) advanced(J from, __int128 by, long) { return from + (long)by; }

    template <class J> __attribute__((always_inline, nodebug)) static I retreated(J from, __int128 by, __decltype((void)(from -= 0L), 0)) {
        from -= (long)-by;
        return from;
    }
    template <class J> __attribute__((always_inline, nodebug)) static __decltype(*(J *)0 - *(long *)0) retreated(J from, __int128 by, long) { return from - (long)-by; }
    template <class J> __attribute__((always_inline, nodebug)) static I retreated(J from, __int128 by, ...) { return advanced(from, by, 0); }
};

// A number.
template <class I> struct counter<I, false> {
    typedef unsigned __int128 modular;
    enum { size = 1, bits = 8 * sizeof(I) };
    __attribute__((always_inline, nodebug)) static as_a_number one() { return unit; }

    template <bool Descends, class E> __attribute__((always_inline, nodebug)) static modular distance(I &from, E &to, int) {
        typedef __decltype(+from + to) common;
        _Static_assert(!__is_floating_point(common), "a cilk_for cannot have a floating-point variable or bound; convert it to an integer");
        return __caracal_difference((modular)(common)to, (modular)(common)from);
    }
    __attribute__((always_inline, nodebug)) static I advanced(I from, __int128 by, int) { return I(__caracal_advanced((modular)from, 1, by)); }
    __attribute__((always_inline, nodebug)) static I retreated(I from, __int128 by, int) { return advanced(from, by, 0); }
};

// How a piece knows its last iteration, if it steps by one. An iterator may have no `!=`, so its iterations are counted.
template <class I, bool = (__is_integral(I) || __is_pointer(I)) && sizeof(I) >= 4> struct ending {
    template <bool> __attribute__((always_inline, nodebug)) static unsigned long last(I &, unsigned long count) { return count; }
    __attribute__((always_inline, nodebug)) static bool goes_on(I &, unsigned long &left) { return --left; }
};
template <class I> struct ending<I, true> {
    template <bool Descends> __attribute__((always_inline, nodebug)) static I last(I at, unsigned long count) {
        return (I)(Descends ? at - (__int128)(count - 1) : at + (__int128)(count - 1));
    }
    __attribute__((always_inline, nodebug)) static bool goes_on(I at, I last) { return at != last; }
};

// A task could not have a copy of a number whose address had been passed.
template <class I, bool = is_class<I>::value> struct passed { typedef I type; };
template <class I> struct passed<I, true> { typedef I &type; };

// This runs while the bound's temporaries live.
template <int Direction, int IsInclusive, bool IsFlipped, bool Descends, class I, class E>
__attribute__((always_inline, nodebug)) inline span compare(typename passed<I>::type from, E &&to) {
    span found = {condition<Direction, IsInclusive, IsFlipped>::holds(from, to), 0};
    if (found.holds)
        found.distance = (unsigned __int128)counter<I>::template distance<Descends>(from, to, 0);
    return found;
}

// ---- Ranges ----

template <class R> inline __decltype(begin(*(R *)0)) begin_of(R &all) { return begin(all); }
template <class R> inline __decltype(end(*(R *)0)) end_of(R &all) { return end(all); }

template <class T> struct array_ends {
    T *first, *last;
    T *begin() { return first; }
    T *end() { return last; }
};
template <class R> struct free_ends {
    R &all;
    __decltype(begin_of(*(R *)0)) begin() { return begin_of(all); }
    __decltype(end_of(*(R *)0)) end() { return end_of(all); }
};

// Each gives something that has the range's `begin()` and `end()` as members. The last two are for an array of
// variable length, and for a class in which those are not public.
template <class T, unsigned long N> inline array_ends<T> ends(T (&all)[N], unsigned long, int) { return (array_ends<T>){all, all + N}; }
template <class R> inline __decltype((void)((R *)0)->begin(), (void)((R *)0)->end(), *(R *)0) ends(R &all, unsigned long, int) { return all; }
template <class R> inline free_ends<R> ends(R &all, unsigned long, __decltype((void)begin_of(all), 0L)) { return (free_ends<R>){all}; }
template <class T> inline array_ends<T> ends(T *all, unsigned long size, ...) { return (array_ends<T>){all, all + size / sizeof(T)}; }
template <class R> inline typename only_if<is_class<R>::value, R &>::type ends(R &all, unsigned long, ...) { return all; }

} // namespace __caracal
