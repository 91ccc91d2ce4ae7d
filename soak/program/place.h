// What a random program is made of, whether it runs serially or in parallel.
#ifndef SOAK_PLACE_H
#define SOAK_PLACE_H

#include "random.h"
#include "sequence.h"
#include "throwing.h"

// Enough for a strand's table to be searched both ways: by the inlined scan, and by the library.
enum { LISTS = 10 };

// A node of a program's tree. What the node does follows from these alone.
struct Place {
    uint64_t seed;
    // The reducers that it updates.
    sequence *lists = nullptr;
    // About how many nodes it stands for.
    int size = 0;
    bool may_throw = false;
    // The state of exceptions that it must find, on whichever thread it runs.
    int uncaught = 0;
    const Error *handled = nullptr;

    int roll(int sides) { return (int)(next_random(&seed) % sides); }

    Place part(int parts) {
        return {next_random(&seed), lists, (size - 1) / parts, may_throw, uncaught, handled};
    }
};

// The exception whose handler is running. libstdc++'s exception_ptr is a pointer to it.
inline const void *current_error() {
    std::exception_ptr current = std::current_exception();
    const void *object;
    static_assert(sizeof current == sizeof object);
    return memcpy(&object, (void *)&current, sizeof object), object;
}

// Depends on the order of its arguments.
inline uint64_t mix(uint64_t left, uint64_t right) {
    uint64_t state = left * 31 + right;
    return next_random(&state);
}

#endif
