#include "pipeline/trace.h"

#include <stdio.h>

#include "readers/formats.h"
#include "readers/text/text_reader.h"

struct trace {
    struct trace_options options;
    const struct reader_format *forced;
    const struct listed_input *parts;
    size_t part_count;
    bool has_several_files;
    struct file_list own_files; /* these two serve a trace that was opened from paths */
    struct input_list own_parts;

    /* The part being read: one file, or several that are streams of one capture. */
    const struct listed_input *part;
    bool is_given_up;
    VECTOR(struct input *) inputs;
    const struct reader_format *format;
    struct reader reader;
    struct read_hints hints;
    bool has_content, reported_cut;
    uint32_t first_input; /* the number of its input, or of the first that it holds */
    uint64_t noted_input; /* the last one whose name and format went into a batch, or UNKNOWN */
    bool noted_version;

    struct tables tables;
    struct batch batch;
    bool batch_is_out; /* if not, it may hold what the reader found on opening */
    uint64_t event_count;
    struct warnings warnings;
    struct namer namer;
    struct filter filter;
};

static void close_part(struct trace *trace) {
    text_close(&trace->reader); /* first, since its second thread reads the input */
    if (trace->reader.state && trace->format->release)
        trace->format->release(trace->reader.state);
    free(trace->reader.state);
    trace->reader.state = NULL;
    lines_free(&trace->reader.lines);
    for (size_t i = 0; trace->part && i < trace->part->files.count; i++)
        origin_close(trace->part->files.items[i]);
}

static bool read_nothing(struct reader *reader) {
    return reader->done = true;
}

/* Stands in for the reader of a part that is given up, so that its notices are still reported. */
static const struct reader_format given_up_reader = {
    .name = "unreadable", .description = "damaged member", .state_size = 1, .read = read_nothing};

static bool open_part(struct trace *trace, tracemill_error *error) {
    trace->inputs.count = 0;
    VECTOR_EACH (origin, &trace->part->files) {
        if (!origin_open(*origin, trace->is_given_up ? &given_up_reader : trace->forced, error))
            return false;
        VECTOR_PUSH(&trace->inputs, (*origin)->lines.input);
    }
    if (!memory_check(error))
        return false;
    struct origin *first = trace->part->files.items[0];
    trace->format = first->format;
    trace->reader = (struct reader){
        .input = first->lines.input,
        .companions = trace->inputs.items + 1,
        .companion_count = trace->inputs.count - 1,
        .lines = first->lines,
        .batch = &trace->batch,
        .tables = &trace->tables,
        .hints = &trace->hints,
        .settings = {trace->options.symbols, trace->forced != NULL, trace->options.clock_hz},
        .folder = first->folder,
        .error = error,
        .warnings = &trace->warnings,
        .state = memory_new(1, first->format->state_size)};
    trace->reader.lines.cleaned = (struct buffer){0};
    trace->has_content = trace->reported_cut = trace->noted_version = trace->batch_is_out = false;
    trace->noted_input = UNKNOWN;
    tables_restart(&trace->tables);
    batch_clear(&trace->batch);
    if (!trace->reader.state)
        return fail_memory(error);
    return !trace->format->open || trace->format->open(&trace->reader);
}

/* Damage to an encoding looks like the end of the input to a reader, so it is reported here. */
static void report_encoding_damage(struct trace *trace, const struct input *input) {
    bool is_cut = false;
    const char *damage = input_damage(input, &is_cut);
    if (input_has_trailing_bytes(input))
        reader_remark(&trace->reader, "trailing_bytes",
                      "the compressed data is whole, and the bytes after it are not read");
    if (!damage || (is_cut && trace->reported_cut))
        return;
    enum finding_kind kind = is_cut ? FINDING_TRUNCATED : FINDING_CORRUPT;
    uint64_t line = trace->reader.lines.number;
    struct finding finding = line ? at_line(kind, line) : at_offset(kind, input_offset(input));
    if (trace->has_several_files)
        finding.input = span_of(input->name);
    reader_report(&trace->reader, finding, "%s; all before this is read", damage);
}

