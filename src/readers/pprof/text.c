/* The text profiles of Go and gperftools: a header, a line for each stack, and perhaps a map. */
#include <inttypes.h>

#include "readers/formats.h"
#include "readers/pprof/go_comments.h"
#include "readers/pprof/memory_map.h"
#include "readers/pprof/older.h"
#include "readers/pprof/text_values.h"

struct text_profile {
    struct text_header header;
    struct memory_map map;
    bool has_map, has_bad_record, lacks_runtime_names;
    uint64_t total; /* to compare with the header's */
    struct span rest, line;
    bool has_line;
    struct buffer cleaned, scratch;

    /* Of the record being read. */
    VECTOR(uint64_t) addresses;
    size_t placed;                       /* of those, how many have become frames or were dropped */
    VECTOR(const struct frame *) frames; /* innermost first */
    VECTOR(const char *) labels;
};

/* gperftools puts "%warn" lines before a profile that has no data. */
static bool take_header(struct span *text, struct text_header *header, uint64_t *line_number) {
    struct buffer scratch = {0};
    struct span line = span_of("");
    bool is_before = true;
    for (; is_before && lines_take(text, &scratch, &line); ++*line_number) {
        span_take_blanks(&line);
        is_before = !line.size || span_starts(line, "#") || span_starts(line, "%warn");
    }
    bool is_header = !is_before && text_header_parse(line, header);
    buffer_free(&scratch);
    return is_header;
}

static bool recognise(struct span head) {
    struct text_header header;
    uint64_t line_number = 0;
    head = span_first(head, 4 * KIB);
    return take_header(&head, &header, &line_number);
}

static bool is_map_heading(struct span line) {
    return span_is(line, "MAPPED_LIBRARIES:") || span_is(line, "--- Memory map: ---");
}

/* Moves to the next line of the records. They end at the map. */
static void advance(struct reader *reader) {
    struct text_profile *profile = reader->state;
    struct span rest = profile->rest;
    profile->has_line = lines_take(&profile->rest, &profile->cleaned, &profile->line);
    if (!profile->has_line)
        return;
    reader->lines.number++;
    reader->lines.unterminated =
        !profile->rest.size && !span_ends(rest, "\n") && !span_ends(rest, "\r");
    span_take_blanks(&profile->line);
    profile->has_line = !is_map_heading(profile->line);
}

static bool read_map(struct reader *reader) {
    struct text_profile *profile = reader->state;
    struct span text = profile->rest;
    for (struct span line; !profile->has_map && lines_take(&text, &profile->cleaned, &line);)
        profile->has_map = is_map_heading(span_trim(line));
    return memory_map_read(&profile->map, reader, text);
}

/* The last value is the default, as in the protobuf. */
static void add_notes(struct reader *reader) {
    const struct text_header *header = &((struct text_profile *)reader->state)->header;
    const char *words[2 * MOST_TEXT_VALUES + 1];
    size_t last = 0;
    text_header_name_values(header, words);
    while (words[last + 2])
        last += 2;
    batch_note(reader->batch, span_of(NOTE_DEFAULT_VALUE), span_of(words[last]));
    if (header->kind == PROFILE_OF_HEAP)
        batch_note_numeric_label(reader->batch, span_of("bytes"));
}

static bool open_profile(struct reader *reader) {
    struct text_profile *profile = reader->state;
    if (!peek_profile(reader, &profile->rest))
        return false;
    if (!take_header(&profile->rest, &profile->header, &reader->lines.number))
        return fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: line %" PRIu64 ": expected a header such as \"heap profile:\", "
                    "\"goroutine profile:\" or \"--- mutex:\"",
                    reader->input->name, reader->lines.number);
    if (!read_map(reader))
        return false;
    do
        advance(reader);
    while (profile->has_line &&
           (!profile->line.size || (!reader->lines.unterminated &&
                                    text_header_take_setting(&profile->header, profile->line))));
    add_notes(reader);
    return true;
}

