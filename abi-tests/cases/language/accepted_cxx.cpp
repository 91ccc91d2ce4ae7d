// The less usual things that OpenCilk takes in C++.
#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ forces steals
//@ cflags: -std=c++20 -Wno-braced-scalar-init -Wno-deprecated-enum-float-conversion

namespace {

int live;

struct Tracked {
    long value;
    const Tracked *self = this;
    explicit Tracked(long value = 0) : value(value) { ADD(live, 1); }
    Tracked(const Tracked &other) : Tracked(other.value) {}
    ~Tracked() { CHECK(self == this && ADD(live, -1) >= 0); }
    Tracked &operator=(Tracked other) { return value = other.value, *this; }
};

struct Larger : Tracked {
    Larger(gate g, long value) : Tracked(held(g, value)) {}
};

struct Unrelated {
    Tracked inside;
    operator Tracked() const { return inside; }
};

Larger larger(gate g, Tracked from) { return Larger(g, from.value); }
Unrelated unrelated(gate g, Tracked from) { return {Tracked(held(g, from.value))}; }

long fails(gate g, long value) { throw held(g, value); }

// No more than OpenCilk asks of a range. Nothing in it is const.
struct Sparse {
    struct Cursor {
        long *at;
        int operator-(Cursor &other) { return at - other.at; }
        Cursor operator+(int by) { return {at + by}; }
        Cursor operator++() { return {++at}; }
        bool operator!=(Cursor &other) { return at != other.at; }
        long &operator*() { return *at; }
    };
    long cells[3] = {1, 2, 3};
    Cursor begin() { return {cells}; }
    Cursor end() { return {cells + 3}; }
};

template <class Range> void double_each(Range &range) { cilk_for (auto &it : range) it *= 2; }

auto named_by_its_tag() -> struct Tracked {
    gate g;
    STOLEN(long value = cilk_spawn held(g, 1));
    cilk_sync;
    return Tracked(value);
}

long chooses(bool first, long value, bool last) { return first && last ? value : -1; }

__attribute__((always_inline)) inline void catches_its_own(long *outer, long *caught) {
    gate g;
    STOLEN(cilk_spawn store_held(g, outer, 1));
    try {
        STOLEN(cilk_spawn fails(g, 2));
    } catch (long thrown) {
        *caught = thrown;
    }
}

long returns_from_a_handler(long *cell) {
    Tracked outer;
    gate g;
    STOLEN(cilk_spawn store_held(g, cell, 1));
    try {
        Tracked inner;
        STOLEN(cilk_spawn fails(g, 2));
    } catch (long thrown) {
        return thrown;
    }
    return -1;
}

} // namespace

//@ scenario: results_of_another_class
SCENARIO(results_of_another_class) {
    gate g;
    cilk_scope {
        Tracked source(5), assigned[2];
        STOLEN(Tracked sliced = cilk_spawn larger(g, source));
        STOLEN(Tracked converted = cilk_spawn unrelated(g, source));
        STOLEN(Tracked direct(cilk_spawn larger(g, Tracked(6))));
        STOLEN(assigned[0] = cilk_spawn larger(g, source));
        STOLEN(assigned[1] = cilk_spawn unrelated(g, Tracked(7)));
        source.value = 0;
        cilk_sync;
        CHECK(sliced.value == 5 && converted.value == 5 && direct.value == 6);
        CHECK(assigned[0].value == 5 && assigned[1].value == 7 && live == 6);
    }
    CHECK_EQ(live, 0);
}

//@ scenario: elements_of_an_array
SCENARIO(elements_of_an_array) {
    struct Pinned {
        long value;
        const Pinned *self = this;
        Pinned(gate g, long value) : value(held(g, value)) {}
        Pinned(const Pinned &) = delete;
        static Pinned make(gate g, long value) { return Pinned(g, value); }
    };
    gate a = new_gate(), b = new_gate();
    Pinned all[] = {cilk_spawn Pinned::make(a, 1), cilk_spawn Pinned::make((open_gate(a), b), 2)};
    open_gate(b);
    cilk_sync;
    CHECK(all[0].value == 1 && all[1].value == 2 && all[1].self == &all[1]);
}

