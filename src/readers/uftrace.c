/* The text of `uftrace dump`, and of its dump.py and dump.lua scripts. */
#include "readers/uftrace.h"

#include <inttypes.h>

#include "readers/formats.h"

struct record {
    uint64_t time_ns, tid, address, depth;
    struct span kind, function;
    bool has_address, has_depth;
};

struct open_call {
    uint64_t depth, address, line;
    bool never_returns;
};

struct traced_thread {
    uint64_t tid, time_ns;
    VECTOR(struct open_call) open_calls;
    uint64_t inherited; /* calls that were open in the parent when this process was forked */
    bool has_calls;
};

struct uftrace {
    struct pool threads;
    /* The latest event waits for the lines with its arguments or its return value. */
    bool has_pending;
    struct detail pending;
    uint64_t pending_time;
    VECTOR(const char *) arguments;
};

/* Takes "1155.660572575  20509: [entry] ". */
static bool take_head(struct span *line, struct record *record) {
    *record = (struct record){0};
    span_take_blanks(line);
    if (!span_take_billionths(line, &record->time_ns) || !span_take_blanks(line) ||
        !span_take_decimal(line, &record->tid) || !span_take(line, ": [") ||
        !span_split(*line, "]", &record->kind, line))
        return false;
    record->kind = span_trim(record->kind);
    span_take_blanks(line);
    return true;
}

/* "name(address) depth: 1". A name may hold parentheses, so the address is in the last pair. */
static bool parse_body(struct span text, struct record *record) {
    struct span before;
    struct span after;
    if (span_split_last(text, " depth: ", &before, &after) &&
        span_to_decimal(after, &record->depth)) {
        record->has_depth = record->depth <= UINT32_MAX;
        text = before;
    }
    record->has_address =
        span_take_suffix(&text, ")") && span_split_last(text, "(", &record->function, &after) &&
        (span_to_hex(after, &record->address) || span_to_address(after, &record->address));
    return record->has_address && (record->has_depth || span_is(record->kind, "event"));
}

static bool add_pending(struct reader *reader) {
    struct uftrace *dump = reader->state;
    if (dump->arguments.count)
        dump->pending.call.arguments =
            tables_list(reader->tables, dump->arguments.items, dump->arguments.count);
    if (dump->has_pending)
        batch_add(reader->batch, &dump->pending, dump->pending_time);
    dump->arguments.count = 0;
    dump->has_pending = false;
    return true;
}

static struct finding at_record(const struct reader *reader, enum finding_kind kind,
                                const struct record *record) {
    struct finding finding =
        finding_during(at_line(kind, reader->lines.number), record->time_ns, 0);
    return finding_in_thread(finding, &(struct thread){.pid = UNKNOWN, .tid = record->tid});
}

static bool is_fork(struct span name) {
    static const char *const names[] = {"fork",   "vfork",   "_Fork", "clone",
                                        "daemon", "forkpty", NULL};
    return span_is_any(name, names);
}

static bool ends_thread(struct span name) {
    static const char *const names[] = {"exit",         "_exit",     "_Exit", "quick_exit",
                                        "pthread_exit", "thrd_exit", NULL};
    return span_is_any(name, names);
}

/* Closes the calls at the record's depth and below. */
static void close_calls(struct reader *reader, struct traced_thread *thread,
                        const struct record *record, bool is_entry) {
    uint64_t skipped = 0;
    bool is_matched = is_entry;
    for (const struct open_call *call;
         (call = VECTOR_LAST(&thread->open_calls)) && call->depth >= record->depth;) {
        bool is_its_entry =
            !is_entry && call->depth == record->depth && call->address == record->address;
        is_matched |= is_its_entry;
        skipped += !is_its_entry;
        thread->open_calls.count--;
    }
    if (!thread->has_calls && !is_entry && is_fork(record->function))
        thread->inherited = record->depth + 1;
    is_matched |= record->depth < thread->inherited;
    thread->inherited = MIN(thread->inherited, record->depth);
    thread->has_calls = true;
    struct span name = span_first(record->function, 200);
    if (skipped)
        reader_report(reader, at_record(reader, FINDING_UNBALANCED, record),
                      "the %s of %.*s skips %s", is_entry ? "entry" : "exit", SPAN_FORMAT(name),
                      say_count(skipped, "open call").text);
    else if (!is_matched)
        reader_report(reader, at_record(reader, FINDING_UNBALANCED, record),
                      "the exit of %.*s has no entry", SPAN_FORMAT(name));
}

static bool check_nesting(struct reader *reader, const struct record *record, bool is_entry) {
    struct uftrace *dump = reader->state;
    struct traced_thread *thread = POOL_ENTRY(&dump->threads, struct traced_thread, record->tid);
    if (!thread || pool_count(&dump->threads) > MAX_THREADS)
        return reader_refuse(reader, "threads", MAX_THREADS);
    if (record->time_ns < thread->time_ns)
        reader_report(reader, at_record(reader, FINDING_BACKWARDS, record),
                      "%s s follows %s s in one thread", say_seconds(record->time_ns).text,
                      say_seconds(thread->time_ns).text);
    thread->time_ns = record->time_ns;
    close_calls(reader, thread, record, is_entry);
    if (is_entry)
        VECTOR_PUSH(&thread->open_calls,
                    (struct open_call){record->depth, record->address, reader->lines.number,
                                       ends_thread(record->function)});
    return thread->open_calls.count <= MAX_STACK_DEPTH ||
           reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
}

