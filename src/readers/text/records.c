#include "readers/text/records.h"

#include <pthread.h>

#include "readers/formats.h"
#include "readers/text/prefix.h"

/* For each character, the formats with a mark that starts with it. */
static uint32_t marked_by_first[UINT8_MAX + 1];

static void index_marks(void) {
    for (size_t i = 0; reader_formats[i]; i++) {
        for (const char *const *mark = reader_formats[i]->marks; mark && *mark; mark++)
            marked_by_first[(uint8_t)(*mark)[0]] |= 1U << i;
    }
}

/* A bit for each format that has a mark in the line. This spares noise a closer look. */
static uint32_t marked_formats(struct span line) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_marks);
    uint32_t formats = 0;
    for (size_t at = 0; at < line.size; at++) {
        for (uint32_t left = marked_by_first[(uint8_t)line.data[at]] & ~formats; left;
             left &= left - 1) {
            int i = __builtin_ctz(left);
            formats |= (uint32_t)span_starts_any(span_after(line, at), reader_formats[i]->marks)
                       << i;
        }
    }
    return formats;
}

/* Where the format's first record starts, or SIZE_MAX. */
static size_t record_offset(const struct reader_format *format, struct span line, size_t furthest) {
    if (format->score(line) >= SCORE_CLEAR)
        return 0;
    if (format->ending && !span_ends(line, format->ending))
        return SIZE_MAX;
    for (struct span rest = line; prefix_take_token(&rest).size && rest.size;) {
        size_t offset = line.size - rest.size;
        if (offset > furthest)
            break;
        if (format->score(rest) >= SCORE_EVIDENT && prefix_is_plausible(span_first(line, offset)))
            return offset;
    }
    return SIZE_MAX;
}

struct found_record record_find(struct span line, const struct reader_format *preferred) {
    struct found_record found = {.text = line};
    size_t earliest = SIZE_MAX;
    for (uint32_t left = marked_formats(line); left; left &= left - 1) {
        const struct reader_format *format = reader_formats[__builtin_ctz(left)];
        if (!earliest && format != preferred)
            continue;
        size_t offset = record_offset(
            format, line, format->has_plain_records ? 0 : MIN(earliest, LONGEST_PREFIX));
        if (offset < earliest || (offset == earliest && found.format && format == preferred)) {
            found =
                (struct found_record){format, span_first(line, offset), span_after(line, offset)};
            earliest = offset;
        }
    }
    return found;
}
