/* The callgrind format, for callgrind_annotate and KCachegrind. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/totals.h"

/* A function's own cost at a line, or with a callee, the cost of its calls from there. */
struct cost {
    struct cost_key {
        uint32_t function, callee, line;
    } key;
    uint64_t calls;
    uint64_t amounts[]; /* for each column */
};

struct function_state {
    bool is_called, is_named;
};

struct callgrind {
    struct totals totals;
    struct function_table functions;
    struct subtree stacks;
    struct cost **calls; /* for each stack, the call that leads to it */
    struct pool costs, root_costs;
    VECTOR(const struct quantity *) others; /* the columns after the first, which is the weight */
    struct memo states;
    struct pool files, modules;
};

static size_t cost_bytes(const struct callgrind *graph) {
    return sizeof(struct cost) + (1 + graph->others.count) * sizeof(uint64_t);
}

static uint32_t function_of(const struct callgrind *graph, uint32_t stack) {
    return graph->functions.of_location[tree_item(&graph->totals.table.stacks.tree, stack)];
}

static struct cost *cost_at(struct callgrind *graph, uint32_t stack, uint32_t callee) {
    struct frame frame = stack_frame(&graph->totals.table.stacks, stack);
    struct cost_key key = {function_of(graph, stack), callee, 0};
    key.line =
        frame.file == function_at(&graph->functions.list, key.function)->file ? frame.line : 0;
    return pool_add(&graph->costs, &key, sizeof key, cost_bytes(graph));
}

/* The format has no negative costs. The column after the last is the samples or steps. */
static uint64_t amount_of(const struct callgrind *graph, uint32_t row, size_t column) {
    const struct call_table *table = &graph->totals.table;
    if (column > graph->others.count)
        return row_amount(table, row, table->part.measure);
    return column ? (uint64_t)MAX(row_value(graph->others.items[column - 1], row), 0)
                  : row_weight(table, row);
}

static void charge(const struct callgrind *graph, struct cost *cost, uint32_t row) {
    for (size_t i = 0; cost && i <= graph->others.count; i++)
        cost->amounts[i] = saturating_add(cost->amounts[i], amount_of(graph, row, i));
}

/* With no callee, that of the whole table. */
static struct cost *root_cost(struct callgrind *graph, uint32_t callee) {
    return pool_add(&graph->root_costs, &(struct cost_key){.callee = callee},
                    sizeof(struct cost_key), cost_bytes(graph));
}

static void add_amounts(const struct callgrind *graph, struct buffer *out,
                        const struct cost *cost) {
    for (size_t i = 0; i <= graph->others.count; i++)
        buffer_printf(out, " %" PRIu64, cost ? cost->amounts[i] : 0);
    buffer_add_byte(out, '\n');
}

static bool is_written(const struct callgrind *graph, uint32_t row) {
    return graph->others.count ||
           row_is_shown(&graph->totals.table, &graph->totals.table.part, row);
}

static bool find_calls(struct callgrind *graph) {
    const struct call_table *table = &graph->totals.table;
    const struct tree *stacks = &table->stacks.tree;
    EACH_ROW (row, &table->part) {
        if (is_written(graph, row))
            subtree_add(&graph->stacks, stacks, row_stack(table, row));
    }
    if (!function_table_build(&graph->functions, &table->stacks, &graph->stacks.nodes,
                              WHOLE_MODULE) ||
        !(graph->calls = TREE_COLUMN(stacks, struct cost *)))
        return false;
    VECTOR_EACH (stack, &graph->stacks.nodes) {
        uint32_t caller = tree_parent(stacks, *stack);
        uint32_t function = function_of(graph, *stack);
        struct function_state *state = MEMO_AT(&graph->states, struct function_state, function);
        graph->calls[*stack] =
            caller ? cost_at(graph, caller, function) : root_cost(graph, function);
        if (!state || !graph->calls[*stack])
            return false;
        state->is_called |= caller != 0;
    }
    return true;
}

static void add_own_costs(struct callgrind *graph) {
    const struct call_table *table = &graph->totals.table;
    for (uint32_t row = 1; row < table->part.end_row && !memory_has_failed(); row++) {
        uint32_t stack = row_stack(table, row);
        if (!is_written(graph, row))
            continue;
        charge(graph, root_cost(graph, 0), row);
        charge(graph, cost_at(graph, stack, 0), row);
        if (table->part.measure == MEASURE_CALL_TIME && tree_parent(&table->stacks.tree, stack))
            graph->calls[stack]->calls += row_amount(table, row, AMOUNT_CALLS);
    }
}

/*
 * Readers sum a function's incoming calls for its total, so only the outermost carries the cost.
 * The samples or steps in a call stand for its count.
 */
