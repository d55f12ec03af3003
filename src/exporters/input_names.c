#include "exporters/input_names.h"

#include <inttypes.h>

const char *input_names_take(struct input_names *names, const struct sink *sink,
                             const struct batch *batch) {
    struct span name = span_of(sink->input_name ? sink->input_name : sink->title);
    if (names->current && names->input == batch->input)
        return names->current;
    batch_find_note(batch, NOTE_NAME, &name);
    names->current = pool_add_text(&names->texts, name);
    names->input = batch->input;
    uint64_t *uses = MEMO(&names->uses, uint64_t, names->current);
    if (uses && ++*uses > 1) {
        struct buffer numbered = {0};
        buffer_printf(&numbered, "%.*s (%" PRIu64 ")", SPAN_FORMAT(name), *uses);
        names->current = pool_add_text(&names->texts, buffer_span(&numbered));
        buffer_free(&numbered);
    }
    return names->current;
}

void input_names_free(struct input_names *names) {
    pool_free(&names->texts);
    memo_free(&names->uses);
}
