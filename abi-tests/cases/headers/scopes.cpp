// The C++ header: scopes, spawns, loops and reducers.
#include <caracal/parallel.hpp>
#include <string>
#include <vector>

#include "headers.h"

//@ headers
//@ with: exceptions.cpp libraries.cpp
//@ workers: 1 4

namespace {

template <class Number> Number fib(Number n) {
    if (n < 2)
        return n;
    Number x, y;
    CARACAL_SCOPE {
        CARACAL_SPAWN_INTO(x, fib<Number>, n - 1);
        y = fib(n - 2);
    };
    return x + y;
}

long fib_by_invoke(int n) {
    long x = n, y = 0;
    if (n >= 2)
        caracal::invoke([&] { x = fib_by_invoke(n - 1); }, [] {},
                        [&] { y = fib_by_invoke(n - 2); });
    return x + y;
}

//@ scenario: recursion_gives_the_serial_answer
SCENARIO(recursion_gives_the_serial_answer) { CHECK(fib(24) == 46368 && fib_by_invoke(20) == 6765); }

//@ scenario: a_child_has_its_own_copies_of_captures_and_arguments
//@ forces steals
SCENARIO(a_child_has_its_own_copies_of_captures_and_arguments) {
    std::string results[3];
    CARACAL_SCOPE {
        std::string text;
        for (std::string &result : results) {
            text += std::string(20, 'x');
            gate g = new_gate();
            auto child = [g, text](const std::string &again, std::unique_ptr<char> last) {
                await_gate(g);
                return text + again + *last;
            };
            CARACAL_SPAWN_INTO(result, child, text, std::make_unique<char>('!'));
            text[0] = '?';
            open_gate(g);
        }
    };
    CHECK(results[0] == std::string(40, 'x') + '!' && results[2].size() == 121);
}

//@ scenario: the_copies_are_destroyed_before_the_sync_returns
//@ forces steals
SCENARIO(the_copies_are_destroyed_before_the_sync_returns) {
    auto shared = std::make_shared<int>();
    CARACAL_SCOPE {
        SPAWN_AND_BE_STOLEN([](gate g, const std::shared_ptr<int> &) { await_gate(g); },
                            shared);
        CARACAL_SYNC;
        CHECK(shared.use_count() == 1);
    };
}

struct account {
    void deposit(int amount) { balance += amount; }
    int balance = 0;
};

//@ scenario: members_and_references_can_be_spawned_by_asking_for_them
SCENARIO(members_and_references_can_be_spawned_by_asking_for_them) {
    account first, second;
    CARACAL_SCOPE {
        CARACAL_SPAWN(&account::deposit, &first, 5);
        CARACAL_SPAWN([](account &to) { to.deposit(6); }, std::ref(second));
    };
    CHECK(first.balance == 5 && second.balance == 6);
}

//@ scenario: an_outer_body_ends_safely_after_an_inner_scope
//@ forces steals
SCENARIO(an_outer_body_ends_safely_after_an_inner_scope) {
    gate outer_gate = new_gate();
    long outer = 0;
    CARACAL_SCOPE {
        CARACAL_SPAWN_INTO(outer, [outer_gate] {
            await_gate(outer_gate);
            linger();
            return fib(12);
        });
        CARACAL_SCOPE { FORCE_STEAL; };
        open_gate(outer_gate);
        return;
    };
    CHECK(outer == 144);
}

struct nine_numbers {
    long first = 1;

