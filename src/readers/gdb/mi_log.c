/* Logs of GDB/MI, such as wallClockProfiler's. Each answer that lists a stack is a sample. */
#include <inttypes.h>
#include <stdio.h>

#include "readers/formats.h"
#include "readers/gdb/console.h"
#include "readers/gdb/mi_session.h"
#include "readers/sample_builder.h"
#include "readers/text/prefix.h"
#include "readers/text/records.h"

enum { REMEMBERED_COMMANDS = 1024 };

struct mi_log {
    struct mi_record record;
    struct mi_session session;
    struct process_table processes;
    struct buffer scratch;
    uint64_t selected;         /* GDB's number of the current thread */
    uint64_t announced;        /* a thread that the next "[New Thread ...]" describes */
    struct buffer switched_to; /* describes the thread of the next *stopped */

    /* The logged commands that ask for a stack and have no answer yet, found by their tokens. */
    struct request {
        uint64_t token, thread;
        uint64_t line;                    /* 0 if there is none */
        uint64_t first_level, last_level; /* that it asks for; the last may be UNKNOWN */
    } requests[REMEMBERED_COMMANDS], untokened;
    bool logs_commands, has_stacks, has_console_frames;

    /* An IDE asks for a deep stack page by page, so the latest waits for more. */
    struct sample_builder sample;
    uint64_t sample_thread;
};

static struct request *request_for(struct mi_log *log, bool has_token, uint64_t token) {
    return has_token ? &log->requests[token % REMEMBERED_COMMANDS] : &log->untokened;
}

static void miss_sample(struct reader *reader, uint64_t line, uint64_t thread, const char *cause) {
    struct mi_log *log = reader->state;
    reader_miss_sample(reader, line,
                       mi_session_intern_thread(&log->session, reader->tables, thread), cause);
}

static void give_up_on(struct reader *reader, struct request *request) {
    if (request->line)
        miss_sample(reader, request->line, request->thread, "this request has no answer");
    request->line = 0;
}

static bool take_command(struct reader *reader, struct span line) {
    struct mi_log *log = reader->state;
    struct span before;
    if (!span_split(line, "-stack-list-frames", &before, &line) || !prefix_is_plausible(before))
        return false;
    size_t digits = 0;
    while (digits < before.size && is_digit(before.data[before.size - 1 - digits]))
        digits++;
    uint64_t token = 0;
    bool has_token = span_to_decimal(span_after(before, before.size - digits), &token);
    struct request *request = request_for(log, has_token, token);
    if (request->token != token || !has_token) /* some logs show a command twice */
        give_up_on(reader, request);
    *request = (struct request){token, 0, reader->lines.number, 0, UNKNOWN};
    size_t numbers = 0;
    for (struct span word; (word = span_take_word(&line)).size;) {
        uint64_t number = 0;
        if (span_is(word, "--thread") || span_is(word, "--frame"))
            span_to_decimal(span_take_word(&line),
                            span_is(word, "--thread") ? &request->thread : &number);
        else if (span_to_decimal(word, &number))
            *(numbers++ ? &request->last_level : &request->first_level) = number;
    }
    return log->logs_commands = true;
}

/* The request that the current record answers. Its line is 0 if that was not logged. */
static struct request take_request(struct mi_log *log) {
    uint64_t token = log->record.has_token ? log->record.token : 0;
    struct request *pending = request_for(log, log->record.has_token, token);
    struct request request = {.last_level = UNKNOWN};
    if (pending->line && pending->token == token) {
        request = *pending;
        pending->line = 0;
    }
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
    struct request request = take_request(log);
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
    struct request request = take_request(log);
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

static void announce_ranges(struct reader *reader, const struct module *module,
                            const struct mi_value *ranges) {
    struct mi_log *log = reader->state;
    const struct mi_value *range = mi_next(ranges, NULL);
    do {
        struct mapping mapping = {.module = module};
        uint64_t to = 0;
        span_to_address(mi_text(range, "from"), &mapping.address);
        span_to_address(mi_text(range, "to"), &to);
        mapping.size = to - MIN(to, mapping.address);
        mapping.flags = (mapping.address || mapping.size ? MAPPING_HAS_ADDRESS : 0U) |
                        (mapping.size ? MAPPING_HAS_SIZE : 0U);
        struct detail load = {.type = TRACEMILL_LOAD,
                              .mapping = tables_mapping(reader->tables, mapping)};
        processes_announce(&log->processes, reader->batch, &load, UNKNOWN);
    } while (range && (range = mi_next(ranges, range)));
}

/* GDB gives only its path. */
static void announce_unload(struct reader *reader, const struct module *module) {
    struct mi_log *log = reader->state;
    const struct address_space *space = processes_space(&log->processes, UNKNOWN);
    struct detail unload = {.type = TRACEMILL_UNLOAD};
    for (size_t i = 0; module && space && i < space->by_address.count; i++) {
        const struct segment *segment = space->by_address.items[i];
        const struct module *loaded = segment->mapping->module;
        if (!segment_is_loaded(segment) || !loaded || strcmp(loaded->path, module->path) != 0)
            continue;
        unload.mapping = tables_import_mapping(reader->tables, segment->mapping);
        processes_announce(&log->processes, reader->batch, &unload, UNKNOWN);
    }
    if (!unload.mapping) {
        unload.mapping = tables_unplaced(reader->tables, module);
        batch_add(reader->batch, &unload, UNKNOWN);
    }
}

static void take_library(struct reader *reader, const struct mi_record *record) {
    bool is_load = span_is(record->class, "library-loaded");
    if (!is_load && !span_is(record->class, "library-unloaded"))
        return;
    const struct module *module =
        tables_module(reader->tables, mi_library_path(record->results), span_of(""));
    if (is_load)
        announce_ranges(reader, module, mi_find(record->results, "ranges"));
    else
        announce_unload(reader, module);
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
        take_library(reader, record);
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

static bool end(struct reader *reader) {
    struct mi_log *log = reader->state;
    end_sample(reader);
    for (size_t i = 0; i < REMEMBERED_COMMANDS; i++)
        give_up_on(reader, &log->requests[i]);
    give_up_on(reader, &log->untokened);
    if (log->has_console_frames && !log->has_stacks)
        reader_remark(reader, "console",
                      "its only backtraces are console text, which is not read; ask GDB with "
                      "-stack-list-frames");
    return true;
}

static bool open_log(struct reader *reader) {
    struct mi_log *log = reader->state;
    log->session.processes = &log->processes;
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
    processes_free(&log->processes);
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
    .end = end,
    .release = release,
};
