/* What the programs of `language/generated` are made of. Each event goes into a hash that depends
 * on their order. With an argument, a program forces steals, and says how many. */
#ifndef SUPPORT_GENERATED_H
#define SUPPORT_GENERATED_H

#include <cilk/cilk.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HELPER static __attribute__((unused))
#define NOINLINE static __attribute__((noinline, unused))
#define ADD(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)

typedef unsigned long u64;

HELPER u64 mix(u64 a, u64 b) { return ((a ^ a >> 29) + b) * 0x9e3779b97f4a7c15 >> 3; }

HELPER long opaque(long value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

typedef struct {
    u64 value, scale;
} hash;

HELPER void empty(void *view) { ((hash *)view)->value = 0, ((hash *)view)->scale = 1; }

HELPER void join(void *left_view, void *right_view) {
    hash *left = (hash *)left_view, *right = (hash *)right_view;
    left->value = left->value * right->scale + right->value;
    left->scale *= right->scale;
}

HELPER void append(hash *to, u64 value) {
    hash one = {mix(value, 1), 0x100000001b3};
    join(to, &one);
}

static hash cilk_reducer(empty, join) events = {0, 1};

/* Programs give this name to other things. */
typedef u64 tally;

/* Code that the serial program may skip, because a child before it throws, is not loud. */
HELPER void note(int loud, u64 value) {
    if (loud)
        append(&events, value);
}

/* A child waits at a gate that only its parent's continuation opens. One is shut at a time, so that
 * some worker is free to steal. Gate 0 is always open. */
static int forces_steals, is_shut, gates_opened, uses_of_site[4096];

/* OpenCilk's steps record no handlers, so a thief may leave alone what is spawned inside one. */
#if defined __cplusplus && defined WITH_OPENCILK_STEPS
extern "C" void *__cxa_current_exception_type() noexcept;
#define MAY_BE_STOLEN (!__cxa_current_exception_type())
#else
#define MAY_BE_STOLEN 1
#endif

NOINLINE int shut_gate(int site) {
    if (!forces_steals || !MAY_BE_STOLEN || __atomic_exchange_n(&is_shut, 1, __ATOMIC_SEQ_CST))
        return 0;
    if (uses_of_site[site]++ < 2)
        return ADD(gates_opened, 0) + 1;
    ADD(is_shut, -1);
    return 0;
}

NOINLINE void open_gate(int gate) {
    if (gate) {
        ADD(gates_opened, 1);
        ADD(is_shut, -1);
        syscall(SYS_futex, &gates_opened, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0);
    }
}

/* It lingers, so that a parent which fails to sync gets ahead. */
NOINLINE void await_gate(int gate) {
    if (gate) {
        while (ADD(gates_opened, 0) < gate)
            syscall(SYS_futex, &gates_opened, FUTEX_WAIT_PRIVATE, gate - 1, 0, 0, 0);
        usleep(200);
    }
}

HELPER u64 leaf(int gate, int loud, u64 a, u64 b) {
    await_gate(gate);
    note(loud, a);
    return mix(a, b);
}

HELPER u64 pointed(int gate, int loud, const u64 *at) {
    await_gate(gate);
    return leaf(0, loud, *at, 2);
}

/* Adds to a reducer on both sides of a steal. */
#define SPREAD(reducer, value)                                                                     \
    int gate = shut_gate(4000 + value % 8);                                                        \
    cilk_spawn { await_gate(gate), append(&(reducer), value); }                                    \
    append(&(reducer), ~value);                                                                    \
    open_gate(gate)

HELPER void spread_by_pointer(hash cilk_reducer(empty, join) *to, u64 value) { SPREAD(*to, value); }

/* Passed and returned in memory. */
typedef struct {
    u64 first, middle[5], last;
} wide;

HELPER wide widen(int gate, int loud, u64 a, u64 b) {
    wide made = {leaf(gate, loud, a, b), {0}, b};
    return made;
}

HELPER u64 narrow(int gate, int loud, wide given) {
    await_gate(gate);
    return leaf(0, loud, given.first, given.last);
}

HELPER void fill(u64 *cells, u64 count, u64 value) {
    for (u64 i = 0; i < count; i++)
        cells[i] = value + i;
}

HELPER u64 fold(const u64 *cells, u64 count) {
    u64 all = count;
    for (u64 i = 0; i < count; i++)
        all = mix(all, cells[i]);
    return all;
}

/* Where children leave results. They are noted as the block ends, which is after its sync. */
typedef struct {
    u64 *cells;
    int used, loud;
} slots;

HELPER void report(slots *it) { note(it->loud, fold(it->cells, it->used)); }

#define SLOTS(name, count, loud)                                                                   \
    u64 name##_cells[count + 1] = {0};                                                             \
    slots name __attribute__((cleanup(report))) = {name##_cells, 0, loud}

static int objects_alive;

#ifdef __cplusplus
struct object {
    int loud;
    u64 value;
    object(int gate, int loud, u64 a, u64 b) : loud(loud), value(leaf(gate, loud, a, b)) { ADD(objects_alive, 1); }
    object(const object &) = delete;
    ~object() { note(loud, ~value), ADD(objects_alive, -1); }
    u64 operator()(int gate, u64 a) const { return await_gate(gate), mix(value, a); }
};

HELPER object make(int gate, int loud, u64 a, u64 b) { return object(gate, loud, a, b); }

HELPER u64 borrow(int gate, const object &it) { return it(gate, 1); }

/* Spoils its value as it dies. */
template <class T> struct temporary {
    T value;
    explicit temporary(T value) : value(value) { ADD(objects_alive, 1); }
    temporary(const temporary &) = delete;
    ~temporary() {
        __builtin_memset((void *)&value, 0x5a, sizeof value);
        __asm__ volatile("" : : "r"(this) : "memory");
        ADD(objects_alive, -1);
    }
    const T &get() const { return value; }
};

struct proxy {
    temporary<u64 *> place;
    explicit proxy(u64 *place) : place(place) {}
    void operator=(u64 value) const { *place.get() = value; }
};

template <class F, class... A> auto forward_to(F &&function, A &&...all) { return function(static_cast<A &&>(all)...); }

template <class T> void spread(T &to, u64 value) { SPREAD(to, value); }

struct spreader {
    template <class T> void operator()(T &to, u64 value) const { spread(to, value); }
};

struct error {
    u64 value;
    error(u64 value) : value(value) { ADD(objects_alive, 1); }
    error(const error &other) : error(other.value) {}
    ~error() { ADD(objects_alive, -1); }
};

HELPER u64 may_throw(int gate, const u64 &value) {
    await_gate(gate);
    return value % 4 ? throw error(value) : value;
}

HELPER object make_or_throw(int gate, u64 value) { return object(0, 0, may_throw(gate, value), 0); }

/* The standard library's would take longer to compile than the rest. */
struct iterator {
    long at;
    long operator*() const { return at; }
    long operator-(iterator other) const { return at - other.at; }
    iterator operator+(long step) const { return {at + step}; }
    iterator operator-(long step) const { return {at - step}; }
    iterator &operator+=(long step) { return at += step, *this; }
    iterator &operator-=(long step) { return at -= step, *this; }
    iterator &operator++() { return *this += 1; }
    iterator &operator--() { return *this -= 1; }
    iterator operator++(int) { return {at++}; }
    iterator operator--(int) { return {at--}; }
    bool operator<(iterator other) const { return at < other.at; }
    bool operator>(iterator other) const { return at > other.at; }
    bool operator<=(iterator other) const { return at <= other.at; }
    bool operator>=(iterator other) const { return at >= other.at; }
    bool operator!=(iterator other) const { return at != other.at; }
};

struct range {
    long first, last;
    iterator begin() const { return {first}; }
    iterator end() const { return {last}; }
};

/* The same numbers, but its iterators die with it. */
struct series {
    struct numbers { long at[20]; };
    temporary<numbers> all{numbers()};
    long count;
    series(long first, long last) : count(last - first) { fill((u64 *)all.value.at, count, first); }
    const long *begin() const { return all.value.at; }
    const long *end() const { return begin() + count; }
};
#endif

/* For loops over pointers. */
HELPER int ruler[256];

static void run(void);

int main(int argc, char **argv) {
    (void)argv;
    forces_steals = argc > 1;
    alarm(60);
    run();
    printf("%lx %lx, %d alive\n", events.value, events.scale, objects_alive);
    fprintf(stderr, "forced %d\n", gates_opened);
    return 0;
}

#endif
