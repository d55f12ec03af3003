/* The public API for writing a trace of one's own. */
#include "api/handles.h"
#include "exporters/formats.h"
#include "pipeline/trace_writer.h"

struct tracemill_writer {
    struct memory_account account;
    char *path;
    struct output output;
    struct trace_writer writer;
    bool is_over; /* it has finished or failed */
    uint64_t event_count;

    bool has_event;
    tracemill_event event;
    VECTOR(tracemill_frame) frames;
    tracemill_frame spare; /* handed out if there is no memory for another */
    VECTOR(const char *) texts;
};

tracemill_writer *tracemill_writer_open(const char *path, const char *format,
                                        tracemill_error *error) {
    tracemill_writer *writer = handle_new(sizeof *writer, error);
    if (!writer)
        return NULL;
    struct memory_account *outer = memory_charge(&writer->account);
    trace_writer_init(&writer->writer);
    writer->path = memory_copy_text(path);
    const struct sink_format *chosen =
        memory_check(error) ? sink_format_for(format, path, error) : NULL;
    struct sink sink = {.output = &writer->output,
                        .error = error,
                        .title = span_base_name(span_of(writer->path)).data};
    bool opened = chosen && output_open(&writer->output, writer->path, error) &&
                  trace_writer_open(&writer->writer, chosen, sink, "library");
    memory_charge(outer);
    if (opened)
        return writer;
    tracemill_writer_close(writer);
    return NULL;
}

tracemill_event *tracemill_writer_event(tracemill_writer *writer, tracemill_event_type type) {
    writer->has_event = true;
    writer->frames.count = 0;
    writer->event = blank_event(type);
    return &writer->event;
}

tracemill_frame *tracemill_writer_frame(tracemill_writer *writer) {
    struct memory_account *outer = memory_charge(&writer->account);
    VECTOR_PUSH(&writer->frames, blank_frame());
    memory_charge(outer);
    return writer->account.failed ? &writer->spare : VECTOR_LAST(&writer->frames);
}

static const char *problem_with_state(const tracemill_event *event) {
    if ((unsigned)event->wait >= WAIT_KINDS ||
        (!event->wait && (event->wait_object || event->holder != UNKNOWN)))
        return "has a wait of no known kind";
    if ((event->wait || event->queued) && event->type != TRACEMILL_SAMPLE)
        return "must be a sample to wait or be queued";
    if (event->wait && (event->state == TRACEMILL_RUNNING || event->code))
        return "has a wait, so it can neither run nor have code";
    return event->queued && event->state != TRACEMILL_RUNNING ? "must be running to be queued"
                                                              : NULL;
}

static const char *problem_with(const tracemill_event *event, size_t frame_count) {
    uint64_t period = event->period_ns == UNKNOWN ? 0 : event->period_ns;
    if ((unsigned)event->type >= EVENT_TYPES)
        return "is of no known type";
    if (!event->count || (event->count > 1 && event->type != TRACEMILL_SAMPLE))
        return "must have a count of 1, or more if it is a sample";
    if (frame_count > (event->type == TRACEMILL_SAMPLE ? MAX_STACK_DEPTH : 1))
        return "has too many frames";
    if (event->type == TRACEMILL_COUNTER ? event->measurement_count != 1
                                         : event->measurement_count > MAX_VALUES)
        return "has too many measurements, or is a counter with none";
    for (size_t i = 0; i < event->measurement_count; i++)
        if (!span_of(event->measurements[i].name).size)
            return "has a measurement with no name";
    if (event->label_count % 2 || (event->type == TRACEMILL_STEP && event->value_count % 2))
        return "has a label or a register with no value";
    if ((event->cpu != UNKNOWN && event->cpu > UINT32_MAX) ||
        (event->depth != UNKNOWN && event->depth > UINT32_MAX))
        return "has a CPU or a depth beyond 32 bits";
    if (event->depth == UNKNOWN &&
        (event->type == TRACEMILL_ENTRY || event->type == TRACEMILL_EXIT))
        return "needs its depth";
    if (event->time_ns != UNKNOWN &&
        saturating_add(event->time_ns, saturating_multiply(event->count, period)) == UNKNOWN)
        return "runs past any possible time";
    return problem_with_state(event);
}

