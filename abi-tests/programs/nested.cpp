// A parallel loop around a short one.
#include <caracal/parallel.hpp>

void add_to_rows(int *to, const int *from, long rows, long width) {
    caracal::parallel_for(0, rows, [=](long y) {
        caracal::parallel_for(0, width, [=](long x) { to[y * width + x] += from[x]; });
    });
}
