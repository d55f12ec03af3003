#include "readers/text/passed_lines.h"

#include "base/cursor.h"
#include "base/limits.h"

enum { BYTES_TO_KEEP = 8 * KIB };

bool passed_lines_take(struct passed_lines *lines, uint64_t *number, struct span *line) {
    struct cursor cursor = cursor_over(span_after(buffer_span(&lines->stored), lines->next));
    uint64_t stored_number = cursor_varint(&cursor);
    struct span stored_line = cursor_sized(&cursor);
    if (cursor.failed)
        return false;
    *number = stored_number;
    *line = stored_line;
    lines->next = lines->stored.size - cursor.rest.size;
    return true;
}

void passed_lines_add(struct passed_lines *lines, uint64_t number, struct span line) {
    struct buffer *stored = &lines->stored;
    if (stored->size > 2 * BYTES_TO_KEEP) {
        uint64_t unused = 0;
        for (struct span earliest; stored->size - lines->next > BYTES_TO_KEEP &&
                                   passed_lines_take(lines, &unused, &earliest);)
            continue;
        stored->size -= lines->next;
        memmove(stored->data, stored->data + lines->next, stored->size);
        lines->next = 0;
    }
    buffer_add_varint(stored, number);
    buffer_add_sized(stored, line);
}
