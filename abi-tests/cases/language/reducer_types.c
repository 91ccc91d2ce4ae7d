/* In C a reducer is known by its type, however that is reached, and each in a variable is registered. */
#include "language.h"

//@ keywords: cc16-O0 cc19-O2
//@ forces steals

static void zero(void *view) { *(long *)view = 0; }
static void add(void *left, void *right) { *(long *)left += *(long *)right; }
typedef long cilk_reducer(zero, add) sum;

/* The reducer holds 5. A thief sees a view of its own, which the sync adds in. */
#define CHECK_REDUCER(reducer)                                                                     \
    FORCE_STEAL;                                                                                   \
    CHECK_EQ(reducer, 0);                                                                          \
    (reducer) += 2;                                                                                \
    cilk_sync;                                                                                     \
    CHECK_EQ(reducer, 7);                                                                          \
    (reducer) = 5

#define CHECK_PLAIN(variable)                                                                      \
    FORCE_STEAL;                                                                                   \
    CHECK_EQ(variable, 5);                                                                         \
    cilk_sync

NOINLINE int hides_the_typedef(void) {
    typedef int sum;
    sum plain = 5;
    CHECK_PLAIN(plain);
    return plain;
}

//@ scenario: names_and_typeof
SCENARIO(names_and_typeof) {
    sum named = hides_the_typedef();
    CHECK_REDUCER(named);
    __typeof__(named + 0) cilk_reducer(zero, add) over_typeof = 5;
    CHECK_REDUCER(over_typeof);
    __typeof__(named) like = 5;
    CHECK_REDUCER(like);
    __typeof__(sum *) pointer = __builtin_addressof(named);
    CHECK_REDUCER(*pointer);
    __auto_type key = __builtin_addressof(named);
    CHECK_REDUCER(*key);
    __auto_type copy = named;
    CHECK_PLAIN(copy);
    __auto_type view = &named;
    CHECK_PLAIN(*view);
    {
        long named = 5;
        CHECK_PLAIN(named);
    }
}

static sum global = 5, pair[2] = {5, 5};
static sum *find(void) { return __builtin_addressof(global); }

//@ scenario: operators_lead_to_it
SCENARIO(operators_lead_to_it) {
    sum *(*finder)(void) = find, *first = pair, *none = NULL;
    void *erased = first;
    CHECK_REDUCER(*finder());
    CHECK_REDUCER(*(*finder)());
    CHECK_REDUCER(1 [pair]);
    CHECK_REDUCER(*(first + 1));
    CHECK_REDUCER(*(none ? NULL : first));
    CHECK_REDUCER(*(none ?: first));
    CHECK_REDUCER(*(sum *)erased);
    CHECK_REDUCER(*((void)0, none = first));
    CHECK_REDUCER(*({ first; }));
    CHECK_REDUCER(_Generic(0, int: global, default: erased));
    CHECK_REDUCER(*_Generic(0, int: first, default: 0));
    CHECK_REDUCER(*__builtin_choose_expr(1, pair, 0));
    CHECK_REDUCER(*__atomic_load_n(&first, __ATOMIC_RELAXED));
    CHECK_PLAIN(*(long *)erased);
}

struct tally {
    char name;
    struct {
        sum counts[2];
    } rows[2];
    struct {
        sum unnamed;
    };
};

NOINLINE void takes_a_copy(struct tally copy) { CHECK_REDUCER(copy.rows[1].counts[1]); }

//@ scenario: members_are_registered
SCENARIO(members_are_registered) {
    int length = 3;
    /* In this strand a reducer that is not registered would start from nothing. */
    FORCE_STEAL;
    struct tally t = {'t', {{{1, 2}}, {{3, 5}}}, {4}}, *p = &t;
    CHECK(t.rows[0].counts[1] == 2 && p->rows[1].counts[0] == 3 && t.unnamed == 4);
    takes_a_copy(t);
    sum a = 5, b = a, many[length];
    many[2] = b;
    for (sum i = 5; i; i = 0)
        many[1] = i;
    cilk_sync;
    CHECK(many[1] == 5 && many[2] == 5);
}

static void clear(long (*view)[2]) { (*view)[0] = (*view)[1] = 0; }
static void add_both(long (*left)[2], long (*right)[2]) {
    (*left)[0] += (*right)[0], (*left)[1] += (*right)[1];
}
void (*chosen_zero)(void *) = zero;

//@ scenario: kinds_of_view_and_of_callback
SCENARIO(kinds_of_view_and_of_callback) {
    typedef long two[2];
    two cilk_reducer(clear, add_both) array = {5, 5};
    CHECK_REDUCER(array[1]);
    struct {
        long n;
    } cilk_reducer(chosen_zero, &add) defined_here = {5};
    CHECK_REDUCER(defined_here.n);
    long cilk_reducer(_Generic(0L, long: zero), add) selected = cilk_spawn labs(-5);
    cilk_sync;
    CHECK_REDUCER(selected);
    FORCE_STEAL;
    static sum lasting = 5;
    lasting += 2;
    cilk_sync;
    CHECK_EQ(lasting, 7);
}

struct counts {
    sum one, many[2];
};
static struct counts new_counts(void) { return (struct counts){3, {4, 5}}; }

//@ scenario: a_returned_struct_has_no_views
SCENARIO(a_returned_struct_has_no_views) {
    FORCE_STEAL;
    CHECK(new_counts().one == 3 && new_counts().many[1] == 5);
}

//@ scenario: one_in_a_union
SCENARIO(one_in_a_union) {
    FORCE_STEAL;
    union {
        double ratio;
        sum count;
    } either = {.count = 5};
    cilk_scope { CHECK_REDUCER(either.count); }
}

static long peek(long _Hyperobject *total) { return *total; }

//@ scenario: no_callbacks_in_one_strand
SCENARIO(no_callbacks_in_one_strand) {
    FORCE_STEAL;
    long _Hyperobject bare = 3, cilk_reducer(0, 0) null = 4;
    CHECK_EQ(peek(__builtin_addressof(bare)) + null, 7);
}

//@ scenario: no_callbacks_in_two
//@ signal: SIGABRT
//@ stderr contains: caracal: a reducer with no callbacks was used in parallel
SCENARIO(no_callbacks_in_two) {
    long _Hyperobject bare = 3;
    FORCE_STEAL;
    bare++;
}
