#include "readers/gdb/transcript.h"

#include "readers/gdb/console.h"

#define NO_FOCUS "Focus not set on any active CUDA kernel"

static const struct thread *thread_named(struct tables *tables, struct span name) {
    struct thread thread = {UNKNOWN, UNKNOWN, NULL, tables_string(tables, name)};
    return tables_thread(tables, &thread);
}

const struct thread *transcript_focus(const struct transcript *transcript, struct tables *tables) {
    return thread_named(tables, buffer_span(&transcript->focus));
}

static void finish_steps(struct transcript *transcript, struct reader *reader) {
    steps_finish(&transcript->steps, reader->batch, transcript_focus(transcript, reader->tables));
}

static void add_signal(struct transcript *transcript, struct reader *reader, struct span name,
                       struct span thread_name) {
    if (span_is(name, "SIGINT")) /* how a sampler stops the program */
        return;
    finish_steps(transcript, reader);
    struct detail detail = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(reader->tables, name)};
    detail.thread = transcript->focus.size && span_starts(name, "CUDA_")
                        ? transcript_focus(transcript, reader->tables)
                        : thread_named(reader->tables, thread_name);
    batch_add(reader->batch, &detail, UNKNOWN);
}

static void set_focus(struct transcript *transcript, struct reader *reader, struct span focus) {
    if (!span_equal(buffer_span(&transcript->focus), focus))
        finish_steps(transcript, reader);
    buffer_set(&transcript->focus, focus);
}

bool transcript_ends_stack(struct span line) {
    static const char *const starts[] = {"[Switching ", "[Current focus ", "[Inferior ",
                                         "=> 0x",       NO_FOCUS,          NULL};
    struct span signal;
    struct span thread_name;
    return span_starts_any(line, starts) || console_signal(line, &signal, &thread_name);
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
                          transcript_focus(transcript, reader->tables), &place, value, UNKNOWN);
    else if (step_parse_register(line, &name, &value))
        steps_register(&transcript->steps, reader->batch,
                       transcript_focus(transcript, reader->tables), name, value);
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
    struct span name;
    struct span thread_name;
    if (console_ending(line, &transcript->scratch))
        batch_note(reader->batch, span_of(NOTE_ENDED), buffer_span(&transcript->scratch));
    if (console_signal(line, &name, &thread_name)) {
        add_signal(transcript, reader, name, thread_name);
    } else if (console_cuda_focus(line, &transcript->scratch)) {
        set_focus(transcript, reader, buffer_span(&transcript->scratch));
    } else if (span_starts(line, NO_FOCUS)) {
        reader_miss_sample(reader, reader->lines.number, NULL, "no CUDA kernel had the focus");
        transcript->focus.size = 0;
    } else if (span_starts(line, "[Switching to ") || span_starts(line, "[Inferior ")) {
        set_focus(transcript, reader, span_of(""));
        return false; /* a frame may follow on its line */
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

void transcript_end(struct transcript *transcript, struct reader *reader) {
    finish_steps(transcript, reader);
    mappings_bind(&transcript->mappings, reader);
}

void transcript_free(struct transcript *transcript) {
    buffer_free(&transcript->focus);
    buffer_free(&transcript->scratch);
    steps_free(&transcript->steps);
    mappings_free(&transcript->mappings);
}