static bool end(struct reader *reader) {
    struct uftrace *dump = reader->state;
    for (size_t id = 1; id <= pool_count(&dump->threads); id++) {
        const struct traced_thread *thread = pool_at(&dump->threads, id);
        const struct open_call *innermost = VECTOR_LAST(&thread->open_calls);
        if (!innermost || innermost->never_returns)
            continue;
        struct finding finding =
            finding_during(at_line(FINDING_UNBALANCED, innermost->line), thread->time_ns, 0);
        reader_report(
            reader,
            finding_in_thread(finding, &(struct thread){.pid = UNKNOWN, .tid = thread->tid}),
            "the dump ends with %s of thread %" PRIu64 "; this is the innermost",
            say_count(thread->open_calls.count, "open call").text, thread->tid);
    }
    return add_pending(reader);
}

uint16_t uftrace_mark_state(const struct detail *mark) {
    struct span name = pool_span(mark->stack ? mark->stack->frame->function : NULL);
    return span_starts(name, "linux:sched-out") ? DETAIL_WAITING
           : span_is(name, "linux:sched-in")    ? DETAIL_RUNNING
                                                : 0;
}

static bool start_event(struct reader *reader, const struct record *record, unsigned type) {
    struct uftrace *dump = reader->state;
    if (type != TRACEMILL_MARK && !check_nesting(reader, record, type == TRACEMILL_ENTRY))
        return false;
    struct frame frame = {.address = record->address, .flags = FRAME_HAS_ADDRESS};
    struct span name = record->function;
    uint64_t unnamed = 0; /* uftrace prints an unknown function as "<address>" */
    if (!(span_take(&name, "<") && span_take_suffix(&name, ">") && span_to_hex(name, &unnamed)))
        frame.function = tables_function(reader->tables, record->function);
    struct thread thread = {.pid = UNKNOWN, .tid = record->tid};
    dump->pending = (struct detail){.type = (uint16_t)type,
                                    .flags = record->has_depth ? DETAIL_HAS_DEPTH : 0,
                                    .thread = tables_thread(reader->tables, &thread),
                                    .stack = tables_push(reader->tables, &frame, NULL),
                                    .call.depth = record->has_depth ? (uint32_t)record->depth : 0};
    if (type == TRACEMILL_MARK)
        dump->pending.flags |= uftrace_mark_state(&dump->pending);
    dump->pending_time = record->time_ns;
    dump->has_pending = true;
    return true;
}

/* "args[0] d64: 0x8", "retval  <class 'int'>: 21" */
static bool take_value(struct reader *reader, struct span line) {
    struct uftrace *dump = reader->state;
    span_take_blanks(&line);
    bool is_argument = span_starts(line, "args[");
    struct span value = span_of("");
    if (!dump->has_pending || !(is_argument || span_starts(line, "retval ")) ||
        !(span_split(line, ": ", NULL, &value) || span_ends(line, ":")))
        return reader_pass(reader);
    if (is_argument && dump->pending.type != TRACEMILL_EXIT)
        VECTOR_PUSH(&dump->arguments, tables_value(reader->tables, value));
    else if (!is_argument && dump->pending.type == TRACEMILL_EXIT)
        dump->pending.call.result = tables_value(reader->tables, value);
    return dump->arguments.count <= MAX_REGISTERS ||
           reader_refuse(reader, "arguments of a call", MAX_REGISTERS);
}

static bool take_line(struct reader *reader, struct span line) {
    struct record record;
    struct span body = line;
    if (!take_head(&body, &record)) {
        bool has_bracket = record.tid && span_starts(body, "e");
        if (record.time_ns && (has_bracket || reader->lines.unterminated)) {
            add_pending(reader); /* the values that follow are not its own */
            reader_report(reader, at_bad_line(reader), "expected \"[entry]\" or \"[exit ]\"");
        }
        return take_value(reader, line);
    }
    unsigned type = span_is(record.kind, "entry")  ? TRACEMILL_ENTRY
                    : span_is(record.kind, "exit") ? TRACEMILL_EXIT
                                                   : TRACEMILL_MARK;
    bool lost = span_is(record.kind, "lost");
    if (type == TRACEMILL_MARK && !lost && !span_is(record.kind, "event"))
        return true;
    add_pending(reader);
    if (reader_pause(reader))
        return true;
    if (lost)
        reader_report(reader, at_record(reader, FINDING_GAP, &record), "uftrace lost records");
    else if (!parse_body(body, &record))
        reader_report(reader, at_bad_line(reader), "expected \"name(address) depth: N\"");
    else
        return start_event(reader, &record, type);
    return true;
}

static enum score score(struct span line) {
    struct record record;
    return take_head(&line, &record) && parse_body(line, &record) ? SCORE_CERTAIN : SCORE_NONE;
}

static void release(void *state) {
    struct uftrace *dump = state;
    for (size_t id = 1; id <= pool_count(&dump->threads); id++)
        VECTOR_FREE(&((struct traced_thread *)pool_at(&dump->threads, id))->open_calls);
    pool_free(&dump->threads);
    VECTOR_FREE(&dump->arguments);
}

const struct reader_format uftrace_reader = {
    .name = "uftrace",
    .description = "uftrace dump",
    .state_size = sizeof(struct uftrace),
    .score = score,
    .marks = (const char *const[]){"[e", NULL},
    .line = take_line,
    .end = end,
    .release = release,
};
