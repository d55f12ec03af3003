#include "analysis/profile.h"

/* Where the occurrences of a sample or a step count. */
struct known_detail {
    struct profile_row *row;
    uint64_t period_ns;
    enum measure measure;
    uint32_t sum_number; /* or 0 */
};

/* For the name of a value. */
struct known_quantity {
    const char *unit;
    struct quantity *quantity;
};

static struct profile_row *row_for(struct profile *profile, struct row_key key) {
    if (!key.stack)
        key.stack = tables_push(&profile->copier.tables, &(struct frame){0}, NULL);
    key.input = profile->tells_states ? key.input : 0;
    return key.stack ? POOL_ENTRY(&profile->rows, struct profile_row, key) : NULL;
}

static struct profile_row *row_for_call(struct profile *profile, const struct call_lane *lane,
                                        const struct call *call) {
    return row_for(profile,
                   (struct row_key){lane->thread, call->stack, .input = profile->calls.input});
}

static text_list import_list(struct tables *tables, text_list list) {
    VECTOR(const char *) items = {0};
    for (size_t i = 0; i < list_count(list); i++)
        VECTOR_PUSH(&items, tables_import_string(tables, list[i]));
    text_list copy = memory_has_failed() ? NULL : tables_list(tables, items.items, items.count);
    VECTOR_FREE(&items);
    return copy;
}

static struct profile_row *row_for_sample(struct profile *profile, const struct batch *batch,
                                          const struct detail *detail) {
    struct row_key key = {copy_thread(&profile->copier, batch, detail->thread),
                          copy_stack(&profile->copier, batch, detail->stack),
                          .input = batch->input};
    if (profile->keeps_labels && detail->labels)
        key.labels = import_list(&profile->copier.tables, detail->labels);
    if (profile->tells_states && detail->type == TRACEMILL_SAMPLE) {
        key.is_idle = sample_is_idle(&profile->idleness, batch->tables, detail);
        key.is_waiting = (detail->flags & DETAIL_WAITING) != 0;
    }
    return row_for(profile, key);
}

static void on_elapse(void *context, const struct call_lane *lane, const struct call *call,
                      uint64_t from_ns) {
    struct profile_row *row = row_for_call(context, lane, call);
    uint64_t duration = lane->now_ns - from_ns;
    if (!row)
        return;
    row->amounts[MEASURE_CALL_TIME] = saturating_add(row->amounts[MEASURE_CALL_TIME], duration);
    profile_keep_stretch(context,
                         (struct stretch){row, MEASURE_CALL_TIME, from_ns, duration, duration, 0});
}

static void on_leave(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *exit) {
    (void)exit;
    struct profile *profile = context;
    struct profile_row *row = row_for_call(profile, lane, call);
    if (!row)
        return;
    profile->has[MEASURE_CALL_TIME] = true;
    row->calls++;
    row->calls_ns = saturating_add(row->calls_ns, lane->now_ns - call->start_ns);
    row->longest_ns = MAX(row->longest_ns, lane->now_ns - call->start_ns);
    if (profile->on_call)
        profile->on_call(profile->context, row, (struct interval){call->start_ns, lane->now_ns});
}

static void learn_sample(struct profile *profile, const struct detail *sample) {
    profile->lacks_values |= !value_count(sample);
    profile->lacks_period |= !sample->period_ns;
    profile->periods_differ |=
        profile->has[MEASURE_SAMPLES] && sample->period_ns != profile->period_ns;
    profile->period_ns = sample->period_ns;
}

static void learn_sum(struct profile *profile, const struct batch *batch,
                      const struct detail *sample, struct known_detail *known) {
    if (!profile->summed_row)
        profile->summed_row = row_for(profile, (struct row_key){0});
    known->row = profile->summed_row;
    known->sum_number = profile->sum_number(profile->context, batch, sample->stack);
}

