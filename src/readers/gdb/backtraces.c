/* What GDB and cuda-gdb print to a terminal: backtraces, signals and stepping. */
#include <inttypes.h>

#include "readers/formats.h"
#include "readers/gdb/console.h"
#include "readers/gdb/mappings.h"
#include "readers/gdb/steps.h"
#include "readers/sample_builder.h"

/* Each piece of a wrapped frame means parsing it again, so that work is bounded. */
enum { MAX_REPARSED_BYTES = 64 * MIB };

struct backtraces {
    struct sample_builder sample;
    uint64_t next_level; /* 0 outside a sample */
    bool has_header;

    /* A frame that the next line may continue. */
    struct wrapped {
        struct buffer text;
        enum frame_form form;
        uint64_t level, line;
        size_t indent, work;
    } wrapped;

    struct frame_cache cache;
    struct buffer focus, scratch;
    struct step_tracker steps;
    struct listed_mappings mappings;
};

static const struct thread *thread_of(struct reader *reader, struct target_id id) {
    struct thread thread = {id.pid, id.tid, NULL, tables_string(reader->tables, id.name)};
    return tables_thread(reader->tables, &thread);
}

static const struct thread *focused_thread(struct reader *reader) {
    struct backtraces *log = reader->state;
    return thread_of(reader, (struct target_id){UNKNOWN, UNKNOWN, buffer_span(&log->focus)});
}

static void end_sample(struct reader *reader) {
    struct backtraces *log = reader->state;
    if (log->next_level && !log->has_header)
        log->sample.thread = focused_thread(reader);
    sample_end(&log->sample, reader, 1);
    log->next_level = 0;
    log->has_header = false;
}

static bool add_frame(struct reader *reader, uint64_t level, uint64_t line,
                      const struct frame *frame) {
    struct backtraces *log = reader->state;
    if (level < log->next_level)
        end_sample(reader);
    if (level > log->next_level && (log->next_level || log->has_header))
        reader_report(reader, at_line(FINDING_CORRUPT, line),
                      "expected frame #%" PRIu64 ", found #%" PRIu64 "; %s", log->next_level, level,
                      log->next_level ? "the stack lacks those between" : "the stack is dropped");
    if (level && !log->next_level) { /* as `up` and `frame 2` print it: part of no sample */
        end_sample(reader);
        return true;
    }
    log->next_level = saturating_add(level, 1);
    return sample_add_frame(&log->sample, reader, frame);
}

static bool end_wrapped(struct reader *reader, bool at_end) {
    struct backtraces *log = reader->state;
    struct wrapped *wrapped = &log->wrapped;
    struct frame_text frame;
    struct span text = buffer_span(&wrapped->text);
    enum frame_form form = frame_line_parse(text, &frame);
    wrapped->text.size = 0;
    bool expected = wrapped->level == log->next_level && (log->next_level || log->has_header);
    bool is_frame = form != FRAME_NO_ARGUMENTS || frame.has_address ||
                    (expected && (at_end || span_starts(text, "0x")));
    if (!is_frame)
        return true;
    if (form == FRAME_NO_ARGUMENTS || (form == FRAME_OPEN_ARGUMENTS && !frame.line))
        reader_report(reader, at_line(at_end ? FINDING_TRUNCATED : FINDING_CORRUPT, wrapped->line),
                      "frame #%" PRIu64 " is cut short: expected a whole argument list",
                      wrapped->level);
    return add_frame(reader, wrapped->level, wrapped->line,
                     frame_text_intern(reader->tables, &frame));
}

static bool continues_frame(const struct wrapped *wrapped, struct span line, size_t indent) {
    bool place = span_starts(line, "at ") || span_starts(line, "from ");
    uint64_t level = 0;
    if (frame_take_level(&line, &level) || wrapped->work > MAX_REPARSED_BYTES)
        return false;
    switch (wrapped->form) {
    case FRAME_NO_ARGUMENTS:
        return span_starts(line, "(") || span_starts(line, "<<<") ||
               (indent > wrapped->indent && span_ends(buffer_span(&wrapped->text), "("));
    case FRAME_OPEN_ARGUMENTS:
        return indent > wrapped->indent || span_starts(line, "}") ||
               (span_ends(buffer_span(&wrapped->text), ",") && span_contains(line, "="));
    default:
        /* `bt full` indents its locals, and one may be called "at". */
        return place && !span_contains(line, " = ") &&
               (indent > wrapped->indent || span_contains(line, ":") || span_contains(line, "/"));
    }
}

static bool continue_frame(struct reader *reader, struct span line) {
    struct wrapped *wrapped = &((struct backtraces *)reader->state)->wrapped;
    struct frame_text frame;
    buffer_add_byte(&wrapped->text, ' ');
    buffer_add_span(&wrapped->text, line);
    wrapped->work += wrapped->text.size;
    wrapped->form = frame_line_parse(buffer_span(&wrapped->text), &frame);
    return wrapped->form != FRAME_WHOLE || end_wrapped(reader, false);
}

static bool start_frame(struct reader *reader, uint64_t level, struct span text, size_t indent) {
    struct backtraces *log = reader->state;
    struct wrapped *wrapped = &log->wrapped;
    const struct frame *frame = NULL;
    enum frame_form form = frame_cache_parse(&log->cache, reader->tables, text, &frame);
    if (form == FRAME_WHOLE)
        return add_frame(reader, level, reader->lines.number, frame);
    *wrapped = (struct wrapped){wrapped->text, form, level, reader->lines.number, indent, 0};
    buffer_set(&wrapped->text, text);
    return true;
}

