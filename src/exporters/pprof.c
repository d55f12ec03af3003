/* pprof's gzipped protobuf. */
#include "base/pprof_fields.h"
#include "exporters/formats.h"
#include "exporters/protobuf.h"
#include "exporters/totals.h"
#include "model/label.h"

struct used_mapping {
    const struct mapping *mapping; /* NULL for frames in no known module */
    uint64_t end;                  /* of the addresses in it, for one that has no size */
    bool has_unnamed;
};

/* The profile's location that a stack starts with: its frames as far as one that is not inlined. */
struct first_location {
    uint32_t lines; /* a node of that tree */
    uint32_t rest;  /* the stack that calls it */
};

struct pprof {
    struct totals totals;
    struct summary summary;
    struct pool strings, mappings;
    struct pair_table functions; /* the strings of a file and a name */
    struct tree lines;           /* of the table's locations, from the outermost inwards */
    struct first_location *firsts;
    struct memo location_ids;
    id_list locations;
    struct buffer *out;
    struct buffer scratch;
};

/* String 0 is the empty one, which is not in the pool. */
static uint32_t string_id(struct pprof *pprof, struct span text) {
    return text.size ? pool_id(pool_add_text(&pprof->strings, text)) : 0;
}

static void add_string(struct pprof *pprof, unsigned field, struct span text) {
    if (text.size)
        protobuf_number(pprof->out, field, string_id(pprof, text));
}

static void add_type(struct pprof *pprof, unsigned field, const char *name, const char *unit) {
    size_t type = protobuf_begin(pprof->out, field);
    add_string(pprof, TYPE_NAME, span_of(name));
    add_string(pprof, TYPE_UNIT, span_of(unit));
    protobuf_end(pprof->out, type);
}

static bool has_quantity(const struct call_table *table, const char *name) {
    for (size_t id = 1; id <= pool_count(&table->quantities); id++)
        if (!strcmp(((const struct quantity *)pool_at(&table->quantities, id))->key.name, name))
            return true;
    return false;
}

/* The names of types must differ, and the source's own come first. */
static bool adds_count(const struct call_table *table) {
    return table->part.measure != MEASURE_SAMPLES || !has_quantity(table, "samples");
}

static bool adds_time(const struct call_table *table) {
    return part_has_time(&table->part) && !has_quantity(table, "time");
}

static size_t quantity_count(const struct call_table *table) {
    return table->part.measure == MEASURE_SAMPLES ? pool_count(&table->quantities) : 0;
}

static void add_header(struct pprof *pprof) {
    static const char *const counted[MEASURES] = {"samples", "calls", "steps"};
    const struct call_table *table = &pprof->totals.table;
    const struct counts *counts = &pprof->summary.all;
    if (adds_count(table))
        add_type(pprof, PROFILE_SAMPLE_TYPE, counted[table->part.measure], "count");
    if (adds_time(table))
        add_type(pprof, PROFILE_SAMPLE_TYPE, "time", "nanoseconds");
    for (size_t id = 1; id <= quantity_count(table); id++) {
        const struct quantity_key *key = pool_at(&table->quantities, id);
        add_type(pprof, PROFILE_SAMPLE_TYPE, key->name, key->unit ? key->unit : "count");
    }
    add_string(pprof, PROFILE_DEFAULT_TYPE,
               span_of(table->part.weighing == BY_VALUE ? table->part.counted->key.name
                       : part_weighs_time(&table->part) ? "time"
                                                        : counted[table->part.measure]));
    if (counts->period_ns && counts->period_ns != UNKNOWN) {
        add_type(pprof, PROFILE_PERIOD_TYPE, "time", "nanoseconds");
        protobuf_number(pprof->out, PROFILE_PERIOD, counts->period_ns);
    }
    if (counts->has_clock)
        protobuf_number(pprof->out, PROFILE_DURATION, counts_duration(counts));
    add_string(pprof, PROFILE_COMMENT, totals_describe_loss(&pprof->totals, &pprof->scratch));
}

static void add_label(struct pprof *pprof, uint32_t input, const char *key, struct span text) {
    int64_t number = 0;
    struct span unit;
    size_t label = protobuf_begin(pprof->out, SAMPLE_LABEL);
    add_string(pprof, LABEL_KEY, span_of(key));
    if (summary_label_number(&pprof->summary, input, span_of(key), text, &number, &unit)) {
        protobuf_number(pprof->out, LABEL_NUMBER, (uint64_t)number);
        add_string(pprof, LABEL_UNIT, unit);
    } else {
        add_string(pprof, LABEL_TEXT, text);
    }
    protobuf_end(pprof->out, label);
}