static struct sample_sum *sum_of(struct profile *profile, const struct known_detail *known) {
    return known->sum_number ? MEMO_AT(&profile->sums, struct sample_sum, known->sum_number) : NULL;
}

/* Takes an event that is not a sample or a step, or else learns where its detail counts. */
static void take_unknown(struct profile *profile, const struct batch *batch,
                         const struct event *event, struct known_detail *known) {
    static const struct call_handlers handlers = {.leave = on_leave, .elapse = on_elapse};
    const struct detail *detail = event->detail;
    if (is_entry_or_exit(detail)) {
        profile->calls.handlers = &handlers;
        profile->calls.context = profile;
        profile->calls.copier = &profile->copier;
        calls_take(&profile->calls, batch, event);
    } else if (detail->type == TRACEMILL_MARK) {
        profile_take_mark(profile, event);
    } else if (detail->type == TRACEMILL_SAMPLE || detail->type == TRACEMILL_STEP) {
        known->measure = detail->type == TRACEMILL_SAMPLE ? MEASURE_SAMPLES : MEASURE_STEPS;
        known->period_ns = detail->period_ns;
        if (known->measure == MEASURE_SAMPLES && profile->sum_number)
            learn_sum(profile, batch, detail, known);
        else
            known->row = row_for_sample(profile, batch, detail);
        if (known->measure == MEASURE_SAMPLES)
            learn_sample(profile, detail);
        profile->has[known->measure] = true;
    }
}

static void post(struct profile *profile, const struct known_detail *known, uint64_t count) {
    struct sample_sum *sum = sum_of(profile, known);
    uint64_t sampled_ns = saturating_multiply(count, known->period_ns);
    known->row->amounts[known->measure] += count;
    known->row->sampled_ns = saturating_add(known->row->sampled_ns, sampled_ns);
    if (sum) {
        sum->count += count;
        sum->sampled_ns = saturating_add(sum->sampled_ns, sampled_ns);
    }
    profile->squared_periods += (double)count * (double)known->period_ns * (double)known->period_ns;
}

static void post_counts(struct profile *profile) {
    for (size_t id = 0; id < MEMO_COUNT(&profile->unposted, uint64_t); id++) {
        uint64_t count = *MEMO_AT(&profile->unposted, uint64_t, id);
        const struct known_detail *known =
            count ? MEMO_AT(&profile->known.by_number, struct known_detail, id) : NULL;
        if (known && known->row)
            post(profile, known, count);
    }
    memo_clear(&profile->unposted);
}

static struct quantity *quantity_of(struct profile *profile, const struct batch *batch,
                                    const struct detail *sample, size_t index) {
    struct known_quantity *known = CACHED(&profile->known_quantities, batch->tables,
                                          struct known_quantity, value_name(sample, index));
    if (!known)
        return NULL;
    if (!known->quantity || known->unit != value_unit(sample, index)) {
        struct quantity_key key;
        known->unit = value_unit(sample, index);
        key.name = tables_import_string(&profile->copier.tables, value_name(sample, index));
        key.unit = tables_import_string(&profile->copier.tables, known->unit);
        known->quantity = key.name ? POOL_ENTRY(&profile->quantities, struct quantity, key) : NULL;
    }
    const char *wanted = profile->asked_value ? profile->asked_value : profile->default_value;
    if (known->quantity && !profile->counted &&
        (!wanted || !strcmp(wanted, known->quantity->key.name)))
        profile->counted = known->quantity;
    return known->quantity;
}

static void add_signed(int64_t *sum, int64_t amount) {
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = amount < 0 ? INT64_MIN : INT64_MAX;
}

