// cilk_for over iterators and ranges, and in templates and lambdas.
#include <array>
#include <deque>
#include <numeric>
#include <vector>

#include "language.h"

//@ keywords

template <class I, class F> static void each(I from, I to, F &&visit) {
    cilk_for (I i = from; i != to; ++i)
        visit(i);
}

struct Grid {
    std::vector<std::vector<int>> rows{30, std::vector<int>(20)};
    void fill(int value) {
        cilk_for (auto &row : rows)
            cilk_for (std::size_t j = 0; j < row.size(); j++)
                row[j] = value + rows.size();
    }
};

//@ scenario: iterators
SCENARIO(iterators) {
    std::deque<int> all(1000);
    each(all.begin(), all.end(), [&](auto at) { *at = at - all.begin(); });
    cilk_for (auto at = all.rbegin(); at < all.rend(); at += 7)
        *at = -*at;
    cilk_for (std::deque<int>::iterator at = all.end() - 1; at > all.begin(); at -= 500)
        *at = 0;
    for (int i = 0; i < 1000; i++)
        CHECK_EQ(all[i], i % 500 == 499 ? 0 : (999 - i) % 7 ? i : -i);
    int count = 0;
    each(-5, 5, [&](int) { each('a', 'k', [&](char) { ADD(count, 1); }); });
    CHECK_EQ(count, 100);
}

//@ scenario: ranges
SCENARIO(ranges) {
    Grid grid;
    grid.fill(2);
    CHECK_EQ(grid.rows[29][19], 32);
    int plain[] = {1, 2, 3}, sum = 0;
    cilk_for (int value : plain)
        ADD(sum, value);
    cilk_for (const auto &[a, b] : std::vector<std::pair<int, int>>{{2, 5}, {10, 10}}) {
        int product = cilk_spawn opaque(a * b);
        cilk_sync;
        ADD(sum, product);
    }
    cilk_for (int value : {1000, 2000})
        ADD(sum, value);
    CHECK_EQ(sum, 3116);
}

struct Numbers {
    static const int count = 10;
    struct Cursor {
        long at;
        long operator*() const { return at; }
        Cursor &operator++() { return ++at, *this; }
        Cursor operator+(long steps) const { return {at + steps}; }
        long operator-(const Cursor &other) const { return at - other.at; }
        bool operator!=(const Cursor &other) const { return at != other.at; }
    };
    Cursor begin() const { return {0}; }
    Cursor end() const { return {count}; }
};

struct Extent {
    long size = 10;
    const long &get() const { return size; }
    ~Extent() { STORE(size, 0); }
};

//@ scenario: bounds
SCENARIO(bounds) {
    int count = 0;
    cilk_for (long number : Numbers())
        ADD(count, number);
    cilk_for (int i = 0; i < Numbers::count; i++)
        ADD(count, 100);
    cilk_for (int i = 0; i < Extent().get(); i++)
        ADD(count, 10000);
    cilk_for (unsigned char i = 255; i != 1; i++)
        ADD(count, 1000000);
    struct {
        unsigned bound : 3;
    } narrow = {4};
    cilk_for (int i = -1; i < narrow.bound; i++)
        ADD(count, 10000000);
    CHECK_EQ(count, 52101045);
}

// It has only what its loops below use, and it cannot be assigned or moved by a negative number.
struct Frugal {
    int *const cells;
    unsigned at;
    Frugal operator+(unsigned by) const { return {cells, at + by}; }
    Frugal operator-(unsigned by) const { return CHECK(by <= at), Frugal{cells, at - by}; }
    void operator++(int) { at++; }
    void operator-=(unsigned by) { at -= by; }
    unsigned operator-(const Frugal &other) const { return at - other.at; }
    bool operator>(const Frugal &other) const { return at > other.at; }
};

enum Flag { SECOND = 2 };
Flag operator|(Flag, int) { FAIL("a loop used an operator that is not in its head"); }
Flag operator*(Flag, int) { FAIL("a loop used an operator that is not in its head"); }

//@ scenario: a_loop_uses_the_operators_that_it_was_given
SCENARIO(a_loop_uses_the_operators_that_it_was_given) {
    int cells[7] = {};
    const Frugal first{cells, 0}, last{cells, 6};
    cilk_for (Frugal i = first; last > i; i++)
        i.cells[i.at] += 1;
#pragma cilk grainsize 1
    cilk_for (Frugal i = last; i > first; i -= 2)
        i.cells[i.at] += 10;
    cilk_for (int i = -2; i < SECOND; i += SECOND)
        cells[i + 2] += 100;
    const void *end = (char *)&cells[1] + 1;
    cilk_for (int *cell = cells; cell < end; cell++)
        *cell += 1000;
    const int expected[] = {1101, 1001, 111, 1, 11, 1, 10};
    CHECK(memcmp(cells, expected, sizeof cells) == 0);
}

class Secretive {
    int cells[2] = {1, 2};
    int *begin() { return cells; }
    int *end() { return cells + 2; }

  public:
    void add_to(int &sum) { cilk_for (int cell : *this) ADD(sum, cell); }
};

namespace library {
struct Pair {
    int cells[2] = {10, 20};
};
int *begin(Pair &pair) { return pair.cells; }
int *end(Pair &pair) { return pair.cells + 2; }
} // namespace library

//@ scenario: ranges_with_no_public_begin
SCENARIO(ranges_with_no_public_begin) {
    int sum = 0;
    Secretive().add_to(sum);
    cilk_for (int cell : library::Pair())
        ADD(sum, cell);
#pragma clang diagnostic ignored "-Wvla"
    int varying[opaque(3)];
    cilk_for (int &cell : varying)
        cell = 100, ADD(sum, cell);
    CHECK_EQ(sum, 333);
}

//@ scenario: a_null_pointer_as_the_bound
SCENARIO(a_null_pointer_as_the_bound) {
    int turns = 0;
    cilk_for (char *at = (char *)opaque(0); at != 0; at++)
        ADD(turns, 1);
    cilk_for (char *at = (char *)opaque(0); nullptr != at; at++)
        ADD(turns, 1);
    CHECK_EQ(turns, 0);
}

//@ scenario: iterations_run_in_parallel
//@ forces steals
SCENARIO(iterations_run_in_parallel) {
    int arrived = 0;
    [&](auto &&range) {
        cilk_for ([[maybe_unused]] int element : range)
            count_up(&arrived), await_count(&arrived, 2);
    }(std::array<int, 2>{});
}