static bool parse_addresses(struct text_profile *profile, struct span text) {
    profile->addresses.count = profile->placed = 0;
    span_take_blanks(&text);
    for (uint64_t address = 0; text.size && profile->addresses.count <= MAX_STACK_DEPTH;) {
        if (!span_to_address(span_take_word(&text), &address))
            return false;
        VECTOR_PUSH(&profile->addresses, call_address(address));
    }
    return true;
}

static void add_unnamed_frames(struct reader *reader, size_t end) {
    struct text_profile *profile = reader->state;
    for (; profile->placed < end; profile->placed++) {
        struct frame frame = memory_map_frame(&profile->map, reader->tables,
                                              profile->addresses.items[profile->placed]);
        VECTOR_PUSH(&profile->frames, tables_frame(reader->tables, &frame));
    }
}

/* Which of the addresses that are left a comment is about, or their count if it is about none. */
static size_t find_address(const struct text_profile *profile, uint64_t address) {
    enum { MOST_WITHOUT_COMMENT = 64 };
    size_t end = MIN(profile->addresses.count, profile->placed + MOST_WITHOUT_COMMENT);
    for (size_t i = profile->placed; i < end; i++)
        if (address - profile->addresses.items[i] <= 1) /* it may be the return address itself */
            return i;
    return profile->addresses.count;
}

/*
 * Go has no comment for the runtime's innermost frames, and its protobuf of a heap lacks them too.
 * A comment with no address in the record is for a frame that shares one, through inlining.
 */
static void add_named_frame(struct reader *reader, const struct go_frame *named) {
    struct text_profile *profile = reader->state;
    size_t index = find_address(profile, named->address);
    uint64_t address = named->address;
    if (index < profile->addresses.count) {
        bool is_innermost = !profile->frames.count;
        if (!is_innermost || profile->header.kind != PROFILE_OF_HEAP)
            add_unnamed_frames(reader, index);
        profile->lacks_runtime_names |= is_innermost && profile->frames.count;
        address = profile->addresses.items[index];
        profile->placed = index + 1;
    }
    struct frame frame = memory_map_frame(&profile->map, reader->tables, address);
    frame.function = tables_function(reader->tables, named->function);
    frame.file = tables_string(reader->tables, named->file);
    frame.line = named->line <= UINT32_MAX ? (uint32_t)named->line : 0;
    VECTOR_PUSH(&profile->frames, tables_frame(reader->tables, &frame));
}

static void add_label_text(struct reader *reader, struct span text) {
    struct text_profile *profile = reader->state;
    if (profile->labels.count < 2 * MAX_VALUES)
        VECTOR_PUSH(&profile->labels, tables_value(reader->tables, text));
}

static void take_comment(struct reader *reader, struct span comment) {
    struct text_profile *profile = reader->state;
    struct go_frame frame;
    span_take_blanks(&comment);
    if (span_take(&comment, "labels:")) {
        while (go_label_take(&comment, &profile->scratch))
            add_label_text(reader, buffer_span(&profile->scratch));
        profile->labels.count -= profile->labels.count % 2;
    } else if (go_frame_parse(comment, &frame)) {
        add_named_frame(reader, &frame);
    }
}

/* Makes the frames and labels of the record on the current line, and moves past its comments. */
static bool take_comments(struct reader *reader) {
    struct text_profile *profile = reader->state;
    for (advance(reader); profile->has_line && span_starts(profile->line, "#"); advance(reader)) {
        take_comment(reader, span_after(profile->line, 1));
        if (reader->tables->weight > MAX_TABLE_WEIGHT)
            return reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
        if (profile->frames.count > MAX_STACK_DEPTH)
            break;
    }
    /* Go has no comment for runtime.goexit, at the root, and leaves it out of its protobuf. */
    bool ends_in_goexit = profile->placed && profile->placed + 1 == profile->addresses.count;
    add_unnamed_frames(reader, profile->addresses.count - ends_in_goexit);
    return profile->frames.count <= MAX_STACK_DEPTH ||
           reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
}

