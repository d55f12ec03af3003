#include "analysis/call_table.h"

#include "analysis/rows.h"

/* Where the occurrences of a sample or a step count. */
struct known_detail {
    uint64_t period_ns;
    uint32_t row;
    uint8_t measure;
    bool is_omitted;
    bool may_hold, is_crashed; /* each event of these is looked at */
};

/* For the stack of a call. */
struct known_call {
    uint32_t lane, row;
};

static inline uint32_t row_for_call(struct call_table *table, const struct call_lane *lane,
                                    const struct call *call) {
    struct known_call *known = MEMO_AT(&table->rows_of_calls, struct known_call, call->stack);
    if (known && known->lane != lane->number)
        *known = (struct known_call){lane->number,
                                     row_for(table, (struct row_context){.thread = lane->thread},
                                             table->calls.input, call->stack)};
    return known ? known->row : 0;
}

/* Off-CPU time is a state, and is worked out from these slices. */
static void on_elapse(void *context, const struct call_lane *lane, const struct call *call,
                      uint64_t from_ns) {
    struct call_table *table = context;
    uint32_t row = row_for_call(table, lane, call);
    uint64_t duration = lane->now_ns - from_ns;
    row_add_amount(table, row, MEASURE_CALL_TIME, duration);
    if (table->keeps & (KEEP_ORDER | KEEP_STATES))
        call_table_keep_slice(
            table, (struct slice){row, MEASURE_CALL_TIME, from_ns, duration, duration, 0});
}

static void on_leave(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *exit) {
    (void)exit;
    struct call_table *table = context;
    uint32_t row = row_for_call(table, lane, call);
    uint64_t duration = lane->now_ns - call->start_ns;
    table->part.has[MEASURE_CALL_TIME] = true;
    row_add_amount(table, row, AMOUNT_CALLS, 1);
    row_add_amount(table, row, AMOUNT_CALLS_NS, duration);
    row_add_amount(table, row, AMOUNT_LONGEST_NS, duration);
    if (table->keeps & KEEP_ORDER)
        call_table_keep_slice(table,
                              (struct slice){row, SLICE_CALL, call->start_ns, duration, 1, 0});
}

void call_table_open(struct call_table *table, enum precision precision, unsigned keeps,
                     const char *value, const struct idle_rules *rules) {
    static const struct call_handlers handlers = {.leave = on_leave, .elapse = on_elapse};
    *table =
        (struct call_table){.keeps = keeps,
                            .asked_value = value,
                            .asks_cpu = span_is(span_of(value), "cpu"),
                            .stacks.precision = precision,
                            .part.first_row = 1,
                            .calls = {&handlers, table, &table->stacks, .roster = &table->roster}};
    idleness_open(&table->idleness, rules);
}

static void learn_sample(struct table_part *part, const struct detail *sample) {
    part->lacks_state |= !(sample->flags & DETAIL_STATES);
    part->lacks_values |= !value_count(sample);
    part->lacks_period |= !sample->period_ns;
    part->periods_differ |= part->has[MEASURE_SAMPLES] && sample->period_ns != part->period_ns;
    part->period_ns = sample->period_ns;
}

static bool has_cpu_time(const struct detail *sample) {
    for (size_t i = 0; i < value_count(sample); i++)
        if (is_cpu_quantity(value_name(sample, i), value_unit(sample, i)))
            return true;
    return !is_off_cpu(sample);
}

/* Samplers of a processor, which have values or no states, never see a wait. */
static bool may_wait_or_hold(const struct detail *sample) {
    return sample->thread && sample->thread->tid != UNKNOWN &&
           (detail_wait(sample) ||
            (!value_count(sample) && (sample->flags & DETAIL_STATES || !sample->period_ns)));
}

static void mark_crash(struct call_table *table, const struct batch *batch,
                       const struct detail *detail, uint32_t stack) {
    const char *signal = stack ? NULL : tables_import_string(&table->stacks.sites, detail->signal);
    VECTOR_PUSH(&table->crash_marks,
                (struct crash_mark){table->first_input + batch->input, stack,
                                    roster_thread(&table->roster, batch, detail->thread), signal,
                                    detail->flags & DETAIL_PARTIAL});
}

