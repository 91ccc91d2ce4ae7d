/* Intel Cilk Plus's reducers: cilk::reducer<Monoid> for C++11, and the CILK_C_ macros. They use no
 * keyword, so they serve any compiler. docs/cilk-plus.md is the manual.
 *
 * Cilk Plus passes a reducer to its callbacks, and this runtime does not. Where they need it, a new
 * view starts out blank, and the lookup that finds it so fills it in and notes whose it is.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_REDUCER_H
#define CARACAL_CILK_REDUCER_H

#include "../caracal/detail/view.h"
#include "hyperobject_base.h"
#include "metaprogramming.h"

/* ---- C ---- */

/* Comes before the value, in a reducer and in each of its views. */
struct caracal_c_head {
    cilk_c_reducer_reduce_fn_t reduce; /* null in a blank view */
    cilk_c_reducer_identity_fn_t identity;
    cilk_c_reducer_destroy_fn_t destroy; /* null for none */
    struct caracal_c_head *owner; /* only in a view, as is the value's offset */
    uint32_t offset;
    uint32_t has_ended;
};

static inline void caracal_c_blank(void *view) { ((struct caracal_c_head *)view)->reduce = 0; }

/* Gives the head of the value to use. A reducer that has been unregistered has only its own. */
static __attribute__((noinline, unused)) struct caracal_c_head *
caracal_c_fill(struct caracal_c_head *view, struct caracal_c_head *owner, size_t offset) {
    if (owner->has_ended || view == owner)
        return owner;
    if (!owner->reduce || !owner->identity)
        caracal_rt_fatal("a reducer's reduce or identity callback is null; give CILK_C_INIT_REDUCER "
                         "a function for each");
    *view = *owner;
    view->owner = owner;
    view->offset = (uint32_t)offset;
    view->identity(owner, (char *)view + offset);
    return view;
}

static inline void caracal_c_merge(void *left, void *right) {
    struct caracal_c_head *earlier = (struct caracal_c_head *)left;
    struct caracal_c_head *later = (struct caracal_c_head *)right;
    if (!later->reduce)
        return;
    if (!earlier->reduce)
        earlier = caracal_c_fill(earlier, later->owner, later->offset);
    later->reduce(later->owner, (char *)earlier + later->offset, (char *)later + later->offset);
    if (later->destroy)
        later->destroy(later->owner, (char *)later + later->offset);
}

CARACAL_INLINE void *caracal_c_view(struct caracal_c_head *key, size_t size, size_t offset) {
    struct caracal_c_head *view =
        (struct caracal_c_head *)caracal_view(key, size, caracal_c_blank, caracal_c_merge);
    if (CARACAL_UNLIKELY(!view->reduce))
        view = caracal_c_fill(view, key, offset);
    return (char *)view + offset;
}

CARACAL_INLINE void caracal_c_register(struct caracal_c_head *key, size_t size) {
    key->has_ended = 0;
    __cilkrts_reducer_register_64(key, size, caracal_c_blank, caracal_c_merge);
}

CARACAL_INLINE void caracal_c_unregister(struct caracal_c_head *key) {
    caracal_unregister(key);
    key->has_ended = 1;
}

#define CILK_C_DECLARE_REDUCER(...)                                                                \
    struct {                                                                                       \
        struct caracal_c_head caracal_head;                                                        \
        __typeof__(__VA_ARGS__) value;                                                             \
    }

#define CILK_C_INIT_REDUCER(type, reduce, identity, destroy, ...)                                  \
    {{(cilk_c_reducer_reduce_fn_t)(reduce), (cilk_c_reducer_identity_fn_t)(identity),              \
      (cilk_c_reducer_destroy_fn_t)(destroy), 0, 0, 0},                                            \
     __VA_ARGS__}

#define CILK_C_REGISTER_REDUCER(reducer) caracal_c_register(&(reducer).caracal_head, sizeof(reducer))
#define CILK_C_UNREGISTER_REDUCER(reducer) caracal_c_unregister(&(reducer).caracal_head)

#define REDUCER_VIEW(reducer)                                                                      \
    (*(__typeof__((reducer).value) *)caracal_c_view(                                               \
        &(reducer).caracal_head, sizeof(reducer), offsetof(__typeof__(reducer), value)))

/* ---- C++ ---- */

#ifdef __cplusplus

