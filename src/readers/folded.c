/* Folded stacks: "outer;inner count". */
#include "readers/formats.h"
#include "readers/sample_builder.h"

struct folded {
    struct sample_builder sample;
    bool started;
};

static bool parse(struct span line, struct span *stack, uint64_t *count) {
    size_t at = line.size;
    while (at && is_digit(line.data[at - 1]))
        at--;
    *stack = span_trim(span_first(line, at));
    return stack->size && is_blank(line.data[at - 1]) &&
           span_to_decimal(span_after(line, at), count);
}

/* Undoes the labels that exports give to frames with no name. */
static struct frame_text frame_named(struct span name) {
    struct frame_text frame = {0};
    frame.has_address = span_to_address(name, &frame.address);
    if (!frame.has_address)
        frame.function = name;
    return frame;
}

static bool take_line(struct reader *reader, struct span line) {
    struct folded *folded = reader->state;
    struct span stack;
    uint64_t count = 0;
    line = span_trim(line);
    if (reader_pause(reader) || !line.size || span_starts(line, "# "))
        return true;
    if (!parse(line, &stack, &count)) {
        if (folded->started || span_contains(line, ";")) /* or else it is a title */
            reader_report(reader, at_bad_line(reader),
                          "expected a stack and a whole number, as in \"outer;inner 12\"");
        return true;
    }
    folded->started = true;
    for (bool more = true; more;) {
        struct span name = stack;
        more = span_split_last(stack, ";", &stack, &name);
        struct frame_text frame = frame_named(name);
        if (!sample_add_frame(&folded->sample, reader, frame_text_intern(reader->tables, &frame)))
            return false;
    }
    sample_end(&folded->sample, reader, count);
    return true;
}

static enum score score(struct span line) {
    struct span stack;
    uint64_t count = 0;
    if (!parse(span_trim(line), &stack, &count))
        return SCORE_NONE;
    /* Many a line of a log ends in a number, but what comes before it is a sentence. */
    bool is_sentence =
        span_contains(stack, "; ") ||
        (span_contains(stack, " ") && !span_contains(stack, ";") && !span_contains(stack, "::"));
    return is_sentence ? SCORE_POSSIBLE : SCORE_LIKELY;
}

static void release(void *state) {
    sample_builder_free(&((struct folded *)state)->sample);
}

const struct reader_format folded_reader = {
    .name = "folded",
    .description = "folded stacks",
    .state_size = sizeof(struct folded),
    .score = score,
    .line = take_line,
    .release = release,
};
