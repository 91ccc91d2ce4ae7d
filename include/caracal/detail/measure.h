/* Private: how code that is built to measure its work and span tells the library of its spawns.
 * docs/work-span.md is the manual. Without CARACAL_CILKSCALE, none of it leaves any code.
 *
 * `caracal cc -fcilktool=` puts this before every file, so it suits every dialect and includes nothing.
 *
 * SPDX-License-Identifier: MIT */
#if !defined(CARACAL_MEASURE_H) && !defined(__ASSEMBLER__)
#define CARACAL_MEASURE_H

#if defined(CARACAL_CILKSCALE) && defined(CARACAL_CILKSCALE_BENCHMARK)
#error "define only one of CARACAL_CILKSCALE and CARACAL_CILKSCALE_BENCHMARK"
#elif defined(CARACAL_CILKSCALE) && defined(__cilk) && !defined(__cilkscale__)
#error "with a Cilk compiler, use -fcilktool=cilkscale in place of -DCARACAL_CILKSCALE"
#endif

#if defined(CARACAL_CILKSCALE) || defined(CARACAL_CILKSCALE_BENCHMARK)
#define CARACAL_HAS_METER
#define CARACAL_METER extern __attribute__((__visibility__("default"), __nothrow__))

#ifdef __cplusplus
extern "C" {
#endif

/* Set before `main`, unless `caracal scale` wants the program to run as usual. */
extern __attribute__((__visibility__("default"))) unsigned char caracal_rt_is_measuring;

CARACAL_METER void caracal_rt_measure_start(int, const char *);

/* The first argument is a frame. `site` gives the file and line of its next spawn, and takes null for
 * the innermost. `spawn` and `return` go around the child. */
CARACAL_METER void caracal_rt_measure_site(void *, const char *, unsigned);
CARACAL_METER void caracal_rt_measure_spawn(void *);
CARACAL_METER void caracal_rt_measure_return(void *);
CARACAL_METER void caracal_rt_measure_sync(void *);
/* A loop, or with 1 an `invoke`. It has a local in place of a frame, and ends with a sync. */
CARACAL_METER void caracal_rt_measure_loop(void *, const char *, unsigned, int);

#ifdef __cplusplus
}
#endif

static __attribute__((__constructor__(101))) void caracal_start_measuring(void) {
#ifdef CARACAL_CILKSCALE
    caracal_rt_measure_start(0, "CILKSCALE_OUT");
#else
    caracal_rt_measure_start(1, "CILKSCALE_OUT");
#endif
}
#endif

#ifdef CARACAL_CILKSCALE

#define CARACAL_IS_MEASURING __builtin_expect(caracal_rt_is_measuring, 0)
#define CARACAL_MEASURE(event, frame)                                                              \
    (CARACAL_IS_MEASURING ? caracal_rt_measure_##event(frame) : (void)0)
/* Goes before an expression that spawns. */
#define CARACAL_MEASURE_SITE(frame)                                                                \
    (CARACAL_IS_MEASURING ? caracal_rt_measure_site(frame, __FILE__, __LINE__) : (void)0),
#define CARACAL_MEASURE_LOOP(call)                                                                 \
    __extension__({                                                                                \
        char caracal_measured __attribute__((__cleanup__(caracal_end_measured_loop)));             \
        if (CARACAL_IS_MEASURING)                                                                  \
            caracal_rt_measure_loop(&caracal_measured, __FILE__, __LINE__, 0);                     \
        call;                                                                                      \
    })
/* A measured loop is cut as for the largest machine in the prediction, whatever this one is. */
#define CARACAL_LOOP_WORKERS(workers) (CARACAL_IS_MEASURING ? 256u : (workers))

static __inline__ __attribute__((__always_inline__, __unused__)) void
caracal_end_measured_loop(char *caracal_key) {
    CARACAL_MEASURE(sync, caracal_key);
}

#else

#define CARACAL_IS_MEASURING 0
#define CARACAL_MEASURE(event, frame) (void)0
#define CARACAL_MEASURE_SITE(frame)
#define CARACAL_MEASURE_LOOP(call) call
#define CARACAL_LOOP_WORKERS(workers) (workers)

#endif

#endif
