// The class that a reducer is in C++, and the wraps that lead from it to its view. It is not
// preprocessed, and includes nothing. src/source/reducers/cxx/prelude.rs repeats each line that has
// OPERATOR in it for every operator of its kind, and replaces the other words in capitals.
//
// Each use that clang shows us is wrapped. The conversions and operators serve the rest: tests for
// an operator, and the places in templates that must bind a reducer in another instantiation.

namespace std {
template <class> class initializer_list;
}

extern "C" __attribute__((visibility("hidden"))) const char __caracal_image_start[] __asm__("__ehdr_start");
extern "C" __attribute__((visibility("hidden"))) const char __caracal_image_end[] __asm__("_end");

// src/ir/static_locals.rs lists these.
struct __caracal_static_local {
    unsigned long __start, __end;
    const char *__guard;
};
extern "C" __attribute__((weak, visibility("hidden"))) const __caracal_static_local __start_caracal_static_locals[], __stop_caracal_static_locals[];

namespace __caracal {
namespace reducers {

template <class T> T &&some() noexcept;
template <bool, class T = int> struct only_if {};
template <class T> struct only_if<true, T> { typedef T type; };
template <class T> struct bare { typedef T type; };
template <class T> struct bare<const T> { typedef T type; };
template <class T> struct bare<T &> : bare<T> {};

template <class T, void (*)(void *), void (*)(void *, void *)> class __reducer;

template <class T> struct about {
    enum { is_reducer = false, is_scalar = __is_scalar(T) };
    typedef T value;
};
template <class T, void (*I)(void *), void (*R)(void *, void *)> struct about<__reducer<T, I, R> > : about<T> {
    enum { is_reducer = true };
    typedef T view;
};
template <class T> using of = about<typename bare<T>::type>;

// traits.hpp defines this for other types.
template <class T> struct shown;
template <class T, void (*I)(void *), void (*R)(void *, void *)> struct shown<__reducer<T, I, R> > : shown<T> {};

// ---- The leftmost view ----

struct in_parentheses {};
struct in_braces {};
struct by_function {};

// A function builds this result where it stays, even if a `T` would come back in registers.
struct pin {
    constexpr pin() {}
    constexpr pin(const pin &) {}
};
template <class T> struct __caracal_pinned {
    typedef T type;
    T __value;
    [[__no_unique_address__]] pin __pin;
};

// It stands for a temporary `T`. Given a null pointer to a `__caracal_pinned<T>`, the function returns one.
template <class F> struct deferred { F make; };
template <class F> QUICK constexpr deferred<F> defer(F make) { return {make}; }

template <class T, bool = false> struct __leftmost {
    union {
        T __value;
        __caracal_pinned<T> __made;
    };
    QUICK ~__leftmost() { __made.~__caracal_pinned(); }
    template <class... A> QUICK constexpr __leftmost(in_parentheses, A &&...all) : __value(static_cast<A &&>(all)...) {}
    template <class... A> QUICK constexpr __leftmost(in_braces, A &&...all) : __value{static_cast<A &&>(all)...} {}
    template <class F> QUICK constexpr __leftmost(by_function, F &make, int) : __made(make((__caracal_pinned<T> *)0)) {}
};

// Only the typed parse has these two, so that `r.member` and a loop over `r` parse. They find no view.
template <class T> struct __leftmost<T, true> : T {
    template <class... A> constexpr __leftmost(in_parentheses, A &&...all) : T(static_cast<A &&>(all)...) {}
    template <class... A> constexpr __leftmost(in_braces, A &&...all) : T{static_cast<A &&>(all)...} {}
    // A base is not built in place, so one that cannot move is left out.
    template <class F, class Own = T, typename only_if<__is_constructible(Own, Own)>::type = 0> constexpr __leftmost(by_function, F &make, int) : T(make((__caracal_pinned<T> *)0).__value) {}
    template <class F> __leftmost(by_function how, F &make, long) : __leftmost(how) { make((__caracal_pinned<T> *)0); }
    explicit __leftmost(by_function);
};
template <class T, unsigned long N> struct __leftmost<T[N], true> : __leftmost<T[N]> {
    using __leftmost<T[N], false>::__leftmost;
    T *begin() const, *end() const;
};

template <class T> struct can_be_base {
    template <class Own> static constexpr bool test(int Own::*) { return __is_class(Own) && !__is_final(Own); }
    template <class Own> static constexpr bool test(...) { return __is_array(Own); }
};
template <class T> using leftmost = __leftmost<T, DERIVES && can_be_base<T>::template test<T>(0)>;

// ---- The reducer ----

// Whether the address is in a static local of this image that is being initialised.
__attribute__((visibility("hidden"))) inline bool is_in_new_static(unsigned long key) noexcept {
    if (key < (unsigned long)__caracal_image_start || key >= (unsigned long)__caracal_image_end)
        return false;
    for (const __caracal_static_local *it = __start_caracal_static_locals; it != __stop_caracal_static_locals; it++)
        if (key >= it->__start && key < it->__end)
            return !(__atomic_load_n(it->__guard, 0) & 1);
    return false;
}

template <class T, void (*Identity)(void *), void (*Reduce)(void *, void *)> class __reducer : public leftmost<T> {
    static_assert(!__is_const(T) && !__is_volatile(T), "__caracal qualified");
    static_assert(!__is_reference(T) && !about<T>::is_reducer, "__caracal nested");

    // A static local is the leftmost view, whichever strand comes to build it.
    QUICK void __register() const {
        if (REGISTERS_STATICS || !is_in_new_static((unsigned long)this))
            __caracal_step_register((void *)this, sizeof(T), (void *)Identity, (void *)Reduce);
    }
    QUICK constexpr bool __open() const {
        return (REGISTERS_STATICS || !__builtin_is_constant_evaluated()) && (__register(), true);
    }

    // A scalar comes by value, since it may be a bit-field or a null pointer.
    template <class A> struct __forwards {
        enum { value = !__is_same(typename bare<A>::type, __reducer) && !(about<T>::is_scalar && of<A>::is_scalar) };
    };
    template <bool, class Own> struct __by { typedef Own &&type; };
    template <class Own> struct __by<true, Own> { typedef Own type; };
    typedef typename __by<about<T>::is_scalar, T>::type __given;

  public:
    constexpr __reducer() : leftmost<T>(in_parentheses()) { __open(); }
    __reducer(const __reducer &other) : leftmost<T>(in_parentheses(), other.__view()) { __open(); }
    constexpr __reducer(__given value) : leftmost<T>(in_parentheses(), static_cast<T &&>(value)) { __open(); }
    template <class F> constexpr __reducer(deferred<F> given) : leftmost<T>(by_function(), given.make, 0) { __open(); }

    template <class A, class... More, typename only_if<__forwards<A>::value && __is_constructible(T, A, More...)>::type = 0>
    constexpr __reducer(A &&first, More &&...more) : leftmost<T>(in_parentheses(), static_cast<A &&>(first), static_cast<More &&>(more)...) { __open(); }

    template <class A, class... More, typename only_if<__forwards<A>::value && !__is_constructible(T, A, More...) && __is_aggregate(T), long>::type = 0>
    constexpr __reducer(A &&first, More &&...more) : leftmost<T>(in_braces(), static_cast<A &&>(first), static_cast<More &&>(more)...) { __open(); }

    template <class Own = T, class Element = typename Own::value_type, typename only_if<__is_constructible(Own, std::initializer_list<Element>)>::type = 0>
    constexpr __reducer(std::initializer_list<typename Own::value_type> elements) : leftmost<T>(in_parentheses(), elements) { __open(); }

    ~__reducer() { __caracal_step_unregister(this); }

    QUICK T &__view() const noexcept { return *(T *)__caracal_step_view((void *)this, sizeof(T), (void *)Identity, (void *)Reduce); }

    QUICK operator T &() { return __view(); }
    QUICK operator const T &() const { return __view(); }
    template <class Own = T> QUICK auto operator&() -> __decltype(&some<Own &>()) { return &__view(); }
    template <class Own = T> QUICK auto operator&() const -> __decltype(&some<const Own &>()) { return &(const T &)__view(); }
    QUICK T &operator->() const { return __view(); }

    T &operator=(const __reducer &other) { return __view() = other.__view(); }
    T &operator=(__given value) { return __view() = static_cast<T &&>(value); }
    template <class A, class Own = T, typename only_if<__forwards<A>::value>::type = 0> auto operator=(A &&value) -> __decltype(some<Own &>() = some<A>()) {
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

// ---- Wraps ----

// `(view(), e)` is a reducer's view. For any other type it is the built-in comma, which keeps the
// value's category, a bit-field and the life of a temporary. So a template's text serves them all.
struct view {};
template <class T, void (*I)(void *), void (*R)(void *, void *)> QUICK inline T &operator,(view, __reducer<T, I, R> &own) noexcept {
    return own.__view();
}
template <class T, void (*I)(void *), void (*R)(void *, void *)> QUICK inline const T &operator,(view, const __reducer<T, I, R> &own) noexcept {
    return own.__view();
}
template <class T, void (*I)(void *), void (*R)(void *, void *)> QUICK inline T &&operator,(view, __reducer<T, I, R> &&own) noexcept {
    return static_cast<T &&>(own.__view());
}

// `(arrow(), p)` is the view's address, if `p->` leads to a reducer.
struct arrow {};
template <class T, void (*I)(void *), void (*R)(void *, void *)> QUICK inline T *operator,(arrow, __reducer<T, I, R> *own) noexcept {
    return __builtin_addressof(own->__view());
}
template <class T, void (*I)(void *), void (*R)(void *, void *)> QUICK inline const T *operator,(arrow, const __reducer<T, I, R> *own) noexcept {
    return __builtin_addressof(own->__view());
}
template <class R> auto through(R *) -> typename only_if<of<R>::is_reducer, __decltype(arrow(), (R *)0)>::type;
template <class P> QUICK inline auto operator,(arrow, P &&pointer) -> __decltype(reducers::through(some<P>().operator->())) {
    return arrow(), static_cast<P &&>(pointer).operator->();
}

// What `auto` means for the variable of a loop over this range.
template <class T, unsigned long N> T &first(T (&)[N], int);
template <class R> auto first(R &all, int) -> __decltype(*all.begin());
template <class R> auto first(R &all, long) -> __decltype(*begin(all));
template <class T> typename about<T>::value copy(const T &);
template <class R> using element = __decltype(reducers::copy(reducers::first(some<R &>(), 0)));

// The built-in operators serve scalars.
template <class A, class B> struct either : only_if<(of<A>::is_reducer || of<B>::is_reducer) && !(of<A>::is_scalar && of<B>::is_scalar)> {};

template <class A, class B, typename either<A, B>::type = 0> QUICK inline auto operator BINARY_OPERATOR(A &&a, B &&b) -> __decltype((view(), some<A>()) BINARY_OPERATOR (view(), some<B>())) { return (view(), static_cast<A &&>(a)) BINARY_OPERATOR (view(), static_cast<B &&>(b)); }

// Manipulators such as std::endl are templates, from which nothing can be deduced.
template <class R, class T = typename about<R>::view, class Stream = typename bare<__decltype(some<T &>().flush())>::type>
inline Stream &operator<<(R &own, typename bare<Stream>::type &(*manipulator)(typename bare<Stream>::type &)) {
    return manipulator(own.__view());
}

} // namespace reducers
} // namespace __caracal
