/* Logs of GDB/MI, such as wallClockProfiler's. Each answer that lists a stack is a sample. */
#include <inttypes.h>
#include <stdio.h>

#include "readers/formats.h"
#include "readers/gdb/console.h"
#include "readers/gdb/mi_libraries.h"
#include "readers/gdb/mi_requests.h"
#include "readers/sample_builder.h"
#include "readers/text/records.h"

struct mi_log {
    struct mi_record record;
    struct mi_session session;
    struct mi_libraries libraries;
    struct buffer scratch;
    uint64_t selected;         /* GDB's number of the current thread */
    uint64_t announced;        /* a thread that the next "[New Thread ...]" describes */
    struct buffer switched_to; /* describes the thread of the next *stopped */

    struct mi_requests requests;
    bool logs_commands, has_stacks, has_console_frames;

    /* An IDE asks for a deep stack page by page, so the latest waits for more. */
    struct sample_builder sample;
    uint64_t sample_thread;
};

static void miss_sample(struct reader *reader, uint64_t line, uint64_t thread, const char *cause) {
    struct mi_log *log = reader->state;
    reader_miss_sample(reader, line,
                       mi_session_intern_thread(&log->session, reader->tables, thread), cause);
}

static void give_up_on(struct reader *reader, struct mi_request request) {
    if (request.line)
        miss_sample(reader, request.line, request.thread, "this request has no answer");
}

static bool take_command(struct reader *reader, struct span line) {
    struct mi_log *log = reader->state;
    struct mi_request unanswered;
    if (!mi_requests_add(&log->requests, line, reader->lines.number, &unanswered))
        return false;
    give_up_on(reader, unanswered);
    return log->logs_commands = true;
}

static struct mi_request take_request(struct mi_log *log) {
    struct mi_request request = mi_requests_answer(&log->requests, &log->record);
    request.thread = request.thread ? request.thread : log->selected;
    return request;
}

static void end_sample(struct reader *reader) {
    sample_end(&((struct mi_log *)reader->state)->sample, reader, 1);
}

static uint64_t level_of(const struct mi_value *frame, uint64_t otherwise) {
    uint64_t level = 0;
    return span_to_decimal(mi_text(frame, "level"), &level) ? level : otherwise;
}

static bool take_stack(struct reader *reader, const struct mi_value *frames) {
    struct mi_log *log = reader->state;
    struct sample_builder *sample = &log->sample;
    struct mi_request request = take_request(log);
    const struct mi_value *frame = mi_next(frames, NULL);
    uint64_t first = level_of(frame, 0);
    log->has_stacks = true;
    if (!frame) {
        miss_sample(reader, reader->lines.number, request.thread, "the stack has no frame");
        return true;
    }
    if (first && (first > sample->frames.count || request.thread != log->sample_thread)) {
        reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                      "the stack starts at frame %" PRIu64
                      " and continues no other, so it is dropped",
                      first);
        return true;
    }
    sample->thread = mi_session_intern_thread(&log->session, reader->tables, request.thread);
    log->sample_thread = request.thread;
    uint64_t level = first;
    for (uint64_t index = first; frame; frame = mi_next(frames, frame), index++, level++) {
        if (level_of(frame, level) != level)
            reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                          "expected frame %" PRIu64 ", found %" PRIu64, level,
                          level_of(frame, level));
        level = level_of(frame, level);
        if (index < sample->frames.count)
            continue;
        if (!sample_add_frame(sample, reader,
                              mi_session_frame(&log->session, reader->tables, frame)))
            return false;
        sample->is_partial = level == request.last_level;
    }
    return true;
}

static void take_error(struct reader *reader, struct span message) {
    /* With no commands in the log, these are the errors that a sampler's request gets. */
    static const char *const causes[] = {"No stack",
                                         "Couldn't get registers",
                                         "Selected thread is running",
                                         "Target is executing",
                                         "Cannot execute this command while",
                                         NULL};
    struct mi_log *log = reader->state;
    struct mi_request request = take_request(log);
    if (request.first_level && span_contains(message, "Not enough frames")) { /* for this page */
        if (request.thread == log->sample_thread && request.first_level <= log->sample.frames.count)
            log->sample.is_partial = false;
        return;
    }
    char cause[256];
    snprintf(cause, sizeof cause, "GDB answered \"%.*s\"", SPAN_FORMAT(span_first(message, 200)));
    if (request.line || (!log->logs_commands && span_starts_any(message, causes)))
        miss_sample(reader, reader->lines.number, request.thread, cause);
}

static void take_stop(struct reader *reader, const struct mi_value *stop) {
    struct mi_log *log = reader->state;
    if (span_to_decimal(mi_text(stop, "thread-id"), &log->selected))
        mi_session_describe(&log->session, log->selected, buffer_span(&log->switched_to),
                            span_of(""));
    log->switched_to.size = 0;
    struct span signal = mi_last_text(stop, "signal-name");
    if (mi_ending(stop, &log->scratch)) {
        batch_note(reader->batch, span_of(NOTE_ENDED), buffer_span(&log->scratch));
    } else if (signal.size && !span_is(signal, "SIGINT") && !span_is(signal, "0")) {
        struct detail detail = {.type = TRACEMILL_SIGNAL};
        detail.thread = mi_session_intern_thread(&log->session, reader->tables, log->selected);
        detail.signal = tables_string(reader->tables, signal);
        batch_add(reader->batch, &detail, UNKNOWN);
    }
}

