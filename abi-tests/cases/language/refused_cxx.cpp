// What C++ alone can get wrong. Each scenario turns one mistake on.
#include <list>

//@ keywords: cc19
//@ compile only: -fsyntax-only -fno-show-column -std=c++23
//@ scenario: NO_MISTAKE

long f();

long mistakes() {
    // A label at its end does not make a lambda's body a braced list.
    [] { cilk_spawn f(); goto done; done: }();
//@ scenario: NO_RANDOM_ACCESS
//@ refused: here.cpp:7: error: a cilk_for needs random access
#ifdef NO_RANDOM_ACCESS
#line 7 "here.cpp"
    cilk_for (long &it : std::list<long>(3)) it++;
#endif
//@ scenario: FLOATING_BOUND
//@ refused: here.cpp:7: error: a cilk_for cannot have a floating-point
#ifdef FLOATING_BOUND
#line 7 "here.cpp"
    cilk_for (int i = 0; i < 2.5; i++) f();
#endif
//@ scenario: SPAWN_OF_A_SUM
//@ refused: here.cpp:7: error: a spawn cannot be part
#ifdef SPAWN_OF_A_SUM
#line 7 "here.cpp"
    return [] { long x = cilk_spawn f() + 1; cilk_sync; return x; }();
#endif
    return 0;
}
