/* The callgrind format, for callgrind_annotate and KCachegrind. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/totals.h"

/* A function's own cost at a line, or with a callee, the cost of its calls from there. */
struct cost {
    struct cost_key {
        const struct function *function, *callee;
        uint64_t line;
    } key;
    uint64_t calls;
    uint64_t amounts[]; /* for each column */
};

struct function_state {
    bool is_called, is_named;
};

/* A stack of the profile, or the outer part of one. */
struct place {
    uint32_t caller, function; /* their numbers */
    struct cost *call;         /* that leads to it */
};

struct callgrind {
    struct totals totals;
    struct pool costs, root_costs;
    VECTOR(const struct quantity *) others; /* the columns after the first, which is the weight */
    struct memo functions;
    struct pool files, modules;
    struct pool places;
    struct stack_map by_stack;
};

static size_t cost_bytes(const struct callgrind *graph) {
    return sizeof(struct cost) + (1 + graph->others.count) * sizeof(uint64_t);
}

static struct cost *cost_at(struct callgrind *graph, const struct frame *frame,
                            const struct function *callee) {
    const struct function *function = function_of(&graph->totals.functions, frame);
    struct cost_key key = {function, callee,
                           function && frame->file == function->file ? frame->line : 0};
    return function ? pool_add(&graph->costs, &key, sizeof key, cost_bytes(graph)) : NULL;
}

/* The format has no negative costs. */
static uint64_t amount_of(const struct callgrind *graph, const struct profile_row *row,
                          size_t column) {
    int64_t sum = column ? profile_sum(graph->others.items[column - 1], row) : 0;
    return column ? (uint64_t)MAX(sum, 0) : row->weight;
}

static void charge(const struct callgrind *graph, struct cost *cost,
                   const struct profile_row *row) {
    for (size_t i = 0; cost && i <= graph->others.count; i++)
        cost->amounts[i] = saturating_add(cost->amounts[i], amount_of(graph, row, i));
}

/* With no callee, that of the whole profile. */
static struct cost *root_cost(struct callgrind *graph, const struct function *callee) {
    return pool_add(&graph->root_costs, &(struct cost_key){.callee = callee},
                    sizeof(struct cost_key), cost_bytes(graph));
}

static void add_amounts(const struct callgrind *graph, struct buffer *out,
                        const struct cost *cost) {
    for (size_t i = 0; i <= graph->others.count; i++)
        buffer_printf(out, " %" PRIu64, cost ? cost->amounts[i] : 0);
    buffer_add_byte(out, '\n');
}

static const void *place_below(void *context, const struct stack *stack, const void *caller) {
    struct callgrind *graph = context;
    const struct function *function = function_of(&graph->totals.functions, stack->frame);
    struct function_state *state = MEMO(&graph->functions, struct function_state, function);
    if (state)
        state->is_called |= stack->caller != NULL;
    struct place place = {pool_id(caller), pool_id(function),
                          stack->caller ? cost_at(graph, stack->caller->frame, function)
                                        : root_cost(graph, function)};
    return pool_append(&graph->places, &place, sizeof place, 0);
}

/* NULL for a row that is left out, and once memory has run out. */
static const struct place *place_of(struct callgrind *graph, const struct profile_row *row) {
    const struct profile *profile = &graph->totals.profile;
    if (memory_has_failed() || !(graph->others.count || profile_shows(profile, row)))
        return NULL;
    return stack_map_apply(&graph->by_stack, &profile->copier.tables, row->key.stack, place_below,
                           graph);
}

static void add_own_costs(struct callgrind *graph) {
    const struct profile *profile = &graph->totals.profile;
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        const struct place *place = place_of(graph, row);
        if (!place || !place->call)
            continue;
        charge(graph, root_cost(graph, NULL), row);
        charge(graph, cost_at(graph, row->key.stack->frame, NULL), row);
        if (profile->measure == MEASURE_CALL_TIME && place->caller)
            place->call->calls += row->calls;
    }
}

