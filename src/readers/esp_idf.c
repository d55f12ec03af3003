/* The line that ESP-IDF prints on a panic: "Backtrace: 0xPC:0xSP 0xPC:0xSP". */
#include "readers/formats.h"
#include "readers/sample_builder.h"

enum { WORD_CHARACTERS = sizeof "0x400d10a2" - 1 };

struct panic {
    struct sample_builder sample;
    bool is_open; /* a monitor may break the line, to name the addresses so far */
    uint64_t line;
};

/* By its width, since some versions leave out the blank between the first two pairs. */
static bool take_word(struct span *text, uint64_t *value) {
    struct span digits = span_first(*text, WORD_CHARACTERS);
    if (digits.size < WORD_CHARACTERS || !span_to_address(digits, value))
        return false;
    *text = span_after(*text, WORD_CHARACTERS);
    return true;
}

static bool take_pair(struct span *text, uint64_t *pc) {
    struct span rest = *text;
    uint64_t stack_pointer = 0;
    if (!take_word(&rest, pc) || !span_take(&rest, ":") || !take_word(&rest, &stack_pointer))
        return false;
    span_take_blanks(&rest);
    *text = rest;
    return true;
}

static bool take_start(struct span *line) {
    struct span rest = span_trim(*line);
    if (!span_take(&rest, "Backtrace:"))
        return false;
    *line = span_trim(rest);
    return true;
}

static bool end(struct reader *reader) {
    struct panic *panic = reader->state;
    if (panic->is_open && !panic->sample.frames.count)
        reader_miss_sample(reader, panic->line, NULL, "the backtrace has no frame");
    sample_end(&panic->sample, reader, 1);
    panic->is_open = false;
    return true;
}

static bool take_pairs(struct reader *reader, struct span text) {
    struct panic *panic = reader->state;
    struct frame_text frame = {.has_address = true};
    while (take_pair(&text, &frame.address))
        if (!sample_add_frame(&panic->sample, reader, frame_text_intern(reader->tables, &frame)))
            return false;
    panic->sample.is_partial = span_starts(text, "|") || span_starts(text, "0");
    if (span_starts(text, "0"))
        reader_report(reader, at_bad_line(reader), "expected \"0xPC:0xSP\"");
    return true;
}

/* A monitor's "0x400d10a2: NAME at FILE:LINE". */
static bool take_name(struct reader *reader, struct span line) {
    enum { FRAMES_TO_SEARCH = 128 }; /* a backtrace has at most 100 */
    struct sample_builder *sample = &((struct panic *)reader->state)->sample;
    struct frame_text named = {.has_address = true};
    struct span position;
    span_take(&line, "--- ");
    if (!take_word(&line, &named.address) || !span_take(&line, ": "))
        return span_contains(line, "(inlined by)");
    if (!span_split_last(line, " at ", &named.function, &position))
        return true;
    span_split(position, " (discriminator", &position, NULL);
    if (!frame_text_set_position(&named, position) || !named.line)
        named.file.size = 0;
    for (size_t i = 0; i < MIN(sample->frames.count, FRAMES_TO_SEARCH); i++)
        if (sample->frames.items[i] && sample->frames.items[i]->address == named.address)
            sample->frames.items[i] = frame_text_intern(reader->tables, &named);
    return true;
}

static bool take_line(struct reader *reader, struct span line) {
    struct panic *panic = reader->state;
    struct span rest = line = span_trim(line);
    uint64_t pc = 0;
    if (panic->is_open && (!line.size || take_name(reader, line)))
        return true;
    if (panic->is_open && (take_pair(&rest, &pc) || span_starts(line, "|<-")))
        return take_pairs(reader, line);
    end(reader);
    if (reader_pause(reader))
        return true;
    if (!take_start(&line))
        return reader_pass(reader);
    panic->is_open = true;
    panic->line = reader->lines.number;
    return take_pairs(reader, line);
}

static enum score score(struct span line) {
    uint64_t pc = 0;
    return take_start(&line) && take_pair(&line, &pc) ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    sample_builder_free(&((struct panic *)state)->sample);
}

const struct reader_format esp_idf_reader = {
    .name = "esp-idf",
    .description = "ESP-IDF's backtrace line",
    .state_size = sizeof(struct panic),
    .score = score,
    .marks = (const char *const[]){"Backtrace:", NULL},
    .line = take_line,
    .end = end,
    .release = release,
};
