/* gmon.out: histograms of the program counter, from -pg and from OpenOCD, as GNU or BSD has it. */
#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "readers/formats.h"

enum { HEADER_BYTES = 20, UNIT_BYTES = 16, BIN_BYTES = 2, TAG_HISTOGRAM = 0, TAG_ARC, TAG_BLOCKS };

enum { BSD_VERSION = 0x51879, BSD_SPARE_BYTES = 12 };

/* Up to the first, a bin is about one instruction. From the second, it may well span functions. */
enum { FINE_BYTES = 4, COARSE_BYTES = 16 };

struct layout {
    bool is_big_endian;
    size_t address_bytes;
    bool is_bsd; /* a header, its bins and then arcs, with no tags */
};

struct histogram {
    uint64_t low, high, bins, rate;
    struct span unit;
};

struct gmon {
    struct layout layout, bin_layout;
    struct span file;
    struct cursor rest;
    struct histogram histogram;
    uint64_t next_bin;
    bool has_wide_bins;
};

static uint64_t take_number(struct cursor *cursor, struct layout layout, size_t width) {
    uint64_t value = cursor_little_endian(cursor, width);
    return layout.is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
}

static bool take_histogram(struct cursor *cursor, struct layout layout,
                           struct histogram *histogram) {
    histogram->low = take_number(cursor, layout, layout.address_bytes);
    histogram->high = take_number(cursor, layout, layout.address_bytes);
    histogram->bins = take_number(cursor, layout, sizeof(uint32_t));
    histogram->rate = take_number(cursor, layout, sizeof(uint32_t));
    histogram->unit = cursor_bytes(cursor, UNIT_BYTES);
    return !cursor->failed && histogram->high > histogram->low;
}

/* How well a layout fits: by the unit, then by whether the records end with the file. */
static uint64_t fitness(struct span records, struct layout layout) {
    struct cursor cursor = cursor_over(records);
    uint64_t score = 0;
    while (cursor.rest.size && !cursor.failed) {
        struct histogram histogram;
        uint8_t tag = cursor_byte(&cursor);
        if (tag == TAG_HISTOGRAM && take_histogram(&cursor, layout, &histogram)) {
            score |= (uint64_t)span_starts(histogram.unit, "sec") << 40;
            cursor_bytes(&cursor, histogram.bins * BIN_BYTES);
        } else if (tag == TAG_ARC) {
            cursor_bytes(&cursor, 2 * layout.address_bytes + sizeof(uint32_t));
        } else if (tag == TAG_BLOCKS) {
            cursor_bytes(&cursor,
                         take_number(&cursor, layout, sizeof(uint32_t)) * 2 * layout.address_bytes);
        } else {
            cursor.failed = true;
        }
        score += !cursor.failed;
    }
    return score | (uint64_t)!cursor.failed << 39;
}

/* Its size counts the bins too. */
static bool take_bsd_header(struct cursor *cursor, struct layout layout,
                            struct histogram *histogram) {
    size_t before = cursor->rest.size;
    histogram->low = take_number(cursor, layout, layout.address_bytes);
    histogram->high = take_number(cursor, layout, layout.address_bytes);
    uint64_t size = take_number(cursor, layout, sizeof(uint32_t));
    uint64_t version = take_number(cursor, layout, sizeof(uint32_t));
    histogram->rate = take_number(cursor, layout, sizeof(uint32_t));
    histogram->unit = span_of("seconds");
    cursor_bytes(cursor, BSD_SPARE_BYTES);
    size_t header_size = before - cursor->rest.size;
    histogram->bins = (size - header_size) / BIN_BYTES;
    return !cursor->failed && version == BSD_VERSION && size >= header_size &&
           histogram->high > histogram->low;
}

/* The place and the byte order of the version tell the layout. */
static bool open_bsd(struct gmon *gmon) {
    for (unsigned form = 0; form < 4; form++) {
        struct layout layout = {form & 2, form & 1 ? sizeof(uint64_t) : sizeof(uint32_t), true};
        struct cursor cursor = cursor_over(gmon->file);
        struct histogram histogram;
        if (take_bsd_header(&cursor, layout, &histogram)) {
            gmon->layout = gmon->bin_layout = layout;
            gmon->histogram = histogram;
            gmon->rest = cursor;
            return true;
        }
    }
    return false;
}

