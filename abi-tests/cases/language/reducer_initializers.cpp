// A reducer's initializer means what it would for a variable of the view's type, and a template
// that could tell a reducer from its view gets the reducer.
#include <coroutine>
#include <initializer_list>
#include <new>

#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ cflags: -std=c++20
//@ forces steals

template <class T> void make(void *view) { new (view) T(); }
template <class T> void merge(void *left, void *right) { ((T *)left)->total += ((T *)right)->total; }
template <class T> using Reducer = T cilk_reducer(make<T>, merge<T>);

struct Bag {
    long total = 0;
    Bag() {}
    Bag(int count, int each) : total(count * each) {}
    Bag(std::initializer_list<long> all) {
        for (long each : all)
            total += each;
    }
};
struct Plain {
    void *head;
    long pair[2];
    long total;
};

template <class T> long listed_in_template() {
    Reducer<T> listed{3, 4};
    return listed.total;
}
struct Chosen {
    long total = 0;
    Chosen() {}
    explicit Chosen(int) : total(1) {}
    Chosen(long) : total(2) {}
};

//@ scenario: braces
SCENARIO(braces) {
    Reducer<Bag> listed{3, 4}, assigned = {5, 6}, called(3, 4);
    Reducer<Plain> null = {NULL, {1, 2}, 3}, nested = {&null, {4, 5}, 6};
    CHECK(listed.total == 7 && assigned.total == 11 && called.total == 12);
    Reducer<Chosen> implicit = 0, direct(0);
    CHECK(implicit.total == 2 && direct.total == 1 && listed_in_template<Bag>() == 7);
    CHECK(!null.head && null.total == 3 && nested.pair[1] == 5);
    FORCE_STEAL;
    CHECK(listed.total++ == 0);
    cilk_sync;
    CHECK_EQ(listed.total, 8);
}

template <class T> struct Inward {
    T total = 0, *own = &total;
};
struct Fixed {
    long total;
    Fixed(long start = 0) : total(start) {}
    Fixed(Fixed &&) = delete;
};
static Reducer<Inward<long>> global = Inward<long>();

static Reducer<Inward<long>> globals[2] = {Inward<long>(), Inward<long>{1}};

#define STAYS(inward) ((inward).own == &(inward).total)

template <class T> bool stays_in_template() {
    Reducer<Inward<T>> inward = Inward<T>{2};
    return STAYS(inward);
}
struct Outer {
    Inward<long> inner;
    long total;
};
template <class T> struct Members {
    T defaulted = Inward<long>(), given;
    Members(long given) : given(Inward<long>{given}) {}
};
// A move does no harm to this class, so the text can serve a reducer and a plain variable.
template <class T> long starts_either() {
    T either = Bag(2, 3);
    return either.total;
}

//@ scenario: temporaries_are_built_in_place
SCENARIO(temporaries_are_built_in_place) {
    long start = 5;
    CHECK(STAYS(global) && STAYS(globals[1]));
    FORCE_STEAL;
    using Own = Reducer<Inward<long>>;
    Own assigned = Inward<long>(), called(Inward<long>{start}), braced{Inward<long>()};
    Own designated = {.total = 3}, *made = new Own(Inward<long>{4});
    CHECK(STAYS(assigned) && STAYS(called) && STAYS(braced) && STAYS(designated) && STAYS(*made));
    delete made;
    Reducer<Outer> outer{Inward<long>(), 1};
    CHECK(STAYS(outer.inner) && sizeof(Own(Inward<long>{})) == sizeof(Own));
    Members<Own> members(6);
    CHECK(STAYS(members.defaulted) && STAYS(members.given) && members.given.total == 6);
    Reducer<Fixed> fixed = Fixed(start), second(Fixed{called.total + 1});
    CHECK(stays_in_template<int>() && fixed.total == 5 && second.total == 6);
    CHECK(starts_either<Bag>() == 6 && starts_either<Reducer<Bag>>() == 6);
    cilk_sync;
}

struct Later {
    struct promise_type {
        Later get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};
template <class T> Later add_later(T &bag) {
    bag.total++;
    co_return;
}

//@ scenario: a_coroutine_keeps_the_reducer
SCENARIO(a_coroutine_keeps_the_reducer) {
    Reducer<Bag> bag(2, 3);
    Later later = add_later(bag);
    FORCE_STEAL;
    later.handle.resume();
    CHECK_EQ(bag.total, 1);
    cilk_sync;
    CHECK_EQ(bag.total, 7);
}

template <class T> struct Box {
    T own = Bag(2, 3);
};
template <class T> Box<T> box_like(T &) { return {}; }
template <class T> void *new_like(T &) { return new T(2, 3); }
struct Thief {
    template <class T> void operator()(T &bag) const {
        FORCE_STEAL;
        CHECK_EQ(bag.total, 0);
    }
};
template <class T> void pass_to_lambda() {
    Reducer<T> bag(2, 3);
    [](auto &same) {
        FORCE_STEAL;
        CHECK_EQ(same.total, 0);
    }(bag);
}

//@ scenario: a_template_hands_the_type_on
SCENARIO(a_template_hands_the_type_on) {
    Reducer<Bag> bag(2, 3);
    auto box = box_like(bag);
    auto *made = (Reducer<Bag> *)new_like(bag);
    Thief().operator()(bag);
    pass_to_lambda<Bag>();
    FORCE_STEAL;
    CHECK(box.own.total == 0 && made->total == 0);
    cilk_sync;
    delete made;
}
