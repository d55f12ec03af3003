#include "tmill/tmill.h"

#include <unistd.h>

#include "exporters/formats.h"
#include "testing/support.h"
#include "tmill/block.h"
#include "tmill/columns.h"

/* Random events go to a .tmill file, and to JSON lines that say what it must read back as. */
struct maker {
    uint64_t seed, clock;
    struct tables tables;
    struct batch batch;
    struct scratch files[2];
    struct output outputs[2];
    struct sink sinks[2];
    tracemill_error error;
    struct buffer tmill, jsonl;
};

static const struct sink_format *const formats[] = {&tmill_sink, &jsonl_sink};

static uint64_t roll(struct maker *maker, uint64_t bound) {
    return random_below(&maker->seed, bound);
}

static uint64_t some_number(struct maker *maker) {
    return roll(maker, 4) ? roll(maker, 5) : roll(maker, UINT64_MAX) >> roll(maker, 64);
}

static const char *some_text(struct maker *maker) {
    char text[6];
    size_t size = roll(maker, sizeof text);
    for (size_t i = 0; i < size; i++)
        text[i] = "ab\"\n\xc3\xa9"[roll(maker, 6)];
    return tables_value(&maker->tables, (struct span){text, size});
}

static const char *maybe_text(struct maker *maker) {
    return roll(maker, 2) ? some_text(maker) : NULL;
}

static const struct mapping *some_mapping(struct maker *maker) {
    struct mapping mapping = {.flags = (uintptr_t)roll(maker, MAPPING_FLAGS + 1)};
    mapping.address = some_number(maker);
    mapping.size = some_number(maker);
    mapping.offset = some_number(maker);
    struct span build_id = span_of(roll(maker, 2) ? "00ff" : "");
    mapping.module = tables_module(&maker->tables, pool_span(some_text(maker)), build_id);
    return tables_mapping(&maker->tables, mapping);
}

/* A few frames recur, so that each ends more stacks than a step can tell by their rank. */
static const struct stack *some_stack(struct maker *maker, size_t depth) {
    const struct stack *stack = NULL;
    while (depth--) {
        size_t known = MIN(pool_count(&maker->tables.frames), 4);
        if (known && roll(maker, 4)) {
            const struct frame *recurring = pool_at(&maker->tables.frames, 1 + roll(maker, known));
            stack = tables_stack(&maker->tables, recurring, stack);
            continue;
        }
        struct frame frame = {.flags = (uint8_t)roll(maker, FRAME_FLAGS + 1)};
        if (frame.flags & FRAME_HAS_ADDRESS)
            frame.flags &= FRAME_FLAGS ^ FRAME_HAS_OFFSET;
        frame.address =
            frame.flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET) ? some_number(maker) : 0;
        frame.line = (uint32_t)some_number(maker);
        frame.homonym = (uint16_t)roll(maker, 2);
        frame.function = maybe_text(maker);
        frame.mapping = some_mapping(maker);
        frame.file = maybe_text(maker);
        stack = tables_push(&maker->tables, &frame, stack);
    }
    return stack;
}

static text_list some_pairs(struct maker *maker, size_t pairs) {
    const char *items[4];
    for (size_t i = 0; i < COUNT_OF(items); i++)
        items[i] = some_text(maker);
    return tables_list(&maker->tables, items, 2 * pairs);
}

static void fill_typed_part(struct maker *maker, struct detail *detail) {
    const char *text = maybe_text(maker);
    detail_set_texts(detail, text, roll(maker, 2) ? some_pairs(maker, roll(maker, 2)) : NULL);
    if (detail->type == TRACEMILL_SAMPLE) {
        detail->sample.link = some_number(maker);
        for (size_t i = 0; i < CODE_BYTES; i++)
            detail->sample.checksum += detail->sample.code[i] = (uint8_t)roll(maker, 256);
    } else if (is_load_or_unload(detail)) {
        detail->mapping = some_mapping(maker);
    } else if (detail->type == TRACEMILL_FORK) {
        detail->parent_pid = some_number(maker) - 1;
    } else if (is_call_or_mark(detail) && detail->flags & DETAIL_HAS_DEPTH) {
        detail->call.depth = (uint32_t)some_number(maker);
    }
}

