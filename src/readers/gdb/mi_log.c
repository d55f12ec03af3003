/* Logs of GDB/MI, such as wallClockProfiler's. Each answer that lists a stack is a sample. */
#include "readers/formats.h"
#include "readers/gdb/console.h"
#include "readers/gdb/mi_session.h"

enum { REMEMBERED_COMMANDS = 1024 };

struct mi_log {
    struct mi_record record;
    struct mi_session session;
    struct process_table processes;
    struct buffer scratch;
    uint64_t selected;         /* GDB's number of the current thread */
    uint64_t announced;        /* a thread that the next "[New Thread ...]" describes */
    struct buffer switched_to; /* describes the thread of the next *stopped */

    /* The threads that logged commands asked about, found by their tokens. */
    struct request {
        uint64_t token, thread;
    } requests[REMEMBERED_COMMANDS], untokened;
};

static struct request *request_for(struct mi_log *log, bool has_token, uint64_t token) {
    return has_token ? &log->requests[token % REMEMBERED_COMMANDS] : &log->untokened;
}

static void take_command(struct mi_log *log, struct span line) {
    uint64_t token = 0;
    span_take(&line, "<-"); /* as editors log what they send */
    bool has_token = span_take_decimal(&line, &token);
    if (!span_take(&line, "-stack-list-frames"))
        return;
    struct request *request = request_for(log, has_token, token);
    *request = (struct request){token, 0};
    if (span_split(line, "--thread ", NULL, &line))
        span_take_decimal(&line, &request->thread);
}

static bool take_stack(struct reader *reader, const struct mi_value *frames) {
    struct mi_log *log = reader->state;
    uint64_t token = log->record.has_token ? log->record.token : 0;
    struct request *request = request_for(log, log->record.has_token, token);
    uint64_t thread = request->token == token && request->thread ? request->thread : log->selected;
    request->thread = 0;
    struct detail detail = {.thread =
                                mi_session_intern_thread(&log->session, reader->tables, thread)};
    if (!mi_session_stack(&log->session, reader->tables, frames, &detail.stack))
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    batch_add(reader->batch, &detail, UNKNOWN);
    return true;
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

static struct span without_prefix(struct span line) {
    span_take_blanks(&line);
    console_take_prompt(&line);
    span_take(&line, "->");
    return line;
}

static bool take_line(struct reader *reader, struct span line) {
    struct mi_log *log = reader->state;
    if (reader_pause(reader))
        return true;
    line = without_prefix(line);
    switch (mi_parse(&log->record, line)) {
    case MI_PARSED:
        return take_record(reader);
    case MI_NOT_A_RECORD:
        take_command(log, line);
        /* The program shares GDB's terminal, and its last line may lack a line break. */
        struct span before;
        if (span_split(line, "^done,stack=[", &before, NULL) && before.size)
            return take_line(reader, span_after(line, before.size));
        return true;
    case MI_MALFORMED:
        if (is_event_record(line) || (reader->lines.unterminated && log->record.sigil == '^'))
            reader_report(reader, at_bad_line(reader),
                          "expected %s at column %zu; this MI record is dropped",
                          log->record.expected, log->record.column);
        return true;
    case MI_TOO_DEEP:
        return reader_refuse(reader, "levels of nesting in an MI record", MAX_MI_NESTING);
    default:
        return reader_refuse(reader, "values in an MI record", MAX_MI_VALUES);
    }
}

static bool open_log(struct reader *reader) {
    struct mi_log *log = reader->state;
    log->session.processes = &log->processes;
    return true;
}

static enum score score(struct span line) {
    return is_event_record(without_prefix(line)) ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    struct mi_log *log = state;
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
    .line = take_line,
    .release = release,
};
