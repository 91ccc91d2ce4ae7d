// What -fsanitize=cilk makes of a reference count's last owner.
#include <memory>
#include <vector>

#include "language.h"

//@ keywords: cc19-O1
//@ native only: the detector is built for this machine
//@ cflags: -fsanitize=cilk
//@ ldflags: -fsanitize=cilk
//@ workers: 1

using pointer = std::shared_ptr<long>;

NOINLINE long look(const volatile long *place) { return *place; }
NOINLINE void drop(pointer &own) { own.reset(); }
NOINLINE void look_and_drop(pointer &own) { look(own.get()), own.reset(); }
NOINLINE void nothing() { opaque(0); }

NOINLINE void look_and_have_a_child_drop(pointer &own) {
    look(own.get());
    cilk_spawn nothing();
    look(own.get());
    cilk_spawn nothing();
    cilk_for (int i = 0; i < 3; i++)
        if (i == 1)
            drop(own);
}

//@ scenario: right_programs
//@ stderr contains: detected 0 distinct races
//@ stderr contains: last owner
SCENARIO(right_programs) {
    // Each iteration's object has the address of the one before.
    cilk_for (int i = 0; i < 4; i++) {
        pointer first = std::make_shared<long>(i), second = first, third = first;
        cilk_spawn look_and_have_a_child_drop(first);
        cilk_spawn look_and_have_a_child_drop(second);
        look_and_drop(third);
    }
}

//@ scenario: more_objects_than_are_followed_at_once
//@ stderr contains: detected 0 distinct races
SCENARIO(more_objects_than_are_followed_at_once) {
    const pointer lasting = std::make_shared<long>(0);
    std::vector<pointer> all(100000);
    for (size_t i = 0; i < all.size(); i += 2)
        all[i] = all[i + 1] = std::make_shared<long>(0);
    cilk_for (size_t i = 0; i < all.size(); i++) {
        const pointer copy = lasting;
        look_and_drop(all[i]);
    }
}

//@ scenario: a_count_that_is_given_up_is_named
//@ status: 66
//@ stderr contains: lived too long to be followed
SCENARIO(a_count_that_is_given_up_is_named) {
    std::vector<pointer> all(100000, std::make_shared<long>(0));
    cilk_for (size_t i = 0; i < all.size(); i++)
        look_and_drop(all[i]);
}

NOINLINE void have_a_child_drop_and_look(pointer &own, bool is_loop) {
    const long *place = own.get();
    if (is_loop) {
        cilk_for (int i = 0; i < 2; i++)
            if (i == 0)
                drop(own);
        opaque(*place);
    } else {
        cilk_spawn drop(own);
        look(place);
    }
}

//@ scenario: a_parent_that_reads_after_its_child_has_dropped
//@ status: 66
//@ stderr contains: detected 2 distinct races
SCENARIO(a_parent_that_reads_after_its_child_has_dropped) {
    for (bool is_loop : {false, true}) {
        pointer first = std::make_shared<long>(0), last = first;
        cilk_spawn have_a_child_drop_and_look(first, is_loop);
        drop(last);
        cilk_sync;
    }
}

struct alignas(64) pair {
    volatile long neighbour, value;
};

NOINLINE void read_both(const pair *place) {
    opaque(place->neighbour);
    opaque(place->value /* the racing read */);
}

struct clears_value : pair {
    ~clears_value() { value = 0; }
};

// The history of each field has only the first owner's read. Both race with the free.
//@ scenario: a_reader_among_owners_that_has_no_reference
//@ status: 66
//@ stderr contains: * Free
//@ stderr contains: the racing read
SCENARIO(a_reader_among_owners_that_has_no_reference) {
    auto first = std::make_shared<clears_value>(), last = first;
    const pair *place = first.get();
    cilk_spawn { read_both(place), first.reset(); }
    cilk_spawn read_both(place);
    last.reset();
}

struct reads_itself {
    volatile long value;
    ~reads_itself() { look(&value); }
};

NOINLINE void set_and_drop(std::shared_ptr<reads_itself> &own) { own->value = 1, own.reset(); }

// The strand with no reference races with the write and with the free, but not with the destructor's read.
//@ scenario: a_last_owners_read_does_not_race_with_a_read
//@ status: 66
//@ stderr contains: detected 2 distinct races
SCENARIO(a_last_owners_read_does_not_race_with_a_read) {
    auto first = std::make_shared<reads_itself>(), last = first;
    const volatile long *place = &first->value;
    cilk_spawn set_and_drop(first);
    cilk_spawn look(place);
    last.reset();
}
