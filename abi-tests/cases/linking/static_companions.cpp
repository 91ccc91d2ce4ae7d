// The personality and pedigree libraries work from their archives, in a wholly static program.
//@ forces steals
//@ loading: static
//@ pedigrees
//@ ldflags: -static
#include "throwing.h"

int main() {
    CHECK_EQ(__cilkrts_get_dprand(), 0x1860e125fc1519e5);
    for (int round = 0; round < 6; round++) {
        CHECK_EQ(caught_from([=] { throw_across_a_steal(round, round & 1); }), round);
        check_aftermath();
    }
}