static const struct frame *intern_frame(struct trace_writer *writer, const tracemill_frame *given,
                                        uint64_t pid) {
    struct tables *tables = &writer->tables;
    struct frame frame = {.line = given->line <= UINT32_MAX ? (uint32_t)given->line : 0,
                          .flags = given->inlined ? FRAME_INLINED : 0};
    frame.function = tables_function(tables, span_of(given->function));
    frame.file = tables_string(tables, span_of(given->file));
    if (given->address != UNKNOWN) {
        frame.address = given->address;
        frame.flags |= FRAME_HAS_ADDRESS;
        frame.mapping = processes_bind(&writer->processes, tables, pid, given->address);
    } else if (given->offset != UNKNOWN) {
        frame.offset = given->offset;
        frame.flags |= FRAME_HAS_OFFSET;
    }
    struct span path = span_of(given->module_path ? given->module_path : given->module);
    if (path.size && !span_equal(span_base_name(path), pool_span(frame_module_name(&frame))))
        frame.mapping =
            tables_unplaced(tables, tables_module(tables, path, span_of(given->build_id)));
    return tables_frame(tables, &frame);
}

static text_list intern_list(tracemill_writer *writer, const char *const *items, size_t count) {
    writer->texts.count = 0;
    for (size_t i = 0; items && i < count; i++)
        VECTOR_PUSH(&writer->texts, tables_value(&writer->writer.tables, span_of(items[i])));
    return items ? tables_list(&writer->writer.tables, writer->texts.items, writer->texts.count)
                 : NULL;
}

static const struct mapping *intern_mapping(struct tables *tables, const tracemill_event *event) {
    struct mapping mapping = {event->address, event->size, event->offset,
                              tables_module(tables, span_of(event->text), span_of(event->build_id)),
                              (event->address != UNKNOWN ? MAPPING_HAS_ADDRESS : 0U) |
                                  (event->size != UNKNOWN ? MAPPING_HAS_SIZE : 0U) |
                                  (event->offset != UNKNOWN ? MAPPING_HAS_OFFSET : 0U)};
    if (!event->offset && event->size == UNKNOWN)
        mapping.flags |= MAPPING_IS_IMAGE;
    return tables_mapping(tables, mapping);
}

static void set_typed_part(tracemill_writer *writer, struct detail *detail) {
    const tracemill_event *event = &writer->event;
    struct tables *tables = &writer->writer.tables;
    if (is_load_or_unload(detail))
        detail->mapping = intern_mapping(tables, event);
    else if (event->type == TRACEMILL_SAMPLE)
        detail->sample.link = event->address;
    else if (event->type == TRACEMILL_FORK)
        detail->parent_pid = event->parent_pid;
    else
        detail_set_texts(detail, event->text ? tables_value(tables, span_of(event->text)) : NULL,
                         intern_list(writer, event->values, event->value_count));
    if (event->type == TRACEMILL_SAMPLE && event->code) {
        detail->flags |= DETAIL_HAS_CODE;
        detail->sample.checksum = (uint32_t)event->checksum;
        memcpy(detail->sample.code, event->code, CODE_BYTES);
    }
    detail_set_wait(detail, event->wait, tables_string(tables, span_of(event->wait_object)),
                    event->holder);
    if (is_call_or_mark(detail) && event->depth != UNKNOWN)
        detail->call.depth = (uint32_t)event->depth;
}

static struct detail detail_of(tracemill_writer *writer) {
    const tracemill_event *event = &writer->event;
    struct tables *tables = &writer->writer.tables;
    struct thread thread = {.pid = event->pid, .tid = event->tid};
    thread.process = tables_string(tables, span_of(event->process));
    thread.name = tables_string(tables, span_of(event->thread));
    struct detail detail = {.period_ns = event->period_ns == UNKNOWN ? 0 : event->period_ns,
                            .cpu = event->cpu == UNKNOWN ? 0 : (uint32_t)event->cpu,
                            .type = (uint16_t)event->type,
                            .thread = tables_thread(tables, &thread)};
    detail.flags =
        (uint16_t)((event->cpu != UNKNOWN ? DETAIL_HAS_CPU : 0) |
                   (event->address != UNKNOWN ? DETAIL_HAS_LINK : 0) |
                   (event->depth != UNKNOWN ? DETAIL_HAS_DEPTH : 0) |
                   (event->doubtful ? DETAIL_DOUBTFUL : 0) | (event->partial ? DETAIL_PARTIAL : 0) |
                   (event->crashed ? DETAIL_CRASHED : 0) | (event->queued ? DETAIL_QUEUED : 0) |
                   (event->state == TRACEMILL_RUNNING ? DETAIL_RUNNING : 0) |
                   (event->state == TRACEMILL_WAITING ? DETAIL_WAITING : 0));
    for (size_t i = writer->frames.count; i--;)
        detail.stack = tables_stack(
            tables, intern_frame(&writer->writer, &writer->frames.items[i], event->pid),
            detail.stack);
    if (event->label_count)
        detail.labels = intern_list(writer, event->labels, event->label_count);
    set_typed_part(writer, &detail);
    return detail;
}