static void add_signal(struct reader *reader, struct span name, struct span thread_name) {
    struct backtraces *log = reader->state;
    end_sample(reader);
    if (span_is(name, "SIGINT")) /* how a sampler stops the program */
        return;
    steps_finish(&log->steps, reader->batch, focused_thread(reader));
    struct detail detail = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(reader->tables, name)};
    detail.thread = log->focus.size && span_starts(name, "CUDA_")
                        ? focused_thread(reader)
                        : thread_of(reader, (struct target_id){UNKNOWN, UNKNOWN, thread_name});
    batch_add(reader->batch, &detail, UNKNOWN);
}

/* False if the line is none of GDB's announcements. */
static bool take_announcement(struct reader *reader, struct span line) {
    struct backtraces *log = reader->state;
    struct span name;
    struct span thread_name;
    uint64_t time_ns = 0;
    if (sample_parse_stamp(line, &time_ns)) {
        end_sample(reader);
        sample_stamp_round(&log->sample, reader, time_ns);
    } else if (console_signal(line, &name, &thread_name)) {
        add_signal(reader, name, thread_name);
    } else if (console_cuda_focus(line, &log->scratch)) {
        end_sample(reader);
        if (!span_equal(buffer_span(&log->focus), buffer_span(&log->scratch)))
            steps_finish(&log->steps, reader->batch, focused_thread(reader));
        buffer_set(&log->focus, buffer_span(&log->scratch));
    } else if (span_starts(line, "Focus not set on any active CUDA kernel")) {
        struct finding finding = at_line(FINDING_GAP, reader->lines.number);
        finding.missing = 1;
        reader_report(reader, finding, "1 sample missing: no CUDA kernel had the focus");
        end_sample(reader);
        log->focus.size = 0;
    } else if (span_starts(line, "[Switching to ") || span_starts(line, "[Inferior ")) {
        end_sample(reader);
        if (log->focus.size)
            steps_finish(&log->steps, reader->batch, focused_thread(reader));
        log->focus.size = 0;
    } else {
        return false;
    }
    return true;
}

static void take_other_line(struct reader *reader, struct span line) {
    struct backtraces *log = reader->state;
    struct frame_text place;
    struct span name;
    struct span value;
    if (console_ending(line, &log->scratch))
        batch_note(reader->batch, span_of(NOTE_ENDED), buffer_span(&log->scratch));
    if (console_parts_sessions(line)) {
        end_sample(reader);
        mappings_end_session(&log->mappings, reader);
    }
    if (take_announcement(reader, line) || mappings_take_line(&log->mappings, reader, line))
        return;
    if (step_parse(line, &place, &value)) {
        end_sample(reader);
        steps_instruction(&log->steps, reader->batch, focused_thread(reader), &place, value,
                          UNKNOWN);
    } else if (step_parse_register(line, &name, &value)) {
        steps_register(&log->steps, reader->batch, focused_thread(reader), name, value);
    }
}

static bool take_line(struct reader *reader, struct span line) {
    struct backtraces *log = reader->state;
    console_take_pager(&line);
    size_t indent = span_take_blanks(&line);
    if (!line.size)
        return true;
    if (log->wrapped.text.size && continues_frame(&log->wrapped, line, indent))
        return continue_frame(reader, line);
    if (log->wrapped.text.size && !end_wrapped(reader, false))
        return false;

    struct target_id id;
    uint64_t level = 0;
    bool prompted = console_take_prompt(&line);
    bool is_frame = frame_take_level(&line, &level);
    bool is_header = !is_frame && console_thread_header(line, &id);
    if (prompted || is_header || (is_frame && !level && log->next_level))
        end_sample(reader);
    if (sample_pause(&log->sample, reader)) {
        mappings_bind(&log->mappings, reader);
        log->mappings.first_unbound = 0;
        return true;
    }
    if (is_frame)
        return start_frame(reader, level, line, indent);
    if (is_header) {
        log->sample.thread = thread_of(reader, id);
        log->has_header = true;
    } else {
        take_other_line(reader, line);
    }
    return true;
}

static bool end(struct reader *reader) {
    struct backtraces *log = reader->state;
    if (log->wrapped.text.size && !end_wrapped(reader, true))
        return false;
    end_sample(reader);
    steps_finish(&log->steps, reader->batch, focused_thread(reader));
    mappings_bind(&log->mappings, reader);
    return true;
}

static enum score score(struct span line) {
    console_take_pager(&line);
    span_take_blanks(&line);
    console_take_prompt(&line);
    struct frame_text frame;
    struct span name;
    uint64_t level = 0;
    bool ours = frame_take_level(&line, &level)
                    ? frame_line_parse(line, &frame) != FRAME_NO_ARGUMENTS || frame.has_address
                    : step_parse(line, &frame, &name) || console_signal(line, &name, &frame.file) ||
                          span_starts(line, "Focus not set on any active CUDA kernel");
    return ours ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    struct backtraces *log = state;
    sample_builder_free(&log->sample);
    buffer_free(&log->wrapped.text);
    frame_cache_free(&log->cache);
    buffer_free(&log->focus);
    buffer_free(&log->scratch);
    steps_free(&log->steps);
    mappings_free(&log->mappings);
}

const struct reader_format gdb_reader = {
    .name = "gdb",
    .description = "GDB or cuda-gdb backtraces and stepping",
    .state_size = sizeof(struct backtraces),
    .score = score,
    .line = take_line,
    .end = end,
    .release = release,
};
