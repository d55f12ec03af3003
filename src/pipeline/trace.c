#include "pipeline/trace.h"

#include "pipeline/part_reader.h"
#include "readers/formats.h"

struct trace {
    struct trace_options options;
    const struct listed_input *parts;
    size_t part_count;
    struct file_list own_files; /* these two serve a trace that was opened from paths */
    struct input_list own_parts;

    struct part_reader part;
    uint64_t event_count;
    struct warnings warnings;
    struct namer namer;
    struct filter filter;
};

static void announce(struct trace *trace, const struct batch *batch) {
    const struct input *file = input_file(trace->part.reader.input);
    if (trace->options.on_batch)
        trace->options.on_batch(trace->options.context, batch);
    if (trace->options.observer.on_batch)
        trace->options.observer.on_batch(trace->options.observer.context, batch, input_offset(file),
                                         file->file_size);
}

/* The format is NULL while it is not known. */
static bool needs_survey(const struct trace *trace, const struct reader_format *format) {
    return trace->options.symbols ||
           filter_needs_survey(&trace->filter, !format || format_may_name_holders(format));
}

/* Loads, waiters and threads' last names may come late, so the part is read once beforehand. */
static bool survey_part(struct trace *trace, tracemill_error *error) {
    bool needs_code = trace->options.symbols && namer_start_survey(&trace->namer);
    trace->part.hints =
        (struct read_hints){!needs_code, .window = ALL_TIME, .window_input = UNKNOWN};
    if (!part_open(&trace->part, error))
        return false;
    while (!trace->part.reader.done && needs_survey(trace, trace->part.format)) {
        if (!part_read(&trace->part, error))
            return false;
        if (trace->options.symbols)
            namer_survey(&trace->namer, &trace->part.batch);
        if (filter_needs_survey(&trace->filter, true))
            filter_survey(&trace->filter, &trace->part.batch);
        batch_clear(&trace->part.batch);
        announce(trace, &trace->part.batch);
    }
    part_close(&trace->part);
    return true;
}

/* False at the end too, with the status untouched. */
static bool start_part(struct trace *trace, tracemill_error *error) {
    if (trace->part.listed)
        trace->part.first_input = trace->part.batch.input + 1;
    part_close(&trace->part);
    const struct listed_input *next = trace->part.listed ? trace->part.listed + 1 : trace->parts;
    if (next == trace->parts + trace->part_count)
        return false;
    trace->part.listed = next;
    trace->part.is_given_up = false;
    if (needs_survey(trace, NULL) && !survey_part(trace, error))
        return part_give_up(&trace->part, error);
    trace->part.hints.counts_only = trace->options.counts_only;
    trace->part.hints.window = ALL_TIME;
    trace->part.hints.window_input = UNKNOWN;
    return part_open(&trace->part, error) || part_give_up(&trace->part, error);
}

/* Fails at once for a file that is known to be unreadable, not after the files before it. */
static bool prepare_parts(struct trace *trace, tracemill_error *error) {
    for (trace->part.listed = trace->parts; trace->part.listed < trace->parts + trace->part_count;
         trace->part.listed++) {
        VECTOR_EACH (origin, &trace->part.listed->files) {
            if ((*origin)->failure)
                *error = *(*origin)->failure;
            if ((*origin)->failure || (needs_survey(trace, NULL) && !origin_keep(*origin, error)))
                return false;
        }
    }
    trace->part.listed = NULL;
    return true;
}

static void advise_on_format(const struct trace *trace) {
    const struct trace_observer *observer = &trace->options.observer;
    for (size_t i = 0;
         trace->part.listed && observer->on_unknown_format && i < trace->part.listed->files.count;
         i++)
        if (trace->part.listed->files.items[i]->is_unknown_format)
            observer->on_unknown_format(observer->context);
}

struct trace *trace_open_inputs(const struct listed_input *inputs, size_t count,
                                const struct trace_options *options, tracemill_error *error) {
    struct trace *trace = memory_new(1, sizeof *trace);
    if (!trace) {
        fail_memory(error);
        return NULL;
    }
    trace->options = *options;
    trace->parts = inputs;
    trace->part_count = count;
    trace->part = (struct part_reader){.symbols = options->symbols,
                                       .clock_hz = options->clock_hz,
                                       .warnings = &trace->warnings,
                                       .is_one_of_several = count > 1,
                                       .has_several_files = count > 1 || inputs->files.count > 1,
                                       .tables.restart_weight = options->restart_weight,
                                       .batch.tables = &trace->part.tables};
    namer_open(&trace->namer, options->symbols, options->guess_callers, &trace->warnings);
    filter_open(&trace->filter, &trace->options.filter);
    if ((!options->format || (trace->part.forced = reader_format_named(options->format, error))) &&
        prepare_parts(trace, error) && start_part(trace, error))
        return trace;
    part_explain_failure(&trace->part, error);
    advise_on_format(trace);
    trace_close(trace);
    return NULL;
}

struct trace *trace_open(const char *const *paths, size_t count,
                         const struct trace_options *options, tracemill_error *error) {
    struct file_list files = {0};
    struct input_list list = {0};
    bool is_listed = true;
    for (size_t i = 0; is_listed && i < count; i++)
        is_listed = file_list_add(&files, paths[i], NULL, error);
    struct trace *trace =
        is_listed && input_list_make(&list, &files, options->format, error)
            ? trace_open_inputs(list.inputs.items, list.inputs.count, options, error)
            : NULL;
    if (trace) {
        trace->own_files = files;
        trace->own_parts = list;
    } else {
        input_list_free(&list);
        file_list_free(&files);
    }
    return trace;
}

