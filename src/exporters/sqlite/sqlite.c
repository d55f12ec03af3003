/* A SQLite database, with the tables of schema.sql. */
#include "exporters/formats.h"
#include "exporters/input_names.h"
#include "exporters/sqlite/database.h"
#include "exporters/totals.h"
#include "model/label.h"

static const char schema[] = {
#include "schema.sql.bytes"
    '\0'};

struct sqlite_export {
    struct totals totals;
    struct summary summary;
    struct database *database;
    struct call_tracker calls;
    struct input_names names;
    const char *input;
    struct memo name_of_input, has_samples;
    uint64_t samples;
    struct buffer scratch, list;
};

static void on_enter(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *entry) {
    (void)lane;
    const struct sqlite_export *export = context;
    for (size_t i = 0; i < list_count(entry->call.arguments); i++)
        INSERT(export->database, "call_arguments", cell_id(call->number), cell_number(i),
               cell_text(entry->call.arguments[i]));
}

static void on_leave(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *exit) {
    const struct sqlite_export *export = context;
    INSERT(export->database, "call_rows", cell_id(call->number), cell_id(export->calls.input + 1),
           cell_number(call->start_ns), cell_number(lane->now_ns - call->start_ns),
           cell_number(call->self_ns), cell_id(pool_id(lane->thread)), cell_id(call->stack),
           cell_number(call->depth), cell_text(exit ? exit->call.result : NULL));
}

static bool begin(struct sink *sink) {
    static const struct call_handlers handlers = {.enter = on_enter, .leave = on_leave};
    struct sqlite_export *export = sink->state;
    struct call_table *table = &export->totals.table;
    export->calls =
        (struct call_tracker){&handlers, export, &table->stacks, .roster = &table->roster};
    if (!(export->database = database_open(&sink->failure)))
        return false;
    database_run(export->database, schema);
    return totals_begin(sink, PRECISION_ADDRESS, 0);
}

static void add_values_and_labels(struct sqlite_export *export, const struct batch *batch,
                                  const struct event *event) {
    const struct detail *sample = event->detail;
    for (size_t i = 0; i < value_count(sample); i++)
        INSERT(export->database, "sample_values", cell_id(export->samples), cell_number(i),
               cell_text(value_name(sample, i)), cell_text(value_unit(sample, i)),
               cell_signed(batch_value(batch, event, i)));
    for (size_t i = 0; i + 1 < list_count(sample->labels); i += 2) {
        int64_t number = 0;
        struct span unit = span_of("");
        bool is_number =
            summary_label_number(&export->summary, batch->input, pool_span(sample->labels[i]),
                                 pool_span(sample->labels[i + 1]), &number, &unit);
        INSERT(export->database, "sample_labels", cell_id(export->samples),
               cell_text(sample->labels[i]),
               is_number ? cell_signed(number) : cell_text(sample->labels[i + 1]),
               cell_if(is_number, cell_span(unit)));
    }
}

static void add_sample(struct sink *sink, const struct batch *batch, const struct event *event) {
    struct sqlite_export *export = sink->state;
    struct call_table *table = &export->totals.table;
    const struct detail *sample = event->detail;
    uint32_t stack = stack_table_add(&table->stacks, batch->tables, sample->stack);
    uint32_t thread = pool_id(roster_thread(&table->roster, batch, sample->thread));
    bool *has_samples = MEMO_AT(&export->has_samples, bool, stack);
    if (!has_samples)
        return;
    *has_samples = true;
    struct wait wait = detail_wait(sample) ? sample->sample.wait : (struct wait){.holder = UNKNOWN};
    uint64_t count = event->time_ns == UNKNOWN || !sample->period_ns ? event->count : 1;
    for (uint64_t i = 0; i < event->count && !sink->failure.status; i += count) {
        INSERT(
            export->database, "sample_rows", cell_id(++export->samples), cell_id(batch->input + 1),
            cell_number(event_time_at(event, i)), cell_id(sample->period_ns),
            cell_if(sample->flags & DETAIL_HAS_CPU, cell_number(sample->cpu)), cell_id(thread),
            cell_id(stack), cell_number(count), cell_text(detail_state(sample)),
            cell_number((sample->flags & DETAIL_PARTIAL) != 0),
            cell_number((sample->flags & DETAIL_DOUBTFUL) != 0),
            cell_number((sample->flags & DETAIL_CRASHED) != 0),
            cell_number((sample->flags & DETAIL_QUEUED) != 0), cell_text(wait_kind_name(wait.kind)),
            cell_text(wait.object), cell_number(wait.holder));
        add_values_and_labels(export, batch, event);
    }
}

