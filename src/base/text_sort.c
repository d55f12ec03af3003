#include "base/text_sort.h"

#include <endian.h>

enum { WORD_BYTES = 8, BUCKETS = 256, MOST_TO_INSERT = 48 };

/* Texts that agree in their first `depth` bytes. Their words hold the eight after those. */
struct range {
    struct sorted_text *texts;
    size_t count, depth;
};

typedef VECTOR(struct range) range_stack;

static void load_words(struct range range) {
    enum { AHEAD = 8 };
    for (size_t i = 0; i < range.count; i++) {
        __builtin_prefetch(range.texts[MIN(i + AHEAD, range.count - 1)].text + range.depth - 1);
        struct span rest = span_after(pool_span(range.texts[i].text), range.depth);
        uint64_t word = 0;
        if (rest.size >= WORD_BYTES)
            memcpy(&word, rest.data, WORD_BYTES);
        else
            memcpy(&word, rest.data, rest.size);
        range.texts[i].word = be64toh(word);
    }
}

static bool comes_before(struct sorted_text a, struct sorted_text b, size_t depth) {
    return a.word != b.word ? a.word < b.word : strcmp(a.text + depth, b.text + depth) < 0;
}

static void sort_by_insertion(struct range range) {
    for (size_t i = 1; i < range.count; i++) {
        struct sorted_text moved = range.texts[i];
        size_t at = i;
        for (; at && comes_before(moved, range.texts[at - 1], range.depth); at--)
            range.texts[at] = range.texts[at - 1];
        range.texts[at] = moved;
    }
}

/* One step of an American flag sort, by the eight bits of each word above `shift`. */
static void distribute(struct range range, unsigned shift, range_stack *left) {
    size_t next[BUCKETS];
    size_t ends[BUCKETS] = {0};
    for (size_t i = 0; i < range.count; i++)
        ends[range.texts[i].word >> shift & 0xff]++;
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++]) {
        if (ends[bucket] > 1)
            VECTOR_PUSH(left, (struct range){range.texts + start, ends[bucket], range.depth});
        next[bucket] = start;
        ends[bucket] += start;
    }
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        while (next[bucket] < ends[bucket]) {
            struct sorted_text held = range.texts[next[bucket]];
            for (size_t home; (home = held.word >> shift & 0xff) != bucket;) {
                struct sorted_text displaced = range.texts[next[home]];
                range.texts[next[home]++] = held;
                held = displaced;
            }
            range.texts[next[bucket]++] = held;
        }
    }
}

static void split(struct range range, range_stack *left) {
    uint64_t differing = 0;
    for (size_t i = 1; i < range.count; i++)
        differing |= range.texts[i].word ^ range.texts[0].word;
    if (differing) {
        distribute(range, (unsigned)MAX(56 - __builtin_clzll(differing), 0), left);
    } else if (range.texts[0].word & 0xff) { /* otherwise they have ended, and are equal */
        range.depth += WORD_BYTES;
        load_words(range);
        VECTOR_PUSH(left, range);
    }
}

void text_sort(struct sorted_text *texts, size_t count) {
    range_stack left = {0};
    struct range all = {texts, count, 0};
    load_words(all);
    VECTOR_PUSH(&left, all);
    while (left.count) {
        struct range range = left.items[--left.count];
        if (range.count <= MOST_TO_INSERT)
            sort_by_insertion(range);
        else
            split(range, &left);
    }
    VECTOR_FREE(&left);
}
