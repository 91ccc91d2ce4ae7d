/* A merge sort whose merges are parallel too: with serial ones, the last merge alone would hold
 * the speed-up to about log n. */
#include <caracal/parallel.h>
#include <string.h>

#include "example.h"

enum { SERIAL_SORT = 24, SERIAL_MERGE = 4096 };

struct run {
    const uint32_t *keys;
    size_t length;
};

static size_t count_below(struct run run, uint32_t key) {
    size_t low = 0, high = run.length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run.keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void merge_serially(struct run a, struct run b, uint32_t *out) {
    size_t i = 0, j = 0;
    while (i < a.length && j < b.length)
        *out++ = b.keys[j] < a.keys[i] ? b.keys[j++] : a.keys[i++];
    memcpy(out, a.keys + i, (a.length - i) * sizeof *out);
    memcpy(out + (a.length - i), b.keys + j, (b.length - j) * sizeof *out);
}

static void merge(struct run a, struct run b, uint32_t *out);
CARACAL_TASK(merge_task, (struct run, a), (struct run, b), (uint32_t *, out)) { merge(a, b, out); }

/* The middle key of the longer run splits both runs into two independent merges. */
static void merge(struct run a, struct run b, uint32_t *out) {
    if (a.length < b.length) {
        merge(b, a, out);
    } else if (a.length + b.length <= SERIAL_MERGE) {
        merge_serially(a, b, out);
    } else {
        size_t i = a.length / 2, j = count_below(b, a.keys[i]);
        CARACAL_SCOPE {
            CARACAL_SPAWN(merge_task, (struct run){a.keys, i}, (struct run){b.keys, j}, out);
            merge((struct run){a.keys + i, a.length - i}, (struct run){b.keys + j, b.length - j},
                  out + i + j);
        }
    }
}

static void insertion_sort(uint32_t *keys, size_t n) {
    for (size_t i = 1; i < n; i++) {
        uint32_t key = keys[i];
        size_t j = i;
        for (; j > 0 && keys[j - 1] > key; j--)
            keys[j] = keys[j - 1];
        keys[j] = key;
    }
}

/* Both arrays hold the same keys at the start, and trade roles at each level. */
CARACAL_TASK(sort, (uint32_t *, keys), (uint32_t *, spare), (size_t, n)) {
    if (n <= SERIAL_SORT) {
        insertion_sort(keys, n);
        return;
    }
    size_t half = n / 2;
    CARACAL_SCOPE {
        CARACAL_SPAWN(sort, spare, keys, half);
        CARACAL_SPAWN(sort, spare + half, keys + half, n - half);
    }
    merge((struct run){spare, half}, (struct run){spare + half, n - half}, keys);
}

static uint64_t scramble(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15u;
    return x ^ x >> 32;
}

CARACAL_LOOP(fill, i, (uint32_t *, keys), (uint32_t *, spare)) {
    keys[i] = spare[i] = (uint32_t)scramble((uint64_t)i);
}

/* The same for any order of the same keys. */
static uint64_t fingerprint(const uint32_t *keys, size_t n) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += scramble(keys[i]);
    return sum;
}

int main(int argc, char **argv) {
    size_t n = (size_t)size_argument(argc, argv, 10000000, 1000000000);
    uint32_t *keys = allocate(n, sizeof *keys), *spare = allocate(n, sizeof *spare);
    CARACAL_FOR(fill, 0, (int64_t)n, keys, spare);
    uint64_t before = fingerprint(keys, n);

    double start = seconds();
    CARACAL_SCOPE {
        CARACAL_SPAWN(sort, keys, spare, n);
    }
    double elapsed = seconds() - start;

    bool correct = fingerprint(keys, n) == before;
    for (size_t i = 1; i < n; i++)
        correct &= keys[i - 1] <= keys[i];
    printf("sorted %zu keys\n", n);
    free(keys);
    free(spare);
    return verdict(correct, elapsed);
}