static void add_other(struct sqlite_export *export, const struct batch *batch,
                      const struct event *event) {
    const struct detail *detail = event->detail;
    struct thread thread =
        detail->thread ? *detail->thread : (struct thread){UNKNOWN, UNKNOWN, NULL, NULL};
    if (detail->type == TRACEMILL_COUNTER && value_count(detail)) {
        INSERT(export->database, "counters", cell_text(export->input), cell_number(event->time_ns),
               cell_number(thread.pid), cell_number(thread.tid), cell_text(thread.name),
               cell_text(value_name(detail, 0)), cell_text(detail->subject),
               cell_signed(batch_value(batch, event, 0)), cell_text(value_unit(detail, 0)));
        return;
    }
    struct frame frame = detail->stack ? *detail->stack->frame : (struct frame){0};
    struct mapping mapping =
        is_load_or_unload(detail) && detail->mapping ? *detail->mapping : (struct mapping){0};
    bool has_address = frame.flags & FRAME_HAS_ADDRESS || mapping.flags & MAPPING_HAS_ADDRESS;
    export->list.size = 0;
    detail_add_list(&export->list, detail);
    INSERT(export->database, "events", cell_text(export->input), cell_number(event->time_ns),
           cell_number(thread.pid), cell_number(thread.tid), cell_text(thread.name),
           cell_text(event_type_name(detail->type)), cell_text(frame.function),
           cell_if(has_address,
                   cell_signed((int64_t)(mapping.flags ? mapping.address : frame.address))),
           cell_if(mapping.flags & MAPPING_HAS_SIZE, cell_number(mapping.size)),
           cell_text(detail_text(detail)), cell_span(buffer_span(&export->list)));
}

static void add_finding(const struct sqlite_export *export, const struct finding *finding) {
    INSERT(export->database, "findings", cell_text(export->input),
           cell_if(finding->has_time, cell_number(finding->time_ns)),
           cell_if(finding_has_extent(finding), cell_number(finding->duration_ns)),
           cell_if(finding->has_thread, cell_number(finding->pid)),
           cell_if(finding->has_thread, cell_number(finding->tid)),
           cell_text(finding_kind_name(finding->kind)), cell_number(finding_lost_samples(finding)),
           cell_if(finding->unit == PLACE_OFFSET, cell_number(finding->place)),
           cell_if(finding->unit == PLACE_LINE, cell_number(finding->place)),
           cell_span(finding->message));
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct sqlite_export *export = sink->state;
    const char **name = MEMO_AT(&export->name_of_input, const char *, batch->input);
    if (!name)
        return false;
    *name = export->input = input_names_take(&export->names, sink, batch);
    summary_add(&export->summary, batch);
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type == TRACEMILL_SAMPLE)
            add_sample(sink, batch, event);
        else if (is_entry_or_exit(event->detail))
            calls_take(&export->calls, batch, event);
        else
            add_other(export, batch, event);
    }
    VECTOR_EACH (finding, &batch->findings)
        add_finding(export, finding);
    return totals_write(sink, batch);
}

static void add_inputs_and_threads(struct sqlite_export *export) {
    const struct summary *summary = &export->summary;
    const struct pool *members = &export->totals.table.roster.members;
    for (size_t id = 1; id <= pool_count(&summary->inputs); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        INSERT(export->database, "inputs", cell_id(input->number + 1),
               cell_text(*MEMO_AT(&export->name_of_input, const char *, (size_t)input->number)),
               cell_text(summary_note(summary, input, NOTE_SOURCE_FORMAT)),
               cell_text(summary_note(summary, input, NOTE_SOURCE_VERSION)),
               cell_text(summary_note(summary, input, NOTE_COMMAND)),
               cell_text(summary_note(summary, input, NOTE_ENDED)),
               cell_number(input->counts.events[TRACEMILL_SAMPLE]),
               cell_number(input->counts.findings.missing));
    }
    for (size_t id = 1; id <= pool_count(members); id++) {
        const struct thread *thread = &((const struct member *)pool_at(members, id))->thread;
        INSERT(export->database, "threads", cell_id(id), cell_number(thread->pid),
               cell_number(thread->tid), cell_text(thread->process), cell_text(thread->name));
    }
}

