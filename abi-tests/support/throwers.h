/* Each way for a frame to end in an exception, in a frame that catches it and in one that does not.
 *
 * THROWER(name, statements) defines `name`, whose statements must let out Error 1. They can use
 * `local`, and `late`, which picks the side that is likely to finish last. */
#ifndef SUPPORT_THROWERS_H
#define SUPPORT_THROWERS_H

#include "throwing.h"

struct Thrower {
    int (*catching)(bool late);
    void (*with_locals)(bool late);
    void (*bare)(bool late);
};

#define THROWER(name, ...)                                                                         \
    static int name##_catching(__attribute__((unused)) bool late) {                                \
        CILK_FRAME;                                                                                \
        int id = -1;                                                                               \
        try {                                                                                      \
            Local local;                                                                           \
            __VA_ARGS__;                                                                           \
            CILK_SYNC;                                                                             \
        } catch (const Error &error) {                                                             \
            CHECK_EQ(LOAD(Error::live), 1);                                                        \
            id = error.id();                                                                       \
        }                                                                                          \
        CILK_RETURN(id);                                                                           \
    }                                                                                              \
    static void name##_with_locals(__attribute__((unused)) bool late) {                            \
        CILK_FRAME;                                                                                \
        {                                                                                          \
            Local local;                                                                           \
            __VA_ARGS__;                                                                           \
            CILK_SYNC;                                                                             \
        }                                                                                          \
        CILK_LEAVE;                                                                                \
    }                                                                                              \
    static void name##_without_pads(__attribute__((unused)) bool late,                             \
                                    __attribute__((unused)) Local &local) {                        \
        CILK_FRAME;                                                                                \
        __VA_ARGS__;                                                                               \
        CILK_SYNC;                                                                                 \
        CILK_LEAVE;                                                                                \
    }                                                                                              \
    static const Thrower name = {name##_catching, name##_with_locals, [](bool late) {              \
                                     Local local;                                                  \
                                     name##_without_pads(late, local);                             \
                                 }}

typedef void (*throwing_fn)(bool late);

CILK_TASK(call_task, (throwing_fn, function), (bool, late)) { function(late); }

// The places, other than its own frame, where an exception can be caught.

HELPER int outside_the_region(throwing_fn function, bool late) {
    return caught_from([=] { function(late); });
}

HELPER int in_a_plain_caller(throwing_fn function, bool late) {
    CILK_FRAME;
    if (forcing_steals())
        FORCE_STEAL;
    int id = outside_the_region(function, late);
    CHECK_EQ(fib(8), 21);
    CILK_SYNC;
    CILK_RETURN(id);
}

HELPER int in_a_spawning_caller(throwing_fn function, bool late) {
    CILK_FRAME;
    int id = -1;
    try {
        function(late);
    } catch (const Error &error) {
        id = error.id();
    }
    if (forcing_steals())
        FORCE_STEAL;
    CILK_SYNC;
    CILK_RETURN(id);
}

HELPER int in_the_spawner(throwing_fn function, bool late) {
    CILK_FRAME;
    int id = -1;
    try {
        CILK_SPAWN(call_task, function, late);
        CILK_SYNC;
    } catch (const Error &error) {
        id = error.id();
    }
    CILK_RETURN(id);
}

HELPER void from_an_unsynced_caller(throwing_fn function, bool late) {
    CILK_FRAME;
    {
        Local local;
        if (forcing_steals())
            FORCE_STEAL;
        function(late);
        CILK_SYNC;
    }
    CILK_LEAVE;
}

HELPER int beyond_an_unsynced_caller(throwing_fn function, bool late) {
    return caught_from([=] { from_an_unsynced_caller(function, late); });
}

HELPER void catch_at(int (*place)(throwing_fn, bool late), const Thrower &thrower) {
    long caller = thread_id();
    for (int round = 0; round < 4; round++) {
        CHECK_EQ(place(round & 2 ? thrower.bare : thrower.with_locals, round & 1), 1);
        CHECK_EQ(thread_id(), caller);
        check_aftermath();
    }
}

// All but in_a_plain_caller, which upstream gets wrong and which has scenarios of its own.
HELPER void catch_everywhere(const Thrower &thrower) {
    for (int late = 0; late < 2; late++) {
        CHECK_EQ(thrower.catching(late), 1);
        check_aftermath();
    }
    catch_at(outside_the_region, thrower);
    catch_at(in_a_spawning_caller, thrower);
    catch_at(in_the_spawner, thrower);
    catch_at(beyond_an_unsynced_caller, thrower);
}

#endif
