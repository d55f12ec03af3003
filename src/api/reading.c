/* The public API for reading a trace, as a thin layer over the pipeline. */
#include "api/handles.h"
#include "exporters/formats.h"

const char *tracemill_version(void) {
    return TRACEMILL_VERSION;
}

static void pass_on_finding(const tracemill_trace *trace, const struct finding *finding,
                            size_t input) {
    tracemill_finding shown = {finding_kind_name(finding->kind),
                               finding->unit == PLACE_OFFSET ? finding->place : UNKNOWN,
                               finding->unit == PLACE_LINE ? finding->place : UNKNOWN,
                               finding_lost_samples(finding),
                               finding->message.data,
                               finding->has_time ? finding->time_ns : UNKNOWN,
                               finding_has_extent(finding) ? finding->duration_ns : UNKNOWN,
                               finding->has_thread ? finding->pid : UNKNOWN,
                               finding->has_thread ? finding->tid : UNKNOWN,
                               input};
    trace->on_finding(&shown, trace->finding_context);
}

static void pass_on_attachment(const tracemill_trace *trace, const struct named_bytes *item,
                               size_t input, bool is_note) {
    tracemill_attachment shown = {item->name.data, item->bytes.data, item->bytes.size, input,
                                  is_note};
    trace->on_attachment(&shown, trace->attachment_context);
}

static void on_batch(void *context, const struct batch *batch) {
    const tracemill_trace *trace = context;
    for (size_t i = 0; trace->on_finding && i < batch->findings.count; i++)
        pass_on_finding(trace, &batch->findings.items[i], batch->input);
    for (size_t i = 0; trace->on_attachment && i < batch->notes.count; i++)
        pass_on_attachment(trace, &batch->notes.items[i], batch->input, true);
    for (size_t i = 0; trace->on_attachment && i < batch->attachments.count; i++)
        pass_on_attachment(trace, &batch->attachments.items[i], batch->input, false);
    if (trace->trace)
        listener_tell(trace->listener, trace_warnings(trace->trace));
}

tracemill_trace *tracemill_new(tracemill_symbols *symbols, tracemill_error *error) {
    tracemill_trace *trace = handle_new(sizeof *trace, error);
    if (trace)
        trace->options = (struct trace_options){
            .symbols = symbols ? &symbols->library : NULL, .on_batch = on_batch, .context = trace};
    return trace;
}

bool handle_list(tracemill_trace *trace, tracemill_error *error) {
    if (trace->inputs)
        return true;
    bool is_listed = input_list_make(&trace->list, &trace->files, trace->options.format, error);
    trace->inputs = trace->list.inputs.items;
    trace->input_count = trace->list.inputs.count;
    return is_listed;
}

bool handle_open(tracemill_trace *trace, tracemill_error *error) {
    if (trace->trace)
        return true;
    if (trace->options.guess_callers && !trace->options.symbols)
        return fail(error, TRACEMILL_USAGE, "guessing callers needs symbols");
    if (handle_list(trace, error))
        trace->trace = trace_open_inputs(trace->inputs, trace->input_count, &trace->options, error);
    if (!trace->trace) { /* the caller may add files or name a format, and try again */
        input_list_free(&trace->list);
        trace->inputs = NULL;
    }
    return trace->trace && memory_check(error);
}

bool handle_start(tracemill_trace *trace, tracemill_error *error) {
    if (trace->started)
        return fail(error, TRACEMILL_USAGE, "%s: reading has begun; open it anew",
                    trace->inputs ? trace->inputs->name : "the trace");
    return trace->started = handle_open(trace, error);
}

tracemill_trace *tracemill_open(const char *path, const char *format, tracemill_symbols *symbols,
                                tracemill_error *error) {
    tracemill_trace *trace = tracemill_new(symbols, error);
    if (!trace)
        return NULL;
    struct memory_account *outer = memory_charge(&trace->account);
    bool opened = (!format || tracemill_set(trace, "from", format, error)) &&
                  tracemill_add_input(trace, path, error) && handle_open(trace, error);
    memory_charge(outer);
    if (opened)
        return trace;
    tracemill_close(trace);
    return NULL;
}

