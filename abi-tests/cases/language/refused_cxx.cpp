// What C++ alone can get wrong. Each scenario turns one mistake on.
#include <initializer_list>

//@ keywords: cc19
//@ compile only: -fsyntax-only -fno-show-column -std=c++23
//@ scenario: NO_MISTAKE

long f();

long mistakes() {
    // A label at its end does not make a lambda's body a braced list.
    [] { cilk_spawn f(); goto done; done: }();
//@ scenario: A_LIST_OF_A_TEMPORARY
//@ refused: a spawn in braces cannot initialize
#ifdef A_LIST_OF_A_TEMPORARY
    std::initializer_list<long> list{cilk_spawn f()};
    return list.size();
#endif
//@ scenario: A_REFERENCE_TO_A_TEMPORARY
//@ refused: a spawn in braces cannot initialize
#ifdef A_REFERENCE_TO_A_TEMPORARY
    struct Holder {
        const long &value;
    };
    Holder holder{cilk_spawn f()};
    return holder.value;
#endif
    return 0;
}
