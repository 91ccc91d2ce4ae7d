// In C++ a reducer is known by its type: references keep it, and a copy of its value is plain.
#include <algorithm>
#include <any>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ forces steals

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
using Sum = long cilk_reducer(zero, add);

struct Count {
    long n;
    long &get() { return n; }
};
using Counter = Count cilk_reducer(zero, add);

// The reducer holds 5. A thief sees a view of its own, which the sync adds in.
#define CHECK_REDUCER(...)                                                                         \
    FORCE_STEAL;                                                                                   \
    CHECK((__VA_ARGS__) == 0);                                                                     \
    (__VA_ARGS__) += 2;                                                                            \
    cilk_sync;                                                                                     \
    CHECK((__VA_ARGS__) == 7);                                                                     \
    (__VA_ARGS__) = 5

#define CHECK_PLAIN(...)                                                                           \
    FORCE_STEAL;                                                                                   \
    CHECK((__VA_ARGS__) == 5);                                                                     \
    cilk_sync

template <class T> void by_reference(T &sum);
template <class... T> void forwards(T &&...sums) { (by_reference(std::forward<T>(sums)), ...); }
template <class T> void by_reference(T &sum) { CHECK_REDUCER(sum); }
template <class T> void member_of(T &counter) { CHECK_REDUCER(counter.get()); }
template <class T> auto later(T &sum) {
    return [&sum]() -> long & { return sum; };
}
template <class T> decltype(auto) same(T &sum) { return sum; }
template <class T> void makes_its_own() {
    T own = 5;
    CHECK_REDUCER(own);
}
template <class T> void hands_on_the_type(T &) { makes_its_own<T>(); }
template <class T> struct AtTheEnd {
    T &counter;
    ~AtTheEnd() { CHECK_REDUCER(counter.n); }
};
template <class T> bool is_sum(T &) { return std::is_same_v<T, Sum>; }
template <class T> struct Refers {
    T &to;
    Refers(Sum &sum) : to(sum) {}
};
// Named as something in a system header is.
static void search(Sum &sum) { CHECK_REDUCER(sum); }

//@ scenario: a_reference_keeps_the_reducer
SCENARIO(a_reference_keeps_the_reducer) {
    Sum sum = 5, other = 5;
    Counter counter{5};
    by_reference(sum), forwards(sum, other), member_of(counter), hands_on_the_type(sum), search(sum);
    std::invoke([](auto &own) { CHECK_REDUCER(own); }, sum);
    std::function<void(Sum &)>{search}(sum);
    auto &alias = counter.n ? sum : other;
    CHECK_REDUCER(alias);
    auto get = later(sum);
    CHECK_REDUCER(get());
    auto &again = same(counter);
    CHECK_REDUCER(again.n);
    auto wrapper = std::ref(counter);
    CHECK_REDUCER(wrapper.get().n);
    (void)AtTheEnd<Counter>{counter};
    CHECK(is_sum(sum));
    CHECK_REDUCER(Refers<Sum>(sum).to);
    if (auto &declared = sum)
        CHECK(declared == 5);
}

template <class T> void by_value(T copy) { CHECK_PLAIN(copy); }
template <class T> auto read(T &sum) { return sum; }
template <class T> struct Box {
    Box(const T &given) : value(given) {}
    T value;
};

//@ scenario: a_copy_is_plain
SCENARIO(a_copy_is_plain) {
    Sum sum = 5, two[2] = {5, 5};
    by_value(sum);
    auto copy = sum, returned = read(sum), braced{sum};
    auto list = {sum, sum};
    auto pair = std::make_pair(sum, 1);
    auto tuple = std::make_tuple(1, sum);
    Box box(sum);
    std::any any = sum;
    auto optional = std::make_optional(sum);
    std::vector copies(2, sum);
    auto all = [=] { return sum; };
    auto named = [sum, other = sum] { return (sum + other) / 2; };
    FORCE_STEAL;
    CHECK(copy == 5 && returned == 5 && braced == 5 && *list.begin() == 5 && box.value == 5);
    CHECK(pair.first == 5 && std::get<1>(tuple) == 5 && std::any_cast<long>(any) == 5);
    CHECK(all() == 5 && named() == 5 && *optional == 5 && copies[1] == 5);
    cilk_sync;
    for (const auto element : two) {
        CHECK_PLAIN(element);
    }
    try {
        throw sum;
    } catch (long thrown) {
        CHECK_EQ(thrown, 5);
    }
}

struct Holder {
    Sum sum;
    Holder(long first) : sum(first) {}
    Holder(const Holder &) = default;
    Holder &operator=(const Holder &) = default;
    static Sum shared;
};
Sum Holder::shared = 5;

struct Sealed final {
    long n = 5;
    long *operator&() { return &n; }
};
template <class T> long &inside(T &sealed) { return sealed.n; }