static void add_call_column(struct callgrind *graph, const bool *is_outermost, size_t column) {
    const struct call_table *table = &graph->totals.table;
    uint64_t *sums = TREE_COLUMN(&table->stacks.tree, uint64_t);
    if (!sums)
        return;
    EACH_ROW (row, &table->part) {
        uint64_t *sum = &sums[row_stack(table, row)];
        *sum = saturating_add(*sum, is_written(graph, row) ? amount_of(graph, row, column) : 0);
    }
    tree_sum_up(&table->stacks.tree, sums);
    VECTOR_EACH (stack, &graph->stacks.nodes) {
        struct cost *call = graph->calls[*stack];
        if (column > graph->others.count)
            call->calls += tree_parent(&table->stacks.tree, *stack) ? sums[*stack] : 0;
        else if (is_outermost[*stack])
            call->amounts[column] = saturating_add(call->amounts[column], sums[*stack]);
    }
    free(sums);
}

static void add_call_costs(struct callgrind *graph) {
    const struct call_table *table = &graph->totals.table;
    size_t columns = 1 + graph->others.count + (table->part.measure != MEASURE_CALL_TIME);
    uint32_t *functions = TREE_COLUMN(&table->stacks.tree, uint32_t);
    for (uint32_t stack = 1; functions && stack <= tree_last(&table->stacks.tree); stack++)
        functions[stack] = function_of(graph, stack);
    bool *is_outermost = functions ? tree_find_outermost(&table->stacks.tree, functions) : NULL;
    for (size_t column = 0; is_outermost && column < columns; column++)
        add_call_column(graph, is_outermost, column);
    free(functions);
    free(is_outermost);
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

static void add_function(struct callgrind *graph, struct buffer *out, uint32_t id, bool is_callee) {
    const struct function *function = function_at(&graph->functions.list, id);
    struct function_state *state = MEMO_AT(&graph->states, struct function_state, id);
    if (!state)
        return;
    add_place(out, is_callee ? "cob" : "ob", &graph->modules, function->module);
    /* callgrind_annotate tells functions apart by file and name, so a module must do for a file. */
    add_place(out, is_callee ? "cfi" : "fl", &graph->files,
              function->file ? function->file : function->module);
    add_name(out, is_callee ? "cfn" : "fn", id, !state->is_named, span_of(function->name));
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
    bool started = false;
    for (size_t id = 1; id <= pool_count(&graph->root_costs); id++) {
        const struct cost *cost = pool_at(&graph->root_costs, id);
        const struct function_state *state =
            MEMO_AT(&graph->states, struct function_state, cost->key.callee);
        if (!cost->key.callee || !state || !state->is_called)
            continue;
        if (!started) {
            buffer_add_byte(out, '\n');
            add_place(out, "ob", &graph->modules, NULL);
            add_place(out, "fl", &graph->files, NULL);
            add_name(out, "fn", (size_t)function_count(&graph->functions.list) + 1, true,
                     span_of("[root]"));
        }
        started = true;
        add_cost(graph, out, cost);
    }
}

static int by_function(const void *left, const void *right) {
    const struct cost *a = RANKED(struct cost, left);
    const struct cost *b = RANKED(struct cost, right);
    return a->key.function != b->key.function ? COMPARE(a->key.function, b->key.function)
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
    const struct table_part *part = &totals->table.part;
    struct buffer *out = &sink->output->pending;
    buffer_add_text(out, "# callgrind format\nversion: 1\ncreator: tracemill\ncmd: ");
    text_add_printable(out, span_of(sink->title));
    struct buffer loss = {0};
    if (totals_describe_loss(totals, &loss).size)
        buffer_printf(out, "\ndesc: Loss: %s", buffer_text(&loss));
    buffer_free(&loss);
    buffer_add_text(out, "\npositions: line\nevents: ");
    add_event_name(out, part->weighing == BY_VALUE ? part->counted->key.name : part_unit(part));
    VECTOR_EACH (other, &graph->others) {
        buffer_add_byte(out, ' ');
        add_event_name(out, (*other)->key.name);
    }
    buffer_add_text(out, "\nsummary:");
    add_amounts(graph, out, root_cost(graph, 0));
}

static bool begin(struct sink *sink) {
    return totals_begin(sink, PRECISION_LINE, 0);
}

static bool finish(struct sink *sink) {
    struct callgrind *graph = sink->state;
    const struct call_table *table = &graph->totals.table;
    if (!totals_weigh(sink))
        return false;
    for (size_t id = 1; table->part.weighing == BY_VALUE && id <= pool_count(&table->quantities);
         id++)
        if (pool_at(&table->quantities, id) != table->part.counted)
            VECTOR_PUSH(&graph->others, pool_at(&table->quantities, id));
    if (!find_calls(graph))
        return false;
    add_own_costs(graph);
    add_call_costs(graph);
    if (!memory_check(&sink->failure))
        return false;
    add_header(sink);
    struct buffer *out = &sink->output->pending;
    struct ranking costs = rank_entries(&graph->costs, by_function);
    uint32_t current = 0;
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
    memo_free(&graph->states);
    pool_free(&graph->files);
    pool_free(&graph->modules);
    function_table_free(&graph->functions);
    subtree_free(&graph->stacks);
    free((void *)graph->calls);
}

const struct sink_format callgrind_sink = {
    .name = "callgrind",
    .description = "for KCachegrind and callgrind_annotate",
    .extensions = {".callgrind"},
    .state_size = sizeof(struct callgrind),
    .begin = begin,
    .write = totals_write,
    .finish = finish,
    .release = release,
};
