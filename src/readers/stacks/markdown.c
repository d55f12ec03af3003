#include "readers/stacks/markdown.h"

#include <ctype.h>

/* "[libc.so](http://libc.so/)", since some names of files could be those of hosts. */
static bool take_link(struct span *text, struct span *label) {
    struct span rest = *text;
    if (!span_take(&rest, "[") || !span_split(rest, "](http://", label, &rest) ||
        !span_equal(span_first(rest, label->size), *label) || !span_split(rest, ")", NULL, &rest))
        return false;
    *text = rest;
    return true;
}

void markdown_undo(struct buffer *text, size_t start, bool is_escaped) {
    enum { MOST_LINKS = 8 }; /* each is a search of the rest */
    struct span rest = span_after(buffer_span(text), start);
    size_t links_left = span_contains(rest, "](http://") ? MOST_LINKS : 0;
    if (!is_escaped && !links_left && !span_contains(rest, ZERO_WIDTH_ENTITY))
        return;
    for (text->size = start; rest.size;) {
        if (span_take(&rest, ZERO_WIDTH_ENTITY))
            continue;
        if (is_escaped && rest.size > 1 && rest.data[0] == '\\' && ispunct((uint8_t)rest.data[1]))
            rest = span_after(rest, 1);
        struct span kept = span_first(rest, 1);
        bool may_be_link = links_left && span_starts(rest, "[");
        links_left -= may_be_link;
        if (!may_be_link || !take_link(&rest, &kept)) {
            kept = span_first(rest, 1);
            rest = span_after(rest, 1);
        }
        memmove(text->data + text->size, kept.data, kept.size);
        text->size += kept.size;
    }
}