/* Returns the event's weight by the counted quantity. */
static uint64_t add_values(struct profile *profile, const struct batch *batch,
                           const struct event *event, const struct known_detail *known) {
    int64_t weight = 0;
    for (size_t i = 0; i < value_count(event->detail); i++) {
        struct quantity *quantity = quantity_of(profile, batch, event->detail, i);
        int64_t *total = quantity ? MEMO(&quantity->sums, int64_t, known->row) : NULL;
        int64_t value = batch_value(batch, event, i);
        int64_t amount = 0;
        if (!total)
            break;
        if (__builtin_mul_overflow(value, event->count, &amount))
            amount = value < 0 ? INT64_MIN : INT64_MAX;
        add_signed(total, amount);
        if (quantity == profile->counted) {
            add_signed(&weight, amount);
            profile->squared_values += (double)amount * (double)value;
        }
    }
    struct sample_sum *sum = sum_of(profile, known);
    if (sum)
        add_signed(&sum->value, weight);
    return (uint64_t)MAX(weight, 0);
}

/* Says whether the event, and any more of its detail, need only be counted. */
static bool take_event(struct profile *profile, const struct batch *batch,
                       const struct event *event) {
    struct known_detail *known =
        CACHED(&profile->known, batch->tables, struct known_detail, event->detail);
    if (known && !known->row)
        take_unknown(profile, batch, event, known);
    if (!known || !known->row)
        return false;
    bool has_values = known->measure == MEASURE_SAMPLES && value_count(event->detail);
    uint64_t weight = has_values ? add_values(profile, batch, event, known) : 0;
    if (profile->keeps_order)
        profile_keep_stretch(profile,
                             (struct stretch){known->row, known->measure, event->time_ns,
                                              saturating_multiply(event->count, known->period_ns),
                                              event->count, weight});
    if (has_values)
        post(profile, known, event->count);
    return !has_values;
}

/* New details come in runs, and lie in the cache of the core that read them. */
ALWAYS_INLINE void fetch_ahead(const struct batch *batch, const struct event *event) {
    enum { AHEAD = 4 };
    if (event + 2 * AHEAD < batch->events.items + batch->events.count) {
        __builtin_prefetch(event[2 * AHEAD].detail);
        __builtin_prefetch(event[AHEAD].detail->stack);
    }
}

void profile_add(struct profile *profile, const struct batch *batch) {
    struct span name;
    if (cache_is_stale(&profile->known, batch->tables))
        post_counts(profile);
    if (!profile->counted && batch_find_note(batch, NOTE_DEFAULT_VALUE, &name))
        profile->default_value = tables_string(&profile->copier.tables, name);
    VECTOR_EACH (event, &batch->events) {
        if (event->detail_id >= MEMO_COUNT(&profile->unposted, uint64_t))
            fetch_ahead(batch, event);
        uint64_t *count = MEMO_AT(&profile->unposted, uint64_t, event->detail_id);
        if (count && ((*count && !profile->keeps_order) || take_event(profile, batch, event)))
            *count += event->count;
    }
}

void profile_add_weight(struct profile *profile, struct row_key key, uint64_t weight) {
    struct profile_row *row = row_for(profile, key);
    weight = MIN(weight, UNKNOWN - 1 - profile->total);
    if (row)
        row->weight += weight;
    profile->total += weight;
}

bool profile_finish(struct profile *profile, struct warnings *warnings, tracemill_error *error) {
    post_counts(profile);
    calls_finish(&profile->calls);
    return profile_weigh(profile, warnings, error) && profile_add_off_cpu_time(profile, error);
}

void profile_free(struct profile *profile) {
    copier_free(&profile->copier);
    idleness_free(&profile->idleness);
    pool_free(&profile->rows);
    for (size_t id = 1; id <= pool_count(&profile->quantities); id++)
        memo_free(&((struct quantity *)pool_at(&profile->quantities, id))->sums);
    pool_free(&profile->quantities);
    memo_free(&profile->sums);
    cache_free(&profile->known);
    cache_free(&profile->known_quantities);
    memo_free(&profile->unposted);
    calls_free(&profile->calls);
    spool_free(&profile->stretches);
    buffer_free(&profile->packed);
    VECTOR_FREE(&profile->switches);
}