static void report_notices(struct trace *trace, const struct origin *origin) {
    VECTOR_EACH (notice, &origin->notices) {
        char topic[32];
        snprintf(topic, sizeof topic, "files.%zu", trace->batch.notes.count);
        struct finding fault = {notice->kind, PLACE_NONE, .input = span_of(notice->archive)};
        if (notice->archive)
            reader_report(&trace->reader, fault, "%s", notice->message);
        else
            reader_remark(&trace->reader, topic, "%s", notice->message);
    }
}

/* A reader names the other files of its folder by their paths, which may be in a private one. */
static void use_public_name(struct batch *batch, struct span *text) {
    struct buffer scratch = {0};
    struct span renamed = with_public_names(*text, &scratch);
    if (scratch.size)
        *text = arena_keep(&batch->arena, renamed);
    buffer_free(&scratch);
}

static void use_public_names(struct batch *batch) {
    VECTOR_EACH (finding, &batch->findings) {
        use_public_name(batch, &finding->input);
        use_public_name(batch, &finding->message);
    }
    VECTOR_EACH (note, &batch->notes)
        use_public_name(batch, &note->bytes);
}

static bool end_part(struct trace *trace, tracemill_error *error) {
    struct reader *reader = &trace->reader;
    VECTOR_EACH (input, &trace->inputs)
        report_encoding_damage(trace, *input);
    if (!trace->has_content && reader->finding_count == reader->foreign_count &&
        trace->format->score)
        return fail(error, TRACEMILL_FOREIGN, "%s: holds no record of the format %s (%s)",
                    reader->input->name, trace->format->name, trace->format->description);
    VECTOR_EACH (origin, &trace->part->files)
        report_notices(trace, *origin);
    return true;
}

/* These come early, so that a file whose writer dies has them too. */
static void note_input(struct trace *trace) {
    struct batch *batch = &trace->batch;
    const struct reader *reader = &trace->reader;
    struct span unused;
    bool is_new = trace->noted_input != batch->input;
    trace->noted_input = batch->input;
    if (is_new && trace->part_count > 1 && !batch_find_note(batch, NOTE_NAME, &unused))
        batch_note(batch, span_of(NOTE_NAME), span_of(trace->part->name));
    if (trace->format->holds_inputs)
        return;
    if (is_new)
        batch_note(batch, span_of(NOTE_SOURCE_FORMAT), span_of(trace->format->name));
    if (reader->version[0] && !trace->noted_version)
        batch_note(batch, span_of(NOTE_SOURCE_VERSION), span_of(reader->version));
    trace->noted_version = reader->version[0];
}

static bool read_part(struct trace *trace, tracemill_error *error) {
    struct reader *reader = &trace->reader;
    struct batch *batch = &trace->batch;
    reader->error = error;
    if (tables_are_full(&trace->tables) && !trace->format->restarts_tables)
        tables_restart(&trace->tables);
    if (!(trace->format->read ? trace->format->read(reader) : text_read(reader, trace->format)))
        return false;
    VECTOR_EACH (input, &trace->inputs) {
        if (!input_check(*input, error))
            return false;
    }
    batch->input = trace->first_input + reader->input_number;
    if (batch->input >= MAX_INPUTS)
        return reader_refuse(reader, "inputs", MAX_INPUTS);
    note_input(trace);
    trace->has_content |= batch->events.count || batch->attachments.count ||
                          (batch->findings.count && !reader->foreign_count);
    VECTOR_EACH (finding, &batch->findings) {
        trace->reported_cut |= finding->kind == FINDING_TRUNCATED && !finding->inherited;
        if (trace->has_several_files && !finding->input.size)
            finding->input = span_of(reader->input->name);
    }
    if (reader->done && !end_part(trace, error))
        return false;
    if (trace->part->files.items[0]->file.folder_number)
        use_public_names(batch);
    return memory_check(error);
}

