// Handlers and destructors that throw, rethrow, spawn and sync. The C++ library keeps its list of
// caught exceptions and its count of uncaught ones by thread, and they must follow the strand.
//@ stdlib: libstdc++ libc++
//@ forces steals
//@ beyond upstream 2.0: built by stock clang, it crashes on these exceptions
#include "everyone.h"
#include "throwing.h"

static void check_thread_is_clean() {
    CHECK_EQ(std::uncaught_exceptions(), 0);
    CHECK(!std::current_exception());
}

// Runs `function` with each side finishing last, and checks which error it lets out.
static void expect(int id, void (*function)(bool late)) {
    for (int round = 0; round < 8; round++) {
        CHECK_EQ(caught_from([=] { function(round & 1); }), id);
        check_aftermath();
    }
}

static void expect_and_check_threads(int id, void (*function)(bool late)) {
    expect(id, function);
    check_thread_is_clean();
    on_every_worker(check_thread_is_clean);
}

// Defines a function that runs some statements in a handler of Error 1, which crossed a steal.
#define IN_HANDLER(name, ...)                                                                      \
    static void name(bool late) {                                                                  \
        CILK_FRAME;                                                                                \
        try {                                                                                      \
            throw_across_a_steal(1, late);                                                         \
        } catch (const Error &error) {                                                             \
            __VA_ARGS__;                                                                           \
            CILK_SYNC;                                                                             \
            CHECK_EQ(error.id(), 1);                                                               \
        }                                                                                          \
        CILK_LEAVE;                                                                                \
    }

CILK_TASK(finish_late, (gate, g), (bool, late)) {
    await_gate(g);
    maybe_linger(late);
}

static int id_of_current() {
    return caught_from([] { std::rethrow_exception(std::current_exception()); });
}

IN_HANDLER(rethrow, throw)

//@ scenario: rethrown
SCENARIO(rethrown) { expect(1, rethrow); }

IN_HANDLER(replace, raise_error(2))

//@ scenario: thrown_in_a_handler
SCENARIO(thrown_in_a_handler) { expect(2, replace); }

//@ scenario: kept_in_an_exception_ptr
SCENARIO(kept_in_an_exception_ptr) {
    expect(1, [](bool late) {
        std::exception_ptr kept;
        try {
            throw_across_a_steal(1, late);
        } catch (...) {
            kept = std::current_exception();
        }
        CHECK_EQ(stolen_fib(5), 5);
        std::rethrow_exception(kept);
    });
}

IN_HANDLER(spawn_in_handler, SPAWN_AND_BE_STOLEN(finish_late, late); CHECK_EQ(id_of_current(), 1);
           maybe_linger(!late); CILK_SYNC; CHECK_EQ(id_of_current(), 1))

//@ scenario: current_exception_follows_a_handler_that_spawns
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(current_exception_follows_a_handler_that_spawns) {
    expect_and_check_threads(-1, spawn_in_handler);
}

CILK_TASK(look_at_current, (gate, g), (bool, late)) {
    await_gate(g);
    maybe_linger(late);
    CHECK_EQ(id_of_current(), 1);
}

IN_HANDLER(children_look, SPAWN_AND_BE_STOLEN(look_at_current, late);
           SPAWN_AND_BE_STOLEN(look_at_current, !late))

//@ scenario: children_of_a_handler_see_its_exception
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(children_of_a_handler_see_its_exception) { expect_and_check_threads(-1, children_look); }

IN_HANDLER(rethrow_after_sync, SPAWN_AND_BE_STOLEN(finish_late, late); maybe_linger(!late);
           CILK_SYNC; throw)

//@ scenario: bare_throw_after_a_sync
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(bare_throw_after_a_sync) { expect_and_check_threads(1, rethrow_after_sync); }

IN_HANDLER(rethrow_on_thief, SPAWN_AND_BE_STOLEN(finish_late, late); maybe_linger(!late); throw)

//@ scenario: bare_throw_on_a_thief
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(bare_throw_on_a_thief) { expect_and_check_threads(1, rethrow_on_thief); }

CILK_TASK(rethrow_task, (gate, g), (bool, late)) {
    await_gate(g);
    maybe_linger(late);
    throw;
}

