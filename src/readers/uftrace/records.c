#include "readers/uftrace/records.h"

#include <inttypes.h>

#include "readers/uftrace/sites.h"
#include "readers/uftrace/values.h"

enum {
    RECORD_MAGIC = 5,
    RECORD_ALIGNMENT = 8,
    LONGEST_VALUES = RECORD_BYTES + KIB, /* with their record; uftrace drops any that are longer */
    LOOK_AHEAD = 4 * KIB,
};

/* About a year. Two records of a thread that are further apart are not both records. */
#define LONGEST_PAUSE_NS (UINT64_C(1) << 55)

/* Whether it has the magic number, and a time from `slack_ns` before `previous_ns` on. */
static bool may_follow(struct record record, uint64_t previous_ns, uint64_t slack_ns) {
    if ((record.word >> 3 & 7) != RECORD_MAGIC)
        return false;
    if (type_of(record) == RECORD_LOST && !record.time_ns)
        return !has_more(record);
    return record.time_ns != UNKNOWN &&
           (previous_ns == UNKNOWN ||
            record.time_ns - previous_ns + slack_ns <= LONGEST_PAUSE_NS + slack_ns);
}

/* Brings the state of the process to that time. */
static void follow_process(struct task_records *records, uint64_t time_ns) {
    const struct change *before = records->state;
    records->state = task_list_state_at(&records->recording->tasks, records->task->pid, time_ns,
                                        &records->valid);
    records->thread =
        task_thread(records->task, records->state, records->recording->reader->tables);
    records->epoch++;
    if (before && records->state && before->program != records->state->program)
        records->nesting.open_calls.count = 0; /* an exec ends them */
}

/* A test strict enough to tell a record from the values or the damage around it. */
static bool is_surely_record(const struct task_records *records, struct span bytes) {
    if (bytes.size < RECORD_BYTES)
        return false;
    struct record record = record_at(records, bytes);
    bool is_loss = type_of(record) == RECORD_LOST && may_follow(record, UNKNOWN, 0) &&
                   !record.time_ns && address_of(record) && address_of(record) <= INT32_MAX;
    if (is_loss && bytes.size >= 2 * (size_t)RECORD_BYTES) /* it has too little to tell by itself */
        record = record_at(records, span_after(bytes, RECORD_BYTES));
    if (type_of(record) == RECORD_LOST || !may_follow(record, records->time_ns, 0))
        return false;
    if (type_of(record) == RECORD_EVENT)
        return is_event_id(address_of(record));
    struct interval valid;
    const struct change *state =
        task_list_state_at(&records->recording->tasks, records->task->pid, record.time_ns, &valid);
    bool has_map = state && state->program && state->program->placements.count;
    return has_map ? state_placement_at(state, address_of(record)) != NULL
                   : address_of(record) && record.time_ns - records->time_ns < NS_PER_SECOND;
}

/* Passes `least` bytes, and all up to the next record or the end. Returns how many that was. */
static uint64_t resynchronise(struct task_records *records, size_t least, size_t step) {
    struct input *input = records->file.input;
    uint64_t start = input_offset(input);
    input_skip(input, least);
    for (struct span bytes; (bytes = input_peek(input, 2 * (size_t)RECORD_BYTES)).size;) {
        if (is_surely_record(records, bytes))
            break;
        input_consume(input, bytes.size < RECORD_BYTES ? bytes.size : step);
    }
    return input_offset(input) - start;
}

static void pass_damage(struct task_records *records) {
    char around[2 * INPUT_HISTORY];
    struct finding finding = at_record(records, FINDING_CORRUPT);
    finding.bytes.size = MIN(finding.bytes.size, sizeof around);
    finding.bytes.data = memcpy(around, finding.bytes.data, finding.bytes.size);
    uint64_t passed = resynchronise(records, 1, 1);
    reader_report(records->recording->reader, finding,
                  "expected a record, with the magic number %d and a likely time; skipped %s",
                  RECORD_MAGIC, say_count(passed, "byte").text);
}

static void pass_cut_record(struct task_records *records) {
    reader_report(records->recording->reader, at_record(records, FINDING_TRUNCATED),
                  "the file ends inside a record");
    input_skip(records->file.input, LOOK_AHEAD);
}

