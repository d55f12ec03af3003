/* The public API for totals. */
#include "api/handles.h"

static bool take_batch(void *context, const struct batch *batch) {
    tracemill_table *table = context;
    call_table_add(&table->table, batch); /* first, since it fetches the details ahead */
    summary_add(&table->summary, batch);
    readings_add(&table->readings, batch);
    return true;
}

static bool fill(tracemill_table *table, tracemill_trace *trace, tracemill_error *error) {
    call_table_open(&table->table, PRECISION_LINE, KEEP_THREADS | KEEP_STATES, trace->value,
                    &trace->options.filter.idle_rules);
    if (!handle_start(trace, error) ||
        !trace_feed(trace->trace,
                    (struct batch_consumer){take_batch, table, .may_trail = true,
                                            .needs_only_totals = true},
                    error) ||
        !call_table_finish(&table->table, trace_warnings(trace->trace), error))
        return false;
    if (!call_tree_build(&table->tree, &table->table,
                         trace->by_offsets ? ADDRESS_RANGE : WHOLE_MODULE))
        return fail_memory(error);
    EACH_ROW (row, &table->table.part) {
        if (table->tree.node_of_row[row])
            VECTOR_PUSH(&table->rows, row);
    }
    return memory_check(error);
}

tracemill_table *tracemill_table_read(tracemill_trace *trace, tracemill_error *error) {
    tracemill_table *table = handle_new(sizeof *table, error);
    if (!table)
        return NULL;
    struct memory_account *outer = memory_charge(&trace->account);
    bool is_filled = fill(table, trace, error);
    memory_charge(outer);
    if (trace->trace)
        listener_tell(trace->listener, trace_warnings(trace->trace));
    if (is_filled)
        return table;
    tracemill_table_free(table);
    return NULL;
}

const tracemill_totals *tracemill_table_totals(tracemill_table *table) {
    const struct table_part *part = &table->table.part;
    table->totals = (tracemill_totals){part_unit(part),
                                       part_value(part),
                                       part->total,
                                       table->summary.all.events[TRACEMILL_SAMPLE],
                                       table->summary.all.findings.missing,
                                       function_count(&table->tree.functions.list),
                                       tree_last(&table->tree.nodes.tree),
                                       table->rows.count};
    return &table->totals;
}

const tracemill_function *tracemill_table_function(tracemill_table *table, size_t number) {
    const struct call_tree *tree = &table->tree;
    if (!number || number > function_count(&tree->functions.list))
        return NULL;
    const struct function *function = function_at(&tree->functions.list, (uint32_t)number);
    struct memory_account *outer = memory_charge(&table->account);
    for (enum name_style style = NAME_WHOLE; style <= NAME_SHORT; style++) {
        table->labels[style].size = 0;
        function_add_label(&table->labels[style], function, style, SIZE_MAX);
    }
    memory_charge(outer);
    table->function = (tracemill_function){function->name,
                                           function->module,
                                           function->file,
                                           buffer_text(&table->labels[NAME_WHOLE]),
                                           buffer_text(&table->labels[NAME_SHORT]),
                                           tree->self[number],
                                           tree->total[number],
                                           tree->calls ? tree->calls[number].count : 0};
    return table->account.failed ? NULL : &table->function;
}

const tracemill_stack *tracemill_table_stack(tracemill_table *table, size_t number) {
    const struct weighted_tree *nodes = &table->tree.nodes;
    if (!number || number > tree_last(&nodes->tree))
        return NULL;
    table->stack = (tracemill_stack){tree_item(&nodes->tree, (uint32_t)number),
                                     tree_parent(&nodes->tree, (uint32_t)number),
                                     nodes->self[number], nodes->total[number]};
    return &table->stack;
}

const tracemill_row *tracemill_table_row(tracemill_table *table, size_t number) {
    if (!number || number > table->rows.count)
        return NULL;
    uint32_t row = table->rows.items[number - 1];
    const struct row_context *context = row_context(&table->table, row);
    struct thread thread =
        context->thread ? *context->thread : (struct thread){UNKNOWN, UNKNOWN, NULL, NULL};
    table->row = (tracemill_row){table->tree.node_of_row[row],
                                 context->input,
                                 row_weight(&table->table, row),
                                 thread.pid,
                                 thread.tid,
                                 thread.process,
                                 thread.name,
                                 context->is_idle};
    return &table->row;
}

void tracemill_table_free(tracemill_table *table) {
    if (!table)
        return;
    call_tree_free(&table->tree);
    call_table_free(&table->table);
    summary_free(&table->summary);
    readings_free(&table->readings);
    VECTOR_FREE(&table->rows);
    buffer_free(&table->labels[NAME_WHOLE]);
    buffer_free(&table->labels[NAME_SHORT]);
    free(table);
}