IN_HANDLER(rethrow_in_child, SPAWN_AND_BE_STOLEN(rethrow_task, late); maybe_linger(!late))

//@ scenario: bare_throw_in_a_child
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(bare_throw_in_a_child) { expect_and_check_threads(1, rethrow_in_child); }

IN_HANDLER(new_errors, SPAWN_AND_BE_STOLEN(throw_when_stolen, 2, late); maybe_linger(!late);
           raise_error(3))

//@ scenario: strands_of_a_handler_throw
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(strands_of_a_handler_throw) { expect_and_check_threads(2, new_errors); }

IN_HANDLER(nested, spawn_in_handler(!late); FORCE_STEAL;
           CHECK_EQ(caught_from([=] { new_errors(late); }), 2); CHECK_EQ(id_of_current(), 1))

//@ scenario: handlers_within_handlers
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(handlers_within_handlers) { expect_and_check_threads(-1, nested); }

static int unwinding;

// Rethrows, and stays in the middle of that until two other strands are too.
CILK_TASK(rethrow_together, (gate, g)) {
    struct Pause {
        ~Pause() {
            int crowds = (ADD(unwinding, 1) + 2) / 3;
            wake_waiters(&unwinding);
            await_count(&unwinding, 3 * crowds);
        }
    } pause;
    await_gate(g);
    throw;
}

IN_HANDLER(all_rethrow, for (int i = 0; i < 3; i++) SPAWN_AND_BE_STOLEN(rethrow_together))

//@ scenario: bare_throws_in_parallel
//@ workers: 4 8
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(bare_throws_in_parallel) { expect_and_check_threads(1, all_rethrow); }

// Its frame is large, so that its handler is well below the caller's next spawn.
NOINLINE void catch_again() {
    volatile char room[512];
    try {
        room[0] = room[511] = 0;
        throw;
    } catch (const Error &) {
    }
}

// With `is_hidden`, a thief finds no proof that the inner handler is older than the spawn.
static void leave_a_handler_early(bool late, bool is_hidden) noexcept {
    CILK_FRAME;
    try {
        raise_error(1);
    } catch (const Error &outer) {
        try {
            raise_error(2);
        } catch (const Error &) {
            if (is_hidden) {
                catch_again();
                OFFER_STEAL;
            } else {
                SPAWN_AND_BE_STOLEN(finish_late, late);
            }
            CHECK_EQ(id_of_current(), 2);
        }
        CHECK_EQ(outer.id(), 1);
        CHECK_EQ(id_of_current(), 1);
        FORCE_STEAL;
        maybe_linger(!late);
        CILK_SYNC;
        CHECK_EQ(outer.id(), 1);
        CHECK_EQ(id_of_current(), 1);
        CHECK_EQ(LOAD(Error::live), 1);
    }
    CILK_LEAVE;
}

//@ scenario: a_continuation_leaves_a_handler_before_the_sync
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(a_continuation_leaves_a_handler_before_the_sync) {
    expect_and_check_threads(-1, [](bool late) { leave_a_handler_early(late, false); });
}

CILK_TASK(stay_in_a_second_handler, (gate, g)) {
    try {
        throw;
    } catch (const Error &) {
        linger_at_gate(g);
    }
}

CILK_TASK(stay_in_a_third_handler, (gate, g)) {
    try {
        throw;
    } catch (const Error &) {
        try {
            throw;
        } catch (const Error &) {
            linger_at_gate(g);
        }
    }
}

static void leave_a_handler_that_the_child_is_in(bool twice) {
    CILK_FRAME;
    try {
        raise_error(1);
    } catch (const Error &) {
        catch_again();
        if (twice)
            SPAWN_AND_BE_STOLEN(stay_in_a_third_handler);
        else
            SPAWN_AND_BE_STOLEN(stay_in_a_second_handler);
        CHECK_EQ(id_of_current(), 1);
    }
    CHECK(!std::current_exception());
    CILK_SYNC;
    CHECK(!std::current_exception());
    CILK_LEAVE;
}

//@ scenario: a_child_catches_its_parents_exception_again
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(a_child_catches_its_parents_exception_again) {
    expect_and_check_threads(-1, leave_a_handler_that_the_child_is_in);
}