static void add_functions(struct sqlite_export *export, const struct function_list *functions) {
    for (uint32_t id = 1; id <= function_count(functions); id++) {
        const struct function *function = function_at(functions, id);
        export->scratch.size = 0;
        function_add_label(&export->scratch, function, NAME_WHOLE, SIZE_MAX);
        INSERT(export->database, "functions", cell_id(id), cell_text(function->name),
               cell_span(buffer_span(&export->scratch)), cell_text(function->module),
               cell_text(function->file));
    }
}

static void add_stacks(struct sink *sink, const uint32_t *function_of_location) {
    struct sqlite_export *export = sink->state;
    const struct stack_table *stacks = &export->totals.table.stacks;
    struct folded_labels labels = {0};
    for (uint32_t id = 1;
         id <= tree_last(&stacks->tree) && !sink->failure.status && !memory_has_failed(); id++) {
        struct frame frame = stack_frame(stacks, id);
        uint64_t offset = 0;
        bool has_offset = frame_module_offset(&frame, &offset);
        export->scratch.size = 0;
        if (MEMO_GET(&export->has_samples, bool, id))
            stack_table_add_folded(stacks, id, &labels, &export->scratch);
        INSERT(export->database, "stacks", cell_id(id), cell_id(tree_parent(&stacks->tree, id)),
               cell_id(function_of_location[tree_item(&stacks->tree, id)]),
               cell_if(frame.flags & FRAME_HAS_ADDRESS, cell_signed((int64_t)frame.address)),
               cell_if(has_offset, cell_signed((int64_t)offset)), cell_text(frame.file),
               cell_id(frame.line), cell_number((frame.flags & FRAME_INLINED) != 0),
               cell_span(buffer_span(&export->scratch)));
    }
    folded_labels_free(&labels);
}

static bool finish(struct sink *sink) {
    struct sqlite_export *export = sink->state;
    const struct call_table *table = &export->totals.table;
    struct function_table *functions = &export->totals.tree.functions;
    calls_finish(&export->calls);
    if (!totals_weigh(sink))
        return false;
    id_list all = ids_up_to(tree_last(&table->stacks.tree));
    bool is_built = function_table_build(functions, &table->stacks, &all, WHOLE_MODULE);
    VECTOR_FREE(&all);
    if (!is_built)
        return false;
    struct table_part samples = table->part;
    samples.measure = MEASURE_SAMPLES;
    struct quantity_key value =
        samples.weighing == BY_VALUE ? samples.counted->key : (struct quantity_key){0};
    INSERT(export->database, "trace", cell_text(part_unit(&samples)), cell_text(value.name),
           cell_text(value.unit), cell_number(samples.weighing == BY_TIME),
           cell_number(samples.is_cpu_time));
    add_inputs_and_threads(export);
    add_functions(export, &functions->list);
    add_stacks(sink, functions->of_location);
    return database_finish(export->database, sink->output);
}

static void release(void *state) {
    struct sqlite_export *export = state;
    database_close(export->database);
    totals_release(state);
    summary_free(&export->summary);
    calls_free(&export->calls);
    input_names_free(&export->names);
    memo_free(&export->name_of_input);
    memo_free(&export->has_samples);
    buffer_free(&export->scratch);
    buffer_free(&export->list);
}

const struct sink_format sqlite_sink = {
    .name = "sqlite",
    .description = "a database with typed tables",
    .extensions = {".sqlite", ".db"},
    .binary = true,
    .state_size = sizeof(struct sqlite_export),
    .begin = begin,
    .write = write_batch,
    .finish = finish,
    .release = release,
};