static bool recognise(struct span head) {
    if (!span_take(&head, "gmon"))
        return open_bsd(&(struct gmon){.file = head});
    return head.size >= sizeof(uint32_t) && (!head.data[0] || !head.data[3]);
}

static bool open_gnu(struct reader *reader) {
    struct gmon *gmon = reader->state;
    if (gmon->file.size < HEADER_BYTES || !span_starts(gmon->file, "gmon"))
        return fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: offset 0: expected the 20 bytes of a gmon header", reader->input->name);
    bool is_big_endian = load_be32(gmon->file.data + 4) == 1;
    if (!is_big_endian && load_le32(gmon->file.data + 4) != 1)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: offset 4: this gmon version is not supported; tracemill reads 1",
                    reader->input->name);
    struct layout narrow = {is_big_endian, sizeof(uint32_t), false};
    struct layout wide = {is_big_endian, sizeof(uint64_t), false};
    gmon->rest = cursor_over(span_after(gmon->file, HEADER_BYTES));
    gmon->layout =
        fitness(gmon->rest.rest, wide) >= fitness(gmon->rest.rest, narrow) ? wide : narrow;
    return true;
}

static uint64_t bin_width(const struct histogram *histogram) {
    return (histogram->high - histogram->low - 1) / MAX(histogram->bins, 1) + 1;
}

static void remark_on_width(struct reader *reader) {
    uint64_t width = bin_width(&((struct gmon *)reader->state)->histogram);
    if (width >= COARSE_BYTES)
        reader_remark(reader, "coarse",
                      "a bin is %s wide, which is too coarse to name small functions; one that "
                      "spans two stays unnamed",
                      say_count(width, "byte").text);
}

static bool open_gmon(struct reader *reader) {
    struct gmon *gmon = reader->state;
    gmon->file = input_peek(reader->input, MAX_PROFILE_BYTES + 1);
    if (gmon->file.size > MAX_PROFILE_BYTES)
        return reader_refuse(reader, "bytes in a profile", MAX_PROFILE_BYTES);
    if (span_starts(gmon->file, "gmon") || !open_bsd(gmon))
        return open_gnu(reader);
    remark_on_width(reader);
    return true;
}

static uint64_t add_up_bins(struct span bins, struct layout layout) {
    uint64_t sum = 0;
    for (struct cursor cursor = cursor_over(bins); cursor.rest.size;)
        sum += take_number(&cursor, layout, BIN_BYTES);
    return sum;
}

/*
 * OpenOCD writes its bins little-endian, whatever the target, and signs nothing. But its histogram
 * is the only record, and counts come out far larger when their bytes are swapped.
 */
static void choose_bin_layout(struct reader *reader, bool is_first_record) {
    struct gmon *gmon = reader->state;
    struct span bins = gmon->rest.rest;
    struct layout little_endian = {0};
    gmon->bin_layout = gmon->layout;
    if (!is_first_record || bins.size > gmon->histogram.bins * BIN_BYTES ||
        add_up_bins(bins, little_endian) >= add_up_bins(bins, gmon->layout))
        return;
    gmon->bin_layout = little_endian;
    reader_remark(reader, "bin_order",
                  "the target is big-endian, but the bins are read as little-endian: they seem to "
                  "be OpenOCD's");
}

