// Spawns in C++: objects, temporaries, operators, lambdas and templates.
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "language.h"

//@ keywords
//@ forces steals

namespace {

struct Counted {
    static inline int live, copies;
    long value;
    const Counted *self = this;
    explicit Counted(long value) : value(value) { ADD(live, 1); }
    Counted(gate g, long value) : Counted(held(g, value)) {}
    Counted(const Counted &other) : Counted(other.value) { ADD(copies, 1); }
    Counted &operator=(const Counted &other) { return value = other.value, *this; }
    ~Counted() { CHECK(self == this && ADD(live, -1) >= 0); }
    Counted plus(gate g, const Counted &other) const { return Counted(g, value + other.value); }
    void operator+=(gate g) { value += held(g, 1); }
    long operator()(gate g) const { return held(g, value); }
};

struct Base {
    long stored = 0;
    virtual long get(gate) { return 0; }
    virtual ~Base() = default;
    Base() = default;
    explicit Base(long value) : stored(0) {
        gate g;
        STOLEN(stored = cilk_spawn held(g, value));
    }
    long twice() {
        gate g;
        STOLEN(long first = cilk_spawn get(g));
        STOLEN(long second = cilk_spawn this->get(g));
        cilk_sync;
        return first + second;
    }
};

struct Derived : Base {
    using Base::Base;
    long get(gate g) override { return held(g, stored); }
};

template <class F, class... A> auto call_twice(F &&function, A &&...all) {
    gate g;
    STOLEN(auto first = cilk_spawn function(g, all...));
    STOLEN(decltype(first) second = cilk_spawn function(g, std::forward<A>(all)...));
    cilk_sync;
    return first + second;
}

template <class T, int N> T times(gate g, T value) { return held(g, N) * value; }

} // namespace

//@ scenario: the_child_builds_the_variable_and_destroys_the_temporaries
SCENARIO(the_child_builds_the_variable_and_destroys_the_temporaries) {
    gate g;
    {
        const Counted one(1);
        g = new_gate();
        Counted sum = cilk_spawn Counted(20).plus(g, Counted(300));
        CHECK_EQ(LOAD(Counted::live), 3);
        open_gate(g);
        STOLEN(const Counted built = cilk_spawn Counted(g, 4));
        Counted assigned(0);
        STOLEN(assigned = cilk_spawn one.plus(g, one));
        STOLEN(auto a = cilk_spawn one.plus(g, one), b = cilk_spawn Counted(5));
        cilk_sync;
        CHECK(sum.value == 320 && built.value == 4 && assigned.value == 2 && a.value + b.value == 7);
        CHECK(Counted::live == 6 && Counted::copies == 0);
    }
    CHECK_EQ(Counted::live, 0);
}

//@ scenario: operators_are_calls
SCENARIO(operators_are_calls) {
    gate g;
    std::vector<Counted> all(2, Counted(1));
    int i = 0;
    STOLEN(cilk_spawn all[(linger(), i++)] += g);
    CHECK_EQ(i, 1);
    STOLEN(long called = cilk_spawn all[i](g));
    std::map<int, long> map;
    STOLEN(map[i++] = cilk_spawn held(g, 7));
    CHECK(map.size() == 1 && i == 2);
    cilk_sync;
    CHECK(all[0].value == 2 && called == 1 && map[1] == 7);
}

//@ scenario: members_templates_and_lambdas
SCENARIO(members_templates_and_lambdas) {
    gate g;
    CHECK_EQ(Derived(21).twice(), 42);
    auto generic = [](gate g, auto &&...all) { return (held(g, 0) + ... + all); };
    CHECK_EQ(call_twice(generic, 1, 2L, '\3'), 12);
    STOLEN(double product = cilk_spawn times<double, 3>(g, 0.5));
    STOLEN(long captured = cilk_spawn[g, owned = std::make_unique<long>(8)] {
        return held(g, *owned);
    }());
    std::function<long(long)> fib = [&](long n) -> long {
        if (n < 2)
            return n;
        auto x = cilk_spawn fib(n - 1);
        auto y = fib(n - 2);
        cilk_sync;
        return x + y;
    };
    CHECK_EQ(fib(15), 610);
    cilk_sync;
    CHECK(product == 1.5 && captured == 8);
}

static std::string joined(gate g, std::unique_ptr<long> number, std::string text, const char *more) {
    await_gate(g);
    return std::to_string(*number) + text + (more ? more : "");
}

//@ scenario: arguments_convert_as_in_a_call
SCENARIO(arguments_convert_as_in_a_call) {
    auto number = std::make_unique<long>(1);
    std::string text(40, 'x');
    gate g = new_gate();
    std::string result = cilk_spawn joined(g, std::move(number), text, 0);
    CHECK(!number);
    text.clear();
    open_gate(g);
    STOLEN(auto braced = cilk_spawn joined(g, std::make_unique<long>(2), {'a', 'b'}, "c"));
    cilk_sync;
    CHECK(result == "1" + std::string(40, 'x') && braced == "2abc");
}