//@ scenario: operands
SCENARIO(operands) {
    gate g;
    long one = opaque(1), two = opaque(2);
    Tracked target;
    STOLEN(Larger *made = cilk_spawn new Larger(g, 1));
    STOLEN(int cast = cilk_spawn(int) held(g, 2));
    STOLEN(long compared = chooses(one < two, cilk_spawn held(g, 3), two > (one)));
    STOLEN(target.operator=(cilk_spawn larger(g, Tracked(4))));
    cilk_sync;
    CHECK(made->value == 1 && cast == 2 && compared == 3 && target.value == 4);
    CHECK_EQ(named_by_its_tag().value, 1);
    delete made;
}

struct Checked {
    long value;
    consteval Checked(long value) : value(value) {}
};

template <class T, bool IsSmall> static T sized(gate g, Checked size) { return held(g, size.value); }

//@ scenario: operands_that_look_like_something_else
SCENARIO(operands_that_look_like_something_else) {
    gate g;
    constexpr int size = 1;
    bool yes = opaque(1), no = opaque(0);
    long cells[2] = {}, index = 1, *place = &index;
    auto cell = [&](long at) -> long & { return cells[at]; };
    STOLEN(long first = cilk_spawn sized<long, size < 2>(g, long(1)));
    STOLEN(long second = cilk_spawn []<class G, class T>(G g, T it) { return held(g, it); }(g, 2));
    STOLEN(cell(*place) = cilk_spawn held(g, (yes ? yes : no) || no));
    index = 0;
    struct Named {
        long value;
    };
    STOLEN(Named named{.value{cilk_spawn held(g, 4)}});
    cilk_sync;
    CHECK(first == 1 && second == 2 && cells[1] == 1 && named.value == 4);
}

//@ scenario: an_arm_that_throws
SCENARIO(an_arm_that_throws) {
    gate g;
    long result = 0, caught = 0;
    try {
        Tracked local;
        STOLEN(result = opaque(0) ? cilk_spawn held(g, 1) : cilk_spawn fails(g, 2));
    } catch (long thrown) {
        caught = thrown;
        cilk_sync;
    }
    CHECK(result == 0 && caught == 2 && live == 0);
}

//@ scenario: a_try_as_a_child_and_as_an_iteration
SCENARIO(a_try_as_a_child_and_as_an_iteration) {
    gate g;
    long caught[3] = {0};
    cilk_for (long i = 0; i < 1; i++) try {
        STOLEN(cilk_spawn fails(g, 1));
    } catch (long thrown) {
        caught[i] = thrown;
    }
    cilk_scope cilk_spawn try {
        STOLEN(cilk_spawn fails(g, 2));
        try {
            throw "later";
        } catch (long) {
            caught[2] = 1;
        }
    } catch (long thrown) {
        caught[1] = thrown;
    }
    CHECK(caught[0] == 1 && caught[1] == 2 && caught[2] == 0);
}

//@ scenario: handlers_beside_earlier_children
SCENARIO(handlers_beside_earlier_children) {
    long outer = 0, caught = 0, cell = 0;
    catches_its_own(&outer, &caught);
    CHECK(outer == 1 && caught == 2);
    CHECK(returns_from_a_handler(&cell) == 2 && cell == 1 && live == 0);
}

//@ scenario: heads_of_loops
SCENARIO(heads_of_loops) {
    Sparse range;
    long sum = 0;
    FORCE_STEAL;
    double_each(range);
    cilk_for (Tracked scale(10); long it : range) ADD(sum, it * scale.value);
    cilk_for (int i{0}; i not_eq 3; ++i) ADD(sum, i);
    CHECK(sum == 123 && live == 0);
}
