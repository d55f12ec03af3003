/* speedscope's JSON: a sampled profile for each thread, in the order of the trace. */
#include <inttypes.h>

#include "base/cursor.h"
#include "exporters/formats.h"
#include "exporters/totals.h"
#include "model/label.h"

/* Runs of one stack, as pairs of a tree node's number and a weight. */
struct lane {
    const struct thread *thread;
    struct strand runs;
    uint32_t node;
    uint64_t weight, total;
};

struct speedscope {
    struct totals totals;
    struct pool lanes;
    struct spool spool;
    struct json json;
    bool in_time; /* weights are nanoseconds, not counts or values */
    struct buffer piece, scratch;
    VECTOR(uint32_t) path;
};

static void end_run(struct speedscope *scope, struct lane *lane) {
    if (!lane->weight)
        return;
    buffer_add_varint(&lane->runs.tail, lane->node);
    buffer_add_varint(&lane->runs.tail, lane->weight);
    strand_settle(&lane->runs, &scope->spool);
    lane->total += lane->weight;
    lane->weight = 0;
}

static void take_slice(void *context, const struct slice *slice) {
    struct speedscope *scope = context;
    struct lane *lane = POOL_ENTRY(&scope->lanes, struct lane,
                                   row_context(&scope->totals.table, slice->row)->thread);
    uint32_t node = scope->totals.tree.node_of_row[slice->row];
    if (!lane || !node)
        return;
    if (node != lane->node)
        end_run(scope, lane);
    lane->node = node;
    lane->weight += scope->in_time ? slice->duration_ns : slice->weight;
}

static void add_stack(struct speedscope *scope, uint32_t node) {
    const struct tree *nodes = &scope->totals.tree.nodes.tree;
    for (; node; node = tree_parent(nodes, node))
        VECTOR_PUSH(&scope->path, tree_item(nodes, node) - 1);
    json_open_list(&scope->json, NULL);
    while (scope->path.count)
        json_number(&scope->json, NULL, scope->path.items[--scope->path.count]);
    json_close_list(&scope->json);
}

static bool in_milliseconds(const struct speedscope *scope) {
    return scope->in_time && scope->totals.table.part.measure == MEASURE_SAMPLES;
}

static void add_weight(struct speedscope *scope, const char *key, uint64_t weight) {
    struct buffer *out = json_raw(&scope->json, key);
    buffer_add_decimal(out, in_milliseconds(scope) ? weight / NS_PER_MS : weight);
    if (in_milliseconds(scope) && weight % NS_PER_MS)
        buffer_printf(out, ".%06" PRIu64, weight % NS_PER_MS);
}

static bool write_list(struct sink *sink, const struct lane *lane, bool of_weights) {
    struct speedscope *scope = sink->state;
    json_open_list(&scope->json, of_weights ? "weights" : "samples");
    for (size_t i = 0; strand_load(&lane->runs, &scope->spool, i, &scope->piece); i++) {
        for (struct cursor runs = cursor_over(buffer_span(&scope->piece)); runs.rest.size;) {
            uint32_t node = (uint32_t)cursor_varint(&runs);
            uint64_t weight = cursor_varint(&runs);
            if (of_weights)
                add_weight(scope, NULL, weight);
            else
                add_stack(scope, node);
            if (!output_drain(sink->output, &sink->failure))
                return false;
        }
    }
    json_close_list(&scope->json);
    return spool_check(&scope->spool, &sink->failure);
}

static const char *unit_of(const struct speedscope *scope) {
    static const char *const known[] = {"nanoseconds", "microseconds", "milliseconds",
                                        "seconds",     "bytes",        NULL};
    const char *unit = part_unit(&scope->totals.table.part);
    return in_milliseconds(scope)              ? "milliseconds"
           : span_is_any(span_of(unit), known) ? unit
                                               : "none";
}

static bool write_profile(struct sink *sink, const struct lane *lane) {
    struct speedscope *scope = sink->state;
    const struct table_part *part = &scope->totals.table.part;
    struct json *json = &scope->json;
    if (lane->thread)
        thread_label(lane->thread, &scope->scratch);
    else
        buffer_set(&scope->scratch, span_of(sink->title));
    if (part->weighing == BY_VALUE)
        buffer_printf(&scope->scratch, ", by %s", part->counted->key.name);
    else if (!scope->in_time)
        buffer_add_text(&scope->scratch, ", in sample order");
    json_break_line(json);
    json_open_object(json, NULL);
    json_text(json, "type", "sampled");
    json_text(json, "name", buffer_text(&scope->scratch));
    json_text(json, "unit", unit_of(scope));
    json_number(json, "startValue", 0);
    add_weight(scope, "endValue", lane->total);
    bool written = write_list(sink, lane, false) && write_list(sink, lane, true);
    json_close_object(json);
    return written;
}

static void add_header(struct sink *sink) {
    struct speedscope *scope = sink->state;
    struct json *json = &scope->json;
    *json = json_start(&sink->output->pending);
    json_open_object(json, NULL);
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(json, "exporter", "tracemill@" TRACEMILL_VERSION);
    struct span loss = totals_describe_loss(&scope->totals, &scope->piece);
    buffer_printf(&scope->scratch, "%s%s%.*s", sink->title, loss.size ? ": " : "",
                  SPAN_FORMAT(loss));
    json_text(json, "name", buffer_text(&scope->scratch));
    json_open_object(json, "shared");
    json_open_list(json, "frames");
    VECTOR_EACH (function, &scope->totals.tree.functions.list.all) {
        json_open_object(json, NULL);
        json_text(json, "name", function->name);
        json_text(json, "file", function->file ? function->file : function->module);
        json_close_object(json);
    }
    json_close_list(json);
    json_close_object(json);
    json_open_list(json, "profiles");
}

static bool begin(struct sink *sink) {
    return totals_begin(sink, PRECISION_FUNCTION, KEEP_THREADS | KEEP_ORDER);
}

static bool finish(struct sink *sink) {
    struct speedscope *scope = sink->state;
    const struct table_part *part = &scope->totals.table.part;
    if (!totals_finish(sink))
        return false;
    scope->in_time = part_has_time(part) && part->weighing != BY_VALUE &&
                     !span_is(span_of(sink->value), "samples");
    if (!call_table_replay(&scope->totals.table, part, part->measure, take_slice, scope,
                           &sink->failure))
        return false;
    add_header(sink);
    bool written = pool_count(&scope->lanes) || write_profile(sink, &(struct lane){0});
    for (size_t id = 1; written && id <= pool_count(&scope->lanes); id++) {
        end_run(scope, pool_at(&scope->lanes, id));
        written = memory_check(&sink->failure) && write_profile(sink, pool_at(&scope->lanes, id));
    }
    json_close_list(&scope->json);
    json_end(&scope->json);
    return written;
}

static void release(void *state) {
    struct speedscope *scope = state;
    totals_release(state);
    for (size_t id = 1; id <= pool_count(&scope->lanes); id++)
        strand_free(&((struct lane *)pool_at(&scope->lanes, id))->runs);
    pool_free(&scope->lanes);
    spool_free(&scope->spool);
    buffer_free(&scope->piece);
    buffer_free(&scope->scratch);
    VECTOR_FREE(&scope->path);
}

const struct sink_format speedscope_sink = {
    .name = "speedscope",
    .description = "for speedscope",
    .extensions = {".speedscope.json"},
    .state_size = sizeof(struct speedscope),
    .begin = begin,
    .write = totals_write,
    .finish = finish,
    .release = release,
};
