/* Turns a list of (type, name) pairs into declarations, arguments or statements. */
#ifndef LOWERING_PARAMS_H
#define LOWERING_PARAMS_H

#define CILK_PARAMS(...) __VA_OPT__(CILK_MAP(CILK_PARAM, __VA_ARGS__))
#define CILK_ARGS(...) __VA_OPT__(CILK_MAP(CILK_ARG, __VA_ARGS__))
#define CILK_PARAM(type, name) __attribute__((unused)) type name
#define CILK_ARG(type, name) name

/* CILK_MAP(f, (a, b), (c, d)) is f(a, b), f(c, d). */
#define CILK_MAP(f, ...)                                                                           \
    CILK_MAP_PICK(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, __VA_ARGS__)
#define CILK_MAP_PICK(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) CILK_MAP_##count
#define CILK_MAP_1(f, pair) f pair
#define CILK_MAP_2(f, pair, ...) f pair, CILK_MAP_1(f, __VA_ARGS__)
#define CILK_MAP_3(f, pair, ...) f pair, CILK_MAP_2(f, __VA_ARGS__)
#define CILK_MAP_4(f, pair, ...) f pair, CILK_MAP_3(f, __VA_ARGS__)
#define CILK_MAP_5(f, pair, ...) f pair, CILK_MAP_4(f, __VA_ARGS__)
#define CILK_MAP_6(f, pair, ...) f pair, CILK_MAP_5(f, __VA_ARGS__)
#define CILK_MAP_7(f, pair, ...) f pair, CILK_MAP_6(f, __VA_ARGS__)
#define CILK_MAP_8(f, pair, ...) f pair, CILK_MAP_7(f, __VA_ARGS__)
#define CILK_MAP_9(f, pair, ...) f pair, CILK_MAP_8(f, __VA_ARGS__)
#define CILK_MAP_10(f, pair, ...) f pair, CILK_MAP_9(f, __VA_ARGS__)
#define CILK_MAP_11(f, pair, ...) f pair, CILK_MAP_10(f, __VA_ARGS__)
#define CILK_MAP_12(f, pair, ...) f pair, CILK_MAP_11(f, __VA_ARGS__)

#endif