static void add_labels(struct pprof *pprof, const struct row_context *context) {
    const struct thread *thread = context->thread;
    if (thread)
        add_label(pprof, context->input, "thread", thread_label(thread, &pprof->scratch));
    if (thread && (thread->process || thread->pid != UNKNOWN))
        add_label(pprof, context->input, "process", process_label(thread, &pprof->scratch));
    for (size_t i = 0; i + 1 < list_count(context->labels); i += 2)
        if (!thread || (strcmp(context->labels[i], "thread") != 0 &&
                        strcmp(context->labels[i], "process") != 0))
            add_label(pprof, context->input, context->labels[i], pool_span(context->labels[i + 1]));
}

static bool find_locations(struct pprof *pprof) {
    const struct stack_table *stacks = &pprof->totals.table.stacks;
    struct first_location *firsts = pprof->firsts =
        TREE_COLUMN(&stacks->tree, struct first_location);
    for (uint32_t stack = 1; firsts && stack <= tree_last(&stacks->tree); stack++) {
        uint32_t caller = tree_parent(&stacks->tree, stack);
        uint32_t location = tree_item(&stacks->tree, stack);
        struct first_location outer = location_site(stacks, location)->flags & FRAME_INLINED
                                          ? firsts[caller]
                                          : (struct first_location){0, caller};
        firsts[stack] =
            (struct first_location){tree_child(&pprof->lines, outer.lines, location), outer.rest};
        if (!firsts[stack].lines)
            return false;
    }
    return firsts;
}

static uint32_t use_location(struct pprof *pprof, uint32_t lines) {
    uint32_t *id = MEMO_AT(&pprof->location_ids, uint32_t, lines);
    if (id && !*id) {
        VECTOR_PUSH(&pprof->locations, lines);
        *id = (uint32_t)pprof->locations.count;
    }
    return id ? *id : 0;
}

static void add_sample(struct pprof *pprof, uint32_t row) {
    const struct call_table *table = &pprof->totals.table;
    struct buffer *out = pprof->out;
    size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);
    for (uint32_t stack = row_stack(table, row); stack; stack = pprof->firsts[stack].rest)
        buffer_add_varint(out, use_location(pprof, pprof->firsts[stack].lines));
    protobuf_end(out, list);

    bool of_calls = table->part.measure == MEASURE_CALL_TIME;
    list = protobuf_begin(out, SAMPLE_VALUES);
    if (adds_count(table))
        buffer_add_varint(out,
                          row_amount(table, row, of_calls ? AMOUNT_CALLS : table->part.measure));
    if (adds_time(table))
        buffer_add_varint(out,
                          row_amount(table, row, of_calls ? AMOUNT_WEIGHT : AMOUNT_SAMPLED_NS));
    for (size_t id = 1; id <= quantity_count(table); id++)
        buffer_add_varint(out, (uint64_t)row_value(pool_at(&table->quantities, id), row));
    protobuf_end(out, list);
    add_labels(pprof, row_context(table, row));
    protobuf_end(out, sample);
}

static uint64_t use_mapping(struct pprof *pprof, const struct frame *frame) {
    struct used_mapping *used = POOL_ENTRY(&pprof->mappings, struct used_mapping, frame->mapping);
    if (used) {
        used->end = MAX(used->end, saturating_add(frame->address, 1));
        used->has_unnamed |= !frame->function;
    }
    return pool_id(used);
}

static uint32_t use_function(struct pprof *pprof, const struct frame *frame) {
    return pair_add(&pprof->functions, string_id(pprof, pool_span(frame->file)),
                    string_id(pprof, frame_label(frame, &pprof->scratch)));
}

static void add_location(struct pprof *pprof, uint32_t id) {
    const struct stack_table *stacks = &pprof->totals.table.stacks;
    struct buffer *out = pprof->out;
    uint32_t lines = pprof->locations.items[id - 1];
    struct frame first = location_frame(stacks, tree_item(&pprof->lines, lines));
    size_t location = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, id);
    protobuf_number(out, LOCATION_MAPPING, use_mapping(pprof, &first));
    protobuf_number(out, LOCATION_ADDRESS, first.address);
    for (; lines; lines = tree_parent(&pprof->lines, lines)) {
        struct frame frame = location_frame(stacks, tree_item(&pprof->lines, lines));
        size_t line = protobuf_begin(out, LOCATION_LINE);
        protobuf_number(out, LINE_FUNCTION, use_function(pprof, &frame));
        protobuf_number(out, LINE_NUMBER, frame.line);
        protobuf_end(out, line);
    }
    protobuf_end(out, location);
}

