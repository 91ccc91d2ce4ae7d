// Cilk Plus's reducers compile as C++11 and C++20, as a Cilk compiler sees them, and beside
// OpenCilk's. An update that a reducer cannot merge does not compile.
#include <cstdlib>
#include <functional>

#ifdef BESIDE_THE_STUBS_REDUCERS
#include <cilk/cilk_stub.h>
#include <cilk/holder>
#include <cilk/opadd_reducer>
#include <cilk/ostream_reducer>
#endif

//@ headers: gcc clang19
//@ scenario: CXX11
//@ compile only: -fsyntax-only -std=c++11
//@ scenario: CXX20
//@ compile only: -fsyntax-only -std=c++20
//@ scenario: UNDER_CILK
//@ compile only: -fsyntax-only -std=c++11 -pedantic -D__cilk=301
//@ scenario: BESIDE_THE_STUBS_REDUCERS
//@ compile only: -fsyntax-only

#define CHECK(condition) ((condition) ? (void)0 : std::abort())
void in_stolen_strands(const std::function<void(int)> &step);

#include "parts/plus_uses.h"

void use_all() {
    assert(CILK_LIBRARY_VERSION == 102);
    use_operators(), use_extremes(), use_sequences(), use_own_monoids();

//@ scenario: ANOTHER_OPERATOR
//@ compile only: -fsyntax-only
//@ refused: for another operator
#ifdef ANOTHER_OPERATOR
    global_sum *= 2;
#endif
//@ scenario: THE_OTHER_EXTREME
//@ compile only: -fsyntax-only
//@ refused: keeps a minimum
#ifdef THE_OTHER_EXTREME
    cilk::reducer_min<int> least;
    least = cilk::max_of(least, 1);
#endif
}