static void take_console_text(struct mi_log *log, struct span text) {
    log->has_console_frames |= span_starts(text, "#1 ");
    if (log->announced && span_take(&text, "[New ")) {
        mi_session_describe(&log->session, log->announced, text, span_of(""));
        log->announced = 0;
    } else if (span_take(&text, "[Switching to ")) {
        buffer_set(&log->switched_to, text);
    }
}

static bool take_record(struct reader *reader) {
    struct mi_log *log = reader->state;
    const struct mi_record *record = &log->record;
    const struct mi_value *results = record->results;
    if (record->sigil == '~') {
        take_console_text(log, results->text);
    } else if (record->sigil == '*' && span_is(record->class, "stopped")) {
        take_stop(reader, results);
    } else if (record->sigil == '^' && span_is(record->class, "done")) {
        const struct mi_value *frames = mi_find(results, "stack");
        mi_session_take_threads(&log->session, mi_find(results, "threads"));
        span_to_decimal(mi_text(results, "new-thread-id"), &log->selected);
        span_to_decimal(mi_text(results, "current-thread-id"), &log->selected);
        return !frames || frames->kind == MI_STRING || take_stack(reader, frames);
    } else if (record->sigil == '^' && span_is(record->class, "error")) {
        take_error(reader, mi_text(results, "msg"));
    } else if (span_is(record->class, "thread-created")) {
        span_to_decimal(mi_text(results, "id"), &log->announced);
    } else if (span_is(record->class, "thread-selected")) {
        span_to_decimal(mi_text(results, "id"), &log->selected);
    } else {
        mi_libraries_take(&log->libraries, reader->batch, record);
    }
    return true;
}

/* The records that events come from: a broken one of any other kind loses nothing. */
static bool is_event_record(struct span line) {
    static const char *const starts[] = {"^done,stack=", "*stopped,", "=library-loaded,",
                                         "=library-unloaded,", NULL};
    uint64_t token = 0;
    span_take_decimal(&line, &token);
    return span_starts_any(line, starts);
}

/* Editors mark what they send and receive with arrows. */
static struct span without_arrow(struct span line) {
    span_take_blanks(&line);
    console_take_prompt(&line);
    if (span_take(&line, "->") || span_take(&line, ">"))
        span_take_blanks(&line);
    return line;
}

/* Whether the program may have run, or the record gives an event that comes after the stack. */
static bool ends_sample(const struct mi_record *record) {
    const struct mi_value *frames = record->sigil == '^' ? mi_find(record->results, "stack") : NULL;
    return frames ? !level_of(mi_next(frames, NULL), 0)
                  : record->sigil == '*' || span_is(record->class, "running") ||
                        span_starts(record->class, "library-");
}

static bool record_follows(struct reader *reader, struct span line) {
    struct span before;
    if (!span_split(line, "^done,stack=[", &before, NULL) || !before.size ||
        record_find(line, &mi_log_reader).format == &mi_log_reader)
        return false;
    reader->rest_of_line = span_after(line, before.size);
    return true;
}

static bool take_line(struct reader *reader, struct span line) {
    struct mi_log *log = reader->state;
    line = without_arrow(line);
    enum mi_status status = mi_parse(&log->record, line);
    if (status == MI_MALFORMED ? is_event_record(line)
                               : status == MI_PARSED && ends_sample(&log->record))
        end_sample(reader);
    if (reader->batch->findings.count >= BATCH_ITEMS)
        end_sample(reader);
    if (!log->sample.frames.count && reader_pause(reader))
        return true;
    switch (status) {
    case MI_PARSED:
        return take_record(reader);
    case MI_NOT_A_RECORD:
        /* The program shares GDB's terminal, and its last line may lack a line break. */
        if (record_follows(reader, line))
            return true;
        return take_command(reader, line) || reader_pass(reader);
    case MI_MALFORMED:
        if (!is_event_record(line) && !(reader->lines.unterminated && log->record.sigil == '^'))
            return reader_pass(reader);
        if (log->record.sigil == '^')
            take_request(log);
        reader_report(reader, at_bad_line(reader),
                      "expected %s at column %zu; this MI record is dropped", log->record.expected,
                      log->record.column);
        return true;
    case MI_TOO_DEEP:
        return reader_refuse(reader, "levels of nesting in an MI record", MAX_MI_NESTING);
    default:
        return reader_refuse(reader, "values in an MI record", MAX_MI_VALUES);
    }
}

static bool suspend(struct reader *reader) {
    end_sample(reader);
    return true;
}

static bool end(struct reader *reader) {
    struct mi_log *log = reader->state;
    for (size_t i = 0; i < COUNT_OF(log->requests.waiting); i++)
        give_up_on(reader, log->requests.waiting[i]);
    if (log->has_console_frames && !log->has_stacks)
        reader_remark(reader, "console",
                      "its only backtraces are console text, which is not read; ask GDB with "
                      "-stack-list-frames");
    return true;
}

static bool open_log(struct reader *reader) {
    struct mi_log *log = reader->state;
    log->session.processes = &log->libraries.processes;
    return true;
}

static enum score score(struct span line) {
    return is_event_record(without_arrow(line)) ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    struct mi_log *log = state;
    sample_builder_free(&log->sample);
    mi_free(&log->record);
    mi_session_free(&log->session);
    mi_libraries_free(&log->libraries);
    buffer_free(&log->scratch);
    buffer_free(&log->switched_to);
}

const struct reader_format mi_log_reader = {
    .name = "gdb-mi",
    .description = "GDB/MI log",
    .state_size = sizeof(struct mi_log),
    .score = score,
    .open = open_log,
    .marks = (const char *const[]){"^done,stack", "*stopped,", "=library-", NULL},
    .line = take_line,
    .suspend = suspend,
    .end = end,
    .release = release,
};