static void add_size_label(struct reader *reader, int64_t bytes) {
    struct text_profile *profile = reader->state;
    profile->scratch.size = 0;
    buffer_printf(&profile->scratch, "%" PRId64, bytes);
    add_label_text(reader, span_of("bytes"));
    add_label_text(reader, buffer_span(&profile->scratch));
}

static void report_bad_record(struct reader *reader) {
    struct text_profile *profile = reader->state;
    profile->has_bad_record = true;
    if (reader->lines.unterminated)
        reader_report(reader, at_bad_line(reader),
                      "the profile ends inside a record, which is not read");
    else
        reader_report(reader, at_bad_line(reader), "expected \"%s @ 0xADDRESS ...\"",
                      text_header_record_form(&profile->header));
}

static bool take_record(struct reader *reader, text_list quantities) {
    struct text_profile *profile = reader->state;
    struct span line = profile->line;
    struct text_values values;
    if (reader->lines.unterminated || !text_values_take(&line, &profile->header, &values) ||
        !parse_addresses(profile, line)) {
        report_bad_record(reader);
        advance(reader);
        return true;
    }
    profile->total = saturating_add(profile->total, (uint64_t)MAX(values.first_number, 0));
    profile->frames.count = profile->labels.count = 0;
    if (values.object_bytes)
        add_size_label(reader, values.object_bytes);
    if (!take_comments(reader) || !memory_check(reader->error))
        return false;
    struct detail sample = {
        .stack = tables_stack_of(reader->tables, profile->frames.items, profile->frames.count),
        .quantities = quantities,
        .labels = profile->labels.count
                      ? tables_list(reader->tables, profile->labels.items, profile->labels.count)
                      : NULL};
    batch_add_measured(reader->batch, tables_detail(reader->tables, &sample), UNKNOWN, 1,
                       values.of);
    return true;
}

/* With the map in place, the writer itself left records out. */
static void check_total(struct reader *reader) {
    const struct text_profile *profile = reader->state;
    if (profile->total < profile->header.total && !profile->has_bad_record)
        reader_report(
            reader,
            at_line(profile->has_map ? FINDING_GAP : FINDING_TRUNCATED, reader->lines.number),
            "records are lacking: the header counts %s, and they add up to %s",
            say_number(profile->header.total).text, say_number(profile->total).text);
}

static void end_profile(struct reader *reader) {
    const struct text_profile *profile = reader->state;
    check_total(reader);
    if (profile->lacks_runtime_names)
        reader_remark(reader, "runtime_names",
                      "Go's text does not name the runtime's innermost frames; give the program "
                      "with --symbols");
    if (reader->lines.unterminated && !profile->has_bad_record)
        remark_on_ending(reader);
}

static bool read_records(struct reader *reader) {
    struct text_profile *profile = reader->state;
    const char *words[2 * MOST_TEXT_VALUES + 1];
    text_header_name_values(&profile->header, words);
    text_list quantities = intern_quantities(reader->tables, words);
    do {
        if (memory_map_add_load(&profile->map, reader->batch))
            continue;
        if ((reader->done = !profile->has_line))
            end_profile(reader);
        else if (!profile->line.size || span_starts(profile->line, "#"))
            advance(reader);
        else if (!take_record(reader, quantities))
            return false;
    } while (!reader->done && !reader_pause(reader) && !memory_has_failed());
    return true;
}

static void release(void *state) {
    struct text_profile *profile = state;
    memory_map_free(&profile->map);
    buffer_free(&profile->cleaned);
    buffer_free(&profile->scratch);
    VECTOR_FREE(&profile->addresses);
    VECTOR_FREE(&profile->frames);
    VECTOR_FREE(&profile->labels);
}

const struct reader_format pprof_text_reader = {
    .name = "pprof-text",
    .description = "a text profile of Go or gperftools: heap, goroutine, mutex",
    .state_size = sizeof(struct text_profile),
    .recognise = recognise,
    .open = open_profile,
    .read = read_records,
    .release = release,
};
