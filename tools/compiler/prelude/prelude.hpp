// What follows prelude.h in C++. It too is not preprocessed, and includes nothing. It keeps to what clang takes in C++98.

namespace std {
template <class> class initializer_list;
}

namespace __caracal {

template <class T> struct bare { typedef T type; };
template <class T> struct bare<const T> : bare<T> {};
template <class T> struct bare<T &> : bare<T> {};

template <bool, class T = void> struct only_if {};
template <class T> struct only_if<true, T> { typedef T type; };

// ---- Spawns ----

// A marker for the end of a spawned call whose value is assigned.
template <class T> __attribute__((always_inline, nodebug, nothrow)) inline T &&__caracal_result(T &&value) {
    return static_cast<T &&>(value);
}

// The same in an initializer. A value of the variable's own type is built in place, so it takes the
// built-in comma, as does one that cannot be moved. The last parameter puts the marker's name into the operator's.
struct __caracal_result_of_call;
template <class T> struct converted_to {};
template <class T, class V> struct needs_conversion : only_if<__is_constructible(V, V &&), V &&> {};
template <class T> struct needs_conversion<T, T> {};
template <class T> struct needs_conversion<T, const T> {};
template <class T, class V, class = __caracal_result_of_call>
__attribute__((always_inline, nodebug, nothrow)) inline typename needs_conversion<typename bare<T>::type, V>::type
operator,(converted_to<T>, V &&value) {
    return static_cast<V &&>(value);
}

// Braces would keep a temporary alive for such a type, and the child's would die with the child.
template <class T> struct may_refer_to_initializer { enum { value = __is_aggregate(T) }; };
template <class T> struct may_refer_to_initializer<const T> : may_refer_to_initializer<T> {};
template <class E> struct may_refer_to_initializer<std::initializer_list<E> > { enum { value = true }; };

// A marker for an initializer that does nothing.
template <class T> __attribute__((nothrow)) inline T __caracal_unbuilt(T *) { __builtin_trap(); }
template <class T> inline typename bare<T>::type *pointer_to(T &&) { return 0; }

struct place {
    __attribute__((always_inline, nodebug)) explicit place(const volatile char *at) : address(const_cast<char *>(at)) {}
    void *address;
};

// ---- Loops ----

template <class T> __attribute__((always_inline, nodebug)) inline T &writable(const T &value) {
    return const_cast<T &>(value);
}

template <class I, bool = __is_integral(I) || __is_enum(I)> struct counter {
    template <class E> __attribute__((always_inline, nodebug)) static unsigned long distance(I &from, E &to) {
        return static_cast<long>(to - from);
    }
    __attribute__((always_inline, nodebug)) static I advanced(I from, long by) {
        from += by;
        return from;
    }
};

// Unsigned arithmetic cannot overflow.
template <class I> struct counter<I, true> {
    template <class E> __attribute__((always_inline, nodebug)) static unsigned long distance(I &from, E &to) {
        typedef __decltype(from + to) common;
        _Static_assert(__is_integral(common), "a cilk_for cannot have a floating-point bound");
        return (unsigned long)(common)to - (unsigned long)(common)from;
    }
    __attribute__((always_inline, nodebug)) static I advanced(I from, long by) {
        return sizeof(I) == 8 ? I(from + (unsigned long)by) : I(from + by);
    }
};

template <class I, class E> __attribute__((always_inline, nodebug)) inline unsigned long distance(I &from, const E &to) {
    return counter<I>::distance(from, writable(to));
}

template <class I> __attribute__((always_inline, nodebug)) inline I advanced(const I &from, long by) {
    return counter<I>::advanced(from, by);
}

template <class T, unsigned long N> inline T *begin_of(T (&all)[N], int) { return all; }
template <class T, unsigned long N> inline T *end_of(T (&all)[N], int) { return all + N; }
template <class R> inline __decltype(((R *)0)->begin()) begin_of(R &all, int) { return all.begin(); }
template <class R> inline __decltype(((R *)0)->end()) end_of(R &all, int) { return all.end(); }
template <class R> inline __decltype(begin(*(R *)0)) begin_of(R &all, long) { return begin(all); }
template <class R> inline __decltype(end(*(R *)0)) end_of(R &all, long) { return end(all); }

} // namespace __caracal

__attribute__((always_inline, nodebug)) inline void *operator new(unsigned long, __caracal::place at) {
    return at.address;
}