/* Adds the call without its values, and goes on at the next record. */
static void pass_values(struct task_records *records, struct site *site, struct record record,
                        const char *cause) {
    struct reader *reader = records->recording->reader;
    uint64_t key[] = {address_of(record), type_of(record)};
    size_t reported = pool_count(&records->undecoded);
    if (reported < MAX_SEGMENTS && pool_add(&records->undecoded, key, sizeof key, 0) &&
        pool_count(&records->undecoded) > reported)
        reader_report(reader, at_record(records, FINDING_CORRUPT),
                      "the %s of %.*s cannot be decoded, since %s; such values are left out",
                      type_of(record) == RECORD_ENTRY ? "arguments" : "result",
                      SPAN_FORMAT(span_first(site->function, 200)), cause);
    add_without_values(reader, site, record);
    struct finding finding = at_record(records, FINDING_CORRUPT);
    finding.bytes.size = 0;
    uint64_t passed = resynchronise(records, RECORD_BYTES, RECORD_ALIGNMENT);
    if (passed > LONGEST_VALUES)
        reader_report(reader, finding, "no record was found after these values; skipped %s",
                      say_count(passed, "byte").text);
}

/* Takes the padding after what followed a record in `bytes`, and returns the size of it all. */
static size_t take_padding(struct cursor *cursor, struct span bytes) {
    cursor_bytes(cursor, -(bytes.size - cursor->rest.size) % RECORD_ALIGNMENT);
    return bytes.size - cursor->rest.size;
}

static bool add_with_values(struct task_records *records, const struct value_context *context,
                            const struct value_layout *layout, struct detail detail,
                            struct cursor cursor) {
    struct reader *reader = records->recording->reader;
    records->values.count = 0;
    for (const struct value_spec *spec = layout->specs; spec < layout->specs + layout->count;
         spec++) {
        records->text.size = 0;
        if (!value_add_text(&records->text, context, spec,
                            value_take(&cursor, &records->recording->info.machine, spec)))
            return false;
        VECTOR_PUSH(&records->values, tables_value(reader->tables, buffer_span(&records->text)));
    }
    if (!memory_check(reader->error))
        return false;
    if (context->side == SIDE_RESULT)
        detail.call.result = *VECTOR_LAST(&records->values);
    else
        detail.call.arguments =
            tables_list(reader->tables, records->values.items, records->values.count);
    batch_add(reader->batch, &detail, records->time_ns);
    return true;
}

/* Nothing in the file says how long the values are, so the record after them must confirm it. */
static bool take_values(struct task_records *records, struct site *site, struct record record) {
    struct recording *recording = records->recording;
    if (!site->symbol) {
        pass_values(records, site, record, "no symbol holds its address");
        return true;
    }
    struct value_context context = {recording, records->state, site->placement->module,
                                    side_of(record)};
    const struct value_layout *layout =
        specs_layout(&recording->rules, context.module, site->symbol, context.side);
    if (!layout)
        return fail_memory(recording->reader->error);

    struct span bytes = input_peek(records->file.input, LOOK_AHEAD);
    const struct cursor values = cursor_over(span_after(bytes, RECORD_BYTES));
    struct cursor after = values;
    for (size_t i = 0; i < layout->count; i++)
        value_take(&after, &recording->info.machine, &layout->specs[i]);
    size_t size = take_padding(&after, bytes);
    bool is_confirmed =
        after.rest.size < RECORD_BYTES
            ? !after.failed && bytes.size < LOOK_AHEAD
            : may_follow(record_at(records, after.rest), records->time_ns, NS_PER_SECOND);
    if (!layout->count) {
        pass_values(records, site, record, "the folder has no specification of them");
    } else if (is_confirmed) {
        input_consume(records->file.input, size);
        return add_with_values(records, &context, layout,
                               detail_of(site, context.side, depth_of(record)), values);
    } else if (after.failed && bytes.size < LONGEST_VALUES) {
        add_without_values(recording->reader, site, record);
        pass_cut_record(records);
    } else {
        pass_values(records, site, record, "no record follows where their specification ends");
    }
    return true;
}

static bool take_call(struct task_records *records, struct record record) {
    struct reader *reader = records->recording->reader;
    struct site *site = site_of(records, record);
    if (!site)
        return false;
    struct call_record nested = {.time_ns = record.time_ns,
                                 .address = address_of(record),
                                 .depth = depth_of(record),
                                 .place = input_offset(records->file.input),
                                 .function = site->function,
                                 .effect = site->effect,
                                 .is_entry = type_of(record) == RECORD_ENTRY};
    /* A child starts with the exit of its fork, whether or not that has a name. */
    if (!records->nesting.has_calls && records->state && records->state->kind == CHANGE_FORK &&
        records->task->tid == records->task->pid)
        records->nesting.inherited = nested.depth + 1;
    if (!nesting_take(&records->nesting, reader, &nested))
        return false;
    if (has_more(record))
        return take_values(records, site, record);
    add_without_values(reader, site, record);
    input_consume(records->file.input, RECORD_BYTES);
    return true;
}

