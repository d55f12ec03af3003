/* The output of eu-stack, from elfutils. */
#include <inttypes.h>

#include "readers/formats.h"
#include "readers/sample_builder.h"

struct eu_stack {
    struct sample_builder sample;
    uint64_t pid, next_level;
    bool has_pid;
    struct buffer pending; /* the latest frame, whose source position may be on the next line */
    struct buffer image;   /* the line after it, from -b */
    size_t indent;
};

/* "FILE:LINE" or "FILE:LINE:COLUMN". */
static bool parse_position(struct span text, struct frame_text *frame) {
    struct frame_text outer = {0};
    struct frame_text inner = {0};
    frame_text_set_position(&outer, text);
    frame_text_set_position(&inner, outer.file);
    if (!outer.line)
        return false;
    frame->file = inner.line ? inner.file : outer.file;
    frame->line = inner.line ? inner.line : outer.line;
    return true;
}

/* "0xADDRESS [- 1] NAME - MODULE [POSITION]", where all but the address may be missing. */
static bool parse_frame(struct span text, struct frame_text *frame) {
    *frame = (struct frame_text){.has_address = true};
    if (!span_take_address(&text, &frame->address) || (text.size && !is_blank(text.data[0])) ||
        span_starts(text, " in "))
        return false;
    if (span_is(text, " - 1") || span_starts(text, " - 1 ")) /* from --activation */
        text = span_after(text, strlen(" - 1"));
    struct span before;
    struct span last_word;
    if (span_split_last(text, " ", &before, &last_word) && parse_position(last_word, frame))
        text = before;
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    span_split_last(text, " - ", &text, &frame->library);
    frame->function = span_trim(text);
    return true;
}

/* `position` is the next line if that may be the frame's source position, and otherwise empty. */
static bool add_pending(struct reader *reader, struct span position) {
    struct eu_stack *dump = reader->state;
    struct frame_text frame;
    if (!parse_frame(buffer_span(&dump->pending), &frame))
        return true;
    parse_position(position, &frame);
    struct span build_id;
    struct span rest;
    uint64_t base = 0;
    if (span_split(buffer_span(&dump->image), "]@", &build_id, &rest) &&
        span_take(&build_id, "[") && span_take_address(&rest, &base))
        frame.mapping = sample_place_image(&dump->sample, reader, frame.library, build_id, base);
    dump->pending.size = dump->image.size = 0;
    return sample_add_frame(&dump->sample, reader, frame_text_intern(reader->tables, &frame));
}

static void end_sample(struct reader *reader) {
    struct eu_stack *dump = reader->state;
    sample_end(&dump->sample, reader, 1);
    dump->next_level = 0;
}

static void take_frame(struct reader *reader, uint64_t level, struct span text) {
    struct eu_stack *dump = reader->state;
    if (level > dump->next_level && (dump->next_level || dump->sample.thread))
        reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                      "expected frame #%" PRIu64 ", found #%" PRIu64, dump->next_level, level);
    if (level && !dump->next_level) {
        end_sample(reader);
        return;
    }
    dump->next_level = saturating_add(level, 1);
    buffer_set(&dump->pending, text);
}

static bool parse_header(struct span line, uint64_t *tid) {
    return span_take(&line, "TID ") && span_take_decimal(&line, tid) && span_is(line, ":");
}

static bool take_line(struct reader *reader, struct span line) {
    struct eu_stack *dump = reader->state;
    size_t indent = span_take_blanks(&line);
    uint64_t number = 0;
    struct frame_text frame;
    bool is_frame = frame_take_level(&line, &number) && parse_frame(line, &frame);
    bool is_image = dump->pending.size && span_starts(line, "[") && span_contains(line, "]@0x");
    if (is_image)
        buffer_set(&dump->image, line);
    if (!line.size || is_image)
        return true;
    if (!add_pending(reader, !is_frame && indent > dump->indent ? line : span_of("")))
        return false;
    bool is_header = !is_frame && parse_header(line, &number);
    if (is_header || (is_frame && number < dump->next_level))
        end_sample(reader);
    if (sample_pause(&dump->sample, reader))
        return true;
    if (is_frame) {
        take_frame(reader, number, line);
        dump->indent = indent;
    } else if (is_header) {
        struct thread thread = {.pid = dump->has_pid ? dump->pid : UNKNOWN, .tid = number};
        dump->sample.thread = tables_thread(reader->tables, &thread);
    } else if (sample_parse_stamp(line, &number)) {
        end_sample(reader);
        sample_stamp_round(&dump->sample, reader, number);
    } else if (span_take(&line, "PID ")) {
        dump->has_pid = span_take_decimal(&line, &dump->pid);
    }
    return true;
}

static bool end(struct reader *reader) {
    bool added = add_pending(reader, span_of(""));
    end_sample(reader);
    return added;
}

static enum score score(struct span line) {
    uint64_t number = 0;
    struct frame_text frame;
    span_take_blanks(&line);
    return frame_take_level(&line, &number) && parse_frame(line, &frame) ? SCORE_CERTAIN
                                                                         : SCORE_NONE;
}

static void release(void *state) {
    struct eu_stack *dump = state;
    sample_builder_free(&dump->sample);
    buffer_free(&dump->pending);
    buffer_free(&dump->image);
}

const struct reader_format eu_stack_reader = {
    .name = "eu-stack",
    .description = "eu-stack output",
    .state_size = sizeof(struct eu_stack),
    .score = score,
    .line = take_line,
    .end = end,
    .release = release,
};