void tracemill_on_finding(tracemill_trace *trace,
                          void (*handler)(const tracemill_finding *, void *), void *context) {
    trace->on_finding = handler;
    trace->finding_context = context;
}

void tracemill_on_attachment(tracemill_trace *trace,
                             void (*handler)(const tracemill_attachment *, void *), void *context) {
    trace->on_attachment = handler;
    trace->attachment_context = context;
}

bool tracemill_scan(tracemill_trace *trace, tracemill_error *error) {
    struct memory_account *outer = memory_charge(&trace->account);
    trace->options.counts_only = true;
    bool started = handle_start(trace, error);
    while (started && trace_read(trace->trace, error))
        continue;
    memory_charge(outer);
    return started && !error->status;
}

void tracemill_on_warning(tracemill_trace *trace, tracemill_warning_handler *handler,
                          void *context) {
    trace->listener = (struct listener){handler, context};
}

static void show_mapping(tracemill_event *shown, const struct mapping *mapping) {
    shown->address = mapping->flags & MAPPING_HAS_ADDRESS ? mapping->address : UNKNOWN;
    shown->size = mapping->flags & MAPPING_HAS_SIZE ? mapping->size : UNKNOWN;
    shown->offset = mapping->flags & MAPPING_HAS_OFFSET ? mapping->offset : UNKNOWN;
    shown->build_id = mapping->module ? mapping->module->build_id : NULL;
}

static tracemill_event show_detail(const struct detail *detail) {
    tracemill_event shown = blank_event((tracemill_event_type)detail->type);
    if (detail->thread) {
        shown.pid = detail->thread->pid;
        shown.tid = detail->thread->tid;
        shown.process = detail->thread->process;
        shown.thread = detail->thread->name;
    }
    shown.period_ns = detail->period_ns ? detail->period_ns : UNKNOWN;
    shown.cpu = detail->flags & DETAIL_HAS_CPU ? detail->cpu : UNKNOWN;
    shown.frame_count = stack_depth(detail->stack);
    shown.doubtful = detail->flags & DETAIL_DOUBTFUL;
    shown.crashed = detail->flags & DETAIL_CRASHED;
    shown.partial = detail->flags & DETAIL_PARTIAL;
    shown.state = detail->flags & DETAIL_RUNNING   ? TRACEMILL_RUNNING
                  : detail->flags & DETAIL_WAITING ? TRACEMILL_WAITING
                                                   : TRACEMILL_STATE_UNKNOWN;
    shown.text = detail_text(detail);
    shown.values = detail_list(detail);
    shown.value_count = list_count(shown.values);
    shown.labels = detail->labels;
    shown.label_count = list_count(detail->labels);
    shown.address = detail->flags & DETAIL_HAS_LINK ? detail->sample.link : UNKNOWN;
    shown.depth = detail->flags & DETAIL_HAS_DEPTH ? detail->call.depth : UNKNOWN;
    shown.parent_pid = detail->type == TRACEMILL_FORK ? detail->parent_pid : UNKNOWN;
    shown.code = detail->flags & DETAIL_HAS_CODE ? detail->sample.code : NULL;
    shown.checksum = shown.code ? detail->sample.checksum : UNKNOWN;
    shown.queued = detail->flags & DETAIL_QUEUED;
    if (detail_wait(detail)) {
        shown.wait = detail->sample.wait.kind;
        shown.wait_object = detail->sample.wait.object;
        shown.holder = detail->sample.wait.holder;
    }
    if (is_load_or_unload(detail) && detail->mapping)
        show_mapping(&shown, detail->mapping);
    return shown;
}