/*
 * Readers sum a function's incoming calls for its total, so only the outermost carries the cost.
 * The column after the last is the samples or steps in a call, which stand for its count.
 */
static void add_call_column(struct callgrind *graph, const struct lineage *lineage, size_t column) {
    const struct profile *profile = &graph->totals.profile;
    bool is_count = column > graph->others.count;
    uint64_t *sums = memory_new(pool_count(&graph->places) + 1, sizeof *sums);
    for (size_t i = 0; sums && i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        uint64_t *sum = &sums[pool_id(place_of(graph, row))];
        *sum = saturating_add(*sum, is_count ? row->amounts[profile->measure]
                                             : amount_of(graph, row, column));
    }
    for (size_t id = pool_count(&graph->places); sums && id; id--) {
        const struct place *place = pool_at(&graph->places, id);
        sums[place->caller] = saturating_add(sums[place->caller], sums[id]);
        if (is_count && place->caller)
            place->call->calls += sums[id];
        else if (!is_count && lineage[id].is_outermost)
            place->call->amounts[column] = saturating_add(place->call->amounts[column], sums[id]);
    }
    free(sums);
}

static void add_call_costs(struct callgrind *graph) {
    size_t columns = 1 + graph->others.count + (graph->totals.profile.measure != MEASURE_CALL_TIME);
    struct lineage *lineage = memory_new(pool_count(&graph->places) + 1, sizeof *lineage);
    if (!lineage)
        return;
    for (size_t id = 1; id <= pool_count(&graph->places); id++) {
        const struct place *place = pool_at(&graph->places, id);
        lineage[id] = (struct lineage){.parent = place->caller, .kind = place->function};
    }
    lineage_mark(lineage, pool_count(&graph->places));
    for (size_t column = 0; column < columns && !memory_has_failed(); column++)
        add_call_column(graph, lineage, column);
    free(lineage);
}

/* "key=(id) name" the first time, and "key=(id)" after that. */
static void add_name(struct buffer *out, const char *key, size_t id, bool is_new,
                     struct span name) {
    buffer_printf(out, "%s=(%zu)%s", key, id, is_new ? " " : "");
    if (is_new)
        text_add_printable(out, name);
    buffer_add_byte(out, '\n');
}

static void add_place(struct buffer *out, const char *key, struct pool *pool, const char *name) {
    struct span text = span_of(name ? name : "???");
    size_t before = pool_count(pool);
    size_t id = pool_id(pool_add_text(pool, text));
    add_name(out, key, id, id > before, text);
}

static void add_function(struct callgrind *graph, struct buffer *out,
                         const struct function *function, bool is_callee) {
    struct function_state *state = MEMO(&graph->functions, struct function_state, function);
    if (!state)
        return;
    add_place(out, is_callee ? "cob" : "ob", &graph->modules, function->module);
    /* callgrind_annotate tells functions apart by file and name, so a module must do for a file. */
    add_place(out, is_callee ? "cfi" : "fl", &graph->files,
              function->file ? function->file : function->module);
    add_name(out, is_callee ? "cfn" : "fn", pool_id(function), !state->is_named,
             pool_span(function->name));
    state->is_named = true;
}

static void add_cost(struct callgrind *graph, struct buffer *out, const struct cost *cost) {
    if (cost->key.callee) {
        add_function(graph, out, cost->key.callee, true);
        buffer_printf(out, "calls=%" PRIu64 " 0\n", MAX(cost->calls, 1));
    }
    buffer_add_decimal(out, cost->key.line);
    add_amounts(graph, out, cost);
}

/* A function that is called, but is also the root of some stacks, needs a caller for those. */
static void add_roots(struct callgrind *graph, struct buffer *out) {
    const struct pool *functions = &graph->totals.functions.functions;
    bool started = false;
    for (size_t id = 1; id <= pool_count(&graph->root_costs); id++) {
        const struct cost *cost = pool_at(&graph->root_costs, id);
        const struct function_state *state =
            MEMO(&graph->functions, struct function_state, cost->key.callee);
        if (!cost->key.callee || !state || !state->is_called)
            continue;
        if (!started) {
            buffer_add_byte(out, '\n');
            add_place(out, "ob", &graph->modules, NULL);
            add_place(out, "fl", &graph->files, NULL);
            add_name(out, "fn", pool_count(functions) + 1, true, span_of("[root]"));
        }
        started = true;
        add_cost(graph, out, cost);
    }
}

