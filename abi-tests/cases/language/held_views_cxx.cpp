// Views that a piece of a loop holds, where it may throw and they may be objects.
#include <array>
#include <cilk/opadd_reducer.h>
#include <stdexcept>

#include "language.h"

//@ keywords: cc16-O3 cc19-O2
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
    auto add = [&](long value) { captured += value; };
    FORCE_STEAL;
    IN_ORDER { *pointing.at += 1, pointing.value += 100; }
    IN_ORDER { plain.add(i); }
    IN_ORDER { captured += 1, add(100); }
    cilk_sync;
    CHECK(pointing.value == 10100 && plain.count == 100 && plain.sum == 4950 && captured == 10100);
}

} // namespace