static void announce(struct trace *trace, const struct batch *batch) {
    const struct input *file = input_file(trace->reader.input);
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
    trace->hints = (struct read_hints){!needs_code, false, false, ALL_TIME, UNKNOWN};
    if (!open_part(trace, error))
        return false;
    while (!trace->reader.done && needs_survey(trace, trace->format)) {
        if (!read_part(trace, error))
            return false;
        if (trace->options.symbols)
            namer_survey(&trace->namer, &trace->batch);
        if (filter_needs_survey(&trace->filter, true))
            filter_survey(&trace->filter, &trace->batch);
        batch_clear(&trace->batch);
        announce(trace, &trace->batch);
    }
    close_part(trace);
    return true;
}

/* A reader may refuse a member that its archive's damage spoiled. The other inputs are still read.
 */
static bool give_up_part(struct trace *trace, tracemill_error *error) {
    bool is_harmed = false;
    VECTOR_EACH (origin, &trace->part->files)
        is_harmed |= (*origin)->is_harmed;
    if (!is_harmed || trace->is_given_up || trace->part_count == 1 ||
        error->status == TRACEMILL_NO_MEMORY || error->status == TRACEMILL_IO)
        return false;
    warn(&trace->warnings, "%s", error->message);
    *error = (tracemill_error){0};
    close_part(trace);
    trace->is_given_up = true;
    return open_part(trace, error);
}

/* False at the end too, with the status untouched. */
static bool start_part(struct trace *trace, tracemill_error *error) {
    if (trace->part)
        trace->first_input = trace->batch.input + 1;
    close_part(trace);
    const struct listed_input *next = trace->part ? trace->part + 1 : trace->parts;
    if (next == trace->parts + trace->part_count)
        return false;
    trace->part = next;
    trace->is_given_up = false;
    if (needs_survey(trace, NULL) && !survey_part(trace, error))
        return give_up_part(trace, error);
    trace->hints = (struct read_hints){trace->options.counts_only, trace->hints.labels_only,
                                       trace->hints.totals_only, ALL_TIME, UNKNOWN};
    return open_part(trace, error) || give_up_part(trace, error);
}

/* Damage to an archive may be why its member cannot be read. */
static void explain_failure(const struct trace *trace, tracemill_error *error) {
    error_use_public_names(error);
    if (!trace->part || error->status == TRACEMILL_NO_MEMORY)
        return;
    VECTOR_EACH (origin, &trace->part->files) {
        VECTOR_EACH (notice, &(*origin)->notices) {
            size_t size = strlen(error->message);
            if (notice->archive)
                snprintf(error->message + size, sizeof error->message - size, "; %s",
                         notice->message);
        }
    }
}

/* Fails at once for a file that is known to be unreadable, not after the files before it. */
static bool prepare_parts(struct trace *trace, tracemill_error *error) {
    for (trace->part = trace->parts; trace->part < trace->parts + trace->part_count;
         trace->part++) {
        VECTOR_EACH (origin, &trace->part->files) {
            if ((*origin)->failure)
                *error = *(*origin)->failure;
            if ((*origin)->failure || (needs_survey(trace, NULL) && !origin_keep(*origin, error)))
                return false;
        }
    }
    trace->part = NULL;
    return true;
}

static void advise_on_format(const struct trace *trace) {
    const struct trace_observer *observer = &trace->options.observer;
    for (size_t i = 0; trace->part && observer->on_unknown_format && i < trace->part->files.count;
         i++)
        if (trace->part->files.items[i]->is_unknown_format)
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
    trace->has_several_files = count > 1 || inputs->files.count > 1;
    trace->batch.tables = &trace->tables;
    trace->tables.restart_weight = options->restart_weight;
    namer_open(&trace->namer, options->symbols, options->guess_callers, &trace->warnings);
    filter_open(&trace->filter, &trace->options.filter);
    if ((!options->format || (trace->forced = reader_format_named(options->format, error))) &&
        prepare_parts(trace, error) && start_part(trace, error))
        return trace;
    explain_failure(trace, error);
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
    VECTOR_EACH (event, &trace->batch.events)
        count = saturating_add(count, event->count);
    trace->event_count = count;
    trace->reader.error = error;
    return count <= MAX_EVENTS || reader_refuse(&trace->reader, "events", MAX_EVENTS);
}