/* A sample stands in the middle of its bin, and says how wide that is if it matters. */
static void take_bin(struct reader *reader) {
    struct gmon *gmon = reader->state;
    const struct histogram *histogram = &gmon->histogram;
    long double middle = ((long double)gmon->next_bin++ + 0.5L) / (long double)histogram->bins;
    uint64_t count = take_number(&gmon->rest, gmon->bin_layout, BIN_BYTES);
    if (!count || gmon->rest.failed)
        return;
    struct frame frame = {.address =
                              histogram->low +
                              (uint64_t)(middle * (long double)(histogram->high - histogram->low)),
                          .flags = FRAME_HAS_ADDRESS};
    bool has_period = histogram->rate && span_starts(histogram->unit, "sec");
    struct detail sample = {.period_ns = has_period ? NS_PER_SECOND / histogram->rate : 0,
                            .stack = tables_push(reader->tables, &frame, NULL)};
    if (bin_width(histogram) > FINE_BYTES) {
        if (!gmon->has_wide_bins)
            batch_note_numeric_label(reader->batch, span_of(LABEL_BIN_BYTES));
        gmon->has_wide_bins = true;
        char width[24];
        snprintf(width, sizeof width, "%" PRIu64, bin_width(histogram));
        const char *label[] = {tables_value(reader->tables, span_of(LABEL_BIN_BYTES)),
                               tables_value(reader->tables, span_of(width))};
        sample.labels =
            label[0] && label[1] ? tables_list(reader->tables, label, COUNT_OF(label)) : NULL;
    }
    if (count == UINT16_MAX)
        reader_remark(reader, "full_bin",
                      "the bin at 0x%" PRIx64 " is full, so it had 65,535 samples or more",
                      frame.address);
    batch_add_event(reader->batch, tables_detail(reader->tables, &sample), UNKNOWN, count);
}

/* In BSD's layout it is a long. On 64-bit Windows that has 32 bits, and any bytes follow it. */
static uint64_t take_arc_count(struct cursor *cursor, struct layout layout) {
    return (uint32_t)take_number(cursor, layout,
                                 layout.is_bsd ? layout.address_bytes : sizeof(uint32_t));
}

static void take_arc(struct reader *reader) {
    struct gmon *gmon = reader->state;
    uint64_t caller = take_number(&gmon->rest, gmon->layout, gmon->layout.address_bytes);
    uint64_t callee = take_number(&gmon->rest, gmon->layout, gmon->layout.address_bytes);
    uint64_t count = take_arc_count(&gmon->rest, gmon->layout);
    char line[64];
    snprintf(line, sizeof line, "0x%" PRIx64 " 0x%" PRIx64 " %" PRIu64 "\n", caller, callee, count);
    if (!gmon->rest.failed)
        batch_attach(reader->batch, span_of("arcs"), span_of(line));
}

/* False if it is no record. */
static bool take_record(struct reader *reader) {
    struct gmon *gmon = reader->state;
    bool is_first = gmon->file.size - gmon->rest.rest.size == HEADER_BYTES;
    uint8_t tag = gmon->layout.is_bsd ? TAG_ARC : cursor_byte(&gmon->rest);
    if (tag == TAG_ARC)
        take_arc(reader);
    else if (tag == TAG_BLOCKS)
        cursor_bytes(&gmon->rest, take_number(&gmon->rest, gmon->layout, sizeof(uint32_t)) * 2 *
                                      gmon->layout.address_bytes);
    if (tag != TAG_HISTOGRAM)
        return tag <= TAG_BLOCKS;
    gmon->next_bin = 0;
    if (!take_histogram(&gmon->rest, gmon->layout, &gmon->histogram))
        return gmon->rest.failed;
    remark_on_width(reader);
    choose_bin_layout(reader, is_first);
    return true;
}

static bool read_records(struct reader *reader) {
    struct gmon *gmon = reader->state;
    while (!reader->done && !reader_pause(reader)) {
        uint64_t offset = gmon->file.size - gmon->rest.rest.size;
        if (gmon->next_bin < gmon->histogram.bins)
            take_bin(reader);
        else if (!(reader->done = !gmon->rest.rest.size) && (reader->done = !take_record(reader)))
            reader_report(reader, at_offset(FINDING_CORRUPT, offset),
                          "expected a histogram or an arc; the rest is not read");
        if (gmon->rest.failed) {
            reader_report(
                reader, at_offset(FINDING_TRUNCATED, offset),
                "the file ends inside a record; the samples of any further bins are lost");
            reader->done = true;
        }
    }
    return true;
}

const struct reader_format gmon_reader = {
    .name = "gmon",
    .description = "gmon.out, from -pg or OpenOCD",
    .state_size = sizeof(struct gmon),
    .recognise = recognise,
    .open = open_gmon,
    .read = read_records,
};
