/* Folded stacks: "outer;inner count". */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "readers/formats.h"
#include "readers/sample_builder.h"
#include "readers/text/counts.h"
#include "readers/text/prefix.h"

struct folded {
    struct sample_builder sample;
    struct buffer unescaped;
    bool started, is_differential, has_doubted_comment;
    double scale;
    uint64_t rounded;
};

struct count {
    uint64_t whole;
    double fraction;
};

/* Takes a count from the end. Something must stay before it. */
static bool take_count(struct span *line, struct count *count) {
    size_t at = line->size;
    while (at &&
           (is_digit(line->data[at - 1]) || line->data[at - 1] == '.' || line->data[at - 1] == ','))
        at--;
    struct span stack = span_trim(span_first(*line, at));
    struct span number = span_after(*line, at);
    *count = (struct count){0};
    if (!stack.size || !is_blank(line->data[at - 1]) || !count_take(&number, &count->whole) ||
        (number.size && (!span_take(&number, ".") || !number.size || span_contains(number, ".") ||
                         span_contains(number, ","))))
        return false;
    for (size_t i = number.size; i--;)
        count->fraction = (count->fraction + (number.data[i] - '0')) / 10;
    *line = stack;
    return true;
}

static bool is_comment(struct span line) {
    return !line.size || span_starts(line, "# ") || span_starts(line, "```");
}

/* Whether there are two counts, and whether they are shares of 1, shows only over many lines. */
static bool open_folded(struct reader *reader) {
    struct folded *folded = reader->state;
    struct span head = reader_look_ahead(reader->input);
    struct buffer scratch = {0};
    struct count count;
    size_t singles = 0;
    double least = 1;
    bool may_be_cut = !span_ends(head, "\n");
    for (struct span line; lines_take(&head, &scratch, &line);) {
        if (is_comment(line) || !take_count(&line, &count))
            continue;
        if (!count.whole && count.fraction > 0)
            least = MIN(least, count.fraction);
        bool has_two = take_count(&line, &count);
        singles += !has_two && !(may_be_cut && !head.size && folded->is_differential);
        folded->is_differential |= has_two;
    }
    folded->is_differential &= !singles;
    for (folded->scale = 1; least * folded->scale < 0.5 && folded->scale < 1e9;)
        folded->scale *= 10;
    if (folded->scale > 1)
        reader_remark(reader, "scale", "counts are multiplied by %s, so that the least is a sample",
                      say_number((uint64_t)folded->scale).text);
    buffer_free(&scratch);
    return true;
}

static uint64_t samples_of(struct folded *folded, struct count count) {
    if (folded->scale <= 1 && count.fraction <= 0)
        return count.whole;
    double exact = ((double)count.whole + count.fraction) * folded->scale;
    folded->rounded += fabs(exact - round(exact)) > 1e-6;
    return exact < (double)MAX_EVENTS ? (uint64_t)MAX(round(exact), exact > 0) : MAX_EVENTS + 1;
}

/* Undoes the labels that exports give to frames with no name. */
static struct frame_text frame_named(struct span name) {
    struct frame_text frame = {0};
    frame.has_address = span_to_address(name, &frame.address);
    if (!frame.has_address)
        frame.function = name;
    return frame;
}

/* Nothing tells a root that is called "# c" from a stack that someone has taken out. */
static bool take_comment(struct reader *reader, struct span line) {
    struct folded *folded = reader->state;
    struct count count;
    if (folded->has_doubted_comment || !take_count(&line, &count) || !span_contains(line, ";") ||
        span_contains(line, "; "))
        return true;
    folded->has_doubted_comment = true;
    reader_remark(reader, "comment",
                  "line %" PRIu64 " looks like a stack, and is read as a comment; if its # is part "
                  "of a name, write that as \\x23",
                  reader->lines.number);
    return true;
}

static bool take_line(struct reader *reader, struct span line) {
    struct folded *folded = reader->state;
    struct span stack = span_trim(line);
    struct count count;
    struct count before;
    if (reader_pause(reader))
        return true;
    if (is_comment(stack))
        return take_comment(reader, stack);
    if (!take_count(&stack, &count) || (folded->is_differential && !take_count(&stack, &before))) {
        if (folded->started || span_contains(line, ";")) /* or else it is a title */
            reader_report(reader, at_bad_line(reader),
                          "expected a stack and %s, as in \"outer;inner 12\"",
                          folded->is_differential ? "two counts" : "a count");
        return reader_pass(reader);
    }
    folded->started = true;
    stack = text_unescape_folded(stack, &folded->unescaped);
    for (bool more = true; more;) {
        struct span name = stack;
        more = span_split_last(stack, ";", &stack, &name);
        struct frame_text frame = frame_named(name);
        if (!sample_add_frame(&folded->sample, reader, frame_text_intern(reader->tables, &frame)))
            return false;
    }
    sample_end(&folded->sample, reader, samples_of(folded, count));
    return true;
}

static bool end(struct reader *reader) {
    const struct folded *folded = reader->state;
    if (folded->rounded)
        reader_remark(reader, "rounding", "%s rounded to whole samples",
                      say_count(folded->rounded, "count").text);
    return true;
}

static enum score score(struct span line) {
    struct span stack = span_trim(line);
    struct count count;
    if (!stack.size || !is_digit(stack.data[stack.size - 1]))
        return SCORE_NONE;
    bool has_stamp = prefix_take_by_look(&stack);
    if (!take_count(&stack, &count))
        return SCORE_NONE;
    bool has_callers = span_contains(stack, ";");
    if (!has_callers && (has_stamp || count.fraction > 0))
        return SCORE_POSSIBLE;
    if (has_callers)
        take_count(&stack, &count);
    bool has_blank = span_contains(stack, " ") || span_contains(stack, "\t");
    if (has_callers && !has_blank && !span_ends(stack, ";") && !span_contains(stack, "="))
        return SCORE_CLEAR;
    /* Many a line of a log ends in a number, but what comes before it is a sentence. */
    bool is_sentence =
        span_contains(stack, "; ") || (has_blank && !has_callers && !span_contains(stack, "::"));
    return is_sentence ? SCORE_POSSIBLE : SCORE_LIKELY;
}

static void release(void *state) {
    struct folded *folded = state;
    sample_builder_free(&folded->sample);
    buffer_free(&folded->unescaped);
}

const struct reader_format folded_reader = {
    .name = "folded",
    .description = "folded stacks",
    .state_size = sizeof(struct folded),
    .score = score,
    .marks = (const char *const[]){";", NULL},
    .open = open_folded,
    .line = take_line,
    .end = end,
    .release = release,
    .has_plain_records = true,
};
