/* The arena that stands in for a frame's dynamic allocas. It is part of steps.h.
 *
 * Arrays are taken in turn from a buffer beside the frame, and then from chunks on the heap. A child may
 * go on using an array whose block has ended. So no bytes are used again while a child runs, and a chunk
 * lasts until the arena and the children that were spawned in its time have all done with it. */

#ifndef FORGET
#define FORGET(start, end) (void)0
#endif

struct chunk {
    struct chunk *previous;
    char *end;
    /* The arena if this is its last chunk, the chunks that follow it, and children. */
    size_t holders;
    char bytes[];
};

struct arena {
    struct frame frame;
    char *next, *end;
    struct chunk *chunk;
    _Alignas(16) char first[2048];
};

/* Keeps the type in the IR, where tools/compiler names it. */
struct arena caracal_arena_shape;

STEP void __caracal_step_open_arena(struct arena *arena) {
    arena->next = arena->first;
    arena->end = arena->first + sizeof arena->first;
    arena->chunk = NULL;
}

static __attribute__((cold, noinline, nothrow)) void grow(struct arena *arena, size_t needed) {
    size_t size = needed < 4000 ? 4000 : needed;
    struct chunk *chunk = size < SIZE_MAX / 2 ? malloc(sizeof *chunk + size) : NULL;
    if (!chunk) {
        dprintf(2, "caracal: no memory for a local array of %zu bytes; make it smaller\n", needed);
        abort();
    }
    chunk->previous = arena->chunk;
    chunk->holders = 1;
    arena->end = chunk->end = chunk->bytes + size;
    arena->next = chunk->bytes;
    arena->chunk = chunk;
}

STEP void *__caracal_step_allocate(struct arena *arena, size_t size, size_t alignment) {
    size_t needed = size > SIZE_MAX / 2 ? size : size + alignment;
    if (__builtin_expect(needed > (size_t)(arena->end - arena->next), 0))
        grow(arena, needed);
    char *start = __builtin_align_up(arena->next, alignment);
    arena->next = start + size;
    return start;
}

STEP void *__caracal_step_mark_arena(struct arena *arena) { return arena->next; }

/* A child calls this before its parent can be stolen. */
STEP struct chunk *__caracal_step_hold_arrays(struct arena *arena) {
    if (arena->chunk)
        __atomic_add_fetch(&arena->chunk->holders, 1, __ATOMIC_RELAXED);
    return arena->chunk;
}

/* Each holder's use of the arrays comes before the last one frees them. */
static __attribute__((noinline, nothrow)) void let_go(struct chunk *chunk) {
    while (chunk && __atomic_sub_fetch(&chunk->holders, 1, __ATOMIC_ACQ_REL) == 0) {
        struct chunk *previous = chunk->previous;
        FORGET(chunk, chunk->end);
        free(chunk);
        chunk = previous;
    }
}

STEP void __caracal_step_drop_arrays(struct chunk *held) {
    if (__builtin_expect(held != NULL, 0))
        let_go(held);
}

/* Gives up the chunks that came after `mark`. The one that it is in then counts as full. */
static __attribute__((noinline, nothrow)) void shrink(struct arena *arena, uintptr_t mark) {
    struct chunk *last = arena->chunk, *kept = last;
    while (kept && (mark < (uintptr_t)kept->bytes || mark > (uintptr_t)kept->end))
        kept = kept->previous;
    if (kept == last)
        return;
    arena->chunk = kept;
    arena->next = arena->end = kept ? kept->end : arena->first + sizeof arena->first;
    __caracal_step_hold_arrays(arena);
    let_go(last);
}

STEP void __caracal_step_release(struct arena *arena, char *mark) {
    if (__builtin_expect(arena->chunk != NULL, 0))
        shrink(arena, (uintptr_t)mark);
    if (is_synced(&arena->frame))
        arena->next = mark;
}

STEP void __caracal_step_close_arena(struct arena *arena) { __caracal_step_drop_arrays(arena->chunk); }
