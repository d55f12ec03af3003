#include "readers/gdb/transcript.h"

#include "readers/gdb/console.h"

#define NO_FOCUS "Focus not set on any active CUDA kernel"

static const struct thread *focused_thread(const struct transcript *transcript,
                                           struct tables *tables) {
    struct thread thread = {UNKNOWN, UNKNOWN, NULL,
                            tables_string(tables, transcript_focus(transcript))};
    return tables_thread(tables, &thread);
}

void transcript_end_steps(struct transcript *transcript, struct reader *reader) {
    steps_finish(&transcript->steps, reader->batch, focused_thread(transcript, reader->tables));
}

static void set_focus(struct transcript *transcript, struct reader *reader, struct span focus) {
    if (!span_equal(transcript_focus(transcript), focus))
        transcript_end_steps(transcript, reader);
    buffer_set(&transcript->focus, focus);
}

void transcript_lose_focus(struct transcript *transcript, struct reader *reader) {
    set_focus(transcript, reader, span_of(""));
}

bool transcript_ends_stack(struct span line) {
    static const char *const starts[] = {"[Switching ", "[Current focus ", "=> 0x", NO_FOCUS, NULL};
    return span_starts_any(line, starts);
}

bool transcript_shows_state(struct span line) {
    struct span name;
    struct span value;
    return span_starts(line, "=> 0x") || (span_starts(line, "$") && span_contains(line, " = ")) ||
           span_starts(line, "Traceback (most") || step_parse_register(line, &name, &value);
}

static bool take_step(struct transcript *transcript, struct reader *reader, struct span line) {
    struct frame_text place;
    struct span name;
    struct span value;
    if (step_parse(line, &place, &value))
        steps_instruction(&transcript->steps, reader->batch,
                          focused_thread(transcript, reader->tables), &place, value, UNKNOWN);
    else if (step_parse_register(line, &name, &value))
        steps_register(&transcript->steps, reader->batch,
                       focused_thread(transcript, reader->tables), name, value);
    else if (span_starts(line, "=> 0x"))
        reader_report(reader, at_bad_line(reader), "expected \"=> ADDRESS <NAME>: INSTRUCTION\"");
    else
        return false;
    return true;
}

bool transcript_take_row(struct transcript *transcript, struct reader *reader, struct span line) {
    return mappings_take_line(&transcript->mappings, reader, line) ||
           take_step(transcript, reader, line);
}

bool transcript_take_line(struct transcript *transcript, struct reader *reader, struct span line) {
    if (console_ending(line, &transcript->scratch))
        batch_note(reader->batch, span_of(NOTE_ENDED), buffer_span(&transcript->scratch));
    if (console_cuda_focus(line, &transcript->scratch)) {
        set_focus(transcript, reader, buffer_span(&transcript->scratch));
    } else if (span_starts(line, NO_FOCUS)) {
        reader_miss_sample(reader, reader->lines.number, NULL, "no CUDA kernel had the focus");
        transcript->focus.size = 0;
    } else if (span_starts(line, "[Inferior ")) {
        transcript_lose_focus(transcript, reader);
    } else {
        return transcript_take_row(transcript, reader, line);
    }
    return true;
}

enum score transcript_score(struct span line) {
    struct frame_text place;
    struct span name;
    return step_parse(line, &place, &name) || span_starts(line, NO_FOCUS) ? SCORE_CERTAIN
           : console_signal(line, &name, &place.file)                     ? SCORE_CLEAR
                                                                          : SCORE_NONE;
}

void transcript_free(struct transcript *transcript) {
    buffer_free(&transcript->focus);
    buffer_free(&transcript->scratch);
    steps_free(&transcript->steps);
    mappings_free(&transcript->mappings);
}
