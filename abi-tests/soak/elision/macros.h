/* Defines the lowering's macros away. What is written with them then makes no call to the runtime,
 * and reads none of its variables. */
#undef CILK_FRAME
#undef CILK_SCOPED_FRAME
#undef CILK_SCOPE
#undef CILK_SPAWN
#undef CILK_SYNC
#undef CILK_LEAVE
#undef CILK_RETURN
#undef CILK_TASK
#undef CILK_SPAWNING_TASK
#undef CILK_LOOP
#undef CILK_FOR
#undef CILK_FOR_GRAIN
#undef CILK_REGISTER
#undef CILK_UNREGISTER
#undef CILK_VIEW

#define CILK_FRAME
#define CILK_SCOPED_FRAME
#define CILK_SCOPE
#define CILK_SPAWN(task, ...) task(__VA_ARGS__)
#define CILK_SYNC (void)0
#define CILK_LEAVE (void)0
#define CILK_RETURN(value) return value
#define CILK_TASK(name, ...) static __attribute__((unused)) void name(CILK_PARAMS(__VA_ARGS__))
#define CILK_SPAWNING_TASK CILK_TASK
#define CILK_LOOP(name, index, ...) CILK_TASK(name, (int64_t, index), __VA_ARGS__)
#define CILK_FOR(loop, begin, end, ...) CILK_FOR_GRAIN(loop, begin, end, 0, __VA_ARGS__)
#define CILK_FOR_GRAIN(loop, begin, end, grain, ...)                                               \
    for (int64_t index = ((void)grain, begin); index < end; index++)                               \
    loop(index, __VA_ARGS__)
#define CILK_REGISTER(key, identity, reduce) (void)(key)
#define CILK_UNREGISTER(key) (void)(key)
#define CILK_VIEW(key, identity, reduce) (key)
