// From C++23 on, every temporary in a loop's range lives as long as the loop.
#include "language.h"

//@ keywords: cc19-O1
//@ cflags: -std=c++23

struct Table {
    long cells[3] = {1, 2, 3};
    const auto &all() const { return cells; }
    ~Table() { STORE(cells[0], 0); }
};

//@ scenario: a_temporary_lasts
SCENARIO(a_temporary_lasts) {
    long sum = 0;
    cilk_for (long cell : Table().all())
        ADD(sum, cell);
    CHECK_EQ(sum, 6);
}