static bool add_event(tracemill_writer *writer, tracemill_error *error) {
    const tracemill_event *event = &writer->event;
    const char *problem =
        writer->has_event ? problem_with(event, writer->frames.count) : "was not begun";
    writer->has_event = false;
    writer->event_count = saturating_add(writer->event_count, event->count);
    if (problem || writer->event_count > MAX_EVENTS)
        return fail(error, problem ? TRACEMILL_USAGE : TRACEMILL_LIMIT, "%s: an event %s",
                    writer->path, problem ? problem : "is over the limit for a trace");
    struct detail detail = detail_of(writer);
    const char *quantities[2 * MAX_VALUES];
    int64_t values[MAX_VALUES];
    for (size_t i = 0; i < event->measurement_count; i++) {
        quantities[2 * i] = event->measurements[i].name;
        quantities[2 * i + 1] = event->measurements[i].unit;
        values[i] = event->measurements[i].value;
    }
    if (is_process_change(&detail)) {
        trace_writer_change(&writer->writer, &detail, event->time_ns);
    } else {
        if (event->measurement_count)
            detail.quantities = intern_list(writer, quantities, 2 * event->measurement_count);
        batch_add_measured(&writer->writer.batch, tables_detail(&writer->writer.tables, &detail),
                           event->time_ns, event->count, values);
    }
    return memory_check(error) && trace_writer_pause(&writer->writer);
}

static bool checkpoint(tracemill_writer *writer, tracemill_error *error) {
    (void)error;
    return trace_writer_checkpoint(&writer->writer);
}

static bool finish(tracemill_writer *writer, tracemill_error *error) {
    (void)error;
    writer->is_over = true;
    return trace_writer_finish(&writer->writer);
}

static bool pause_after_gap(tracemill_writer *writer, tracemill_error *error) {
    return memory_check(error) && trace_writer_pause(&writer->writer);
}

static bool run(tracemill_writer *writer, bool (*step)(tracemill_writer *, tracemill_error *),
                tracemill_error *error) {
    struct memory_account *outer = memory_charge(&writer->account);
    writer->writer.sink.error = error;
    bool done = writer->is_over
                    ? fail(error, TRACEMILL_USAGE, "%s: its writer has ended", writer->path)
                    : step(writer, error);
    writer->is_over |= !done;
    memory_charge(outer);
    return done;
}

bool tracemill_writer_add(tracemill_writer *writer, tracemill_error *error) {
    return run(writer, add_event, error);
}

bool tracemill_writer_gap(tracemill_writer *writer, uint64_t time_ns, uint64_t duration_ns,
                          uint64_t missing, tracemill_error *error) {
    struct memory_account *outer = memory_charge(&writer->account);
    struct finding gap = {.missing = MIN(missing, MAX_EVENTS)};
    trace_writer_gap(&writer->writer, finding_during(gap, time_ns, duration_ns), NULL);
    memory_charge(outer);
    return run(writer, pause_after_gap, error);
}

bool tracemill_writer_checkpoint(tracemill_writer *writer, tracemill_error *error) {
    return run(writer, checkpoint, error);
}

bool tracemill_writer_finish(tracemill_writer *writer, tracemill_error *error) {
    return run(writer, finish, error);
}

void tracemill_writer_close(tracemill_writer *writer) {
    if (!writer)
        return;
    trace_writer_free(&writer->writer);
    output_close(&writer->output);
    VECTOR_FREE(&writer->frames);
    VECTOR_FREE(&writer->texts);
    free(writer->path);
    free(writer);
}
