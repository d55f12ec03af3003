#include "readers/text/records.h"

#include <pthread.h>

#include "readers/formats.h"
#include "readers/text/prefix.h"

/* For each character, the formats with a mark that starts with it. */
static uint64_t marked_by_first[UINT8_MAX + 1];

static void index_marks(void) {
    for (size_t i = 0; reader_formats[i]; i++) {
        for (const char *const *mark = reader_formats[i]->marks; mark && *mark; mark++)
            marked_by_first[(uint8_t)(*mark)[0]] |= UINT64_C(1) << i;
    }
}

/* A bit for each format that has a mark in the line. This spares noise a closer look. */
static uint64_t marked_formats(struct span line) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_marks);
    uint64_t formats = 0;
    for (size_t at = 0; at < line.size; at++) {
        for (uint64_t left = marked_by_first[(uint8_t)line.data[at]] & ~formats; left;
             left &= left - 1) {
            int i = __builtin_ctzll(left);
            formats |= (uint64_t)span_starts_any(span_after(line, at), reader_formats[i]->marks)
                       << i;
        }
    }
    return formats;
}

struct start {
    size_t offset; /* SIZE_MAX if there is none */
    enum score score;
};

/* Where the format's first record starts. */
static struct start find_start(const struct reader_format *format, struct span line,
                               size_t furthest) {
    enum score score = format->score(line);
    if (score >= SCORE_CLEAR)
        return (struct start){0, score};
    if (format->ending && !span_ends(line, format->ending))
        furthest = 0;
    for (struct span rest = line; furthest && prefix_take_token(&rest).size && rest.size;) {
        size_t offset = line.size - rest.size;
        if (offset > furthest)
            break;
        score = format->score(rest);
        if (score >= SCORE_EVIDENT && prefix_is_plausible(span_first(line, offset)))
            return (struct start){offset, score};
    }
    return (struct start){SIZE_MAX, SCORE_NONE};
}

struct found_record record_find(struct span line, const struct reader_format *preferred) {
    struct found_record found = {.text = line};
    struct start best = {SIZE_MAX, SCORE_NONE};
    for (uint64_t left = marked_formats(line); left; left &= left - 1) {
        const struct reader_format *format = reader_formats[__builtin_ctzll(left)];
        if (!best.offset && best.score == SCORE_CERTAIN && format != preferred)
            continue;
        struct start start = find_start(
            format, line, format->has_plain_records ? 0 : MIN(best.offset, LONGEST_PREFIX));
        bool wins_tie = found.format && !format->has_plain_records &&
                        start.score + (format == preferred) > best.score;
        if (start.offset < best.offset || (start.offset == best.offset && wins_tie)) {
            found = (struct found_record){format, span_first(line, start.offset),
                                          span_after(line, start.offset)};
            best = start;
        }
    }
    return found;
}
