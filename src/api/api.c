/* The public API, as a thin layer over the pipeline. */
#include "tracemill/tracemill.h"

#include "exporters/formats.h"
#include "pipeline/trace.h"
#include "symbols/elf.h"

struct tracemill_symbols {
    struct symbol_library library;
    struct resolver resolver; /* for addresses that come from no trace; redone after each add */
    struct tables strings;
    tracemill_frame frame;
};

struct tracemill_trace {
    char *path;
    struct trace *trace;
    void (*on_finding)(const tracemill_finding *, void *);
    void *context;
    bool started;

    const struct batch *batch;
    size_t next;
    tracemill_event event;
    const struct stack *stack;
    VECTOR(tracemill_frame) frames; /* of `stack`, once they are asked for */
};

const char *tracemill_version(void) {
    return TRACEMILL_VERSION;
}

static void pass_findings(void *context, const struct batch *batch, uint64_t offset,
                          uint64_t size) {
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
}

tracemill_trace *tracemill_open(const char *path, const char *format, tracemill_symbols *symbols,
                                tracemill_error *error) {
    tracemill_trace *trace = memory_new(1, sizeof *trace);
    if (trace && (trace->path = memory_copy_text(path))) {
        struct trace_options options = {.format = format,
                                        .symbols = symbols ? &symbols->library : NULL,
                                        .on_batch = pass_findings,
                                        .context = trace};
        trace->trace = trace_open((const char *const *)&trace->path, 1, &options, error);
    } else {
        fail_memory(error);
    }
    if (trace && trace->trace)
        return trace;
    tracemill_close(trace);
    return NULL;
}

void tracemill_on_finding(tracemill_trace *trace,
                          void (*handler)(const tracemill_finding *, void *), void *context) {
    trace->on_finding = handler;
    trace->context = context;
}

static tracemill_event show_event(const struct event *event) {
    const struct detail *detail = event->detail;
    struct thread thread =
        detail->thread ? *detail->thread : (struct thread){UNKNOWN, UNKNOWN, NULL, NULL};
    return (tracemill_event){
        .type = (tracemill_event_type)detail->type,
        .count = event->count,
        .time_ns = event->time_ns,
        .period_ns = detail->period_ns ? detail->period_ns : UNKNOWN,
        .cpu = detail->flags & DETAIL_HAS_CPU ? detail->cpu : UNKNOWN,
        .pid = thread.pid,
        .tid = thread.tid,
        .process = thread.process,
        .thread = thread.name,
        .frame_count = stack_depth(detail->stack),
        .doubtful = detail->flags & DETAIL_DOUBTFUL,
        .text = detail->text,
        .address = detail->flags & DETAIL_HAS_ADDRESS ? detail->address : UNKNOWN,
        .size = detail->flags & DETAIL_HAS_SIZE ? detail->size : UNKNOWN,
        .depth = detail->flags & DETAIL_HAS_DEPTH ? detail->depth : UNKNOWN,
        .values = detail->values,
        .value_count = value_count(detail->values),
    };
}

const tracemill_event *tracemill_next(tracemill_trace *trace, tracemill_error *error) {
    trace->started = true;
    trace->stack = NULL;
    trace->frames.count = 0;
    while (!trace->batch || trace->next == trace->batch->events.count) {
        trace->next = 0;
        trace->batch = trace_read(trace->trace, error);
        if (!trace->batch)
            return NULL;
    }
    const struct event *event = &trace->batch->events.items[trace->next++];
    if (!VECTOR_RESERVE(&trace->frames, stack_depth(event->detail->stack))) {
        fail_memory(error);
        return NULL;
    }
    trace->stack = event->detail->stack;
    trace->event = show_event(event);
    return &trace->event;
}

const tracemill_frame *tracemill_frame_at(tracemill_trace *trace, size_t index) {
    for (; trace->stack && trace->frames.count <= index; trace->stack = trace->stack->caller) {
        const struct frame *frame = trace->stack->frame;
        trace->frames.items[trace->frames.count++] = (tracemill_frame){
            frame->flags & FRAME_HAS_ADDRESS ? frame->address : UNKNOWN,
            frame->line ? frame->line : UNKNOWN, frame->function, frame->module, frame->file};
    }
    return index < trace->frames.count ? &trace->frames.items[index] : NULL;
}

bool tracemill_write(tracemill_trace *trace, const char *path, const char *format,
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
    written = written && trace_write(trace->trace, sink_format,
                                     (struct sink){.output = &output, .error = error});
    output_close(&output);
    return written;
}

void tracemill_close(tracemill_trace *trace) {
    if (!trace)
        return;
    trace_close(trace->trace);
    VECTOR_FREE(&trace->frames);
    free(trace->path);
    free(trace);
}

tracemill_symbols *tracemill_symbols_new(tracemill_error *error) {
    tracemill_symbols *symbols = memory_new(1, sizeof *symbols);
    if (!symbols)
        fail_memory(error);
    return symbols;
}

bool tracemill_symbols_add(tracemill_symbols *symbols, const char *path, uint64_t address,
                           tracemill_error *error) {
    resolver_free(&symbols->resolver);
    return library_add(&symbols->library, path, address, error);
}

const tracemill_frame *tracemill_resolve(tracemill_symbols *symbols, uint64_t address,
                                         tracemill_error *error) {
    if (!symbols->resolver.library) {
        resolver_open(&symbols->resolver, &symbols->library);
        resolver_settle(&symbols->resolver);
    }
    struct tables *strings = &symbols->strings;
    if (strings->weight > RESTART_WEIGHT)
        tables_restart(strings);
    struct location location = resolver_find(&symbols->resolver, address, UNKNOWN, NULL, &ALL_TIME);
    tracemill_frame *frame = &symbols->frame;
    *frame =
        (tracemill_frame){address, UNKNOWN, NULL, tables_string(strings, location.module), NULL};
    struct source_positions positions = {0};
    if (location.function) {
        frame->function = tables_function(strings, span_of(location.function->name));
        if (location.table->debug_info)
            positions = debug_info_find(location.table->debug_info, location.link_address);
    }
    if (positions.count) { /* the outermost is in that function */
        const struct source_position *outermost = &positions.items[positions.count - 1];
        frame->file = tables_string(strings, span_of(outermost->file));
        frame->line = outermost->line ? outermost->line : UNKNOWN;
    }
    return memory_check(error) ? frame : NULL;
}

void tracemill_symbols_free(tracemill_symbols *symbols) {
    if (!symbols)
        return;
    resolver_free(&symbols->resolver);
    library_free(&symbols->library);
    tables_free(&symbols->strings);
    free(symbols);
}
