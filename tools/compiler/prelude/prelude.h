/* What `caracal cc` puts before each file that has a Cilk keyword. It is not preprocessed, and
 * includes nothing, because the file has yet to choose its feature macros.
 *
 * ---- Markers: never defined, since tools/compiler replaces each call ---- */

/* The first statement of a spawn, and the end of its call. */
void __caracal_spawned(int form, int site) __attribute__((nothrow));
void __caracal_called(void) __attribute__((nothrow));
/* The first statement of code that is captured only to give it a frame of its own. */
void __caracal_outlined(void) __attribute__((nothrow));

void __caracal_sync(void);
void __caracal_sync_guard(void *);
void __caracal_end_scope(void) __attribute__((nothrow));

/* The cleanups on either side of the destructor of a variable that a child builds. */
void __caracal_built(void *flag) __attribute__((nothrow));
void __caracal_destroyed(void *) __attribute__((nothrow));

/* In a loop's captured statement, its share of the iterations. */
unsigned long __caracal_piece_start(void) __attribute__((nothrow));
unsigned long __caracal_piece_end(void) __attribute__((nothrow));
/* After it, the function that it has become, and that function's first argument. */
typedef void __caracal_piece_function(void *, unsigned long, unsigned long);
__caracal_piece_function *__caracal_piece(void) __attribute__((nothrow));
void *__caracal_pack(void) __attribute__((nothrow));
/* Also after it: how many iterations are known to be too few to share. */
unsigned long __caracal_light_count(void) __attribute__((nothrow));
void __caracal_begin_loop(__caracal_piece_function *) __attribute__((nothrow));

/* ---- Steps that need no frame: steps.h says what each does ---- */

unsigned long __caracal_step_trip_count(unsigned long distance, long step, int direction,
                                        int is_inclusive, const char *file, unsigned line)
    __attribute__((nothrow));
unsigned long __caracal_step_grain(unsigned long count, long given) __attribute__((nothrow));
unsigned long __caracal_step_checked_grain(void *piece, unsigned long count, unsigned long grain)
    __attribute__((nothrow));
unsigned long __caracal_step_lower_part(unsigned long count, unsigned long grain, unsigned long unit)
    __attribute__((nothrow));
int __caracal_step_needs_no_split(unsigned long count) __attribute__((nothrow));
int __caracal_step_may_coarsen(void) __attribute__((nothrow));
int __caracal_step_would_hide(void) __attribute__((nothrow));
int __caracal_step_is_paced(unsigned long count, unsigned long grain) __attribute__((nothrow));
unsigned long __caracal_step_begin_pace(void *pace, void *piece, unsigned long count, unsigned long grain)
    __attribute__((nothrow));
unsigned long __caracal_step_end_probe(void *pace) __attribute__((nothrow));
void __caracal_step_end_pace(void *pace) __attribute__((nothrow));
void *__caracal_step_view(void *key, unsigned long size, void *identity, void *reduce)
    __attribute__((nothrow));
void __caracal_step_register(void *key, unsigned long size, void *identity, void *reduce)
    __attribute__((nothrow));
void __caracal_step_unregister(void *key) __attribute__((nothrow));

/* ---- Loops ---- */

struct __caracal_loop {
    __caracal_piece_function *piece;
    void *pack;
    unsigned long grain;
    /* A power of two, which divides each lower part. */
    unsigned long unit;
};

/* Spawns the lower half and keeps the upper. While that spawn would be hidden, it runs one grain
 * instead, and so can split the rest as soon as thieves have taken what was on offer. */
static __inline__ void __caracal_split(const struct __caracal_loop *loop, unsigned long start,
                                       unsigned long end) {
    __caracal_begin_loop(loop->piece);
    while (end - start > loop->grain) {
        unsigned long middle = start + __caracal_step_lower_part(end - start, loop->grain, loop->unit);
        if (__caracal_step_would_hide()) {
            middle = start + loop->grain;
            loop->piece(loop->pack, start, middle);
        } else {
            _Cilk_spawn __caracal_split(loop, start, middle);
        }
        start = middle;
    }
    loop->piece(loop->pack, start, end);
}

static __inline__ void __caracal_pace(struct __caracal_loop *loop, unsigned long count) {
    unsigned long pace[8] __attribute__((cleanup(__caracal_step_end_pace)));
    unsigned long probe = __caracal_step_begin_pace(pace, (void *)loop->piece, count, loop->grain);
    if (probe) {
        loop->piece(loop->pack, 0, probe);
        loop->grain = __caracal_step_end_probe(pace);
        loop->unit = probe;
    }
    if (loop->grain >= count)
        loop->piece(loop->pack, probe, count);
    else
        __caracal_split(loop, probe, count);
}

/* Out of line, so that a function with a loop stays small enough to be inlined itself. */
static __inline__ __attribute__((noinline, nodebug)) void
__caracal_share_loop(__caracal_piece_function *piece, void *pack, unsigned long count, long grain) {
    struct __caracal_loop loop;
    loop.piece = piece;
    loop.pack = pack;
    loop.unit = 1;
    loop.grain = __caracal_step_checked_grain((void *)piece, count, __caracal_step_grain(count, grain));
    if (grain <= 0 && __caracal_step_is_paced(count, loop.grain))
        __caracal_pace(&loop, count);
    else
        __caracal_split(&loop, 0, count);
}

static __inline__ __attribute__((always_inline, nodebug)) void
__caracal_run_loop(__caracal_piece_function *piece, void *pack, unsigned long count, long grain,
                   unsigned long light_count) {
    if (count == 0)
        return;
    if ((grain <= 0 && count <= light_count && __caracal_step_may_coarsen()) ||
        __caracal_step_needs_no_split(count))
        piece(pack, 0, count);
    else
        __caracal_share_loop(piece, pack, count, grain);
}