static const struct detail *some_detail(struct maker *maker) {
    size_t known = pool_count(&maker->tables.details);
    if (known && roll(maker, 3))
        return pool_at(&maker->tables.details, 1 + roll(maker, known));
    struct detail detail = {
        .type = (uint16_t)(roll(maker, 2) ? roll(maker, EVENT_TYPES) : TRACEMILL_SAMPLE)};
    detail.flags = (uint16_t)roll(maker, 2 * DETAIL_WAITING);
    detail.period_ns = roll(maker, 3) * 1000;
    struct thread thread = {.pid = some_number(maker) - 1};
    thread.tid = some_number(maker) - 1;
    thread.name = maybe_text(maker);
    detail.thread = tables_thread(&maker->tables, &thread);
    detail.stack = some_stack(maker, roll(maker, detail.type == TRACEMILL_SAMPLE ? 6 : 2));
    detail.cpu = detail.flags & DETAIL_HAS_CPU ? (uint32_t)some_number(maker) : 0;
    detail.labels = roll(maker, 4) ? NULL : some_pairs(maker, 1);
    if (detail.type == TRACEMILL_COUNTER || !roll(maker, 3))
        detail.quantities =
            some_pairs(maker, detail.type == TRACEMILL_COUNTER ? 1 : roll(maker, 3));
    fill_typed_part(maker, &detail);
    return tables_detail(&maker->tables, &detail);
}

static void add_event(struct maker *maker) {
    const struct detail *detail = some_detail(maker);
    uint64_t count = detail->type == TRACEMILL_SAMPLE && !roll(maker, 5) ? 1 + roll(maker, 4) : 1;
    if (!roll(maker, 4))
        maker->clock = roll(maker, 5) ? some_number(maker) / 2 : UNKNOWN;
    int64_t values[2];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (int64_t)(some_number(maker) - 2);
    batch_add_measured(&maker->batch, detail, maker->clock, count, values);
    maker->clock += maker->clock == UNKNOWN ? 0 : count * detail->period_ns;
}

/* Between batches the tables may restart, and the writer may be made to end its block. */
static void make(struct maker *maker, uint64_t seed, size_t batches, size_t batch_events) {
    *maker = (struct maker){.seed = seed, .batch.tables = &maker->tables};
    for (size_t i = 0; i < 2; i++) {
        maker->files[i] = scratch_open(span_of(""));
        maker->outputs[i] = (struct output){.name = "scratch", .fd = dup(maker->files[i].fd)};
        maker->sinks[i] = (struct sink){.output = &maker->outputs[i]};
        assert_true(sink_open(&maker->sinks[i], formats[i]));
    }
    for (size_t batch = 0; batch < batches; batch++) {
        while (maker->batch.events.count < batch_events)
            add_event(maker);
        assert_true(sink_write(&maker->sinks[0], &maker->batch) &&
                    sink_write(&maker->sinks[1], &maker->batch));
        batch_clear(&maker->batch);
        maker->batch.input += batch % 5 == 3;
        if (batch % 4 == 1)
            tables_restart(&maker->tables);
        else if (batch % 2 == 0)
            assert_true(sink_checkpoint(&maker->sinks[0]));
    }
    for (size_t i = 0; i < 2; i++) {
        assert_true(sink_finish(&maker->sinks[i]));
        sink_close(&maker->sinks[i]);
        output_close(&maker->outputs[i]);
        scratch_read(&maker->files[i], i ? &maker->jsonl : &maker->tmill);
        scratch_close(&maker->files[i]);
    }
    batch_free(&maker->batch);
    tables_free(&maker->tables);
}

static void unmake(struct maker *maker) {
    buffer_free(&maker->tmill);
    buffer_free(&maker->jsonl);
}

static void check_whole(struct span tmill, struct maker *maker) {
    struct reading reading = read_trace(tmill, NULL);
    assert_string_equal(reading.error.message, "");
    assert_string_equal(buffer_text(&reading.findings), "");
    assert_true(span_equal(buffer_span(&reading.jsonl), buffer_span(&maker->jsonl)));
    reading_free(&reading);
}

TEST(random_events_read_back_as_written) {
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct maker maker;
        make(&maker, seed, seed % 7, 1 + seed);
        check_whole(buffer_span(&maker.tmill), &maker);
        unmake(&maker);
    }
}

TEST(full_blocks_read_back_and_come_out_the_same_each_time) {
    struct maker first;
    struct maker second;
    make(&first, 7, 2, BLOCK_EVENTS + 5000);
    make(&second, 7, 2, BLOCK_EVENTS + 5000);
    check_whole(buffer_span(&first.tmill), &first);
    assert_true(span_equal(buffer_span(&first.tmill), buffer_span(&second.tmill)));
    unmake(&first);
    unmake(&second);
}

/* The damage must be noticed, and what is read must be true lines in their true order. */
static void check_damaged(struct span tmill, struct maker *maker) {
    struct reading reading = read_trace(tmill, NULL);
    assert_true(reading.error.status || reading.findings.size);
    struct span truth = buffer_span(&maker->jsonl);
    struct span rest = buffer_span(&reading.jsonl);
    for (struct span line, true_line = {0}; span_split(rest, "\n", &line, &rest);) {
        do
            assert_true(span_split(truth, "\n", &true_line, &truth));
        while (!span_equal(line, true_line));
    }
    reading_free(&reading);
}

