// A loop that stores bytes, which might be those of its lambda.
#include <caracal/parallel.hpp>

void brighten(unsigned char (&to)[4096], const unsigned char *from) {
    caracal::parallel_for(0, 4096L, [&to, from](long i) { to[i] = from[i] + 1; });
}