#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace caracal {
namespace cilk_plus {

/* Whether any T is as good as another. */
template <class T>
using is_stateless = std::integral_constant<
    bool, std::is_empty<T>::value && std::is_trivially_default_constructible<T>::value>;

/* Room for something that is built and destroyed by hand. */
template <class T> union room {
    room() {}
    ~room() {}
    T *get() { return std::addressof(object); }
    T object;
};

template <class T> struct destroyer {
    void operator()(T *object) const { object->~T(); }
};

/* What the runtime takes for a view. */
template <class Monoid, bool = is_stateless<Monoid>::value> struct slot {
    using view_type = typename Monoid::view_type;

    static void identity(void *view) noexcept {
        Monoid().identity(static_cast<slot *>(view)->view.get());
    }

    static void reduce(void *left, void *right) noexcept {
        view_type *later = static_cast<slot *>(right)->view.get();
        Monoid().reduce(static_cast<slot *>(left)->view.get(), later);
        Monoid().destroy(later);
    }

    void belong_to(Monoid *) {}
    view_type *filled(Monoid *) { return view.get(); }

    room<view_type> view;
};

template <class Monoid> struct slot<Monoid, false> {
    using view_type = typename Monoid::view_type;

    static void identity(void *view) noexcept { static_cast<slot *>(view)->owner = nullptr; }

    static void reduce(void *left, void *right) noexcept {
        slot *later = static_cast<slot *>(right);
        if (Monoid *monoid = later->owner) {
            monoid->reduce(static_cast<slot *>(left)->filled(monoid), later->view.get());
            monoid->destroy(later->view.get());
        }
    }

    void belong_to(Monoid *monoid) { owner = monoid; }

    view_type *filled(Monoid *monoid) {
        if (CARACAL_UNLIKELY(!owner)) {
            monoid->identity(view.get());
            owner = monoid;
        }
        return view.get();
    }

    room<view_type> view;
    Monoid *owner;
};

/* The value is the view itself, unless the view has functions to reach it. */
template <class Value, class View> struct access {
    template <class V> static auto get(const V &view) -> decltype(view.view_get_value()) {
        return view.view_get_value();
    }
    static void set(View &view, const Value &value) { view.view_set_value(value); }
    static void move_in(View &view, Value &value) { view.view_move_in(value); }
    static void move_out(View &view, Value &value) { view.view_move_out(value); }
};

template <class Value> struct access<Value, Value> {
    static const Value &get(const Value &view) { return view; }
    static void set(Value &view, const Value &value) { view = value; }
    static void move_in(Value &view, Value &value) { view = std::move(value); }
    static void move_out(Value &view, Value &value) { value = std::move(view); }
};

} // namespace cilk_plus
} // namespace caracal