TEST(a_cut_at_every_byte_is_noticed) {
    struct maker maker;
    make(&maker, 11, 5, 6);
    for (size_t size = 0; size < maker.tmill.size; size++)
        check_damaged(span_first(buffer_span(&maker.tmill), size), &maker);
    unmake(&maker);
}

TEST(a_change_at_every_byte_is_noticed) {
    struct maker maker;
    make(&maker, 12, 5, 6);
    for (size_t at = 0; at < maker.tmill.size; at++) {
        uint8_t *byte = (uint8_t *)&maker.tmill.data[at];
        uint8_t flip = (uint8_t)(1 + roll(&maker, 255));
        *byte ^= flip;
        check_damaged(buffer_span(&maker.tmill), &maker);
        *byte ^= flip;
    }
    unmake(&maker);
}

static bool take_block(struct span *rest, struct block_header *header, struct span *payload) {
    if (!block_header_parse(*rest, header))
        return false;
    *payload = span_first(span_after(*rest, BLOCK_HEADER_BYTES), header->stored_size);
    *rest = span_after(*rest, BLOCK_HEADER_BYTES + payload->size);
    return true;
}

TEST(a_lost_or_repeated_block_is_noticed) {
    struct maker maker;
    make(&maker, 13, 6, 6);
    struct span whole = buffer_span(&maker.tmill);
    struct span rest = span_after(whole, FILE_HEADER_BYTES);
    struct block_header header;
    struct span payload;
    struct buffer edited = {0};
    for (size_t start = FILE_HEADER_BYTES; take_block(&rest, &header, &payload);
         start = whole.size - rest.size) {
        buffer_set(&edited, span_first(whole, start));
        buffer_add_span(&edited, rest);
        check_damaged(buffer_span(&edited), &maker);
        buffer_set(&edited, span_first(whole, whole.size - rest.size));
        buffer_add_span(&edited, span_after(whole, start));
        check_damaged(buffer_span(&edited), &maker);
    }
    buffer_free(&edited);
    unmake(&maker);
}

/* The file with one more block at its front. */
static void insert_block(struct buffer *out, struct span file, struct block_header added) {
    struct span payload = span_of("from a later version");
    added.stored_size = (uint32_t)payload.size;
    added.payload_hash = block_hash(payload);
    buffer_set(out, span_first(file, FILE_HEADER_BYTES));
    file = span_after(file, FILE_HEADER_BYTES);
    uint32_t number = 0;
    do {
        added.number = number++;
        block_header_add(out, &added);
        buffer_add_span(out, payload);
    } while (take_block(&file, &added, &payload));
}

TEST(an_unknown_block_is_skipped_unless_it_is_required) {
    struct maker maker;
    make(&maker, 14, 2, 6);
    struct buffer edited = {0};
    insert_block(&edited, buffer_span(&maker.tmill), (struct block_header){.type = 99});
    check_whole(buffer_span(&edited), &maker);

    insert_block(&edited, buffer_span(&maker.tmill),
                 (struct block_header){.type = 99, .flags = BLOCK_REQUIRED});
    struct reading reading = read_trace(buffer_span(&edited), NULL);
    assert_int_equal(reading.error.status, TRACEMILL_UNSUPPORTED);
    reading_free(&reading);
    buffer_free(&edited);
    unmake(&maker);
}

TEST(a_block_that_claims_to_be_huge_is_refused) {
    struct maker maker;
    make(&maker, 15, 1, 1);
    struct buffer edited = {0};
    insert_block(&edited, buffer_span(&maker.tmill),
                 (struct block_header){
                     .type = BLOCK_TYPE_EVENTS, .codec = CODEC_ZLIB, .raw_size = UINT32_MAX});
    struct reading reading = read_trace(buffer_span(&edited), NULL);
    assert_int_equal(reading.error.status, TRACEMILL_LIMIT);
    reading_free(&reading);
    buffer_free(&edited);
    unmake(&maker);
}

struct raw_column {
    unsigned number;
    struct span bytes;
};

static struct reading read_columns(const struct raw_column *columns, size_t count,
                                   uint64_t samples) {
    struct buffer payload = {0};
    struct buffer file = {0};
    buffer_add_varint(&payload, 0);
    for (size_t i = 0; i < count; i++) {
        buffer_add_varint(&payload, columns[i].number);
        buffer_add_sized(&payload, columns[i].bytes);
    }
    file_header_add(&file);
    block_header_add(&file,
                     &(struct block_header){.type = BLOCK_TYPE_EVENTS,
                                            .flags = BLOCK_STARTS_SEGMENT,
                                            .stored_size = (uint32_t)payload.size,
                                            .raw_size = (uint32_t)payload.size,
                                            .payload_hash = block_hash(buffer_span(&payload))});
    buffer_add_span(&file, buffer_span(&payload));
    block_header_add(&file, &(struct block_header){.type = BLOCK_TYPE_FOOTER,
                                                   .number = 1,
                                                   .samples_before = samples,
                                                   .payload_hash = block_hash(span_of(""))});
    struct reading reading = read_trace(buffer_span(&file), NULL);
    buffer_free(&payload);
    buffer_free(&file);
    return reading;
}

