/* Private: the hooks of the race detector, libcaracal-cilksan.so. docs/race-detector-design.md says
 * how it works.
 *
 * Checked code runs serially, with no scheduler: a spawn is a call between two hooks. The compiler's
 * instrumentation for ThreadSanitizer tells the detector of accesses and calls.
 *
 * No hook throws. A report takes its source line from a hook's return address, so inline the code
 * that calls one, and never call one last in a function that the sanitizer leaves out.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_DETECTOR_H
#define CARACAL_DETECTOR_H

#include <stddef.h>
#include <stdint.h>

#define CARACAL_HOOK extern __attribute__((visibility("default"), nothrow))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Spawns, loops and syncs ---- */

/* One for each set of children that a sync waits for: a function's, a scope's or a loop's. It starts
 * as zero, and is zero again after each sync. Only the detector writes it after that. */
struct caracal_race_scope {
    uint32_t open;
};

/* What runs from here on is a child of `scope`. Call it once the arguments have been evaluated and
 * copied out of the parent's frame. The child's variables must be in a frame below its parent's,
 * so the function that has them must not be inlined into the parent. */
CARACAL_HOOK void caracal_race_spawn(struct caracal_race_scope *scope);

/* The child has returned or thrown, and what runs from here on is parallel with it until the sync.
 * The stack below `stack` is dead, and may be used again. Null stands for the caller's stack pointer,
 * which suits a call from the parent. Does nothing if no child of `scope` is running. */
CARACAL_HOOK void caracal_race_return(struct caracal_race_scope *scope, const void *stack);

/* A return with a null `stack`, and then a spawn. A loop calls it before each iteration, whatever the
 * grain, and runs the iteration in a function that is not inlined. Reports show `index`. */
CARACAL_HOOK void caracal_race_iteration(struct caracal_race_scope *scope, int64_t index);

/* At the start of an iteration: reports show this index instead. */
CARACAL_HOOK void caracal_race_name_iteration(int64_t index);
CARACAL_HOOK void caracal_race_name_unsigned_iteration(uint64_t index);

/* A return with a null `stack`, and then the sync, which also ends every scope that was opened within
 * this one. It must be called on every way out, by an exception too, and before the parent's handlers
 * and destructors run. Does nothing if `open` is zero, so the caller may test that first. */
CARACAL_HOOK void caracal_race_sync(struct caracal_race_scope *scope);

/* ---- Reducers. These stand for the runtime's calls, and a lookup must not be moved or merged. ---- */

CARACAL_HOOK void *caracal_race_view(void *key, size_t size, void (*identity)(void *),
                                     void (*reduce)(void *, void *));
CARACAL_HOOK void caracal_race_register(void *key, size_t size, void (*identity)(void *),
                                        void (*reduce)(void *, void *));
/* For both caracal_rt_close and __cilkrts_reducer_unregister. Leaves the value in the key. */
CARACAL_HOOK void caracal_race_close(void *key);

/* ---- Memory ---- */

/* Accesses that the sanitizer's pass leaves out, of any size and alignment. */
CARACAL_HOOK void caracal_race_read(const void *address, size_t size);
CARACAL_HOOK void caracal_race_write(const void *address, size_t size);

/* `count` such accesses, each `stride` bytes after the one before. */
CARACAL_HOOK void caracal_race_read_strided(const void *address, size_t size, ptrdiff_t stride, size_t count);
CARACAL_HOOK void caracal_race_write_strided(const void *address, size_t size, ptrdiff_t stride, size_t count);

/* The bytes are a new object, so no earlier access can race with a later one. */
CARACAL_HOOK void caracal_race_forget(const void *address, size_t size);

/* ---- What goes unchecked ---- */

/* From a constructor of each checked file: the symbols of the functions that it defines for other files.
 * Each ends in a zero byte, and an empty one ends the list. `copies` has an entry for each: null, or its
 * address if the linker may have taken another file's definition. */
CARACAL_HOOK void caracal_race_define(const char *symbols, const void *const *copies);

/* The two words before each checked function. */
#define CARACAL_RACE_SIGNATURE 0x216c616361726163

/* In writable memory, for a function that a file calls and whose definition may be another file's. */
struct caracal_race_callee {
    const char *symbol;
    uint32_t has_memory; /* whether the call passes a pointer, other than null or to a constant */
    uint32_t progress;   /* starts as zero, and is the detector's */
};

/* Before a call. The summary names the function if the call could race, unless a checked file defines it,
 * the detector has a model of it, or it is a standard library's and has no memory. */
CARACAL_HOOK void caracal_race_call(struct caracal_race_callee *callee);

/* The same for a call through a pointer. */
CARACAL_HOOK void caracal_race_call_through(const void *function, uint32_t has_memory);

/* Before an access that cannot be checked. If it could race, the summary names `what` and the line.
 * `what` is a constant noun phrase, such as "inline assembly". */
CARACAL_HOOK void caracal_race_unchecked(const char *what);

/* From a constructor: the summary lists `what` as unchecked, once, however many files say so. */
CARACAL_HOOK void caracal_race_never_checked(const char *what);

#ifdef __cplusplus
}
#endif

#endif
