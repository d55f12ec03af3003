/* The MI parser by itself, and the promise that quoted text reads back as it was. */
#include "readers/gdb/mi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_values(const struct mi_value *parent) {
    size_t count = 0;
    for (const struct mi_value *child = NULL; (child = mi_next(parent, child));)
        count += 1 + count_values(child);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct span text = {(const char *)data, size};
    struct mi_record record = {0};
    if (mi_parse(&record, text) == MI_PARSED &&
        count_values(record.results) + 1 != record.values.count)
        abort();

    struct buffer line = {0};
    buffer_add_byte(&line, '~');
    mi_add_quoted(&line, text);
    if (mi_parse(&record, buffer_span(&line)) != MI_PARSED ||
        !span_equal(record.results->text, text))
        abort();
    buffer_free(&line);
    mi_free(&record);
    return 0;
}