//@ scenario: a_handler_whose_exception_was_caught_again
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(a_handler_whose_exception_was_caught_again) {
    expect_and_check_threads(-1, [](bool late) { leave_a_handler_early(late, true); });
}

//@ scenario: a_region_inside_a_handler
//@ beyond upstream: the caught exception stays with the thread that caught it
SCENARIO(a_region_inside_a_handler) {
    expect_and_check_threads(1, [](bool late) {
        try {
            raise_error(1);
        } catch (const Error &) {
            [](bool late) {
                CILK_FRAME;
                SPAWN_AND_BE_STOLEN(look_at_current, late);
                CHECK_EQ(id_of_current(), 1);
                maybe_linger(!late);
                CILK_SYNC;
                CILK_LEAVE;
            }(late);
            throw;
        }
    });
}

// Runs a function when it is destroyed.
struct AtExit {
    void (*function)();
    ~AtExit() { function(); }
};

static void unwind_through(void (*destructor)(), bool late) {
    CILK_FRAME;
    {
        AtExit local{destructor};
        SPAWN_AND_BE_STOLEN(throw_when_stolen, 1, late);
        maybe_linger(!late);
        raise_error(2);
        CILK_SYNC;
    }
    CILK_LEAVE;
}

static void offer_a_steal() {
    CILK_FRAME;
    OFFER_STEAL;
    CHECK_EQ(fib(9), 34);
    CILK_SYNC;
    CILK_LEAVE;
}

//@ scenario: a_destructor_spawns_during_unwinding
SCENARIO(a_destructor_spawns_during_unwinding) {
    expect(1, [](bool late) { unwind_through(offer_a_steal, late); });
}

static void throw_after_an_offer() {
    CILK_FRAME;
    OFFER_STEAL;
    raise_error(5);
    CILK_SYNC;
    CILK_LEAVE;
}

static void throw_and_catch() { CHECK_EQ(caught_from(throw_after_an_offer), 5); }

//@ scenario: a_destructor_catches_its_own_during_unwinding
SCENARIO(a_destructor_catches_its_own_during_unwinding) {
    expect(1, [](bool late) { unwind_through(throw_and_catch, late); });
}

// A region that the destructor opens itself is stolen from as any other is.
template <bool is_root> static void count_uncaught() {
    CILK_FRAME;
    CHECK_EQ(std::uncaught_exceptions(), 1);
    if (is_root)
        FORCE_STEAL;
    else
        OFFER_STEAL;
    CHECK_EQ(std::uncaught_exceptions(), 1);
    CILK_SYNC;
    CHECK_EQ(std::uncaught_exceptions(), 1);
    CILK_LEAVE;
}

//@ scenario: uncaught_exceptions_follows_the_strand
//@ beyond upstream: the count stays with the thread that threw
SCENARIO(uncaught_exceptions_follows_the_strand) {
    expect_and_check_threads(1, [](bool late) {
        AtExit outside{count_uncaught<true>};
        unwind_through(count_uncaught<false>, late);
    });
}

NOINLINE void fail_past_a_guard() {
    AtExit guard{count_uncaught<false>};
    raise_error(1);
}

//@ scenario: a_guard_sees_an_exception_that_meets_no_spawning_function
//@ beyond upstream: the count stays with the thread that threw
SCENARIO(a_guard_sees_an_exception_that_meets_no_spawning_function) {
    expect_and_check_threads(-1, [](bool) {
        CILK_FRAME;
        FORCE_STEAL;
        CILK_SYNC;
        CHECK_EQ(caught_from(fail_past_a_guard), 1);
        CILK_LEAVE;
    });
}

CILK_TASK(recover_and_wait, (gate, g)) {
    try {
        raise_error(1);
    } catch (const Error &) {
        linger();
    }
    await_gate(g);
}

//@ scenario: a_frame_that_was_declined_is_stolen_later
SCENARIO(a_frame_that_was_declined_is_stolen_later) {
    expect_and_check_threads(-1, [](bool) {
        CILK_FRAME;
        SPAWN_AND_BE_STOLEN(recover_and_wait);
        check_thread_is_clean();
        CILK_SYNC;
        CILK_LEAVE;
    });
}

SCENARIO_MAIN
