// The C++ header, in a program with thread-locals.
#include <caracal/parallel.hpp>

#include "headers.h"

#include <memory>
#include <stdexcept>

//@ headers: gcc-O2 clang16-O2
//@ pedigrees
//@ workers: 2

static thread_local long scratch[4];

NOINLINE void put(long *place, long value) { place[opaque(1)] = value; }
NOINLINE long get(void) { return scratch[opaque(1)]; }

//@ scenario: the_last_function_of_an_invoke_has_the_callers_variable
SCENARIO(the_last_function_of_an_invoke_has_the_callers_variable) {
    for (long round = 1; round <= 20; round++) {
        const gate has_begun = new_gate(), g = new_gate();
        put(scratch, round);
        caracal::invoke([&] { put(scratch, -1), open_gate(has_begun), await_gate(g); },
                        [&] {
                            await_gate(has_begun);
                            CHECK_EQ(get(), round);
                            open_gate(g);
                        });
    }
}

static void fail_later(std::shared_ptr<int> token, gate g) {
    await_gate(g);
    throw std::runtime_error(token ? "child" : "no token");
}

//@ scenario: a_child_on_another_thread_throws_first_and_destroys_its_arguments
SCENARIO(a_child_on_another_thread_throws_first_and_destroys_its_arguments) {
    const auto token = std::make_shared<int>();
    const long thread = thread_id();
    std::string caught;
    try {
        CARACAL_SCOPE {
            SPAWN_AND_BE_STOLEN([](gate g, std::shared_ptr<int> own) { fail_later(own, g); }, token);
            CHECK_EQ(thread_id(), thread);
            throw std::runtime_error("continuation");
        };
    } catch (const std::runtime_error &error) {
        caught = error.what();
    }
    CHECK(caught == "child");
    CHECK_EQ(token.use_count(), 1);
}

static uint64_t draw(int depth) {
    uint64_t left = 0, right = 0;
    if (depth > 0)
        caracal::invoke([&] { left = draw(depth - 1); }, [&] { right = draw(depth - 1); });
    return __cilkrts_get_dprand() + 3 * left + 5 * right;
}

// With one worker every spawn is a plain call. The number is what a program without thread-locals draws.
//@ scenario: random_numbers_do_not_depend_on_which_children_move
//@ workers: 1 2 4
SCENARIO(random_numbers_do_not_depend_on_which_children_move) { CHECK_EQ(draw(12), 0x78741e4c82fbd7e7); }
