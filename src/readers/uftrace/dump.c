/* The text of `uftrace dump`, and of its dump.py and dump.lua scripts. */
#include "readers/formats.h"
#include "readers/uftrace/events.h"
#include "readers/uftrace/nesting.h"

struct record {
    uint64_t time_ns, tid, address, depth;
    struct span kind, function;
    bool has_address, has_depth;
};

struct uftrace {
    struct pool threads; /* of struct nesting */
    /* The latest event waits for the lines with its arguments or its return value. */
    bool has_pending;
    struct detail pending;
    uint64_t pending_time;
    VECTOR(const char *) arguments;
    bool is_in_struct; /* the latest value is one, and its bytes come on lines of their own */
    struct buffer struct_bytes;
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

static void add_value(struct reader *reader, struct span value) {
    struct uftrace *dump = reader->state;
    if (dump->pending.type == TRACEMILL_EXIT)
        dump->pending.call.result = tables_value(reader->tables, value);
    else
        VECTOR_PUSH(&dump->arguments, tables_value(reader->tables, value));
}

static void end_struct(struct reader *reader) {
    struct uftrace *dump = reader->state;
    if (dump->is_in_struct)
        add_value(reader, buffer_span(&dump->struct_bytes));
    dump->is_in_struct = false;
    dump->struct_bytes.size = 0;
}

static bool add_pending(struct reader *reader) {
    struct uftrace *dump = reader->state;
    end_struct(reader);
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

static bool check_nesting(struct reader *reader, const struct record *record, bool is_entry) {
    struct uftrace *dump = reader->state;
    struct nesting *nesting = POOL_ENTRY(&dump->threads, struct nesting, record->tid);
    if (!nesting || pool_count(&dump->threads) > MAX_THREADS)
        return reader_refuse(reader, "threads", MAX_THREADS);
    nesting->pid = UNKNOWN;
    nesting->unit = PLACE_LINE;
    struct call_record call = {.time_ns = record->time_ns,
                               .address = record->address,
                               .depth = record->depth,
                               .place = reader->lines.number,
                               .function = record->function,
                               .effect = call_effect_of(record->function),
                               .is_entry = is_entry};
    return nesting_take(nesting, reader, &call);
}

static bool end(struct reader *reader) {
    struct uftrace *dump = reader->state;
    for (size_t id = 1; id <= pool_count(&dump->threads); id++)
        nesting_end(pool_at(&dump->threads, id), reader, "dump");
    return true;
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

/* "6f 6e 67 2e 00" */
static bool take_struct_bytes(struct uftrace *dump, struct span line) {
    uint64_t byte = 0;
    size_t size_before = dump->struct_bytes.size;
    for (struct span word; (word = span_take_word(&line)).size;) {
        if (word.size != 2 || !span_to_hex(word, &byte) || size_before > MAX_NAME_BYTES) {
            dump->struct_bytes.size = size_before;
            return false;
        }
        buffer_add_text(&dump->struct_bytes, dump->struct_bytes.size ? " " : "");
        buffer_add_span(&dump->struct_bytes, word);
    }
    return true;
}

/* "watch:cpu: cpu=1" */
static bool is_data_of(const struct detail *mark, struct span line) {
    struct span name;
    return mark->type == TRACEMILL_MARK && mark->stack && span_split(line, ": ", &name, NULL) &&
           span_equal(name, pool_span(mark->stack->frame->function));
}

/* "args[0] d64: 0x8", "retval  <class 'int'>: 21", "args[1] struct pair:" */
static bool take_value(struct reader *reader, struct span line) {
    struct uftrace *dump = reader->state;
    if (dump->is_in_struct && take_struct_bytes(dump, line))
        return true;
    end_struct(reader);
    span_take_blanks(&line);
    if (!dump->has_pending)
        return reader_pass(reader);
    bool is_argument = span_starts(line, "args[") || is_data_of(&dump->pending, line);
    struct span value = span_of("");
    if (!(is_argument || span_starts(line, "retval ")) ||
        !(span_split(line, ": ", NULL, &value) || span_ends(line, ":")))
        return reader_pass(reader);
    if (is_argument == (dump->pending.type == TRACEMILL_EXIT))
        return true;
    dump->is_in_struct = !value.size && span_contains(line, " struct ");
    if (!dump->is_in_struct)
        add_value(reader, value);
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
        nesting_free(pool_at(&dump->threads, id));
    pool_free(&dump->threads);
    VECTOR_FREE(&dump->arguments);
    buffer_free(&dump->struct_bytes);
}

const struct reader_format uftrace_reader = {
    .name = "uftrace",
    .description = "uftrace dump",
    .state_size = sizeof(struct uftrace),
    .score = score,
    .marks = (const char *const[]){"[e", NULL},
    .line = take_line,
    .suspend = add_pending,
    .end = end,
    .release = release,
};
