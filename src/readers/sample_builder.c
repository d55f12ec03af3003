#include "readers/sample_builder.h"

#include <xxhash.h>

/* A dump without time stamps must not be held whole. No process has more threads than this. */
enum { LARGEST_ROUND = 1 << 16 };

bool sample_add_frame(struct sample_builder *builder, struct reader *reader,
                      const struct frame *frame) {
    if (builder->frames.count == MAX_STACK_DEPTH)
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    VECTOR_PUSH(&builder->frames, frame);
    return true;
}

const struct mapping *sample_place_image(struct sample_builder *builder, struct reader *reader,
                                         uint64_t pid, struct span path, struct span build_id,
                                         uint64_t base) {
    struct tables *tables = reader->tables;
    struct thread process = {.pid = pid, .tid = UNKNOWN};
    struct mapping image = {.address = base,
                            .module = tables_module(tables, path.size ? path : build_id, build_id),
                            .flags = MAPPING_HAS_ADDRESS | MAPPING_HAS_OFFSET | MAPPING_IS_IMAGE};
    struct detail load = {.type = TRACEMILL_LOAD, .mapping = tables_mapping(tables, image)};
    uint64_t key[] = {process.pid, base, XXH3_64bits(path.data, path.size),
                      XXH3_64bits(build_id.data, build_id.size)};
    if (pool_count(&builder->images) >= MAX_INHERITED_SEGMENTS)
        pool_free(&builder->images);
    if (!pool_find(&builder->images, key, sizeof key) &&
        pool_add(&builder->images, key, sizeof key, 0)) {
        load.thread = tables_thread(tables, &process);
        batch_add(reader->batch, &load, UNKNOWN);
    }
    return load.mapping;
}

void sample_end(struct sample_builder *builder, struct reader *reader, uint64_t count) {
    if (builder->frames.count && count) {
        struct detail detail = {
            .flags = builder->is_partial ? DETAIL_PARTIAL : 0,
            .thread = builder->thread,
            .stack = stack_of_listed(reader->tables, builder->frames.items, builder->frames.count)};
        batch_add_event(reader->batch, tables_detail(reader->tables, &detail), UNKNOWN, count);
    }
    builder->frames.count = 0;
    builder->thread = NULL;
    builder->is_partial = false;
}

bool sample_pause(struct sample_builder *builder, struct reader *reader) {
    const struct batch *batch = reader->batch;
    size_t round = batch->events.count - builder->round_start;
    bool waits = round && round < LARGEST_ROUND && batch->notes.count < LARGEST_ROUND &&
                 batch->findings.count < LARGEST_ROUND &&
                 reader->tables->weight < RESTART_WEIGHT + RESTART_WEIGHT / 2;
    return !waits && reader_pause(reader);
}

bool line_is_omission(struct span line) {
    static const char *const marks[] = {
        "...",          "....",           ".....",  "[...]",  "(...)", "<...>",
        "\xe2\x80\xa6", "[\xe2\x80\xa6]", "<snip>", "[snip]", NULL};
    return line.size && !is_letter(line.data[0]) && span_is_any(line, marks);
}

bool sample_parse_stamp(struct span line, uint64_t *time_ns) {
    uint64_t nanoseconds = 0;
    uint64_t seconds = 0;
    if (!span_take(&line, "TS ") || !span_take_decimal(&line, &nanoseconds) ||
        !span_take(&line, ".") || !span_take_decimal(&line, &seconds) ||
        nanoseconds >= NS_PER_SECOND || seconds >= UINT64_MAX / NS_PER_SECOND - 1)
        return false;
    *time_ns = seconds * NS_PER_SECOND + nanoseconds;
    return true;
}

void sample_stamp_round(struct sample_builder *builder, struct reader *reader, uint64_t time_ns) {
    for (; builder->round_start < reader->batch->events.count; builder->round_start++) {
        struct event *event = &reader->batch->events.items[builder->round_start];
        if (event->detail->type == TRACEMILL_SAMPLE)
            event->time_ns = time_ns;
    }
}
