/* Private to caracal/parallel.h: turns lists of (type, name) pairs into C.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_PARAMS_H
#define CARACAL_PARAMS_H

/* CARACAL_EACH(f, head, (a, b), (c, d)) is `f(a, b) f(c, d)`. The head is skipped: it lets the
 * list of pairs be empty in standard C. */
#define CARACAL_EACH(f, ...)                                                                       \
    CARACAL_PICK(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)(f, __VA_ARGS__)
#define CARACAL_PICK(head, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, n, ...)              \
    CARACAL_EACH_##n
#define CARACAL_EACH_0(f, head)
#define CARACAL_EACH_1(f, head, pair) f pair
#define CARACAL_EACH_2(f, head, pair, ...) f pair CARACAL_EACH_1(f, head, __VA_ARGS__)
#define CARACAL_EACH_3(f, head, pair, ...) f pair CARACAL_EACH_2(f, head, __VA_ARGS__)
#define CARACAL_EACH_4(f, head, pair, ...) f pair CARACAL_EACH_3(f, head, __VA_ARGS__)
#define CARACAL_EACH_5(f, head, pair, ...) f pair CARACAL_EACH_4(f, head, __VA_ARGS__)
#define CARACAL_EACH_6(f, head, pair, ...) f pair CARACAL_EACH_5(f, head, __VA_ARGS__)
#define CARACAL_EACH_7(f, head, pair, ...) f pair CARACAL_EACH_6(f, head, __VA_ARGS__)
#define CARACAL_EACH_8(f, head, pair, ...) f pair CARACAL_EACH_7(f, head, __VA_ARGS__)
#define CARACAL_EACH_9(f, head, pair, ...) f pair CARACAL_EACH_8(f, head, __VA_ARGS__)
#define CARACAL_EACH_10(f, head, pair, ...) f pair CARACAL_EACH_9(f, head, __VA_ARGS__)
#define CARACAL_EACH_11(f, head, pair, ...) f pair CARACAL_EACH_10(f, head, __VA_ARGS__)
#define CARACAL_EACH_12(f, head, pair, ...) f pair CARACAL_EACH_11(f, head, __VA_ARGS__)

/* Each of these takes a head and pairs. All but the last bring a leading comma. */
#define CARACAL_PARAMS(...) CARACAL_EACH(CARACAL_AS_PARAM, __VA_ARGS__)
#define CARACAL_NAMES(...) CARACAL_EACH(CARACAL_AS_NAME, __VA_ARGS__)
#define CARACAL_UNPACKED(...) CARACAL_EACH(CARACAL_AS_UNPACKED, __VA_ARGS__)
#define CARACAL_FIELDS(...) char caracal_not_empty; CARACAL_EACH(CARACAL_AS_FIELD, __VA_ARGS__)

#define CARACAL_AS_PARAM(type, name) , __typeof__(type) name
#define CARACAL_AS_NAME(type, name) , name
#define CARACAL_AS_UNPACKED(type, name) , caracal_pack.name
#define CARACAL_AS_FIELD(type, name) __typeof__(type) name;

#define CARACAL_HEAD(...) CARACAL_HEAD_OF(__VA_ARGS__, ~)
#define CARACAL_HEAD_OF(head, ...) head
#define CARACAL_JOIN(a, b) CARACAL_PASTE(a, b)
#define CARACAL_PASTE(a, b) a##b

/* CARACAL_PART(_x, name, ...) is `name_x`, one of the definitions behind a task or a loop. */
#define CARACAL_PART(suffix, ...) CARACAL_JOIN(CARACAL_HEAD(__VA_ARGS__), suffix)

#endif
