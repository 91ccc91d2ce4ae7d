// The state of exceptions that a strand must find, on whichever thread it runs.
#ifndef SOAK_HANDLERS_H
#define SOAK_HANDLERS_H

#include "throwing.h"

// What a strand does find.
struct Found {
    const void *current;
    int uncaught;
};

// libstdc++'s exception_ptr is a pointer to the exception.
NOINLINE Found found_here() noexcept {
    std::exception_ptr current = std::current_exception();
    Found found = {nullptr, std::uncaught_exceptions()};
    static_assert(sizeof current == sizeof found.current);
    memcpy(&found.current, (void *)&current, sizeof current);
    return found;
}

// A sync gives back exactly what its frame began with.
NOINLINE void check_unchanged(Found before) noexcept {
    Found now = found_here();
    CHECK_EQ(now.current, before.current);
    CHECK_EQ(now.uncaught, before.uncaught);
}

// A handler that is running, in serial order.
struct Handler {
    Handler *outer = nullptr;
    const Error *error = nullptr;
    int id = 0;

    void begin(const Error &caught) { error = &caught, id = caught.id(); }
};

NOINLINE void check_state(const Handler *handler, int uncaught) noexcept {
    Found found = found_here();
    CHECK_EQ(found.uncaught, uncaught);
    CHECK_EQ(found.current, handler ? handler->error : nullptr);
    if (handler)
        CHECK_EQ(handler->error->id(), handler->id);
}

#endif