/* Takes an event that is not a sample or a step, or else learns where its detail counts. */
static void take_unknown(struct call_table *table, const struct batch *batch,
                         const struct event *event, struct known_detail *known) {
    const struct detail *detail = event->detail;
    if (is_entry_or_exit(detail)) {
        calls_take(&table->calls, batch, event);
    } else if (table->asks_cpu && detail->type == TRACEMILL_SAMPLE && !has_cpu_time(detail)) {
        known->is_omitted = table->part.omits_off_cpu = true;
        table->part.lacks_period |= !detail->period_ns && !value_count(detail);
    } else if (table->omits_queued && detail->flags & DETAIL_QUEUED) {
        learn_sample(&table->part, detail);
        known->is_omitted = table->part.has[MEASURE_SAMPLES] = true;
    } else if (detail->type == TRACEMILL_SAMPLE || detail->type == TRACEMILL_STEP) {
        *known = (struct known_detail){detail->period_ns, row_for_sample(table, batch, detail),
                                       .measure = detail->type == TRACEMILL_SAMPLE ? MEASURE_SAMPLES
                                                                                   : MEASURE_STEPS};
        if (known->measure == MEASURE_SAMPLES) {
            learn_sample(&table->part, detail);
            known->may_hold = table->keeps & KEEP_STATES && may_wait_or_hold(detail);
            known->is_crashed = table->keeps & KEEP_STATES && detail->flags & DETAIL_CRASHED;
        }
        table->part.has[known->measure] = true;
    } else if (detail->type == TRACEMILL_SIGNAL && table->keeps & KEEP_STATES) {
        mark_crash(table, batch, detail, 0);
    } else if (is_context_switch(detail) && detail->thread && event->time_ns != UNKNOWN &&
               table->keeps & KEEP_STATES) {
        VECTOR_PUSH(&table->switches, (struct switch_mark){detail->thread->tid, event->time_ns,
                                                           detail->flags & DETAIL_WAITING});
    }
}

static void post(struct call_table *table, const struct known_detail *known, uint64_t count) {
    row_add_amount(table, known->row, known->measure, count);
    row_add_amount(table, known->row, AMOUNT_SAMPLED_NS,
                   saturating_multiply(count, known->period_ns));
    table->part.squared_periods +=
        (double)count * (double)known->period_ns * (double)known->period_ns;
}

static void post_pending(struct call_table *table) {
    for (size_t id = 0; id < MEMO_COUNT(&table->pending, uint64_t); id++) {
        uint64_t count = MEMO_GET(&table->pending, uint64_t, id);
        const struct known_detail *known =
            count ? MEMO_AT(&table->of_details.by_number, struct known_detail, id) : NULL;
        if (known && known->row)
            post(table, known, count);
    }
    memo_clear(&table->pending);
}

/* Says whether the event, and any more of its detail, need only be counted. */
static bool take_event(struct call_table *table, const struct batch *batch,
                       const struct event *event) {
    struct known_detail *known =
        CACHED(&table->of_details, batch->tables, struct known_detail, event->detail);
    if (known && !event->detail_id)
        *known = (struct known_detail){0};
    if (known && !known->row && !known->is_omitted)
        take_unknown(table, batch, event, known);
    if (!known || !known->row)
        return false;
    bool has_values = known->measure == MEASURE_SAMPLES && value_count(event->detail);
    uint64_t weight = has_values ? row_add_values(table, batch, event, known->row) : 0;
    struct slice slice = {known->row,     known->measure,
                          event->time_ns, saturating_multiply(event->count, known->period_ns),
                          event->count,   weight};
    if (table->keeps & KEEP_ORDER)
        call_table_keep_slice(table, slice);
    else if (known->may_hold)
        call_table_extend_slice(table, slice);
    if (known->is_crashed)
        mark_crash(table, batch, event->detail, row_stack(table, known->row));
    bool is_plain = event->detail_id && !has_values && !known->may_hold && !known->is_crashed;
    if (!is_plain)
        post(table, known, event->count);
    return is_plain;
}

ALWAYS_INLINE bool is_new(const struct call_table *table, const struct event *event) {
    return !event->detail_id || event->detail_id >= MEMO_COUNT(&table->pending, uint64_t);
}

/* New details come in runs, and lie in the cache of the core that read them. */
ALWAYS_INLINE void fetch_ahead(const struct call_table *table, const struct batch *batch,
                               const struct event *event) {
    enum { LOCATION_AHEAD = 8, FRAME_AHEAD = 16, STACK_AHEAD = 24, DETAIL_AHEAD = 32 };
    if (event + DETAIL_AHEAD >= batch->events.items + batch->events.count)
        return;
    if (is_new(table, &event[DETAIL_AHEAD]))
        __builtin_prefetch(&event[DETAIL_AHEAD].detail->stack);
    if (is_new(table, &event[STACK_AHEAD]))
        __builtin_prefetch(event[STACK_AHEAD].detail->stack);
    if (is_new(table, &event[FRAME_AHEAD]) && event[FRAME_AHEAD].detail->stack)
        __builtin_prefetch(event[FRAME_AHEAD].detail->stack->frame);
    if (is_new(table, &event[LOCATION_AHEAD]) && event[LOCATION_AHEAD].detail->stack)
        stack_table_prefetch(&table->stacks, event[LOCATION_AHEAD].detail->stack->frame);
}