static const tracemill_event *next_event(tracemill_trace *trace, tracemill_error *error) {
    while (!trace->batch || trace->next == trace->batch->events.count) {
        trace->next = 0;
        trace->batch = trace_read(trace->trace, error);
        if (!trace->batch)
            return NULL;
    }
    const struct event *event = &trace->batch->events.items[trace->next++];
    const struct detail *detail = event->detail;
    trace->measurements.count = 0;
    for (size_t i = 0; i < value_count(detail); i++)
        VECTOR_PUSH(&trace->measurements,
                    (tracemill_measurement){value_name(detail, i), value_unit(detail, i),
                                            batch_value(trace->batch, event, i)});
    if (!VECTOR_RESERVE(&trace->frames, stack_depth(detail->stack)) || memory_has_failed()) {
        fail_memory(error);
        return NULL;
    }
    trace->stack = detail->stack;
    trace->event = show_detail(detail);
    trace->event.count = event->count;
    trace->event.time_ns = event->time_ns;
    trace->event.measurements = trace->measurements.count ? trace->measurements.items : NULL;
    trace->event.measurement_count = trace->measurements.count;
    trace->event.input = trace->batch->input;
    return &trace->event;
}

const tracemill_event *tracemill_next(tracemill_trace *trace, tracemill_error *error) {
    trace->started = true;
    trace->stack = NULL;
    trace->frames.count = 0;
    struct memory_account *outer = memory_charge(&trace->account);
    const tracemill_event *event = handle_open(trace, error) ? next_event(trace, error) : NULL;
    memory_charge(outer);
    return event;
}

static tracemill_frame show_frame(const struct frame *frame) {
    const struct module *module = frame_module(frame);
    return (tracemill_frame){.address = frame->flags & FRAME_HAS_ADDRESS ? frame->address : UNKNOWN,
                             .line = frame->line ? frame->line : UNKNOWN,
                             .function = frame->function,
                             .module = module ? module->name : NULL,
                             .file = frame->file,
                             .module_path = module ? module->path : NULL,
                             .build_id = module ? module->build_id : NULL,
                             .offset = frame->flags & FRAME_HAS_OFFSET ? frame->offset : UNKNOWN,
                             .inlined = frame->flags & FRAME_INLINED,
                             .guessed = frame->flags & FRAME_GUESSED,
                             .stray = frame_is_stray(frame),
                             .function_offset = UNKNOWN};
}

const tracemill_frame *tracemill_frame_at(tracemill_trace *trace, size_t index) {
    for (; trace->stack && trace->frames.count <= index; trace->stack = trace->stack->caller)
        trace->frames.items[trace->frames.count++] = show_frame(trace->stack->frame);
    return index < trace->frames.count ? &trace->frames.items[index] : NULL;
}

bool handle_write(tracemill_trace *trace, const struct sink_format *format, struct output *output,
                  tracemill_error *error) {
    struct sink sink = {
        .output = output, .value = trace->value, .with_findings = trace->with_findings};
    return handle_start(trace, error) && trace_write(trace->trace, format, sink, error);
}

bool tracemill_write(tracemill_trace *trace, const char *path, const char *format,
                     tracemill_error *error) {
    struct memory_account *outer = memory_charge(&trace->account);
    struct output output = {0};
    const struct sink_format *chosen = file_list_allows_output(&trace->files, path, error)
                                           ? sink_format_for(format, path, error)
                                           : NULL;
    bool written =
        chosen && output_open(&output, path, error) && handle_write(trace, chosen, &output, error);
    output_close(&output);
    memory_charge(outer);
    if (trace->trace)
        listener_tell(trace->listener, trace_warnings(trace->trace));
    return written;
}

void tracemill_close(tracemill_trace *trace) {
    if (!trace)
        return;
    trace_close(trace->trace);
    filter_options_free(&trace->options.filter);
    input_list_free(&trace->list);
    file_list_free(&trace->files);
    arena_free(&trace->texts);
    VECTOR_FREE(&trace->measurements);
    VECTOR_FREE(&trace->frames);
    free(trace);
}
