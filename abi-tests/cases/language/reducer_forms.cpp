// The ways to declare and build a reducer in C++, in the oldest standard that has them.
#include <new>

#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ cflags: -std=c++11
//@ forces steals

template <class T> void make(void *view) { new (view) T(); }
template <class T> void plus(void *left, void *right) { *(T *)left += *(T *)right; }
template <class T> using Sum = T cilk_reducer(make<T>, plus<T>);

extern Sum<long> early;
static struct AddsEarly {
    AddsEarly() { early += 2; }
} adds_early;
Sum<long> early = 3;

template <class View> struct Owner {
    static void identity(void *view) { make<View>(view); }
    static void reduce(void *left, void *right) { plus<View>(left, right); }
    View cilk_reducer(identity, reduce) member{5};
    View &view() { return member; }
    View &&moved() { return (View &&)member; }
    const View &read() const { return member; }
};

template <Sum<long> &Global> void bump() { Global += 1; }
template <class T> void never_instantiated(T other) { other.call(early + 1); }
template <class T> bool is_special(T &) { return false; }
template <> bool is_special(Sum<long> &) { return true; }
static void both(long &view, Sum<long> &reducer) { CHECK(&view == &reducer); }

//@ scenario: declarations
SCENARIO(declarations) {
    Owner<short> owner;
    long unsigned cilk_reducer(make<long>, plus<long>) first = 5, plain = 5;
    __complex__ double cilk_reducer(make<__complex__ double>, plus<__complex__ double>) complex = 5;
    FORCE_STEAL;
    CHECK(first == 0 && plain == 5 && __real__ complex == 0 && owner.read() == 0);
    owner.view() += 1, complex += 1, bump<early>();
    both(early, early);
    CHECK(is_special(early));
    cilk_sync;
    CHECK(owner.moved() == 6 && __real__ complex == 6 && early == 6);
}

static int alive;
struct Base {
    Base() { alive++; }
    Base(const Base &) { alive++; }
    virtual ~Base() { alive--; }
};
struct Derived : Base {
    int count = 0;
    Derived() {}
    Derived(const Base &) : count(5) {}
    void operator+=(Derived &other) { count += other.count, other.~Derived(); }
};

//@ scenario: new_and_delete
SCENARIO(new_and_delete) {
    FORCE_STEAL;
    Sum<Derived> *made = new Sum<Derived>(Base());
    CHECK(made->count == 5 && alive == 1);
    cilk_scope {
        FORCE_STEAL;
        made->count++;
        CHECK(made->count == 1 && alive == 2);
    }
    CHECK(made->count == 6 && alive == 1);
    delete made;
    CHECK_EQ(alive, 0);
}

struct Chain {
    Chain *head = nullptr, **tail = &head;
    void operator+=(Chain &) {}
};
struct Pair {
    long first, second;
    constexpr Pair(long both = 0) : first(both), second(both) {}
    void operator+=(Pair &other) { first += other.first; }
};
struct Constant {
    Sum<Pair> pair;
    constexpr Constant() : pair(Pair(4)) {}
};

//@ scenario: temporaries
SCENARIO(temporaries) {
    Sum<Chain> chain{Chain()};
    Constant constant;
    FORCE_STEAL;
    constant.pair.first++;
    cilk_sync;
    CHECK(chain.tail == &chain.head && constant.pair.first == 5);
}

//@ scenario: casts_and_lengths
SCENARIO(casts_and_lengths) {
    Sum<long> sum = 5;
    const Sum<long> &fixed = sum;
    FORCE_STEAL;
    const_cast<long &>(fixed)++, const_cast<Sum<long> &>(fixed)++;
#pragma clang diagnostic ignored "-Wvla"
    char bytes[sum];
    CHECK(__builtin_bit_cast(unsigned long, sum) == 2 && sizeof bytes == 2);
    cilk_sync;
    CHECK_EQ(sum, 7);
}
