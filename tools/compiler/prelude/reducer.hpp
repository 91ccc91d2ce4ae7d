// What follows prelude.hpp in a file that has reducers. tools/compiler repeats each line that has
// OPERATOR in it, for every operator of its kind.

namespace __caracal {

template <class T> T &&some();
template <class T> struct is_reducer { enum { value = false }; };

template <class T, void (*Identity)(void *), void (*Reduce)(void *, void *)> class reducer {
    T leftmost;

    __attribute__((always_inline, nodebug)) void *key() const { return (void *)__builtin_addressof(leftmost); }
    __attribute__((always_inline, nodebug)) void open() {
        __caracal_step_register(key(), sizeof(T), (void *)Identity, (void *)Reduce);
    }

  public:
    reducer() : leftmost() { open(); }
    reducer(const reducer &other) : leftmost(other.__view()) { open(); }
    reducer(T &&value) : leftmost(static_cast<T &&>(value)) { open(); }

    template <class A, class... More, typename only_if<!is_reducer<typename bare<A>::type>::value && __is_constructible(T, A, More...), int>::type = 0>
    reducer(A &&first, More &&...more) : leftmost(static_cast<A &&>(first), static_cast<More &&>(more)...) { open(); }

    template <class A, class... More, typename only_if<!is_reducer<typename bare<A>::type>::value && !__is_constructible(T, A, More...) && __is_aggregate(T), long>::type = 0>
    reducer(A &&first, More &&...more) : leftmost{static_cast<A &&>(first), static_cast<More &&>(more)...} { open(); }

    template <class Own = T, class Element = typename Own::value_type, class = typename only_if<__is_constructible(Own, std::initializer_list<Element>)>::type>
    reducer(std::initializer_list<typename Own::value_type> elements) : leftmost(elements) { open(); }

    ~reducer() { __caracal_step_unregister(key()); }

    __attribute__((always_inline, nodebug)) T &__view() const {
        return *(T *)__caracal_step_view(key(), sizeof(T), (void *)Identity, (void *)Reduce);
    }

    __attribute__((always_inline, nodebug)) operator T &() { return __view(); }
    __attribute__((always_inline, nodebug)) operator const T &() const { return __view(); }
    __attribute__((always_inline, nodebug)) T *operator&() const { return __builtin_addressof(__view()); }
    __attribute__((always_inline, nodebug)) T &operator->() const { return __view(); }

    T &operator=(const reducer &other) { return __view() = other.__view(); }
    T &operator=(T &&value) { return __view() = static_cast<T &&>(value); }
    template <class A, class Own = T> auto operator=(A &&value) -> __decltype(some<Own &>() = some<A>()) {
        return __view() = static_cast<A &&>(value);
    }
    template <class A, class Own = T> auto operator[](A &&index) const -> __decltype(some<Own &>()[some<A>()]) {
        return __view()[static_cast<A &&>(index)];
    }
    template <class... A, class Own = T> auto operator()(A &&...all) const -> __decltype(some<Own &>()(some<A>()...)) {
        return __view()(static_cast<A &&>(all)...);
    }

    template <class Own = T> auto operator PREFIX_OPERATOR() const -> __decltype(PREFIX_OPERATOR some<Own &>()) { return PREFIX_OPERATOR __view(); }
    template <class Own = T> auto operator POSTFIX_OPERATOR(int) const -> __decltype(some<Own &>() POSTFIX_OPERATOR) { return __view() POSTFIX_OPERATOR; }
};

// A static in a function. Whichever strand reaches it first, it is the leftmost view.
template <class Reducer> struct lasting : Reducer {
    using Reducer::Reducer;
    using Reducer::operator=;
    char __unregistered = (__caracal_step_unregister(this), 0);
};

template <class T, void (*I)(void *), void (*R)(void *, void *)> struct is_reducer<reducer<T, I, R> > {
    enum { value = true };
    typedef T type;
};
template <class Reducer> struct is_reducer<lasting<Reducer> > : is_reducer<Reducer> {};

// A reducer's view, or any other value as it is.
template <class R> __attribute__((always_inline, nodebug)) inline typename is_reducer<R>::type &view(R &own) {
    return own.__view();
}
template <class R> __attribute__((always_inline, nodebug)) inline const typename is_reducer<R>::type &view(const R &own) {
    return own.__view();
}
template <class T> __attribute__((always_inline, nodebug)) constexpr typename only_if<!is_reducer<typename bare<T>::type>::value, T &&>::type view(T &&other) {
    return static_cast<T &&>(other);
}

// The same for what stands before `->`.
template <class T> struct points_at_reducer : is_reducer<void> {};
template <class T> struct points_at_reducer<T *> : is_reducer<typename bare<T>::type> {};
template <class R> __attribute__((always_inline, nodebug)) inline typename points_at_reducer<R *>::type *pointer(R *own) {
    return __builtin_addressof(own->__view());
}
template <class T> __attribute__((always_inline, nodebug)) constexpr typename only_if<!points_at_reducer<typename bare<T>::type>::value, T &&>::type pointer(T &&other) {
    return static_cast<T &&>(other);
}

template <class A, class B> struct either : only_if<is_reducer<typename bare<A>::type>::value || is_reducer<typename bare<B>::type>::value> {};

template <class A, class B, class = typename either<A, B>::type> __attribute__((always_inline, nodebug)) inline auto operator BINARY_OPERATOR(A &&a, B &&b) -> __decltype(view(some<A>()) BINARY_OPERATOR view(some<B>())) { return view(static_cast<A &&>(a)) BINARY_OPERATOR view(static_cast<B &&>(b)); }

// Manipulators such as std::endl are templates, from which nothing can be deduced.
template <class R, class T = typename is_reducer<R>::type, class Stream = typename bare<__decltype(some<T &>().flush())>::type>
inline Stream &operator<<(R &own, typename bare<Stream>::type &(*manipulator)(typename bare<Stream>::type &)) {
    return manipulator(own.__view());
}

} // namespace __caracal