namespace cilk {

/* `reducer<M> r(move_in(x))` takes x's value, and leaves x unspecified. */
template <class T> class move_in_wrapper {
  public:
    explicit move_in_wrapper(T &source) : source_(source) {}
    T &value() const { return source_; }
    operator T &() const { return source_; }

  private:
    T &source_;
};

template <class T> move_in_wrapper<T> move_in(T &source) { return move_in_wrapper<T>(source); }

/* A monoid derives from this, and adds `reduce(View *left, View *right)`. That and `identity` may be
 * static or not, and must not throw. */
template <class Value, class View = Value> class monoid_base {
  public:
    using value_type = Value;
    using view_type = View;

    void identity(View *view) const { ::new (static_cast<void *>(view)) View(); }
    void destroy(View *view) const { view->~View(); }

    /* A reducer's constructor passes its arguments here: perhaps a monoid, and then the view's. */
    template <class Monoid, class... Args>
    static void construct(Monoid *monoid, View *view, Args &&...args) {
        using given = is_first<Monoid, typename std::decay<Args>::type...>;
        build(given(), monoid, view, std::forward<Args>(args)...);
    }

  private:
    template <class... Types> struct is_first : std::false_type {};
    template <class T, class First, class... Rest>
    struct is_first<T, First, Rest...> : std::is_same<T, First> {};

    template <class Monoid>
    using guard = std::unique_ptr<Monoid, caracal::cilk_plus::destroyer<Monoid>>;

    template <class Monoid, class... Args>
    static void build(std::false_type, Monoid *monoid, View *view, Args &&...args) {
        ::new (static_cast<void *>(monoid)) Monoid();
        start(guard<Monoid>(monoid), view, std::forward<Args>(args)...);
    }

    template <class Monoid, class Given, class... Args>
    static void build(std::true_type, Monoid *monoid, View *view, Given &&given, Args &&...args) {
        ::new (static_cast<void *>(monoid)) Monoid(std::forward<Given>(given));
        start(guard<Monoid>(monoid), view, std::forward<Args>(args)...);
    }

    template <class Guard> static void start(Guard monoid, View *view) {
        monoid->identity(view);
        monoid.release();
    }

    template <class Guard, class... Args>
    static void start(Guard monoid, View *view, Args &&...args) {
        ::new (static_cast<void *>(view)) View(std::forward<Args>(args)...);
        monoid.release();
    }
};

/* For a view that starts as the identity, and has `value_type` and `reduce(View *right)`. */
template <class View, bool Align = false>
class monoid_with_view : public monoid_base<typename View::value_type, View> {
  public:
    void reduce(View *left, View *right) const { left->reduce(right); }
};

/* A base for a view that wraps one value. */
template <class T> class scalar_view {
  public:
    using value_type = T;
    using return_type_for_get_value = const T &;

    scalar_view() : m_value() {}
    scalar_view(const T &initial) : m_value(initial) {}
    scalar_view(T &&initial) : m_value(std::move(initial)) {}
    scalar_view(move_in_wrapper<T> initial) : m_value(std::move(initial.value())) {}

    const T &view_get_value() const { return m_value; }
    void view_set_value(const T &value) { m_value = value; }
    void view_move_in(T &value) { m_value = std::move(value); }
    void view_move_out(T &value) { value = std::move(m_value); }
    T &view_get_reference() { return m_value; }
    const T &view_get_reference() const { return m_value; }

  protected:
    T m_value;
};

/* It must outlive the sync of every spawn that uses it. */
template <class Monoid> class reducer {
  public:
    using monoid_type = Monoid;
    using value_type = typename Monoid::value_type;
    using view_type = typename Monoid::view_type;

    reducer() { open(); }

    template <class First, class... Rest,
              class = typename std::enable_if<
                  !std::is_base_of<reducer, typename std::decay<First>::type>::value>::type>
    explicit reducer(First &&first, Rest &&...rest) {
        open(std::forward<First>(first), std::forward<Rest>(rest)...);
    }

    reducer(const reducer &) = delete;
    reducer &operator=(const reducer &) = delete;

    ~reducer() {
        caracal_unregister(&leftmost_);
        monoid().destroy(leftmost_.view.get());
        monoid().~Monoid();
    }

    Monoid &monoid() { return monoid_.object; }
    const Monoid &monoid() const { return monoid_.object; }

    /* This strand's view, good until its next spawn or sync. */
    view_type &view() { return *look_up(); }
    const view_type &view() const { return *look_up(); }
    view_type &operator*() { return view(); }
    const view_type &operator*() const { return view(); }
    view_type &operator()() { return view(); }
    const view_type &operator()() const { return view(); }
    view_type *operator->() { return look_up(); }
    const view_type *operator->() const { return look_up(); }

    /* These too act on this strand's view, which after the sync is the result. */
    template <class View = view_type, class Access = caracal::cilk_plus::access<value_type, View>>
    auto get_value() const -> decltype(Access::get(std::declval<const View &>())) {
        return Access::get(view());
    }
    void set_value(const value_type &value) { access::set(view(), value); }
    void move_in(value_type &value) { access::move_in(view(), value); }
    void move_out(value_type &value) { access::move_out(view(), value); }

  private:
    using slot = caracal::cilk_plus::slot<Monoid>;
    using access = caracal::cilk_plus::access<value_type, view_type>;

    template <class... Args> void open(Args &&...args) {
        Monoid::construct(monoid_.get(), leftmost_.view.get(), std::forward<Args>(args)...);
        leftmost_.belong_to(monoid_.get());
        __cilkrts_reducer_register_64(&leftmost_, sizeof(slot), slot::identity, slot::reduce);
    }

    view_type *look_up() const {
        void *found = caracal_tried_view((caracal_trial<slot::identity, sizeof(slot)>), &leftmost_,
                                         sizeof(slot), slot::identity, slot::reduce);
        return static_cast<slot *>(found)->filled(monoid_.get());
    }

    mutable slot leftmost_;
    mutable caracal::cilk_plus::room<Monoid> monoid_;
};

} // namespace cilk

#endif
#endif
