/* The structures that compiled programs bake in.
 *
 * OpenCilk inlines its spawn, sync and reducer steps into every program, so these offsets are
 * fixed by binaries that already exist. The library's own structures may be longer; a field
 * named "reserved" is the library's. Fields marked "recompiled" are read only by the steps in
 * caracal/detail/steps.h, and are covered by the versions in the symbols those steps import.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_ABI_H
#define CARACAL_ABI_H

#include <stddef.h>
#include <stdint.h>

/* What OpenCilk 2.1 and 3.0 store in a frame's `magic`. */
#define CARACAL_FRAME_MAGIC 0x00214270u

/* The bits of a frame's `flags`. */
#define CARACAL_FRAME_STOLEN 0x01u            /* has been stolen at some time */
#define CARACAL_FRAME_UNSYNCHED 0x02u         /* has been stolen since its last sync */
#define CARACAL_FRAME_DETACHED 0x04u          /* a spawn helper whose parent is in the deque */
#define CARACAL_FRAME_EXCEPTION_PENDING 0x08u /* a child left an exception for the sync */
#define CARACAL_FRAME_LAST 0x80u              /* leaving this frame ends the region */
/* Recompiled: each spawn puts the thread's caracal_exceptions in `ctx[4]` and `magic`, and in
 * `call_parent` the count of handlers that the innermost exception is in, if there is one. */
#define CARACAL_FRAME_RECORDS_EXCEPTIONS 0x100u
/* Recompiled: the frame's strands are a loop's iterations. */
#define CARACAL_FRAME_LOOP 0x1000u
/* Recompiled: the frame tells ThreadSanitizer of each push, by a release on its own address. */
#define CARACAL_FRAME_SANITIZED 0x8000u

/* OpenCilk's compiler sizes its frames by the first type of this name that it meets, which must
 * be the one in its bitcode file. So no type here has that name. */
#define __cilkrts_stack_frame caracal_shared_frame

struct caracal_shared_frame;

/* The C++ runtime's state for one thread, __cxa_eh_globals. */
struct caracal_exceptions {
    void *caught;
    uint32_t uncaught;
};

/* One strand's place in the spawn tree. */
struct caracal_pedigree {
    uint64_t parent_rank; /* the parent's rank at the spawn */
    struct caracal_pedigree *parent;
    uint64_t rank;
    uint64_t accumulator; /* the ranks' dot product, from which random numbers are drawn */
    uint64_t depth;
};

/* A reducer's view, as OpenCilk's inlined lookup reads it. */
struct caracal_bucket {
    uintptr_t key;
    uintptr_t reserved0;
    void *view;
    uintptr_t reserved1;
};

/* A reducer's view, as recompiled code reads it. */
struct caracal_slot {
    uintptr_t key;
    void *view;
};

/* One strand's reducer views. */
struct caracal_table {
    uint32_t capacity; /* from 8 up, OpenCilk's lookup calls the library instead of scanning */
    int32_t occupancy;
    struct caracal_slot *slots; /* recompiled: null where every key is its own view */
    struct caracal_bucket *buckets;
    uint64_t multiplier; /* recompiled: a key's first slot is key * multiplier >> shift */
    uint32_t shift;
};

/* The iterations that a loop may still run as a plain one. */
struct caracal_allowance {
    uintptr_t body;
    uint64_t left;
};
#define CARACAL_ALLOWANCES 16

/* A thread that runs Cilk code, with the owner's end of its deque. */
struct caracal_worker {
    uint32_t self; /* the worker's number */
    struct caracal_table *hyper_table;
    void *g; /* opaque; OpenCilk's code hands it back at the end of a region */
    struct caracal_exceptions *exceptions; /* recompiled: never null */
    void *extension; /* the running strand's pedigree */
    void *ext_stack;
    struct caracal_shared_frame **tail; /* where the next push goes */
    int32_t countdown;                  /* recompiled: spawns to hide before the next decision */
    int32_t credit;                     /* recompiled: pops that the worker can still afford */
    struct caracal_shared_frame **exc; /* a pop that leaves `tail` below this calls the library */
    struct caracal_allowance *allowances; /* recompiled: a table, by a hash of the body */
};

/* The header of a stack. */
struct caracal_fiber {
    struct caracal_worker *worker;
    struct caracal_shared_frame *current_stack_frame;
};

/* One activation of a function that spawns, or of a spawn helper. */
struct caracal_shared_frame {
    uint32_t flags;
    uint32_t magic;
    struct caracal_fiber *fh;
    struct caracal_shared_frame *call_parent;
    /* Frame pointer, resume address, stack pointer, then MXCSR on x86-64 or x19 on aarch64. */
    void *ctx[5];
    void *extension; /* the continuation's pedigree, while a child runs */
};

#endif
