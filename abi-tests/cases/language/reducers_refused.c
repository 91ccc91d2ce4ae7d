/* What cannot be done with a reducer. Each scenario turns one mistake on, at a line of its own number. */

//@ keywords: cc19
//@ compile only: -fsyntax-only -Wno-unused -Wno-unused-parameter
//@ scenario: NO_MISTAKE

void zero(void *), add(void *, void *);
struct tally {
    long cilk_reducer(zero, add) count;
};

#line 1 "user.c"
//@ scenario: SWAPPED_CALLBACKS
//@ refused: user.c:10: error: these callbacks are not supported
#ifdef SWAPPED_CALLBACKS
#line 10
long cilk_reducer(add, zero) swapped;
#endif
//@ scenario: A_LOCAL_CALLBACK
//@ refused: user.c:20: error: a callback that is declared in a function is not supported
#ifdef A_LOCAL_CALLBACK
#line 20
void hides(void (*zero)(void *)) { long cilk_reducer(zero, add) sum = 0; }
#endif
//@ scenario: A_REDUCER_IN_A_REDUCER
//@ refused: user.c:30: error: a reducer whose view holds a reducer is not supported
#ifdef A_REDUCER_IN_A_REDUCER
#line 30
struct tally cilk_reducer(zero, add) nested;
#endif
//@ scenario: A_QUALIFIED_VIEW
//@ refused: user.c:40: error: a reducer of a const or volatile type is not supported
#ifdef A_QUALIFIED_VIEW
#line 40
const long cilk_reducer(zero, add) fixed = 0;
#endif
//@ scenario: A_STRUCT_ASSIGNED
//@ refused: user.c:50: error: assigning a struct that holds a reducer is not supported
#ifdef A_STRUCT_ASSIGNED
#line 50
void copy(struct tally *to, struct tally *from) { *to = *from; }
#endif
//@ scenario: A_JUMP_PAST_ONE
//@ refused: user.c:60: error: a jump past the declaration of 'local'
#ifdef A_JUMP_PAST_ONE
#line 60
void jumps(void) { goto out; struct tally local; out:; }
#endif
//@ scenario: A_SECOND_DECLARATOR_IN_A_LOOP
//@ refused: user.c:70: error: declaring more beside a reducer is not supported
#ifdef A_SECOND_DECLARATOR_IN_A_LOOP
#line 70
void loops(void) { for (long cilk_reducer(zero, add) sum = 0, i = 0; i < 9; i++) sum++; }
#endif
//@ scenario: ONE_ARGUMENT
//@ refused: user.c:80: error: OpenCilk 4.0's reducer with one 'reducer_callbacks' argument is not supported
#ifdef ONE_ARGUMENT
#line 80
long cilk_reducer(zero) one;
#endif
//@ scenario: A_PLAIN_DECLARATION_OF_ONE
//@ refused: user.c:90: error: declaring a variable again with other reducers in its type
#ifdef A_PLAIN_DECLARATION_OF_ONE
extern long total;
#line 90
long cilk_reducer(zero, add) total;
#endif
//@ scenario: TWO_IN_A_UNION
//@ refused: user.c:100: error: reducers in two members of a union are not supported
#ifdef TWO_IN_A_UNION
#line 100
union { struct tally first, second; } either;
#endif
