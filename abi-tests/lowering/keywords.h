/* The same macros as the real keywords, for an OpenCilk compiler. */
#ifndef LOWERING_KEYWORDS_H
#define LOWERING_KEYWORDS_H

CILK_EXTERN void *__cilkrts_reducer_lookup(void *key, size_t size, void *identity, void *reduce);

#define CILK_TASK(name, ...) CILK_INLINE void name(CILK_PARAMS(__VA_ARGS__))
#define CILK_SPAWNING_TASK CILK_TASK
#define CILK_FRAME ((void)0)
#define CILK_SCOPED_FRAME ((void)0)
#define CILK_SPAWN(task, ...) _Cilk_spawn task(__VA_ARGS__)
#define CILK_SYNC _Cilk_sync
#define CILK_LEAVE ((void)0)
#define CILK_RETURN(...) return __VA_ARGS__
#define CILK_SCOPE _Cilk_scope

#define CILK_LOOP(name, index, ...) CILK_TASK(name, (int64_t, index)__VA_OPT__(, ) __VA_ARGS__)
#define CILK_PRAGMA(text) _Pragma(#text)
#define CILK_FOR(loop, begin, end, ...)                                                            \
    _Cilk_for(int64_t cilk_index = (begin); cilk_index < (int64_t)(end); ++cilk_index)             \
        loop(cilk_index __VA_OPT__(, ) __VA_ARGS__)
#define CILK_FOR_GRAIN(loop, begin, end, grain, ...)                                               \
    CILK_PRAGMA(cilk grainsize grain) CILK_FOR(loop, begin, end, __VA_ARGS__)

#endif