/* An event's data states its own length. */
static void take_event(struct task_records *records, struct record record) {
    struct recording *recording = records->recording;
    struct tables *tables = recording->reader->tables;
    struct span bytes = input_peek(records->file.input, LOOK_AHEAD);
    struct cursor cursor = cursor_over(span_after(bytes, RECORD_BYTES));
    struct span data = cursor_bytes(
        &cursor, has_more(record) ? machine_take(&recording->info.machine, &cursor, 2) : 0);
    size_t size = take_padding(&cursor, bytes);
    if (cursor.failed) {
        (bytes.size < LONGEST_VALUES ? pass_cut_record : pass_damage)(records);
        return;
    }
    records->text.size = 0;
    event_add_name(&records->text, &recording->event_names, address_of(record));
    struct frame frame = {.address = address_of(record),
                          .function = tables_string(tables, buffer_span(&records->text)),
                          .flags = FRAME_HAS_ADDRESS};
    struct detail mark = {.type = TRACEMILL_MARK,
                          .flags = DETAIL_HAS_DEPTH,
                          .thread = records->thread,
                          .stack = tables_push(tables, &frame, NULL),
                          .call.depth = depth_of(record)};
    records->text.size = 0;
    event_add_data(&records->text, &recording->info.machine, address_of(record), data);
    const char *text = tables_string(tables, buffer_span(&records->text));
    if (text)
        mark.call.arguments = tables_list(tables, &text, 1);
    batch_add(recording->reader->batch, &mark, record.time_ns);
    input_consume(records->file.input, size);
}

/* It has no time of its own, so the gap starts at the record before it. */
static void take_loss(struct task_records *records, struct record record) {
    reader_report(records->recording->reader, at_record(records, FINDING_GAP),
                  "uftrace lost %s; record with a larger --buffer",
                  say_count(address_of(record), "record").text);
    input_consume(records->file.input, RECORD_BYTES);
}

static bool take_record(struct task_records *records, struct record record) {
    if (!may_follow(record, records->time_ns, LONGEST_PAUSE_NS)) {
        pass_damage(records);
        return true;
    }
    if (type_of(record) == RECORD_LOST) {
        take_loss(records, record);
        return true;
    }
    records->time_ns = record.time_ns;
    if (record.time_ns < records->valid.from || record.time_ns >= records->valid.to)
        follow_process(records, record.time_ns);
    if (type_of(record) != RECORD_EVENT)
        return take_call(records, record);
    take_event(records, record);
    return true;
}

bool task_records_open(struct task_records *records, const struct task *task) {
    struct reader *reader = records->recording->reader;
    if (!records->recent_sites &&
        !(records->recent_sites = memory_new(1 << RECENT_SITE_BITS, sizeof *records->recent_sites)))
        return fail_memory(reader->error);
    if (!folder_file_open(&records->file, reader, "%" PRIu64 ".dat", task->tid))
        return false;
    nesting_free(&records->nesting);
    records->nesting = (struct nesting){.tid = task->tid,
                                        .pid = task->pid,
                                        .unit = PLACE_OFFSET,
                                        .file = buffer_span(&records->file.path)};
    records->task = task;
    records->time_ns = UNKNOWN;
    records->state = NULL;
    records->valid = (struct interval){0, 0};
    return true;
}

bool task_records_read(struct task_records *records) {
    struct reader *reader = records->recording->reader;
    if (cache_is_stale(&records->sites, reader->tables)) {
        records->valid = (struct interval){0, 0};
        records->epoch++;
    }
    cache_follow(&records->sites, reader->tables);
    for (size_t i = 0; i < BATCH_ITEMS && !batch_is_full(reader->batch); i++) {
        struct span bytes = input_at_hand(records->file.input, RECORD_BYTES);
        if (bytes.size < RECORD_BYTES) {
            if (bytes.size)
                pass_cut_record(records);
            nesting_end(&records->nesting, reader, "file");
            return folder_file_close(&records->file);
        }
        fetch_ahead(records, bytes);
        if (!take_record(records, record_at(records, bytes)))
            return false;
    }
    return memory_check(reader->error);
}

void task_records_free(struct task_records *records) {
    folder_file_free(&records->file);
    nesting_free(&records->nesting);
    cache_free(&records->sites);
    free(records->recent_sites);
    pool_free(&records->undecoded);
    buffer_free(&records->text);
    VECTOR_FREE(&records->values);
}