/* With no system name, pprof leaves the name whole. */
static void add_function(struct pprof *pprof, uint32_t id) {
    struct pair strings = pair_at(&pprof->functions, id);
    size_t function = protobuf_begin(pprof->out, PROFILE_FUNCTION);
    protobuf_number(pprof->out, FUNCTION_ID, id);
    protobuf_number(pprof->out, FUNCTION_NAME, strings.item);
    if (strings.scope)
        protobuf_number(pprof->out, FUNCTION_FILE, strings.scope);
    protobuf_end(pprof->out, function);
}

/* pprof names a mapping's addresses itself unless it has functions, so it must be sure to be right.
 */
static void add_mapping(struct pprof *pprof, const struct used_mapping *used) {
    struct buffer *out = pprof->out;
    struct mapping mapping = used->mapping ? *used->mapping : (struct mapping){0};
    const char *build_id = mapping.module ? mapping.module->build_id : NULL;
    bool is_exact =
        build_id && mapping.flags & MAPPING_HAS_OFFSET && !(mapping.flags & MAPPING_IS_IMAGE);
    if (!(mapping.flags & MAPPING_HAS_ADDRESS)) /* its frames have offsets in the file */
        mapping.address = mapping.offset;
    size_t item = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, pool_id(used));
    protobuf_number(out, MAPPING_START, mapping.address);
    protobuf_number(out, MAPPING_LIMIT, mapping.size ? mapping.address + mapping.size : used->end);
    protobuf_number(out, MAPPING_OFFSET, mapping.offset);
    add_string(pprof, MAPPING_FILE, pool_span(mapping.module ? mapping.module->path : NULL));
    add_string(pprof, MAPPING_BUILD_ID, pool_span(build_id));
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, !(is_exact && used->has_unnamed));
    protobuf_end(out, item);
}

/* pprof takes the first mapping for the program's own, which is the first that a trace loads. */
static void put_program_first(struct pprof *pprof, const struct batch *batch) {
    for (size_t i = 0; !pool_count(&pprof->mappings) && i < batch->events.count; i++) {
        const struct detail *detail = batch->events.items[i].detail;
        const struct mapping *mapping = detail->type == TRACEMILL_LOAD ? detail->mapping : NULL;
        if (mapping && mapping->size && mapping->flags & MAPPING_HAS_OFFSET) {
            mapping = tables_import_mapping(&pprof->totals.table.stacks.sites, mapping);
            POOL_ENTRY(&pprof->mappings, struct used_mapping, mapping);
        }
    }
}

static bool begin(struct sink *sink) {
    ((struct pprof *)sink->state)->out = &sink->output->pending;
    output_compress(sink->output, COMPRESSION_GZIP);
    return totals_begin(sink, PRECISION_ADDRESS, KEEP_THREADS | KEEP_LABELS);
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    put_program_first(sink->state, batch);
    summary_add(&((struct pprof *)sink->state)->summary, batch);
    return totals_write(sink, batch);
}

static bool drain(struct sink *sink) {
    return output_drain(sink->output, &sink->failure);
}

static bool finish(struct sink *sink) {
    struct pprof *pprof = sink->state;
    const struct call_table *table = &pprof->totals.table;
    if (!totals_weigh(sink) || !find_locations(pprof))
        return false;
    add_header(pprof);
    for (uint32_t row = 1; row < table->part.end_row && drain(sink); row++)
        if (row_amount(table, row, table->part.measure) || row_is_shown(table, &table->part, row))
            add_sample(pprof, row);
    for (uint32_t id = 1; id <= pprof->locations.count && drain(sink); id++)
        add_location(pprof, id);
    for (uint32_t id = 1; id <= pair_count(&pprof->functions) && drain(sink); id++)
        add_function(pprof, id);
    for (size_t id = 1; id <= pool_count(&pprof->mappings) && drain(sink); id++)
        add_mapping(pprof, pool_at(&pprof->mappings, id));
    protobuf_bytes(pprof->out, PROFILE_STRING, span_of(""));
    for (size_t id = 1; id <= pool_count(&pprof->strings) && drain(sink); id++)
        protobuf_bytes(pprof->out, PROFILE_STRING, pool_span(pool_at(&pprof->strings, id)));
    return drain(sink);
}

static void release(void *state) {
    struct pprof *pprof = state;
    totals_release(state);
    summary_free(&pprof->summary);
    pool_free(&pprof->strings);
    pool_free(&pprof->mappings);
    pair_table_free(&pprof->functions);
    tree_free(&pprof->lines);
    free(pprof->firsts);
    memo_free(&pprof->location_ids);
    VECTOR_FREE(&pprof->locations);
    buffer_free(&pprof->scratch);
}

const struct sink_format pprof_sink = {
    .name = "pprof",
    .description = "for go tool pprof",
    .extensions = {".pb.gz", ".pprof"},
    .binary = true,
    .state_size = sizeof(struct pprof),
    .begin = begin,
    .write = write_batch,
    .finish = finish,
    .release = release,
};