static const char *letters(gate g) { return held(g, 1) ? "abc" : ""; }
static const Counted &same(gate g, const Counted &it) { return held(g, 1), it; }

struct Pinned {
    long value;
    Pinned(long value) : value(value) {}
    Pinned(Pinned &&) = delete;
};

static Pinned pinned(gate g) { return held(g, 6); }

//@ scenario: a_converted_result_is_made_in_the_child
SCENARIO(a_converted_result_is_made_in_the_child) {
    gate g;
    const Counted original(4);
    STOLEN(std::string text = cilk_spawn letters(g));
    STOLEN(Counted copy = cilk_spawn same(g, original));
    STOLEN(Pinned converted = cilk_spawn held(g, 5));
    STOLEN(const Pinned in_place = cilk_spawn pinned(g));
    struct Wrapper {
        long value;
        Wrapper(Pinned it) : value(it.value) {}
    };
    Wrapper wrapper = cilk_spawn pinned(g);
    cilk_sync;
    CHECK_EQ(wrapper.value, 6);
    CHECK(text == "abc" && copy.value == 4 && converted.value == 5 && in_place.value == 6);
    CHECK_EQ(Counted::copies, 1);
}

static int has_gone_on;

static std::string &before_the_continuation() {
    static std::string text = "early";
    linger();
    linger();
    CHECK(!LOAD(has_gone_on));
    return text;
}

//@ scenario: the_argument_of_a_cast_is_the_parents
SCENARIO(the_argument_of_a_cast_is_the_parents) {
    std::string text;
    FORCE_STEAL;
    namespace library = std;
    text = cilk_spawn library::move(before_the_continuation());
    count_up(&has_gone_on);
    cilk_sync;
    CHECK(text == "early");
}

//@ scenario: the_argument_of_a_builtin_is_the_parents
SCENARIO(the_argument_of_a_builtin_is_the_parents) {
    FORCE_STEAL;
    std::string *text = cilk_spawn __builtin_addressof(before_the_continuation());
    count_up(&has_gone_on);
    cilk_sync;
    CHECK(*text == "early");
}

//@ scenario: initializers_in_brackets
SCENARIO(initializers_in_brackets) {
    gate g;
    long assigned[2];
    STOLEN(std::vector<long> sized(cilk_spawn held(g, 3)));
    STOLEN(std::vector<long> listed{cilk_spawn held(g, 3)});
    STOLEN(Pinned in_place(cilk_spawn pinned(g)));
    STOLEN(decltype(1L) braced{cilk_spawn held(g, 1)});
    STOLEN(auto wrapped = ((cilk_spawn held(g, 2))));
    STOLEN(assigned[0] = (cilk_spawn held(g, 4)));
    STOLEN((assigned[1] = cilk_spawn held(g, 5)));
    STOLEN((cilk_spawn held(g, 0)));
    cilk_sync;
    CHECK(sized.size() == 3 && listed == std::vector<long>{3} && in_place.value == 6);
    CHECK(braced == 1 && wrapped == 2 && assigned[0] == 4 && assigned[1] == 5);
}

//@ scenario: structured_bindings
SCENARIO(structured_bindings) {
    gate g;
    auto [first, second] = std::pair(1L, 2L);
    STOLEN(second = cilk_spawn held(g, first + 10));
    long table[3] = {};
    for (auto &[key, value] : std::map<int, long>{{1, 5}})
        cilk_for (int i = 0; i <= key; i++)
            table[i] = value + first;
    cilk_sync;
    CHECK(second == 11 && table[1] == 6 && table[2] == 0);
}

struct Witness {
    long value = 0;
    ~Witness() { CHECK_EQ(value, 1); }
};

static long sync_comes_before_destructors(bool is_early) {
    gate g;
    Witness witness;
    STOLEN(cilk_spawn store_held(g, &witness.value, 1));
    if (is_early)
        return 2;
    cilk_scope {
        Witness inner;
        cilk_spawn store_held(g, &inner.value, 1);
    }
    return 3;
}

//@ scenario: children_end_before_destructors
SCENARIO(children_end_before_destructors) {
    CHECK_EQ(sync_comes_before_destructors(true) + sync_comes_before_destructors(false), 5);
}

//@ scenario: the_library_keeps_no_thread_local
SCENARIO(the_library_keeps_no_thread_local) {
    std::once_flag flags[2];
    static thread_local std::string own = std::to_string(thread_id());
    int calls = 0;
    std::call_once(flags[0], [&] { calls++; });
    CHECK(own == std::to_string(thread_id()));
    FORCE_STEAL;
    std::call_once(flags[1], [&] { calls++; });
    CHECK(calls == 2 && own != std::to_string(getpid()));
}
