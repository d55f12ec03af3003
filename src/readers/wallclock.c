/* The text report of wallClockProfiler, in its two layouts. */
#include <inttypes.h>
#include <math.h>

#include "readers/formats.h"
#include "readers/sample_builder.h"

#define HUNDRED_PERCENT 100e9

struct wallclock {
    struct sample_builder sample;
    uint64_t total, seen;         /* samples: as the report announces, and in its full stacks */
    uint64_t count;               /* of the block being read; 0 outside one */
    uint64_t stacks, stacks_seen; /* likewise, of distinct ones */
    uint64_t last_level;
    bool has_sections, in_full_stacks, in_block;
    bool counts_are_exact;
};

/* "51.786% ===== (58 samples)". The older layout has no count, which leaves it UNKNOWN. */
static bool parse_heading(struct span line, uint64_t *billionths, uint64_t *count) {
    *count = UNKNOWN;
    if (!span_take_billionths(&line, billionths) || !span_take(&line, "% ====="))
        return false;
    if (span_split(line, "(", NULL, &line))
        span_take_decimal(&line, count);
    return true;
}

/* "1: name   (at file:line)" */
static bool parse_row(struct span line, uint64_t *level, struct frame_text *frame) {
    struct span position;
    *frame = (struct frame_text){0};
    if (!span_take_decimal(&line, level) || !span_take(&line, ": ") ||
        !span_split_last(line, " (at ", &line, &position) || !span_take_suffix(&position, ")"))
        return false;
    frame->function = span_trim(line);
    if (span_take_suffix(&position, ":-1"))
        frame->file = position;
    else
        frame_text_set_position(frame, position);
    return true;
}

static void end_block(struct reader *reader) {
    struct wallclock *report = reader->state;
    if (report->sample.frames.count) {
        report->seen = saturating_add(report->seen, report->count);
        report->stacks_seen++;
    }
    sample_end(&report->sample, reader, report->count);
    report->count = report->last_level = 0;
    report->in_block = false;
}

static bool suspend(struct reader *reader) {
    end_block(reader);
    return true;
}

static bool start_block(struct reader *reader, uint64_t billionths, uint64_t count) {
    struct wallclock *report = reader->state;
    end_block(reader);
    if (reader_pause(reader) || (report->has_sections && !report->in_full_stacks))
        return true;
    if (count == UNKNOWN && !report->total)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: line %" PRIu64 ": a percentage with no total; keep the report's line "
                    "\"N stack samples taken\" above it",
                    reader->input->name, reader->lines.number);
    report->in_block = true;
    /* Three decimals of a percentage tell counts apart up to 100,000 samples. */
    report->counts_are_exact = count != UNKNOWN || report->total < 100000;
    double share = MIN((double)billionths / HUNDRED_PERCENT, 1.0);
    report->count = count != UNKNOWN ? count : (uint64_t)round(share * (double)report->total);
    return true;
}

/* The total may count a sample that had no stack, so it shows a loss only if stacks are missing. */
static bool end_report(struct reader *reader) {
    struct wallclock *report = reader->state;
    end_block(reader);
    bool has_all_stacks = report->stacks && report->stacks_seen >= report->stacks;
    if (!has_all_stacks && report->seen < report->total &&
        (report->counts_are_exact || !report->seen)) {
        struct finding finding = at_line(FINDING_GAP, reader->lines.number);
        finding.missing = report->total - report->seen;
        reader_report(reader, finding, "the full stacks hold %s of the %s that the report counts",
                      say_number(report->seen).text, say_count(report->total, "sample").text);
    }
    *report = (struct wallclock){.sample = report->sample};
    return true;
}

static bool take_row(struct reader *reader, uint64_t level, const struct frame_text *frame) {
    struct wallclock *report = reader->state;
    uint64_t due = report->last_level + 1;
    bool is_headless = report->in_block ? level < due : report->in_full_stacks && level == 1;
    if (is_headless) {
        reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                      "a stack has no heading with its count, and is dropped");
        end_block(reader);
    } else if (report->in_block && level != due) {
        reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                      "expected frame %" PRIu64 ", found %" PRIu64, due, level);
    }
    report->last_level = level;
    return !report->count ||
           sample_add_frame(&report->sample, reader, frame_text_intern(reader->tables, frame));
}

static bool take_line(struct reader *reader, struct span line) {
    struct wallclock *report = reader->state;
    span_take_blanks(&line);
    struct frame_text frame;
    struct span rest = line;
    uint64_t number = 0;
    uint64_t count = 0;
    if (parse_heading(line, &number, &count))
        return start_block(reader, number, count);
    if (parse_row(line, &number, &frame))
        return take_row(reader, number, &frame);
    if (span_take_decimal(&rest, &number) && span_is(rest, " stack samples taken")) {
        end_report(reader);
        report->total = MIN(number, MAX_EVENTS);
    } else if (span_is(rest, " unique stacks sampled")) {
        report->stacks = number;
    } else if (report->count && rest.size < line.size &&
               (span_starts(rest, ": ") || span_is(rest, ":") || !rest.size)) {
        reader_report(reader, at_bad_line(reader), "expected \"N: name (at file:line)\"");
    } else if (span_starts(line, "Full stacks") || span_starts(line, "Partial stacks") ||
               span_starts(line, "Functions with ")) {
        end_block(reader);
        report->has_sections = true;
        report->in_full_stacks = span_starts(line, "Full");
    } else {
        return reader_pass(reader);
    }
    return true;
}

static enum score score(struct span line) {
    uint64_t share = 0;
    uint64_t count = 0;
    return parse_heading(span_trim(line), &share, &count) ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    sample_builder_free(&((struct wallclock *)state)->sample);
}

const struct reader_format wallclock_reader = {
    .name = "wallclock",
    .description = "wallClockProfiler report",
    .state_size = sizeof(struct wallclock),
    .score = score,
    .marks = (const char *const[]){"% =", NULL},
    .line = take_line,
    .suspend = suspend,
    .end = end_report,
    .release = release,
};
