// A spawn in C++ means what its serial statement does: the same constructors, order and lifetimes.
#include <initializer_list>

#include "language.h"

//@ keywords: cc16-O0 cc16-debug cc19-O2
//@ forces steals

namespace {

struct Counted {
    static inline int live;
    long value;
    Counted(long value) : value(value) { ADD(live, 1); }
    Counted(const Counted &other) : Counted(other.value) {}
    ~Counted() { CHECK(ADD(live, -1) >= 0), value = -1; }
};

Counted counted(gate g, long value) { return held(g, value); }

[[noreturn]] __attribute__((noinline)) long raise(gate g, int id) { throw (int)held(g, id); }

template <class F> int caught_from(F function) {
    try {
        function();
    } catch (int id) {
        CHECK_EQ(Counted::live, 0);
        return id;
    }
    return 0;
}

struct Chosen {
    int how;
    explicit Chosen(long) : how(1) {}
    Chosen(double) : how(2) {}
};

template <class T> struct Box {
    T inside;
    Box(T inside) : inside(inside) {}
};

template <class T> Box<T> boxed(gate g, T inside) { return await_gate(g), inside; }

long global;
using Reference = long &;
Reference the_global(gate g) { return await_gate(g), global; }
_Complex double imaginary(gate g) { return __builtin_complex(0.0, (double)held(g, 1)); }

} // namespace

//@ scenario: a_variable_is_initialized_as_it_was_written
SCENARIO(a_variable_is_initialized_as_it_was_written) {
    gate g;
    STOLEN(Chosen copied = cilk_spawn held(g, 0));
    STOLEN(Box deduced = cilk_spawn boxed(g, 'a'));
    STOLEN(auto closure = cilk_spawn boxed(g, [] { return 3; }));
    STOLEN([[maybe_unused]] Reference same = cilk_spawn the_global(g));
    STOLEN(decltype(auto) again = cilk_spawn the_global(g));
    STOLEN(auto [inside] = cilk_spawn boxed(g, 4));
    STOLEN(_Complex double number = cilk_spawn imaginary(g));
    struct {
        long get(gate g) const { return held(g, (1L << 60) + 1); }
        double get(gate) { return 0; }
    } both;
    [both] {
        gate g;
        STOLEN(long exact = cilk_spawn both.get(g));
        cilk_sync;
        CHECK_EQ(exact, (1L << 60) + 1);
    }();
    struct Slow {
        long value;
        Slow(gate g) : value(held(g, 5)) {}
    };
    STOLEN(Slow *made = cilk_spawn new Slow(g));
    cilk_sync;
    CHECK(copied.how == 2 && deduced.inside == 'a' && closure.inside() == 3 && inside == 4);
    CHECK(&same == &global && &again == &global && __imag__ number == 1);
    CHECK_EQ(made->value, 5);
    delete made;
}

//@ scenario: a_temporary_lives_as_long_as_its_reference
SCENARIO(a_temporary_lives_as_long_as_its_reference) {
    gate g;
    {
        struct Holder {
            const long &value;
        };
        STOLEN(const Counted &bound = cilk_spawn counted(g, 1));
        STOLEN(const long &number = cilk_spawn held(g, 2));
        STOLEN(std::initializer_list<long> list{cilk_spawn held(g, 3)});
        STOLEN(Holder holder{cilk_spawn held(g, 4)});
        struct Sum {
            long value;
            Sum(const Counted &a, long b) : value(a.value + b) {}
        };
        STOLEN(Sum sum{Counted(2), cilk_spawn held(g, 3)});
        STOLEN(cilk_spawn counted(g, -1));
        cilk_sync;
        CHECK(Counted::live == 1 && bound.value == 1 && number == 2);
        CHECK(*list.begin() == 3 && holder.value == 4 && sum.value == 5);
    }
    CHECK_EQ(Counted::live, 0);
}

struct Window {
    Counted life = 0;
    long *cells;
    explicit Window(long *cells) : cells(cells) {}
    struct Cell {
        Window &of;
        int at;
        void operator=(long value) { CHECK(of.life.value == 0), of.cells[at] = value; }
    };
    Cell operator[](int at) { return {*this, at}; }
};

//@ scenario: the_right_side_comes_before_the_left
SCENARIO(the_right_side_comes_before_the_left) {
    gate g;
    long cells[5] = {};
    int at = 0;
    STOLEN(cells[at] = cilk_spawn held(g, ++at));
    STOLEN(Window{cells}[at] = cilk_spawn held(g, ++at));
    STOLEN(cells[at] = opaque(1) ? cilk_spawn held(g, ++at) : 0);
    cells[at] = opaque(0) ? cilk_spawn held(g, 0) : ++at;
    at = 0;
    cilk_sync;
    for (int i = 0; i < 5; i++)
        CHECK_EQ(cells[i], i);

    static int steps;
    struct Nothing {};
    struct {
        void operator=(Nothing) { CHECK_EQ(steps++, 1); }
    } sink;
    sink = cilk_spawn[] { return steps++, Nothing(); }();
    cilk_sync;
    CHECK_EQ(steps, 2);
    CHECK_EQ(caught_from([&] {
                 long (*unknown)(gate, int) = raise;
                 STOLEN(Window{cells}[0] = cilk_spawn unknown(g, 5));
             }),
             5);
}

