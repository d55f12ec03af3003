#include "readers/text/records.h"

#include "readers/formats.h"
#include "readers/text/prefix.h"

/* Spares nearly all lines of noise a closer look. */
static bool has_mark(const struct reader_format *format, struct span line) {
    for (const char *const *mark = format->marks; mark && *mark; mark++) {
        const char *end = line.data + line.size;
        for (const char *at = line.data; (at = memchr(at, **mark, (size_t)(end - at))); at++)
            if (span_starts((struct span){at, (size_t)(end - at)}, *mark))
                return true;
    }
    return false;
}

/* Where the format's first record starts, or SIZE_MAX. */
static size_t record_offset(const struct reader_format *format, struct span line) {
    if (!has_mark(format, line))
        return SIZE_MAX;
    if (format->score(line) >= SCORE_CLEAR)
        return 0;
    for (struct span rest = line; prefix_take_token(&rest).size && rest.size;) {
        size_t offset = line.size - rest.size;
        if (offset > LONGEST_PREFIX)
            break;
        if (format->score(rest) == SCORE_CERTAIN && prefix_is_plausible(span_first(line, offset)))
            return offset;
    }
    return SIZE_MAX;
}

struct found_record record_find(struct span line, const struct reader_format *preferred) {
    struct found_record found = {.text = line};
    size_t earliest = SIZE_MAX;
    for (const struct reader_format *const *format = reader_formats; *format; format++) {
        size_t offset = record_offset(*format, line);
        if (offset < earliest || (offset == earliest && found.format && *format == preferred)) {
            found =
                (struct found_record){*format, span_first(line, offset), span_after(line, offset)};
            earliest = offset;
        }
    }
    return found;
}
