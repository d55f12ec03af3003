/* The public API for reading a trace, as a thin layer over the pipeline. */
#include "api/handles.h"
#include "exporters/formats.h"
#include "pipeline/trace.h"

struct tracemill_trace {
    struct memory_account account;
    char *path;
    struct trace *trace;
    void (*on_finding)(const tracemill_finding *, void *);
    void *context;
    struct listener listener;
    bool started;

    const struct batch *batch;
    size_t next;
    tracemill_event event;
    VECTOR(tracemill_measurement) measurements;
    const struct stack *stack;
    VECTOR(tracemill_frame) frames; /* of `stack`, once they are asked for */
};

const char *tracemill_version(void) {
    return TRACEMILL_VERSION;
}

static void pass_on(void *context, const struct batch *batch, uint64_t offset, uint64_t size) {
    (void)offset;
    (void)size;
    const tracemill_trace *trace = context;
    for (size_t i = 0; trace->on_finding && i < batch->findings.count; i++) {
        const struct finding *finding = &batch->findings.items[i];
        tracemill_finding shown = {finding_kind_name(finding->kind),
                                   finding->unit == PLACE_OFFSET ? finding->place : UNKNOWN,
                                   finding->unit == PLACE_LINE ? finding->place : UNKNOWN,
                                   finding_lost_samples(finding), finding->message.data};
        trace->on_finding(&shown, trace->context);
    }
    if (trace->trace)
        listener_tell(trace->listener, trace_warnings(trace->trace));
}

tracemill_trace *tracemill_open(const char *path, const char *format, tracemill_symbols *symbols,
                                tracemill_error *error) {
    tracemill_trace *trace = handle_new(sizeof *trace, error);
    if (!trace)
        return NULL;
    struct memory_account *outer = memory_charge(&trace->account);
    struct trace_options options = {.format = format,
                                    .symbols = symbols ? &symbols->library : NULL,
                                    .on_batch = pass_on,
                                    .context = trace};
    trace->path = memory_copy_text(path);
    if (memory_check(error))
        trace->trace = trace_open((const char *const *)&trace->path, 1, &options, error);
    bool opened = trace->trace && memory_check(error);
    memory_charge(outer);
    if (opened)
        return trace;
    tracemill_close(trace);
    return NULL;
}

void tracemill_on_finding(tracemill_trace *trace,
                          void (*handler)(const tracemill_finding *, void *), void *context) {
    trace->on_finding = handler;
    trace->context = context;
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
    const tracemill_event *event = next_event(trace, error);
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
                             .inlined = frame->flags & FRAME_INLINED};
}

const tracemill_frame *tracemill_frame_at(tracemill_trace *trace, size_t index) {
    for (; trace->stack && trace->frames.count <= index; trace->stack = trace->stack->caller)
        trace->frames.items[trace->frames.count++] = show_frame(trace->stack->frame);
    return index < trace->frames.count ? &trace->frames.items[index] : NULL;
}

static bool write_out(tracemill_trace *trace, const char *path, const char *format,
                      tracemill_error *error) {
    if (trace->started)
        return fail(error, TRACEMILL_USAGE, "%s: reading has begun; open it anew to write it",
                    trace->path);
    if (output_is_input(path, trace->path))
        return fail(error, TRACEMILL_USAGE, "%s: is also the input; choose another output", path);
    const struct sink_format *sink_format = sink_format_for(format, path, error);
    struct output output = {0};
    bool written = sink_format && output_open(&output, path, error);
    trace->started = written;
    written =
        written && trace_write(trace->trace, sink_format, (struct sink){.output = &output}, error);
    output_close(&output);
    return written;
}

bool tracemill_write(tracemill_trace *trace, const char *path, const char *format,
                     tracemill_error *error) {
    struct memory_account *outer = memory_charge(&trace->account);
    bool written = write_out(trace, path, format, error);
    memory_charge(outer);
    listener_tell(trace->listener, trace_warnings(trace->trace));
    return written;
}

void tracemill_close(tracemill_trace *trace) {
    if (!trace)
        return;
    trace_close(trace->trace);
    VECTOR_FREE(&trace->measurements);
    VECTOR_FREE(&trace->frames);
    free(trace->path);
    free(trace);
}