//@ scenario: members_pointers_and_odd_views
SCENARIO(members_pointers_and_odd_views) {
    Holder first{5}, second = first;
    CHECK_REDUCER(second.sum);
    first = second;
    auto member = &Holder::sum;
    CHECK_REDUCER(first.*member);
    CHECK_REDUCER(Holder::shared);
    auto owner = std::make_unique<Counter>(Count{5});
    CHECK_REDUCER(owner->get());
    CHECK_REDUCER(owner.get()->*&Count::n);
    CHECK_REDUCER(reinterpret_cast<unsigned long &>(first.sum));
    std::vector<Sum> many(2, 5);
    CHECK_REDUCER(many[1]);
    Sealed cilk_reducer(zero, add) sealed;
    CHECK_REDUCER(*&sealed);
    CHECK_REDUCER(inside(sealed));
    typedef long One[1];
    One cilk_reducer(zero, add) array = {5};
    CHECK_REDUCER(array[0]);
    for (long element : array)
        CHECK_EQ(element, 5);
    Counter designated = {.n = 5};
    CHECK_REDUCER(designated.n);
    designated = {};
    CHECK_EQ(designated.n, 0);
}

struct Table {
    template <class T> void operator[](T &sum) { CHECK_REDUCER(sum); }
    template <class T> void operator|(T &view) { CHECK_PLAIN(view); }
};
template <class T> bool is_of_class(T &) {
    cilk_sync;
    return std::is_class_v<T>;
}
template <class T> void copies_in_one_branch(T &counter) {
    if constexpr (!std::is_base_of_v<Count, T>) {
        auto copy = counter;
        CHECK_PLAIN(static_cast<Count &>(copy).n);
    }
}

template <class T> struct CopiesInOneBranch {
    static void of(T &counter) {
        if constexpr (!std::is_base_of_v<Count, T>) {
            auto copy = counter;
            CHECK_PLAIN(static_cast<Count &>(copy).n);
        }
    }
};

//@ scenario: operands_and_traits
SCENARIO(operands_and_traits) {
    Sum sum = 5;
    Counter counter{5};
    Table()[sum], Table() | sum, copies_in_one_branch(counter);
    CopiesInOneBranch<Counter>::of(counter);
    auto &view = (counter.n++, sum);
    CHECK_PLAIN(view);
    CHECK(!is_of_class(sum) && is_of_class(counter));
}

struct Moved {
    bool was_copied = false, was_moved = false;
    Moved() = default;
    Moved(const Moved &) : was_copied(true) {}
    Moved(Moved &&) : was_moved(true) {}
};
template <class T> auto gives_back() {
    T local{};
    return local;
}
template <class Result, class T> Result declares() {
    T local{};
    return local;
}
template <class T> void bump(T &holder) { holder.sum += 1; }
template <class T> long largest(const T &) { return std::numeric_limits<T>::max(); }
template <class T> bool is_generic(const T &) { return true; }
static bool is_generic(long) { return false; }

//@ scenario: other_types_are_left_as_they_were
SCENARIO(other_types_are_left_as_they_were) {
    static_assert(std::is_same_v<decltype(gives_back<Sum>()), long>);
    CHECK(!gives_back<Moved>().was_copied);
    CHECK((declares<long, Sum>() == 0 && !declares<Moved, Moved>().was_moved));
    struct {
        unsigned sum : 4;
    } bits{2};
    Holder holder{bits.sum};
    FORCE_STEAL;
    bump(holder), bump(bits);
    holder.sum += bits.sum;
    cilk_sync;
    CHECK(holder.sum == 6 && largest(holder.sum) == LONG_MAX && !is_generic(holder.sum));
}

NOINLINE long unknown(long value) { return value; }

//@ scenario: a_static_is_the_leftmost_view
SCENARIO(a_static_is_the_leftmost_view) {
    FORCE_STEAL;
    static Holder holder{unknown(5)};
    static Sum constant = 5;
    static Holder &&kept = Holder{unknown(5)};
    auto in_lambda = []() -> Holder & {
        static Holder inner{unknown(5)};
        return inner;
    };
    CHECK(holder.sum == 0 && constant == 0 && kept.sum == 0 && in_lambda().sum == 0);
    holder.sum += 2, constant += 2;
    cilk_sync;
    CHECK(holder.sum == 7 && constant == 7);
}

//@ scenario: one_built_in_static_memory_is_its_builders
SCENARIO(one_built_in_static_memory_is_its_builders) {
    alignas(Holder) static char buffer[sizeof(Holder)];
    static std::optional<Holder> later;
    FORCE_STEAL;
    Holder *placed = new (buffer) Holder(5);
    later.emplace(5);
    CHECK(placed->sum++ == 5 && later->sum++ == 5);
    cilk_sync;
    CHECK(placed->sum == 6 && later->sum == 6);
    placed->~Holder();
}

//@ scenario: with_spawns
SCENARIO(with_spawns) {
    gate g;
    STOLEN(Sum built = cilk_spawn held(g, 5));
    cilk_sync;
    CHECK_REDUCER(built);
    STOLEN(built = cilk_spawn held(g, 6));
    built += 1;
    cilk_sync;
    CHECK_EQ(built, 7);
}
