// Calls `stop` from a spawn in a loop in a member function.
#include <cilk/opadd_reducer.h>

__attribute__((noinline)) void stop(int value) { asm volatile("" : : "r"(value)); }

namespace space {
struct walker {
    void walk(int count) {
        cilk::opadd_reducer<long> sum = 0;
        cilk_for (int turn = 0; turn < count; turn++) {
            int twice = 2 * turn;
            cilk_spawn { stop(twice + count); }
            sum += turn;
        }
    }
};
} // namespace space

int main() { space::walker().walk(50); }
