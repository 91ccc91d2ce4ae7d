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
//@ scenario: SPAWN_OF_A_RANGE
//@ refused: here.cpp:7: error: 'cilk_spawn' cannot be part
#ifdef SPAWN_OF_A_RANGE
#line 7 "here.cpp"
    cilk_for (char it : cilk_spawn "range") (void)it;
#endif
//@ scenario: SPAWN_IN_THE_HEAD_OF_A_FOR
//@ refused: here.cpp:7: error: 'cilk_spawn' cannot be part
#ifdef SPAWN_IN_THE_HEAD_OF_A_FOR
#line 7 "here.cpp"
    for (long i = cilk_spawn f(); i < 2; i++) f();
#endif
//@ scenario: SPAWNS_OF_A_PACK
//@ refused: here.cpp:7: error: a spawn cannot be expanded over a pack
#ifdef SPAWNS_OF_A_PACK
#line 7 "here.cpp"
    [](auto... each) { [[maybe_unused]] long all[] = {cilk_spawn each()...}; }(f, f);
#endif
//@ scenario: DECLARATION_THAT_LOOKS_LIKE_A_CALL
//@ refused: here.cpp:7: error: a spawn cannot initialize a variable whose name is in parentheses
#ifdef DECLARATION_THAT_LOOKS_LIKE_A_CALL
#pragma clang diagnostic ignored "-Wvexing-parse"
    struct Number { Number(long = 0) {} } hidden;
#line 7 "here.cpp"
    { Number(hidden) = cilk_spawn f(); }
#endif
//@ scenario: PRODUCT_THAT_LOOKS_LIKE_A_DECLARATION
//@ refused: here.cpp:7: error: unknown type name 'row'
#ifdef PRODUCT_THAT_LOOKS_LIKE_A_DECLARATION
    struct Row { long cell; long &operator*(int) { return cell; } } row;
    int column = 0;
#line 7 "here.cpp"
    row * column++ = cilk_spawn f();
#endif
    return 0;
}

//@ scenario: SPAWN_OUTSIDE_A_FUNCTION
//@ refused: here.cpp:7: error: 'cilk_spawn' is outside a function
#ifdef SPAWN_OUTSIDE_A_FUNCTION
#line 7 "here.cpp"
long global = cilk_spawn f();
#endif
