// What cannot be done with a reducer in C++. Each scenario turns one mistake on, at a line of its own number.

//@ keywords: cc19
//@ compile only: -fsyntax-only
//@ scenario: NO_MISTAKE

void zero(void *), add(void *, void *);
using Sum = long cilk_reducer(zero, add);
Sum sum;

#line 1 "user.cpp"
//@ scenario: A_REDUCER_BASE
//@ refused: user.cpp:10: error: OpenCilk 4.0's reducer of a class derived from 'reducer_base' is not supported
#ifdef A_REDUCER_BASE
struct reducer_base {};
struct Bins : reducer_base {};
#line 10
Bins cilk_reducer bins;
#endif
//@ scenario: A_PARAMETER
//@ refused: user.cpp:20: error: a parameter that is a reducer is not supported
#ifdef A_PARAMETER
#line 20
void takes(Sum copy);
#endif
//@ scenario: A_QUALIFIED_VIEW
//@ refused: user.cpp:30: error: a reducer of a const or volatile type is not supported
#ifdef A_QUALIFIED_VIEW
#line 30
template <class T> struct Holder { T cilk_reducer(zero, add) member{}; }; Holder<const long> holder;
#endif
//@ scenario: BY_VALUE_TO_C
//@ refused: user.cpp:40: error: passing a struct that holds a reducer by value is not supported
#ifdef BY_VALUE_TO_C
struct Tally { Sum count; };
#line 40
extern "C" long total(Tally);
#endif
//@ scenario: BOUND_AND_COPIED_IN_ONE_PLACE
//@ refused: user.cpp:50: error: a template that passes a reducer on in one instantiation and copies it
#ifdef BOUND_AND_COPIED_IN_ONE_PLACE
#line 50
template <class F> void call(F f) { f(sum); }
void both() { call([](Sum &) {}), call([](auto) {}); }
#endif
//@ scenario: A_SPAWNING_TEMPLATE_WITH_A_RIVAL
//@ refused: user.cpp:60: error: passing a reducer to a template that has an overload for its view
#ifdef A_SPAWNING_TEMPLATE_WITH_A_RIVAL
template <class T> void count(T &total) { cilk_for (int i = 0; i < 9; i++) total++; }
void count(long &);
#line 60
void rivals() { count(sum); }
#endif
//@ scenario: A_SPAWNING_TEMPLATE_THAT_TAKES_ONLY_THE_VIEW
//@ refused: user.cpp:70: error: this use of a reducer is not supported
#ifdef A_SPAWNING_TEMPLATE_THAT_TAKES_ONLY_THE_VIEW
template <class T> void count(T &total, T step) { cilk_for (int i = 0; i < 9; i++) total += step; }
#line 70
void conflicts() { count(sum, 1L); }
#endif
//@ scenario: A_TYPE_IN_PARENTHESES
//@ refused: user.cpp:80: error: the reducer keyword is not supported after this type
#ifdef A_TYPE_IN_PARENTHESES
#line 80
void (*cilk_reducer(zero, add) pointer)();
#endif
//@ scenario: THE_HEADER_OF_THE_NEW_KINDS
//@ refused: reducer_base and reducer_callbacks are not supported
#ifdef THE_HEADER_OF_THE_NEW_KINDS
#include <cilk/reducer>
#endif
//@ scenario: A_MEMBER_TYPE_OF_THE_VIEW
//@ refused: user.cpp:90: error: this use of a reducer is not supported
#ifdef A_MEMBER_TYPE_OF_THE_VIEW
struct Count { typedef long type; };
Count cilk_reducer(zero, add) count;
#line 90
template <class T> long spawns(T &) { cilk_sync; return typename T::type(); }
long result = spawns(count);
#endif
//@ scenario: A_TEMPORARY_FOR_A_REDUCER_AND_FOR_A_VARIABLE
//@ refused: user.cpp:100: error: building a reducer from this is not supported here
#ifdef A_TEMPORARY_FOR_A_REDUCER_AND_FOR_A_VARIABLE
struct List { List *head, **tail = &head; };
#line 100
template <class T> void start() { T list = List(); }
void starts() { start<List>(), start<List cilk_reducer(zero, add)>(); }
#endif
//@ scenario: AN_OPERATOR_FOR_A_REDUCER
//@ refused: user.cpp:110: error: an operator that takes a reference to a reducer is not supported
#ifdef AN_OPERATOR_FOR_A_REDUCER
struct Log {} log;
void operator<<(Log &, Sum &);
#line 110
void logs() { log << sum; }
#endif
//@ scenario: A_REDUCER_IN_THE_BASE_OF_A_VIEW
//@ refused: user.cpp:120: error: a reducer whose view holds a reducer is not supported
#ifdef A_REDUCER_IN_THE_BASE_OF_A_VIEW
struct Tally { Sum count; };
struct Named : Tally {};
#line 120
Named cilk_reducer(zero, add) nested;
#endif
//@ scenario: A_JUMP_PAST_ONE
//@ refused: user.cpp:130: error: a jump past a variable that is or holds a reducer
#ifdef A_JUMP_PAST_ONE
#line 130
void jumps() { goto out; [[maybe_unused]] Sum local; out:; }
#endif
//@ scenario: A_TEMPORARY_ARGUMENT_FOR_A_REDUCER_AND_FOR_A_VARIABLE
//@ refused: user.cpp:140: error: building a reducer from this is not supported here
#ifdef A_TEMPORARY_ARGUMENT_FOR_A_REDUCER_AND_FOR_A_VARIABLE
struct Link { Link *own = this; };
struct Chain { Chain(Link) {} };
#line 140
template <class T> void start() { T chain((Link())); }
void starts() { start<Chain>(), start<Chain cilk_reducer(zero, add)>(); }
#endif
//@ scenario: A_TEMPORARY_IN_A_TEMPLATE_OF_A_LIBRARY
//@ refused: library.h:150: error: building a reducer from this is not supported here
#ifdef A_TEMPORARY_IN_A_TEMPLATE_OF_A_LIBRARY
#pragma clang diagnostic ignored "-Wgnu-line-marker"
struct Link { Link *own = this; };
# 150 "library.h" 3
template <class T> void start() { T link = Link(); }
# 151 "user.cpp"
void starts() { start<Link cilk_reducer(zero, add)>(); }
#endif