    long digits(long b, long c, long d, long e, long f, long g, long h, long i) {
        long result = 0;
        CARACAL_SCOPE {
            FORCE_STEAL;
            for (long digit : {first, b, c, d, e, f, g, h, i})
                result = 10 * result + digit;
        };
        return result;
    }
};

//@ scenario: a_body_may_use_more_variables_than_fit_in_registers
//@ forces steals
SCENARIO(a_body_may_use_more_variables_than_fit_in_registers) {
    CHECK_EQ(nine_numbers().digits(2, 3, 4, 5, 6, 7, 8, 9), 123456789);
}

//@ scenario: a_loop_takes_integers_of_any_type_and_iterators
SCENARIO(a_loop_takes_integers_of_any_type_and_iterators) {
    std::vector<int> visits(255);
    caracal::parallel_for(0, visits.size(), [&](std::size_t i) { visits[i]++; });
    caracal::parallel_for(-128, std::int8_t{127}, [&](std::int8_t i) { visits[i + 128]++; }, 1);
    caracal::parallel_for(visits.begin(), visits.end(), [](auto at) { ++*at; });
    caracal::parallel_for(5, 4, [&](int i) { visits[i]++; });
    CHECK(visits == std::vector<int>(255, 3));
    for (const __int128 first : {__int128{-100}, __int128{1} << 70})
        caracal::parallel_for(first, first + 255, [&](__int128 i) { visits[i - first] += i >= first && i < first + 255; });
    CHECK(visits == std::vector<int>(255, 5));
}

static int indices;
static void add_index(int i) { ADD(indices, i); }

//@ scenario: a_loop_takes_a_plain_function
SCENARIO(a_loop_takes_a_plain_function) {
    caracal::parallel_for(0, 100, add_index);
    CHECK_EQ(indices, 4950);
}

//@ scenario: the_stock_monoids_give_the_serial_result
SCENARIO(the_stock_monoids_give_the_serial_result) {
    caracal::reducer<caracal::sum<long>> sum(1);
    caracal::reducer<caracal::minimum<double>> least;
    caracal::reducer<caracal::maximum<int>> most;
    caracal::reducer<caracal::append<std::string>> text;
    std::string expected;
    for (int i = 0; i < 5000; i++)
        expected += static_cast<char>(i);
    caracal::parallel_for(0, 5000, [&](int i) {
        *sum += i;
        *least = std::min(*least, i + 0.5);
        *most = std::max(*most, -i - 1);
        text->push_back(static_cast<char>(i));
    });
    CHECK(*sum == 12497501 && *least == 0.5 && *most == -1 && *text == expected);
}

//@ scenario: views_are_merged_in_order_and_destroyed
//@ forces steals
SCENARIO(views_are_merged_in_order_and_destroyed) {
    using items = std::vector<std::shared_ptr<int>>;
    auto first = std::make_shared<int>(), second = std::make_shared<int>();
    {
        caracal::reducer<caracal::append<items>> list;
        caracal::reducer<caracal::minimum<int>> least(3);
        caracal::reducer<caracal::maximum<float>> most(-3);
        CARACAL_SCOPE {
            gate g = new_gate();
            CARACAL_SPAWN([g, first, to = &list] { await_gate(g), (*to)->push_back(first); });
            CHECK(list->empty() && *least > 1 << 30 && *most < -1e38f);
            list->push_back(second);
            *least = 2, *most = -4;
            open_gate(g);
        };
        CHECK(*list == items({first, second}) && *least == 2 && *most == -3);
    }
    CHECK(first.use_count() == 1 && second.use_count() == 1);
}

// Iteration 0 holds its value across a call, in which iteration 1 changes it.
template <class Value> void exchange(long i, Value &value, gate there, gate back) {
    if (i == 0) {
        value = 1;
        open_gate(there), await_gate(back);
        CHECK_EQ(value, 2);
    } else {
        await_gate(there);
        value = 2;
        open_gate(back);
    }
}

// gcc ends this type's name as it does a lambda's.
template <class Call, class Signature> struct wrapped {};
[[maybe_unused]] const auto some_lambda = [](long) {};
static_assert(!caracal::detail::is_lambda<wrapped<decltype(some_lambda), void(long)>>());

//@ scenario: a_loop_sees_changes_in_its_body_object
//@ forces steals
SCENARIO(a_loop_sees_changes_in_its_body_object) {
    struct {
        mutable long value;
    } box{0};
    gate there = new_gate(), back = new_gate();
    caracal::parallel_for(0, 2, [=](long i) { exchange(i, box.value, there, back); }, 1);

    struct {
        long value, &alias;
        void operator()(long i) const {
            const long before = value;
            alias += i + 1;
            CHECK_EQ(value, before + 1);
        }
    } body{0, body.value};
    caracal::parallel_for(0, 1, body);
}

} // namespace
