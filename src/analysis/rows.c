/* Finds the row of a call table that a sample counts in. */
#include "analysis/rows.h"

uint32_t row_for(struct call_table *table, struct row_context context, uint32_t input,
                 uint32_t stack) {
    context.thread = table->keeps & KEEP_THREADS ? context.thread : NULL;
    context.input = table->keeps & KEEP_THREADS ? table->first_input + input : 0;
    uint32_t id = table->keeps || !pool_count(&table->contexts)
                      ? pool_id(pool_add(&table->contexts, &context, sizeof context, 0))
                      : 1;
    return id && stack ? pair_add(&table->rows, id, stack) : 0;
}

static text_list import_list(struct tables *tables, text_list list) {
    VECTOR(const char *) items = {0};
    for (size_t i = 0; i < list_count(list); i++)
        VECTOR_PUSH(&items, tables_import_string(tables, list[i]));
    text_list copy = memory_has_failed() ? NULL : tables_list(tables, items.items, items.count);
    VECTOR_FREE(&items);
    return copy;
}

static const struct wait *import_wait(struct call_table *table, const struct wait *wait) {
    struct wait copy;
    memset(&copy, 0, sizeof copy); /* it is hashed with its padding */
    copy.kind = wait->kind;
    copy.object = tables_import_string(&table->stacks.sites, wait->object);
    copy.holder = wait->holder;
    table->part.has_holders |= wait->holder != UNKNOWN;
    return pool_add(&table->waits, &copy, sizeof copy, 0);
}

static void set_states(struct call_table *table, const struct batch *batch,
                       const struct detail *sample, struct row_context *context) {
    enum idle_verdict verdict = judge_idleness(&table->idleness, batch->tables, sample);
    context->is_idle = verdict != NOT_IDLE;
    context->is_idle_unless_holder = verdict == IDLE_UNLESS_HOLDER && !value_count(sample);
    context->is_waiting = (sample->flags & DETAIL_WAITING) != 0;
    context->is_running = (sample->flags & DETAIL_RUNNING) != 0;
    context->is_queued = (sample->flags & DETAIL_QUEUED) != 0;
    context->wait = detail_wait(sample) ? import_wait(table, detail_wait(sample)) : NULL;
}

uint32_t row_for_sample(struct call_table *table, const struct batch *batch,
                        const struct detail *detail) {
    struct row_context context = {0};
    if (table->keeps & KEEP_THREADS)
        context.thread = roster_thread(&table->roster, batch, detail->thread);
    if (table->keeps & KEEP_LABELS && detail->labels)
        context.labels = import_list(&table->stacks.sites, detail->labels);
    if (table->keeps & KEEP_STATES && detail->type == TRACEMILL_SAMPLE)
        set_states(table, batch, detail, &context);
    return row_for(table, context, batch->input,
                   stack_table_add(&table->stacks, batch->tables, detail->stack));
}

uint32_t call_table_move_to_busy(struct call_table *table, const struct slice *samples) {
    struct row_context context = *row_context(table, samples->row);
    context.is_idle = context.is_idle_unless_holder = false;
    uint32_t row =
        row_for(table, context, context.input - table->first_input, row_stack(table, samples->row));
    uint64_t *count = MEMO_AT(&table->amounts[MEASURE_SAMPLES], uint64_t, samples->row);
    uint64_t *time_ns = MEMO_AT(&table->amounts[AMOUNT_SAMPLED_NS], uint64_t, samples->row);
    if (!row || !count || !time_ns)
        return samples->row;
    *count -= samples->amount;
    *time_ns -= MIN(*time_ns, samples->duration_ns);
    row_add_amount(table, row, MEASURE_SAMPLES, samples->amount);
    row_add_amount(table, row, AMOUNT_SAMPLED_NS, samples->duration_ns);
    return row;
}
