/* Measures the work and span of part of a program. Build with -fcilktool=cilkscale, or under gcc
 * and clang with -DCARACAL_CILKSCALE; otherwise every measurement is zero and nothing is printed.
 * With OpenCilk's compiler, these functions are its library's. docs/work-span.md is the manual.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_CILKSCALE_H
#define CARACAL_CILK_CILKSCALE_H

#include <stddef.h>
#include <stdint.h>

#include "../caracal/detail/measure.h"

#ifdef __cplusplus
#include <fstream>
#include <iostream>
#define CARACAL_WSP_NOTHROW noexcept
#else
#define CARACAL_WSP_NOTHROW
#endif

typedef int64_t raw_duration_t;

/* `bspan` is the burdened span, which includes an allowance for steals. */
typedef struct wsp_t {
    raw_duration_t work, span, bspan;
} wsp_t;

#ifdef __cplusplus
extern "C" {
#endif

static __inline__ wsp_t wsp_zero(void) CARACAL_WSP_NOTHROW {
    wsp_t nothing = {0, 0, 0};
    return nothing;
}

#ifdef CARACAL_HAS_METER
CARACAL_METER wsp_t caracal_rt_measure_read(void);
CARACAL_METER void caracal_rt_measure_dump(wsp_t measured, const char *tag);
CARACAL_METER size_t caracal_rt_measure_text(wsp_t measured, char *text, size_t room);

static __inline__ wsp_t wsp_getworkspan(void) CARACAL_WSP_NOTHROW { return caracal_rt_measure_read(); }

static __inline__ wsp_t wsp_add(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW {
    left.work += right.work;
    left.span += right.span;
    left.bspan += right.bspan;
    return left;
}

static __inline__ wsp_t wsp_sub(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW {
    left.work -= right.work;
    left.span -= right.span;
    left.bspan -= right.bspan;
    return left;
}

static __inline__ void wsp_dump(wsp_t measured, const char *tag) { caracal_rt_measure_dump(measured, tag); }
#elif defined(__cilkscale__)
wsp_t wsp_getworkspan(void) CARACAL_WSP_NOTHROW;
wsp_t wsp_add(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW;
wsp_t wsp_sub(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW;
void wsp_dump(wsp_t measured, const char *tag);
#else
static __inline__ wsp_t wsp_getworkspan(void) CARACAL_WSP_NOTHROW { return wsp_zero(); }

static __inline__ wsp_t wsp_add(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW {
    return (void)left, (void)right, wsp_zero();
}

static __inline__ wsp_t wsp_sub(wsp_t left, wsp_t right) CARACAL_WSP_NOTHROW {
    return (void)left, (void)right, wsp_zero();
}

static __inline__ void wsp_dump(wsp_t measured, const char *tag) { (void)measured, (void)tag; }
#endif

#ifdef __cplusplus
}

#ifdef CARACAL_HAS_METER
static inline wsp_t &operator+=(wsp_t &left, const wsp_t &right) noexcept { return left = wsp_add(left, right); }
static inline wsp_t &operator-=(wsp_t &left, const wsp_t &right) noexcept { return left = wsp_sub(left, right); }

static inline std::ostream &operator<<(std::ostream &stream, const wsp_t &measured) {
    char text[160];
    return stream.write(text, static_cast<std::streamsize>(caracal_rt_measure_text(measured, text, sizeof text)));
}

static inline std::ofstream &operator<<(std::ofstream &stream, const wsp_t &measured) {
    static_cast<std::ostream &>(stream) << measured;
    return stream;
}
#elif defined(__cilkscale__)
wsp_t &operator+=(wsp_t &left, const wsp_t &right) noexcept;
wsp_t &operator-=(wsp_t &left, const wsp_t &right) noexcept;
std::ostream &operator<<(std::ostream &stream, const wsp_t &measured);
std::ofstream &operator<<(std::ofstream &stream, const wsp_t &measured);
#else
/* Static, so that they never stand in for the tool's in a file that was built with it. */
static inline wsp_t &operator+=(wsp_t &left, const wsp_t &) noexcept { return left; }
static inline wsp_t &operator-=(wsp_t &left, const wsp_t &) noexcept { return left; }
static inline std::ostream &operator<<(std::ostream &stream, const wsp_t &) { return stream; }
static inline std::ofstream &operator<<(std::ofstream &stream, const wsp_t &) { return stream; }
#endif

static inline wsp_t operator+(wsp_t left, const wsp_t &right) noexcept { return left += right; }
static inline wsp_t operator-(wsp_t left, const wsp_t &right) noexcept { return left -= right; }
#endif

#undef CARACAL_WSP_NOTHROW

#endif
