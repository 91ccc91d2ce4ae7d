/* What `caracal cc` puts before each file that has a Cilk keyword. It is not preprocessed, and
 * includes nothing, because the file has yet to choose its feature macros.
 *
 * ---- Markers: never defined, since the IR's editor replaces each call ---- */

/* The two ends of a task. `first` is declared just before it, and so tells its variables from its
 * parent's. These may throw, which makes clang say where an exception would go from there. */
void __caracal_begin(int site, void *first);
void __caracal_end(int site);
/* For a task that a jump may leave, the end is the cleanup of `first`. */
void __caracal_leave(void *first) __attribute__((nothrow));
/* After a label in a task, if its address may be taken. */
void __caracal_label(int site) __attribute__((nothrow));
/* True, but clang still compiles the other branch. */
int __caracal_true(void) __attribute__((nothrow));

/* After the operand of a spawn. */
void __caracal_called(int form) __attribute__((nothrow));
/* The same as a condition, whose first arm is the operand. That leaves its type and storage alone. */
int __caracal_operand(int form) __attribute__((nothrow));
/* In `x = cilk_spawn f()`: before both sides, before the left one is evaluated, and after the store. */
void __caracal_assignment(void) __attribute__((nothrow));
void __caracal_destination(void) __attribute__((nothrow));
void __caracal_assigned(void);

void __caracal_sync(void);
/* Cleanups that sync: always, or if the variable is set. */
void __caracal_sync_guard(void *guard);
void __caracal_sync_if(void *is_set);
/* Before a value is returned under a guard. If they are known: a function that destroys the value,
 * one that returns its type, and whether it is a class with nothing to destroy. */
void __caracal_returning(void *guard, void *destroy, void *of_type, int is_trivial);
void __caracal_end_scope(void) __attribute__((nothrow));

/* In a loop's task, its share of the iterations. */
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
int __caracal_step_check_loop(__caracal_piece_function *, void *pack, unsigned long count);
int __caracal_step_needs_no_split(__caracal_piece_function *, unsigned long count, long given)
    __attribute__((nothrow));
int __caracal_step_may_coarsen(void) __attribute__((nothrow));
unsigned long __caracal_step_run_if_short(__caracal_piece_function *, void *pack, unsigned long count);
int __caracal_step_share(__caracal_piece_function *, void *pack, unsigned long start, unsigned long end,
                         long given);

/* ---- Loops ---- */

/* The arithmetic of a loop's variable wraps on purpose. */
static __inline__ __attribute__((always_inline, nodebug, no_sanitize("integer"))) unsigned __int128
__caracal_difference(unsigned __int128 to, unsigned __int128 from) {
    return to - from;
}

static __inline__ __attribute__((always_inline, nodebug, no_sanitize("integer"))) unsigned __int128
__caracal_advanced(unsigned __int128 from, unsigned long steps, __int128 step) {
    return from + (unsigned __int128)steps * step;
}

/* For a loop whose condition holds at first, and whose variable has that many bits. The variable's
 * arithmetic is modular, so `i += -2u` goes down, and `i != 4` is ten steps up from a byte of 250.
 * `size` is what one is worth in the distance. */
static __inline__ __attribute__((always_inline, nodebug, no_sanitize("integer"))) unsigned long
__caracal_trip_count(unsigned __int128 distance, __int128 step, long size, int bits,
                     int direction, int is_inclusive, const char *file, unsigned line) {
    unsigned long mask = bits < 64 ? ~0UL >> (64 - bits) : ~0UL, near = distance;
    long small = step * size, narrow = small & ~(mask >> 1) & mask ? small | ~mask : small & mask;
    if (bits > 64) {
        /* The step checks the direction, and gives 1. */
        long sign = (step > 0) - (step < 0);
        return (sign * distance - !is_inclusive) / (sign * step + !step) +
               __caracal_step_trip_count(sign, sign, direction, 0, file, line);
    }
    /* A step loses the bits that the variable lacks. One that no long can hold has room for one turn at most. */
    if (bits < 64)
        small %= (long)mask + 1;
    else if (step != (long)step && direction * step > 0)
        return 1 + (direction * near - !is_inclusive >= (unsigned long)(direction * step));
    if (direction == 0 || (small < 0) != (direction < 0))
        small = narrow;
    if (direction == 0)
        near = small < 0 ? -(-near & mask) : near & mask;
    return __caracal_step_trip_count(near, small, direction, is_inclusive, file, line);
}

struct __caracal_loop {
    __caracal_piece_function *piece;
    void *pack;
    /* The program's grain, if it is positive, and that for a tree of spawns. */
    long given;
    unsigned long grain;
};

/* Where the library does not run the loop, spawns the lower half and keeps the upper, as OpenCilk does. */
static __inline__ __attribute__((nodebug)) void
__caracal_split(const struct __caracal_loop *loop, unsigned long start, unsigned long end) {
    __caracal_begin_loop(loop->piece);
    if (end - start > loop->grain && __caracal_step_share(loop->piece, loop->pack, start, end, loop->given))
        return;
    while (end - start > loop->grain) {
        unsigned long middle = start + (end - start) / 2;
        _Cilk_spawn __caracal_split(loop, start, middle);
        start = middle;
    }
    loop->piece(loop->pack, start, end);
}

/* Out of line, so that a function with a loop stays small enough to be inlined itself. */
static __inline__ __attribute__((noinline, nodebug)) void
__caracal_share_loop(__caracal_piece_function *piece, void *pack, unsigned long count, long given) {
    struct __caracal_loop loop;
    unsigned long done;
    if (__caracal_step_needs_no_split(piece, count, given)) {
        piece(pack, 0, count);
        return;
    }
    done = given > 0 ? 0 : __caracal_step_run_if_short(piece, pack, count);
    if (done == count)
        return;
    loop.piece = piece;
    loop.pack = pack;
    loop.given = given;
    loop.grain = __caracal_step_grain(count, given);
    __caracal_split(&loop, done, count);
}

static __inline__ __attribute__((always_inline, nodebug)) void
__caracal_run_loop(__caracal_piece_function *piece, void *pack, unsigned long count, long grain,
                   unsigned long light_count) {
    if (count == 0 || __caracal_step_check_loop(piece, pack, count))
        return;
    /* src/ir/nested_loops.rs makes the same test. */
    if (grain <= 0 && count <= light_count && __caracal_step_may_coarsen())
        piece(pack, 0, count);
    else
        __caracal_share_loop(piece, pack, count, grain);
}