static Counted by_call(gate g) {
    cilk_spawn raise(g, 1);
    return counted((open_gate(g), g), 0);
}

static Counted by_conversion(gate g) {
    cilk_spawn raise(g, 2);
    open_gate(g);
    return 0;
}

static Counted by_name_in_a_try(gate g) {
    Counted result = 0;
    cilk_spawn raise(g, 3);
    open_gate(g);
    try {
        return result;
    } catch (int) {
        FAIL("a try caught an earlier child's exception");
    }
}

struct [[clang::trivial_abi]] Small {
    Small() { ADD(Counted::live, 1); }
    Small(const Small &) : Small() {}
    ~Small() { ADD(Counted::live, -1); }
};

static Small in_registers() {
    gate g;
    STOLEN(cilk_spawn raise(g, 4));
    return Small();
}

//@ scenario: a_result_is_destroyed_if_the_sync_after_it_throws
SCENARIO(a_result_is_destroyed_if_the_sync_after_it_throws) {
    CHECK_EQ(caught_from([] { by_call(new_gate()); }), 1);
    CHECK_EQ(caught_from([] { by_conversion(new_gate()); }), 2);
    CHECK_EQ(caught_from([] { by_name_in_a_try(new_gate()); }), 3);
    CHECK_EQ(caught_from(in_registers), 4);
}

static long take(Small) { return 1; }
static long &no_place() { throw 5; }

//@ scenario: an_argument_in_registers_is_destroyed_if_the_destination_throws
SCENARIO(an_argument_in_registers_is_destroyed_if_the_destination_throws) {
    CHECK_EQ(caught_from([] { no_place() = cilk_spawn take(Small()); }), 5);
}

static int return_from_a_handler(bool throws, long *result) {
    gate last = new_gate();
    struct Witness {
        long *result;
        ~Witness() { CHECK_EQ(*result, 1); }
    } witness{result};
    cilk_spawn store_held(last, result, 1);
    try {
        if (throws)
            cilk_spawn raise(0, 1);
    } catch (int) {
        open_gate(last);
        return 1;
    }
    open_gate(last);
    return 2;
}

//@ scenario: a_try_that_may_return_leaves_earlier_children_running
SCENARIO(a_try_that_may_return_leaves_earlier_children_running) {
    long results[2] = {};
    CHECK(return_from_a_handler(true, results) == 1 && return_from_a_handler(false, results + 1) == 2);
}

//@ scenario: a_child_passes_on_what_only_its_parent_catches
SCENARIO(a_child_passes_on_what_only_its_parent_catches) {
    gate g;
    int caught = 0;
    try {
        STOLEN(cilk_spawn {
            Counted local = 0;
            try {
                raise(g, 4);
            } catch (char) {
            }
        });
    } catch (char) {
    } catch (int id) {
        caught = id;
    }
    CHECK(caught == 4 && Counted::live == 0);
}

//@ scenario: a_loop_in_a_scope_beside_an_earlier_child
SCENARIO(a_loop_in_a_scope_beside_an_earlier_child) {
    Counted outside = 0;
    FORCE_STEAL;
    cilk_scope {
        cilk_spawn linger();
        cilk_for (int i = 0; i < 4; i++)
            ADD(outside.value, i);
    }
    CHECK_EQ(outside.value, 6);
}

constexpr long summed(int count) {
    if (count == 0)
        return 0;
    long parts[4] = {};
    cilk_for (int i = 0; i < count; i++)
        parts[i] = cilk_spawn opaque(i);
    return parts[0] + parts[1] + parts[2] + parts[3];
}

//@ scenario: a_constexpr_function_at_run_time
SCENARIO(a_constexpr_function_at_run_time) {
    FORCE_STEAL;
    CHECK_EQ(summed(opaque(4)), 6);
}

template <bool IsParallel> static Counted chosen_early(long *cell) {
    if constexpr (IsParallel)
        cilk_spawn store_held(0, cell, 1);
    return counted(0, 2);
}

//@ scenario: a_function_whose_spawn_is_discarded
SCENARIO(a_function_whose_spawn_is_discarded) {
    long cell = 0;
    FORCE_STEAL;
    CHECK(chosen_early<false>(&cell).value == 2 && cell == 0);
}

//@ scenario: a_spawn_before_an_assignment
SCENARIO(a_spawn_before_an_assignment) {
    gate g;
    Box<long> boxes[2] = {0, 0}, *box = boxes;
    long plain = 0, turns = 0;
    // A class's assignment is a call, whose operands are the parent's to evaluate.
    STOLEN(cilk_spawn *(linger(), box++) = boxed(g, (linger(), ++turns)));
    CHECK(box == boxes + 1 && turns == 1);
    STOLEN(cilk_spawn plain = opaque(held(g, 2)));
    cilk_sync;
    CHECK(boxes[0].inside == 1 && plain == 2);

    struct Cell { long value; } cells[2] = {}, *cell = cells, seven = {7};
    cilk_spawn *(linger(), cell++) = seven;
    CHECK(cell == cells + 1);
    struct Total {
        long value;
        void operator+=(gate until) { value = held(until, 8); }
    } total;
    STOLEN(cilk_spawn total += turns ? (linger(), cell++, g) : g);
    CHECK(cell == cells + 2);
    cilk_sync;
    CHECK(cells[0].value == 7 && total.value == 8);
}