static bool count_events(struct trace *trace, tracemill_error *error) {
    uint64_t count = trace->event_count;
    VECTOR_EACH (event, &trace->part.batch.events)
        count = saturating_add(count, event->count);
    trace->event_count = count;
    trace->part.reader.error = error;
    return count <= MAX_EVENTS || reader_refuse(&trace->part.reader, "events", MAX_EVENTS);
}

static void hint_window(struct trace *trace) {
    const struct filter *filter = &trace->filter;
    bool is_local = filter_is_relative(filter);
    trace->part.hints.window =
        is_local && filter->input < trace->part.first_input ? ALL_TIME : filter->window;
    trace->part.hints.window_input = is_local ? filter->input - trace->part.first_input : UNKNOWN;
}

static void announce_damage(struct trace *trace) {
    VECTOR_EACH (finding, &trace->part.batch.findings) {
        if (trace->options.observer.on_damage && finding_is_damage(finding) && !finding->inherited)
            trace->options.observer.on_damage(trace->options.observer.context, finding);
    }
}

static void announce_remarks(struct trace *trace) {
    const char *name = trace->part.listed->name;
    VECTOR_EACH (note, &trace->part.batch.notes) {
        if (span_starts(note->name, NOTE_REMARK) && trace->options.observer.on_remark)
            trace->options.observer.on_remark(trace->options.observer.context, name, note->bytes);
        else if (span_starts(note->name, NOTE_REMARK))
            warn(&trace->warnings, "%s: %.*s", name, SPAN_FORMAT(note->bytes));
    }
}

static const struct batch *next_batch(struct trace *trace, tracemill_error *error) {
    error->status = TRACEMILL_OK;
    if (trace->part.reader.done && !start_part(trace, error)) {
        tables_restart(&trace->part.tables); /* whoever read it has better uses for the memory */
        if (!error->status)
            filter_finish(&trace->filter, trace->parts->name, error);
        return NULL;
    }
    if (trace->part.batch_is_out)
        batch_clear(&trace->part.batch);
    hint_window(trace);
    bool is_read = part_read(&trace->part, error) ||
                   (part_give_up(&trace->part, error) && part_read(&trace->part, error));
    trace->part.batch_is_out = true;
    if (!is_read || !count_events(trace, error))
        return NULL;
    if (trace->options.symbols)
        namer_apply(&trace->namer, &trace->part.batch);
    announce_damage(trace);
    announce_remarks(trace);
    filter_apply(&trace->filter, &trace->part.batch, trace->part.reader.done);
    if (!memory_check(error))
        return NULL;
    announce(trace, &trace->part.batch);
    return &trace->part.batch;
}

const struct batch *trace_read(struct trace *trace, tracemill_error *error) {
    const struct batch *batch = next_batch(trace, error);
    if (error->status)
        part_explain_failure(&trace->part, error);
    return batch;
}

bool trace_feed(struct trace *trace, struct batch_consumer consumer, tracemill_error *error) {
    struct batch_queue *queue = batch_queue_open(consumer);
    if (!queue)
        return fail_memory(error);
    trace->part.hints.labels_only =
        consumer.needs_only_labels && !trace->options.symbols && !trace->filter.active;
    trace->part.hints.totals_only = consumer.needs_only_totals && !trace->options.symbols;
    trace->part.hints.used_once =
        trace->part.hints.totals_only && !trace->filter.active && !consumer.needs_only_labels;
    trace->part.tables.before_restart = batch_queue_drain;
    trace->part.tables.context = queue;
    while (trace_read(trace, error) && batch_queue_send(queue, &trace->part.batch))
        continue;
    trace->part.tables.before_restart = NULL;
    batch_queue_close(queue);
    return !error->status && memory_check(error);
}

static bool write_to_sink(void *sink, const struct batch *batch) {
    return sink_write(sink, batch);
}

bool trace_write(struct trace *trace, const struct sink_format *format, struct sink sink,
                 tracemill_error *error) {
    sink.input_name = trace->parts->name;
    sink.title = span_base_name(span_of(sink.input_name)).data;
    sink.warnings = &trace->warnings;
    sink.idle_rules = &trace->options.filter.idle_rules;
    struct batch_consumer consumer = {write_to_sink, &sink, format->may_trail,
                                      format->needs_only_labels, format->needs_only_labels};
    bool written =
        sink_open(&sink, format) && trace_feed(trace, consumer, error) && sink_finish(&sink);
    sink_check(&sink, error);
    sink_close(&sink);
    return written;
}

const struct reader_format *trace_format(const struct trace *trace) {
    return trace->part.format;
}

const char *trace_version(const struct trace *trace) {
    return trace->part.reader.version;
}

const struct namer *trace_namer(const struct trace *trace) {
    return &trace->namer;
}

const struct filter *trace_filter(const struct trace *trace) {
    return &trace->filter;
}

struct warnings *trace_warnings(struct trace *trace) {
    return &trace->warnings;
}

void trace_close(struct trace *trace) {
    if (!trace)
        return;
    part_free(&trace->part);
    input_list_free(&trace->own_parts);
    file_list_free(&trace->own_files);
    namer_free(&trace->namer);
    filter_free(&trace->filter);
    warnings_free(&trace->warnings);
    free(trace);
}