/* Calls have a detail for each function at each depth, which is more than the cache holds. */
ALWAYS_INLINE void fetch_calls_ahead(const struct batch *batch, const struct event *event) {
    enum { FRAME_AHEAD = 4, STACK_AHEAD = 8, DETAIL_AHEAD = 16 };
    if (event + DETAIL_AHEAD < batch->events.items + batch->events.count) {
        const struct stack *stack = event[FRAME_AHEAD].detail->stack;
        __builtin_prefetch(event[DETAIL_AHEAD].detail);
        __builtin_prefetch(&event[DETAIL_AHEAD].detail->call.depth);
        __builtin_prefetch(event[STACK_AHEAD].detail->stack);
        __builtin_prefetch(stack ? stack->frame : NULL);
    }
}

void call_table_add(struct call_table *table, const struct batch *batch) {
    struct span name;
    bool keeps_order = table->keeps & KEEP_ORDER;
    if (cache_is_stale(&table->of_details, batch->tables) || batch->input != table->last_input) {
        post_pending(table);
        cache_clear(&table->of_details);
    }
    table->last_input = batch->input;
    if (!table->part.counted && batch_find_note(batch, NOTE_DEFAULT_VALUE, &name))
        table->part.default_value = tables_string(&table->stacks.sites, name);
    VECTOR_EACH (event, &batch->events) {
        /* A call has no count to add to. Until there is one, no detail need be touched. */
        if (table->calls.entries && is_entry_or_exit(event->detail)) {
            fetch_calls_ahead(batch, event);
            calls_take(&table->calls, batch, event);
            continue;
        }
        fetch_ahead(table, batch, event);
        uint64_t *count = MEMO_AT(&table->pending, uint64_t, event->detail_id);
        if (count && ((*count && !keeps_order) || take_event(table, batch, event)))
            *count += event->count;
        else if (memory_has_failed())
            return;
    }
}

bool call_table_end_part(struct call_table *table, struct warnings *warnings,
                         tracemill_error *error) {
    post_pending(table);
    calls_finish(&table->calls);
    call_table_close_slices(table);
    table->part.slice_bytes.to = spool_size(&table->slices);
    bool is_joined =
        memory_check(error) && (!table->part.has_holders || call_table_join_holders(table, error));
    table->part.end_row = pair_count(&table->rows) + 1;
    return is_joined && part_weigh(table, warnings, error) &&
           call_table_add_off_cpu_time(table, error);
}

void call_table_start_part(struct call_table *table) {
    table->part = (struct table_part){.first_row = pair_count(&table->rows) + 1,
                                      .slice_bytes.from = spool_size(&table->slices)};
    table->first_input += table->last_input + 1;
    table->last_input = 0;
    table->slice_clock = table->switches.count = 0;
    roster_restart(&table->roster);
}

void call_table_end_reading(struct call_table *table) {
    stack_table_end_reading(&table->stacks);
    pair_table_drop_index(&table->rows);
    idleness_free(&table->idleness);
    cache_free(&table->of_details);
    cache_free(&table->of_quantities);
    memo_free(&table->pending);
    calls_free(&table->calls);
    memo_free(&table->rows_of_calls);
    VECTOR_FREE(&table->switches);
    memo_free(&table->open_slices);
    buffer_free(&table->slice);
}

void call_table_free(struct call_table *table) {
    call_table_end_reading(table);
    stack_table_free(&table->stacks);
    roster_free(&table->roster);
    pool_free(&table->contexts);
    pair_table_free(&table->rows);
    for (size_t amount = 0; amount < AMOUNTS; amount++)
        memo_free(&table->amounts[amount]);
    for (size_t id = 1; id <= pool_count(&table->quantities); id++)
        memo_free(&((struct quantity *)pool_at(&table->quantities, id))->sums);
    pool_free(&table->quantities);
    pool_free(&table->waits);
    pool_free(&table->holdings);
    VECTOR_FREE(&table->crash_marks);
    spool_free(&table->slices);
}
