// What -fsanitize=cilk makes of a reference count's last owner.
#include <atomic>
#include <memory>
#include <mutex>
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

struct node {
    std::vector<long> values = std::vector<long>(4);
    std::shared_ptr<node> next;
    std::weak_ptr<node> itself;
    ~node() { cilk_for (int i = 0; i < 4; i++) values[i] = 0; }
};

NOINLINE void walk(std::shared_ptr<node> list) {
    for (std::shared_ptr<node> at = list; at; at = at->next)
        look(at->values.data());
}

NOINLINE void walk_if_alive(std::weak_ptr<node> list) { walk(list.lock()); }

//@ scenario: shared_tails_weak_references_and_parallel_destructors
//@ stderr contains: detected 0 distinct races
SCENARIO(shared_tails_weak_references_and_parallel_destructors) {
    for (int kind = 0; kind < 3; kind++) {
        auto head = std::make_shared<node>(), tail = head->next = std::make_shared<node>();
        head->itself = head;
        std::weak_ptr<node> observer = kind ? head : nullptr;
        cilk_spawn walk(head);
        cilk_spawn walk_if_alive(observer);
        cilk_spawn walk(std::move(head));
        walk(std::move(tail));
        if (kind == 2)
            observer.reset();
        cilk_sync;
    }
}

NOINLINE void observe(std::weak_ptr<std::atomic<int>> weak) {
    if (const auto hits = weak.lock())
        ++*hits, ++*hits;
}

NOINLINE void own_and_observe(std::shared_ptr<std::atomic<int>> own) { observe(own); }

//@ scenario: a_counter_in_an_object_that_a_weak_reference_has_left
//@ stderr contains: detected 0 distinct races
SCENARIO(a_counter_in_an_object_that_a_weak_reference_has_left) {
    auto hits = std::make_shared<std::atomic<int>>(0);
    cilk_spawn observe(hits);
    cilk_spawn own_and_observe(hits);
    hits.reset();
}

NOINLINE void fill(std::shared_ptr<std::vector<int>> all) {
    cilk_for (size_t i = 0; i < all->size(); i++)
        (*all)[i] = 1;
}

//@ scenario: an_object_that_many_iterations_have_written
//@ stderr contains: detected 0 distinct races
SCENARIO(an_object_that_many_iterations_have_written) {
    auto all = std::make_shared<std::vector<int>>(100000);
    cilk_spawn fill(all);
    all.reset();
}

struct counted {
    std::atomic<int> owners{2};
    volatile long uses = 0;
};

NOINLINE void check_use_and_drop(counted *object) {
    CHECK(object->owners > 0);
    object->uses = 1;
    if (--object->owners == 0)
        delete object;
}

//@ scenario: a_look_at_the_count_begins_no_disposal
//@ status: 66
//@ stderr contains: object->uses = 1
SCENARIO(a_look_at_the_count_begins_no_disposal) {
    counted *object = new counted;
    cilk_spawn check_use_and_drop(object);
    check_use_and_drop(object);
}

NOINLINE void use_while_counted(counted *object) { ++object->owners, look(&object->uses), --object->owners; }

//@ scenario: a_count_of_users_that_falls_to_zero_between_them
//@ status: 66
//@ stderr contains: * Free
SCENARIO(a_count_of_users_that_falls_to_zero_between_them) {
    counted *object = new counted;
    object->owners = 0;
    cilk_spawn use_while_counted(object);
    use_while_counted(object);
    delete object;
}

NOINLINE void retain_and_release(counted *object) {
    object->owners++ /* too late */;
    if (--object->owners == 0)
        delete object;
}

//@ scenario: a_child_that_takes_its_reference_too_late
//@ status: 66
//@ stderr contains: too late */
SCENARIO(a_child_that_takes_its_reference_too_late) {
    counted *object = new counted;
    object->owners = 1;
    cilk_spawn retain_and_release(object);
    if (--object->owners == 0)
        delete object;
}

NOINLINE void retain_lock_and_release(counted *object) {
    static std::mutex lock;
    static std::atomic<bool> flag;
    static volatile long total;
    object->owners++ /* before a lock */;
    lock.lock(), total = 1, lock.unlock();
    flag = true;
    if (--object->owners == 0)
        delete object;
}

//@ scenario: a_lock_or_a_flag_does_not_make_a_late_reference_safe
//@ status: 66
//@ stderr contains: before a lock */
SCENARIO(a_lock_or_a_flag_does_not_make_a_late_reference_safe) {
    counted *object = new counted;
    object->owners = 1;
    cilk_spawn retain_lock_and_release(object);
    if (--object->owners == 0)
        delete object;
}

struct job : std::enable_shared_from_this<job> {
    __attribute__((noinline)) void run() { opaque((long)shared_from_this().get()); }
};

//@ scenario: a_child_that_asks_the_object_for_its_reference
//@ status: 66
//@ stderr contains: job::run
SCENARIO(a_child_that_asks_the_object_for_its_reference) {
    auto own = std::make_shared<job>();
    job *object = own.get();
    cilk_spawn object->run();
    own.reset();
}

NOINLINE void look_elsewhere(pointer, const long *place) { look(place); }

//@ scenario: a_disposal_does_not_last_as_long_as_a_weak_reference
//@ status: 66
//@ stderr contains: delete other
SCENARIO(a_disposal_does_not_last_as_long_as_a_weak_reference) {
    pointer own = std::make_shared<long>(0);
    std::weak_ptr<long> observer = own;
    long *other = new long(0);
    cilk_spawn look_elsewhere(own, other);
    own.reset();
    delete other;
    observer.reset();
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
//@ stderr contains: had too much use to be followed
SCENARIO(a_count_that_is_given_up_is_named) {
    std::vector<pointer> all(200000, std::make_shared<long>(0));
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
