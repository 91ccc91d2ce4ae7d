/* Loops with reducers, which can be vectorised only if each view's value stays in a register. */
#ifdef __cplusplus
extern "C" {
#endif

static void zero(void *view) { *(int *)view = 0; }
static void add(void *left, void *right) { *(int *)left += *(int *)right; }
static void keep_larger(void *left, void *right) {
    if (*(int *)right > *(int *)left)
        *(int *)left = *(int *)right;
}
typedef int cilk_reducer(zero, add) counter;
typedef int cilk_reducer(zero, keep_larger) largest;

static int is_odd(int number) { return number & 1; }

#define LOOP(name, element, reducer, statement)                                                    \
    int name(const element *a, long n) {                                                           \
        reducer r = 0;                                                                             \
        cilk_for (long i = 0; i < n; i++)                                                          \
            statement;                                                                             \
        return r;                                                                                  \
    }

LOOP(sum, int, counter, r += a[i])
LOOP(bytes, char, counter, r += a[i])
LOOP(count, int, counter, if (is_odd(a[i])) r++)
LOOP(maximum, int, largest, if (a[i] > r) r = a[i])

static void zero_long(void *view) { *(long *)view = 0; }
static void add_longs(void *left, void *right) { *(long *)left += *(long *)right; }
typedef long cilk_reducer(zero_long, add_longs) long_counter;
LOOP(narrowed, int, long_counter, if (is_odd(a[i])) r++)
static int is_large(const double *a, long i) { return a[i] > 7; }
LOOP(wide, double, long_counter, if (is_large(a, i)) r++)
LOOP(tests, int, long_counter, r += a[i] > 7)

static void count_if_odd(counter *odd, int number) {
    if (is_odd(number))
        ++*odd;
}
LOOP(helper, int, counter, count_if_odd(__builtin_addressof(r), a[i]))

int rows(int **a, long n) {
    counter odd = 0;
    cilk_for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            if (is_odd(a[i][j]))
                odd++;
    return odd;
}

int several(const int *a, long n) {
    counter odd = 0, total = 0;
    largest best = 0;
    cilk_for (long i = 0; i < n; i++) {
        total += a[i];
        if (is_odd(a[i]))
            odd++;
        if (a[i] > best)
            best = a[i];
    }
    return odd + total + best;
}

/* `a` may point at these. */
largest exported;
struct tally {
    const int *a;
    counter odd;
};

void global(const int *a, long n) {
    cilk_for (long i = 0; i < n; i++)
        if (a[i] > exported)
            exported = a[i];
}

void member(struct tally *tally, long n) {
    cilk_for (long i = 0; i < n; i++)
        if (is_odd(tally->a[i]))
            tally->odd++;
}

/* Not even the serial loop can be vectorised, because of `errno`. */
void roots(const double *a, long n) {
    cilk_for (long i = 0; i < n; i++)
        if (__builtin_sqrt(a[i]) < 1)
            exported = 1;
}

/* Nothing can point at this. */
static counter copied;

int copy(int *to, const int *from, long n) {
    cilk_for (long i = 0; i < n; i++)
        copied += to[i] = from[i];
    return copied;
}

void grid(int *to, const int *from, long side) {
    cilk_for (long y = 0; y < side; y++)
        cilk_for (long x = 0; x < side; x++)
            to[y * side + x] = from[y * side + x] >> 2;
}

#ifdef __cplusplus
int lambda(int *to, const int *from, long n) {
    counter odd = 0;
    auto copy = [&](long i) {
        if (is_odd(to[i] = from[i]))
            odd++;
    };
    cilk_for (long i = 0; i < n; i++)
        copy(i);
    return odd;
}
}
#endif
