#include "tmill/index.h"

#include "tmill/records.h"

static bool read_block_at(const struct input *input, uint64_t offset, enum block_type type,
                          struct buffer *raw) {
    char bytes[BLOCK_HEADER_BYTES];
    struct block_header header;
    if (!input_read_at(input, offset, bytes, sizeof bytes) ||
        !block_header_parse((struct span){bytes, sizeof bytes}, &header) || header.type != type ||
        MAX(header.stored_size, header.raw_size) > MAX_BLOCK_BYTES)
        return false;
    char *stored = memory_new(1, header.stored_size);
    bool read = stored && input_read_at(input, offset + sizeof bytes, stored, header.stored_size) &&
                block_unpack(&header, (struct span){stored, header.stored_size}, raw);
    free(stored);
    return read;
}

static void load(struct tmill_index *index, const struct input *input) {
    index->loaded = true;
    uint64_t footer_offset = input->file_size - BLOCK_HEADER_BYTES - FOOTER_PAYLOAD_BYTES;
    if (!read_block_at(input, footer_offset, BLOCK_TYPE_FOOTER, &index->rows))
        return;
    struct cursor footer = cursor_over(buffer_span(&index->rows));
    uint64_t index_offset = cursor_little_endian(&footer, FOOTER_PAYLOAD_BYTES);
    if (read_block_at(input, index_offset, BLOCK_TYPE_INDEX, &index->rows))
        index->ahead = cursor_over(buffer_span(&index->rows));
}

bool tmill_index_rules_out(struct tmill_index *index, const struct input *input, uint64_t offset,
                           unsigned version, const struct read_hints *hints) {
    struct interval window = hints->window;
    if (!window.from && window.to == UNKNOWN)
        return false;
    if (!index->loaded)
        load(index, input);
    while (index->ahead.rest.size) {
        struct segment_range range = segment_range_unpack(&index->ahead, version);
        if (range.offset >= offset)
            return range.offset == offset && !index->ahead.failed && range.only_timed_samples &&
                   (hints->window_input == UNKNOWN || hints->window_input == range.input) &&
                   (range.latest < window.from || range.earliest >= window.to);
    }
    return false;
}