/* As a later release might write it: a sample, a counted event of type 40, and a sample again. */
static struct reading read_from_the_future(unsigned new_column) {
    const struct raw_column columns[] = {
        {COLUMN_DETAIL_TYPE, BYTES("\x00\x28")},
        {COLUMN_DETAIL_FIELDS, BYTES("\x81\x80\x80\x10\x80\x08")}, /* a CPU and bit 25; a period */
        {COLUMN_DETAIL_PERIOD, BYTES("\x05")},
        {COLUMN_DETAIL_CPU, BYTES("\x40")},
        {COLUMN_EVENT_LOW, BYTES("\x00\x00\x01")},
        {COLUMN_COUNT_SKIP, BYTES("\x01")},
        {COLUMN_COUNT, BYTES("\x03")},
        {new_column, BYTES("anything")},
    };
    return read_columns(columns, COUNT_OF(columns), 2);
}

TEST(new_event_types_and_columns_are_passed_over_with_a_warning) {
    struct reading reading = read_from_the_future(FIRST_REQUIRED_COLUMN - 1);
    assert_string_equal(buffer_text(&reading.findings), "");
    assert_string_equal(buffer_text(&reading.jsonl),
                        "{\"type\":\"sample\",\"time_ns\":0,\"cpu\":64,\"frames\":[]}\n"
                        "{\"type\":\"sample\",\"time_ns\":15,\"cpu\":64,\"frames\":[]}\n");
    assert_int_equal(reading.warning_count, 2);
    reading_free(&reading);
    reading = read_from_the_future(FIRST_REQUIRED_COLUMN);
    assert_int_equal(reading.error.status, TRACEMILL_UNSUPPORTED);
    reading_free(&reading);
}

/* One sample. Its innermost frame is new and bare, and the outer steps are as given. */
static struct reading read_steps(struct span outer_steps, struct span outer_flags) {
    const struct raw_column columns[] = {
        {COLUMN_FRAME_FLAGS, BYTES("\x00")}, {COLUMN_STEP, BYTES("\x02")},
        {COLUMN_DETAIL_TYPE, BYTES("\x00")}, {COLUMN_DETAIL_FIELDS, BYTES("\x80\x01")},
        {COLUMN_EVENT_LOW, BYTES("\x00")},   {COLUMN_OUTER_FRAME_FLAGS, outer_flags},
        {COLUMN_OUTER_STEP, outer_steps},
    };
    return read_columns(columns, COUNT_OF(columns), 1);
}

TEST(a_step_to_what_is_not_there_is_damage) {
    struct reading reading = read_steps(BYTES("\x02\x00"), BYTES("\x00"));
    assert_string_equal(buffer_text(&reading.jsonl),
                        "{\"type\":\"sample\",\"time_ns\":0,\"frames\":[{},{}]}\n");
    reading_free(&reading);
    const struct span wrong[][2] = {
        {BYTES(""), BYTES("")},         /* no end */
        {BYTES("\x01"), BYTES("")},     /* no stack's number */
        {BYTES("\x04\x00"), BYTES("")}, /* no usual caller yet */
        {BYTES("\x05"), BYTES("\x00")}, /* a rank in a new frame's list */
        {BYTES("\x35"), BYTES("\x00")}, /* past the last rank */
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        reading = read_steps(wrong[i][0], wrong[i][1]);
        assert_string_equal(buffer_text(&reading.findings), "corrupt@20 ");
        assert_int_equal(reading.jsonl.size, 0);
        reading_free(&reading);
    }
}

RUN_TESTS(cmocka_unit_test(a_step_to_what_is_not_there_is_damage),
          cmocka_unit_test(new_event_types_and_columns_are_passed_over_with_a_warning),
          cmocka_unit_test(random_events_read_back_as_written),
          cmocka_unit_test(full_blocks_read_back_and_come_out_the_same_each_time),
          cmocka_unit_test(a_cut_at_every_byte_is_noticed),
          cmocka_unit_test(a_change_at_every_byte_is_noticed),
          cmocka_unit_test(a_lost_or_repeated_block_is_noticed),
          cmocka_unit_test(an_unknown_block_is_skipped_unless_it_is_required),
          cmocka_unit_test(a_block_that_claims_to_be_huge_is_refused))
