/* Counts the words of a file and prints the commonest. The table is a reducer: each strand fills
 * a view of its own without locks, and views are merged as strands join. */
#include <caracal/parallel.h>
#include <ctype.h>
#include <string.h>

#include "example.h"

enum { BLOCK = 4096, SHOWN = 10 };

struct text {
    const unsigned char *bytes;
    size_t length;
};

struct entry {
    struct text word;
    long count; /* 0 in an empty slot */
};

/* Open addressing, at most half full. */
struct table {
    struct entry *entries;
    size_t capacity, used;
};

static struct entry *find(const struct table *table, struct text word) {
    size_t hash = 0;
    for (size_t i = 0; i < word.length; i++)
        hash = (hash + word.bytes[i]) * 0x9e3779b97f4a7c15u;
    for (size_t slot = hash >> 32;; slot++) {
        struct entry *entry = &table->entries[slot & (table->capacity - 1)];
        if (entry->count == 0 || (entry->word.length == word.length &&
                                  memcmp(entry->word.bytes, word.bytes, word.length) == 0))
            return entry;
    }
}

static struct table new_table(size_t capacity) {
    return (struct table){allocate(capacity, sizeof(struct entry)), capacity, 0};
}

static void absorb(struct table *into, struct table *from);

static void count(struct table *table, struct text word, long times) {
    if (2 * table->used >= table->capacity) {
        struct table full = *table;
        *table = new_table(2 * full.capacity);
        absorb(table, &full);
    }
    struct entry *entry = find(table, word);
    table->used += entry->count == 0;
    *entry = (struct entry){word, entry->count + times};
}

/* The reducer's two operations. */
static void make_empty(struct table *table) { *table = new_table(64); }

static void absorb(struct table *into, struct table *from) {
    for (size_t i = 0; i < from->capacity; i++)
        if (from->entries[i].count)
            count(into, from->entries[i].word, from->entries[i].count);
    free(from->entries);
}

CARACAL_REDUCER(histogram, struct table, make_empty, absorb);

/* Bytes beyond ASCII count as letters, which keeps UTF-8 words whole. */
static bool letter_at(struct text text, size_t i) {
    return i < text.length && (isalpha(text.bytes[i]) || text.bytes[i] >= 0x80);
}

/* Counts the words that start from `begin` up to `end`. */
static void count_words(struct table *table, struct text text, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) {
        if (!letter_at(text, i) || (i > 0 && letter_at(text, i - 1)))
            continue;
        size_t length = 1;
        while (letter_at(text, i + length))
            length++;
        count(table, (struct text){text.bytes + i, length}, 1);
    }
}

CARACAL_LOOP(count_block, block, (struct text, text), (histogram *, words)) {
    size_t begin = (size_t)block * BLOCK;
    count_words(histogram_view(words), text, begin, begin + BLOCK);
}

static struct text read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    char *bytes = NULL, buffer[BLOCK];
    size_t length = 0;
    FILE *copy = file ? open_memstream(&bytes, &length) : NULL;
    for (size_t n; copy && (n = fread(buffer, 1, sizeof buffer, file)) > 0;)
        fwrite(buffer, 1, n, copy);
    if (!copy || ferror(file) || ferror(copy) || fclose(copy) != 0) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return (struct text){(unsigned char *)bytes, length};
}

static bool matches_serial_count(const struct table *table, struct text text) {
    struct table serial = new_table(64);
    count_words(&serial, text, 0, text.length);
    bool same = serial.used == table->used;
    for (size_t i = 0; i < serial.capacity; i++)
        if (serial.entries[i].count)
            same &= find(table, serial.entries[i].word)->count == serial.entries[i].count;
    free(serial.entries);
    return same;
}

/* Ties go by where the words last appear, which is the same under every schedule. */
static int commoner_first(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->count == 0 ? 0 : (a->word.bytes > b->word.bytes) - (a->word.bytes < b->word.bytes);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    struct text text = read_file(argv[1]);

    double start = seconds();
    histogram words;
    histogram_open(&words);
    CARACAL_FOR(count_block, 0, (int64_t)(text.length / BLOCK + 1), text, &words);
    struct table *table = histogram_close(&words);
    double elapsed = seconds() - start;

    bool correct = matches_serial_count(table, text);
    qsort(table->entries, table->capacity, sizeof *table->entries, commoner_first);
    for (size_t i = 0; i < SHOWN && i < table->used; i++) {
        struct entry entry = table->entries[i];
        printf("%8ld %.*s\n", entry.count, (int)entry.word.length, entry.word.bytes);
    }
    printf("%zu different words\n", table->used);
    free(table->entries);
    free((void *)text.bytes);
    return verdict(correct, elapsed);
}