static void hint_window(struct trace *trace) {
    const struct filter *filter = &trace->filter;
    bool is_local = filter_is_relative(filter);
    trace->hints.window =
        is_local && filter->input < trace->first_input ? ALL_TIME : filter->window;
    trace->hints.window_input = is_local ? filter->input - trace->first_input : UNKNOWN;
}

static void announce_damage(struct trace *trace) {
    VECTOR_EACH (finding, &trace->batch.findings) {
        if (trace->options.observer.on_damage && finding_is_damage(finding) && !finding->inherited)
            trace->options.observer.on_damage(trace->options.observer.context, finding);
    }
}

static void announce_remarks(struct trace *trace) {
    const char *name = trace->part->name;
    VECTOR_EACH (note, &trace->batch.notes) {
        if (span_starts(note->name, NOTE_REMARK) && trace->options.observer.on_remark)
            trace->options.observer.on_remark(trace->options.observer.context, name, note->bytes);
        else if (span_starts(note->name, NOTE_REMARK))
            warn(&trace->warnings, "%s: %.*s", name, SPAN_FORMAT(note->bytes));
    }
}

static const struct batch *next_batch(struct trace *trace, tracemill_error *error) {
    error->status = TRACEMILL_OK;
    if (trace->reader.done && !start_part(trace, error)) {
        tables_restart(&trace->tables); /* whoever read it has better uses for the memory */
        if (!error->status)
            filter_finish(&trace->filter, trace->parts->name, error);
        return NULL;
    }
    if (trace->batch_is_out)
        batch_clear(&trace->batch);
    hint_window(trace);
    bool is_read =
        read_part(trace, error) || (give_up_part(trace, error) && read_part(trace, error));
    trace->batch_is_out = true;
    if (!is_read || !count_events(trace, error))
        return NULL;
    if (trace->options.symbols)
        namer_apply(&trace->namer, &trace->batch);
    announce_damage(trace);
    announce_remarks(trace);
    filter_apply(&trace->filter, &trace->batch, trace->reader.done);
    if (!memory_check(error))
        return NULL;
    announce(trace, &trace->batch);
    return &trace->batch;
}

const struct batch *trace_read(struct trace *trace, tracemill_error *error) {
    const struct batch *batch = next_batch(trace, error);
    if (error->status)
        explain_failure(trace, error);
    return batch;
}

bool trace_feed(struct trace *trace, struct batch_consumer consumer, tracemill_error *error) {
    struct batch_queue *queue = batch_queue_open(consumer);
    if (!queue)
        return fail_memory(error);
    trace->hints.labels_only =
        consumer.needs_only_labels && !trace->options.symbols && !trace->filter.active;
    trace->hints.totals_only = consumer.needs_only_totals && !trace->options.symbols;
    trace->tables.before_restart = batch_queue_drain;
    trace->tables.context = queue;
    while (trace_read(trace, error) && batch_queue_send(queue, &trace->batch))
        continue;
    trace->tables.before_restart = NULL;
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
    return trace->format;
}

const char *trace_version(const struct trace *trace) {
    return trace->reader.version;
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
    close_part(trace);
    input_list_free(&trace->own_parts);
    file_list_free(&trace->own_files);
    VECTOR_FREE(&trace->inputs);
    batch_free(&trace->batch);
    tables_free(&trace->tables);
    namer_free(&trace->namer);
    filter_free(&trace->filter);
    warnings_free(&trace->warnings);
    free(trace);
}