static int by_function(const void *left, const void *right) {
    const struct cost *a = RANKED(struct cost, left);
    const struct cost *b = RANKED(struct cost, right);
    return a->key.function != b->key.function
               ? COMPARE(pool_id(a->key.function), pool_id(b->key.function))
               : COMPARE(pool_id(a), pool_id(b));
}

/* The format allows only letters and digits. */
static void add_event_name(struct buffer *out, const char *name) {
    size_t start = out->size;
    for (; *name; name++)
        if (out->size > start ? isalnum((uint8_t)*name) : isalpha((uint8_t)*name))
            buffer_add_byte(out, (unsigned)(out->size > start ? *name : toupper((uint8_t)*name)));
    if (out->size == start)
        buffer_add_text(out, "Value");
}

static void add_header(struct sink *sink) {
    struct callgrind *graph = sink->state;
    const struct totals *totals = &graph->totals;
    const struct profile *profile = &totals->profile;
    struct buffer *out = &sink->output->pending;
    buffer_add_text(out, "# callgrind format\nversion: 1\ncreator: tracemill\ncmd: ");
    text_add_printable(out, span_of(sink->title));
    struct buffer loss = {0};
    if (totals_describe_loss(totals, &loss).size)
        buffer_printf(out, "\ndesc: Loss: %s", buffer_text(&loss));
    buffer_free(&loss);
    buffer_add_text(out, "\npositions: line\nevents: ");
    add_event_name(out, profile->weighing == BY_VALUE ? profile->counted->key.name
                                                      : profile_unit(profile));
    VECTOR_EACH (other, &graph->others) {
        buffer_add_byte(out, ' ');
        add_event_name(out, (*other)->key.name);
    }
    buffer_add_text(out, "\nsummary:");
    add_amounts(graph, out, root_cost(graph, NULL));
}

static bool finish(struct sink *sink) {
    struct callgrind *graph = sink->state;
    const struct profile *profile = &graph->totals.profile;
    if (!totals_finish(sink))
        return false;
    for (size_t id = 1; profile->weighing == BY_VALUE && id <= pool_count(&profile->quantities);
         id++)
        if (pool_at(&profile->quantities, id) != profile->counted)
            VECTOR_PUSH(&graph->others, pool_at(&profile->quantities, id));
    add_own_costs(graph);
    add_call_costs(graph);
    if (!memory_check(&sink->failure))
        return false;
    add_header(sink);
    struct buffer *out = &sink->output->pending;
    struct ranking costs = rank_entries(&graph->costs, by_function);
    const struct function *current = NULL;
    bool written = true;
    for (size_t i = 0; written && i < costs.count; i++) {
        const struct cost *cost = costs.items[i];
        if (cost->key.function != current) {
            current = cost->key.function;
            buffer_add_byte(out, '\n');
            add_function(graph, out, current, false);
        }
        add_cost(graph, out, cost);
        written = output_drain(sink->output, &sink->failure);
    }
    VECTOR_FREE(&costs);
    add_roots(graph, out);
    return written;
}

static void release(void *state) {
    struct callgrind *graph = state;
    totals_release(state);
    pool_free(&graph->costs);
    pool_free(&graph->root_costs);
    VECTOR_FREE(&graph->others);
    memo_free(&graph->functions);
    pool_free(&graph->files);
    pool_free(&graph->modules);
    pool_free(&graph->places);
    stack_map_free(&graph->by_stack);
}

const struct sink_format callgrind_sink = {
    .name = "callgrind",
    .description = "for KCachegrind and callgrind_annotate",
    .extensions = {".callgrind"},
    .state_size = sizeof(struct callgrind),
    .write = totals_write,
    .finish = finish,
    .release = release,
};
