// Views that a piece of a loop holds, where it may throw and they may be objects.
#include <array>
#include <cilk/opadd_reducer.h>
#include <stdexcept>

#include "language.h"

//@ keywords: cc16-O3 cc19-O2
//@ cflags: -g
//@ forces steals
//@ workers: 2

#define IN_ORDER _Pragma("cilk grainsize 1000") cilk_for (long i = 0; i < 100; i++)

namespace {

cilk::opadd_reducer<long> global;

struct pair {
    long count, sum;
    pair(long value) : count(value), sum(value) {}
    void add(long value) { count++, sum += value; }
    void operator+=(const pair &other) { count += other.count, sum += other.sum; }
};

[[gnu::noinline]] void throw_at_60(long i) {
    if (i == 60)
        throw i;
}

//@ scenario: an_exception_keeps_the_updates_before_it
SCENARIO(an_exception_keeps_the_updates_before_it) {
    cilk::opadd_reducer<long> number = 0;
    cilk::opadd_reducer<pair> object(0);
    const std::array<char, 60> sixty{};
    for (int is_stolen = 0; is_stolen < 2; is_stolen++) {
        if (is_stolen) {
            FORCE_STEAL;
        }
        try {
            IN_ORDER { number += 2, object.add(i), throw_at_60(i); }
        } catch (long) {
        }
        try {
            IN_ORDER { global += 3, (void)sixty.at(i); }
        } catch (const std::out_of_range &) {
        }
        cilk_sync;
    }
    CHECK(number == 244 && global == 366 && object.count == 122 && object.sum == 3660);
}

// A copy of its bytes would point at the original.
struct cursor {
    long value, *at = &value;
    cursor(long first) : value(first) {}
    void operator+=(const cursor &other) { value += other.value; }
};

//@ scenario: a_view_may_know_its_own_address
SCENARIO(a_view_may_know_its_own_address) {
    cilk::opadd_reducer<cursor> pointing(0);
    cilk::opadd_reducer<pair> plain(0);
    cilk::opadd_reducer<long> captured = 0;
    auto add = [&](long value) __attribute__((noinline)) { captured += value; };
    FORCE_STEAL;
    IN_ORDER { *pointing.at += 1, pointing.value += 100; }
    IN_ORDER { plain.add(i); }
    IN_ORDER { captured += 1, add(100); }
    cilk_sync;
    CHECK(pointing.value == 10100 && plain.count == 100 && plain.sum == 4950 && captured == 10100);
}

using counter = cilk::opadd_reducer<long>;

//@ scenario: a_lambda_is_part_of_the_body
SCENARIO(a_lambda_is_part_of_the_body) {
    counter alone = 0, both = 0, twice = 0, inner = 0, early = 0, late = 0, watched = 0;
    long seen = 0;
    auto add_alone = [&](long i) { alone += i % 2; };
    auto add_both = [&](long value) { both += value; };
    auto add_twice = [&] { twice++; };
    auto move_on = [to = __builtin_addressof(early), &late](long i) mutable {
        if (i == 30)
            to = __builtin_addressof(late);
        ++*to;
    };
    FORCE_STEAL;
    const long *view = &watched;
    auto watch = [&] { watched += 2, seen = *view; };
    IN_ORDER { add_alone(i), both += 1, add_both(100); }
    IN_ORDER { add_twice(); }
    IN_ORDER { add_twice(), [&](long value) { inner += value; }(i); }
    IN_ORDER { move_on(i); }
    IN_ORDER { watch(); }
    add_twice();
    cilk_sync;
    CHECK(alone == 50 && both == 10100 && twice == 201 && inner == 4950);
    CHECK(early == 30 && late == 70 && watched == 200 && seen == 200);
}

struct adder {
    counter &to;
    ~adder() { to += 1000; }
};

//@ scenario: a_helpers_destructors_run_when_it_throws
SCENARIO(a_helpers_destructors_run_when_it_throws) {
    counter inside = 0, outside = 0;
    auto guarded = [&](long i) {
        adder last{inside};
        inside++, throw_at_60(i), inside++;
    };
    auto plain = [&](long i) { outside++, throw_at_60(i), outside++; };
    FORCE_STEAL;
    try {
        IN_ORDER { guarded(i); }
    } catch (long) {
    }
    try {
        IN_ORDER {
            adder last{outside};
            plain(i);
        }
    } catch (long) {
    }
    cilk_sync;
    CHECK(inside == 61121 && outside == 61121);
}

} // namespace
