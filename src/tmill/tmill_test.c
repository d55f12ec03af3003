#include "tmill/tmill.h"

#include <unistd.h>

#include "exporters/formats.h"
#include "testing/support.h"
#include "tmill/block.h"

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

static const struct stack *some_stack(struct maker *maker, size_t depth) {
    const struct stack *stack = NULL;
    while (depth--) {
        struct frame frame = {.flags = (uint16_t)roll(maker, FRAME_FLAGS + 1),
                              .line = (uint32_t)some_number(maker)};
        frame.address = frame.flags & FRAME_HAS_ADDRESS ? some_number(maker) : 0;
        frame.function = maybe_text(maker);
        frame.module = maybe_text(maker);
        frame.file = maybe_text(maker);
        stack = tables_push(&maker->tables, &frame, stack);
    }
    return stack;
}

static const struct detail *some_detail(struct maker *maker) {
    size_t known = pool_count(&maker->tables.details);
    if (known && roll(maker, 3))
        return pool_at(&maker->tables.details, 1 + roll(maker, known));
    struct detail detail = {
        .type = (uint16_t)(roll(maker, 2) ? roll(maker, EVENT_TYPES) : TRACEMILL_SAMPLE),
        .flags = (uint16_t)roll(maker, DETAIL_FLAGS + 1),
        .period_ns = roll(maker, 3) * 1000};
    struct thread thread = {.pid = some_number(maker) - 1, .tid = some_number(maker) - 1};
    thread.name = maybe_text(maker);
    detail.thread = tables_thread(&maker->tables, &thread);
    detail.stack = some_stack(maker, roll(maker, detail.type == TRACEMILL_SAMPLE ? 6 : 2));
    detail.text = maybe_text(maker);
    const char *values[] = {some_text(maker), some_text(maker)};
    detail.values =
        roll(maker, 2) ? tables_value_list(&maker->tables, values, 2 * roll(maker, 2)) : NULL;
    detail.cpu = detail.flags & DETAIL_HAS_CPU ? (uint32_t)some_number(maker) : 0;
    detail.address = detail.flags & DETAIL_HAS_ADDRESS ? some_number(maker) : 0;
    detail.size = detail.flags & DETAIL_HAS_SIZE ? some_number(maker) : 0;
    detail.depth = detail.flags & DETAIL_HAS_DEPTH ? (uint32_t)some_number(maker) : 0;
    for (size_t i = 0; detail.flags & DETAIL_HAS_CODE && i < CODE_BYTES; i++)
        detail.checksum += detail.code[i] = (uint8_t)roll(maker, 256);
    return tables_detail(&maker->tables, &detail);
}

static void add_event(struct maker *maker) {
    const struct detail *detail = some_detail(maker);
    uint64_t count = detail->type == TRACEMILL_SAMPLE && !roll(maker, 5) ? 1 + roll(maker, 4) : 1;
    if (!roll(maker, 4))
        maker->clock = roll(maker, 5) ? some_number(maker) / 2 : UNKNOWN;
    batch_add_event(&maker->batch, detail, maker->clock, count);
    maker->clock += maker->clock == UNKNOWN ? 0 : count * detail->period_ns;
}

/* Between batches the tables may restart, and the writer may be made to end its block. */
static void make(struct maker *maker, uint64_t seed, size_t batches, size_t batch_events) {
    *maker = (struct maker){.seed = seed, .batch.tables = &maker->tables};
    for (size_t i = 0; i < 2; i++) {
        maker->files[i] = scratch_open(span_of(""));
        maker->outputs[i] = (struct output){.name = "scratch", .fd = dup(maker->files[i].fd)};
        maker->sinks[i] = (struct sink){.output = &maker->outputs[i], .error = &maker->error};
        assert_true(sink_open(&maker->sinks[i], formats[i]));
    }
    for (size_t batch = 0; batch < batches; batch++) {
        while (maker->batch.events.count < batch_events)
            add_event(maker);
        assert_true(tmill_sink.write(&maker->sinks[0], &maker->batch) &&
                    jsonl_sink.write(&maker->sinks[1], &maker->batch));
        batch_clear(&maker->batch);
        if (batch % 4 == 1)
            tables_restart(&maker->tables);
        else if (batch % 2 == 0)
            assert_true(tmill_checkpoint(&maker->sinks[0]));
    }
    for (size_t i = 0; i < 2; i++) {
        assert_true(sink_finish(&maker->sinks[i], formats[i]));
        sink_close(&maker->sinks[i], formats[i]);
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
    for (struct span line, true_line; span_split(rest, "\n", &line, &rest);) {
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

RUN_TESTS(cmocka_unit_test(random_events_read_back_as_written),
          cmocka_unit_test(full_blocks_read_back_and_come_out_the_same_each_time),
          cmocka_unit_test(a_cut_at_every_byte_is_noticed),
          cmocka_unit_test(a_change_at_every_byte_is_noticed),
          cmocka_unit_test(a_lost_or_repeated_block_is_noticed),
          cmocka_unit_test(an_unknown_block_is_skipped_unless_it_is_required),
          cmocka_unit_test(a_block_that_claims_to_be_huge_is_refused))
