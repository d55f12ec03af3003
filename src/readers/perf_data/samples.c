/* From a sample to an event with values. */
#include "readers/perf_data/decoder.h"

/* A thread's samples of one stay in the kernel, whose user frames come when it leaves. */
struct waiting_samples {
    uint64_t tid;
    uint64_t cookie;
    struct buffer records; /* each a struct perf_record, and then its body */
};

struct counter {
    struct counter_key {
        uint64_t id, tid;
    } key;
    uint64_t count;
};

/* Their order decides the default, and all their names decide each one's. */
static void declare_events(struct perf_decoder *decoder) {
    struct perf_events *events = &decoder->events;
    struct perf_event *first = NULL;
    bool is_first_time = !decoder->declared_events;
    for (; decoder->declared_events < events->all.count; decoder->declared_events++) {
        struct perf_event *event = &events->all.items[decoder->declared_events];
        perf_values_declare(&decoder->values, perf_event_name(events, event));
        first = first || perf_event_is_dummy(event) ? first : event;
    }
    if (is_first_time && first)
        batch_note(decoder->batch, span_of(NOTE_DEFAULT_VALUE),
                   perf_value_name(&decoder->values, pool_span(first->name)));
}

/* Its name and its unit. */
static text_list quantity_of(struct perf_decoder *decoder, const struct perf_event *event) {
    struct tables *tables = decoder->batch->tables;
    text_list *known = MEMO_AT(cache_memo(&decoder->quantities, tables), text_list,
                               (size_t)(event - decoder->events.all.items));
    if (!known || *known)
        return known ? *known : NULL;
    declare_events(decoder);
    struct span name = pool_span(event->name);
    const char *pair[] = {tables_value(tables, perf_value_name(&decoder->values, name)),
                          tables_value(tables, span_of(perf_value_unit(name)))};
    return *known = pair[0] && pair[1] ? tables_list(tables, pair, COUNT_OF(pair)) : NULL;
}

/* A group's leader reads all its counters. Each value is the growth since the sample before. */
static text_list measure_group(struct perf_decoder *decoder, const struct perf_sample *sample,
                               int64_t values[MAX_VALUES]) {
    const char *texts[2 * MAX_VALUES];
    size_t count = 0;
    for (struct fields counts = sample->counts; fields_left(&counts) && count < MAX_VALUES;) {
        uint64_t value = fields_u64(&counts);
        struct counter_key key = {fields_u64(&counts),
                                  sample->event->is_inherited ? sample->tid : 0};
        fields_part(&counts, (sample->event->read_format & FORMAT_LOST) != 0, sizeof(uint64_t));
        const struct perf_event *event = perf_event_by_id(&decoder->events, key.id);
        text_list quantity = event ? quantity_of(decoder, event) : NULL;
        struct counter *last = quantity ? POOL_ENTRY(&decoder->counts, struct counter, key) : NULL;
        if (!last)
            continue;
        texts[2 * count] = quantity[0];
        texts[2 * count + 1] = quantity[1];
        values[count++] = (int64_t)MIN(value - MIN(value, last->count), INT64_MAX);
        last->count = value;
    }
    return count ? tables_list(decoder->batch->tables, texts, 2 * count) : NULL;
}

static void add_sample(struct perf_decoder *decoder, const struct perf_sample *sample,
                       const struct fields *deferred) {
    const struct perf_event *event = sample->event;
    int64_t values[MAX_VALUES];
    struct detail detail = {.quantities = measure_group(decoder, sample, values)};
    if (!detail.quantities) {
        detail.quantities = quantity_of(decoder, event);
        values[0] = (int64_t)MIN(sample->period, INT64_MAX);
    }
    if (!decoder->hints->labels_only) {
        bool has_cpu = sample->cpu != UNKNOWN;
        unsigned state =
            event->type == PERF_TYPE_TRACEPOINT ? 0 : perf_event_state(pool_span(event->name));
        detail.cpu = has_cpu ? (uint32_t)sample->cpu : 0;
        detail.flags = (uint16_t)(state | (has_cpu ? DETAIL_HAS_CPU : 0));
        detail.thread = perf_thread_of(decoder, sample->pid, sample->tid);
    }
    detail.flags |= perf_find_stack(decoder, sample, deferred) ? 0 : DETAIL_PARTIAL;
    sample_group_add(&decoder->group, &detail, sample->time_ns, values, &decoder->addresses);
    if (sample_group_is_full(&decoder->group))
        perf_decoder_flush(decoder);
}

static void release(struct perf_decoder *decoder, struct waiting_samples *waiting,
                    const struct fields *deferred) {
    struct cursor rest = cursor_over(buffer_span(&waiting->records));
    for (struct perf_record record; rest.rest.size >= sizeof record;) {
        struct perf_sample sample;
        memcpy(&record, cursor_bytes(&rest, sizeof record).data, sizeof record);
        record.body.cursor.rest = cursor_bytes(&rest, fields_left(&record.body));
        const struct perf_event *event = perf_event_of(&decoder->events, &record);
        if (event && perf_sample_read(&sample, event, &record))
            add_sample(decoder, &sample, deferred);
    }
    buffer_free(&waiting->records);
}

bool perf_take_sample(struct perf_decoder *decoder, const struct perf_record *record,
                      const struct perf_event *event) {
    enum { MOST_WAITING_BYTES = 16 * MIB };
    struct perf_sample sample;
    uint64_t cookie = 0;
    if (!perf_sample_read(&sample, event, record))
        return false;
    bool is_deferred = perf_chain_is_deferred(sample.chain, &cookie);
    struct waiting_samples *waiting =
        is_deferred ? POOL_ENTRY(&decoder->waiting, struct waiting_samples, sample.tid)
                    : pool_find(&decoder->waiting, &sample.tid, sizeof sample.tid);
    if (waiting &&
        (!is_deferred || waiting->cookie != cookie || waiting->records.size > MOST_WAITING_BYTES))
        release(decoder, waiting, NULL);
    if (waiting && is_deferred) {
        waiting->cookie = cookie;
        buffer_add(&waiting->records, record, sizeof *record);
        buffer_add_span(&waiting->records, record->body.cursor.rest);
    } else {
        add_sample(decoder, &sample, NULL);
    }
    return true;
}

bool perf_take_deferred_chain(struct perf_decoder *decoder, const struct perf_record *record,
                              const struct perf_event *event) {
    struct fields body = record->body;
    uint64_t cookie = fields_u64(&body);
    struct fields chain = fields_part(&body, fields_u64(&body), sizeof(uint64_t));
    uint64_t tid = perf_record_tid(event, record);
    struct waiting_samples *waiting = pool_find(&decoder->waiting, &tid, sizeof tid);
    if (waiting && waiting->cookie == cookie && !body.cursor.failed)
        release(decoder, waiting, &chain);
    return !body.cursor.failed;
}

void perf_finish_samples(struct perf_decoder *decoder) {
    for (size_t id = 1; id <= pool_count(&decoder->waiting); id++)
        release(decoder, pool_at(&decoder->waiting, id), NULL);
}

void perf_free_samples(struct perf_decoder *decoder) {
    for (size_t id = 1; id <= pool_count(&decoder->waiting); id++)
        buffer_free(&((struct waiting_samples *)pool_at(&decoder->waiting, id))->records);
    pool_free(&decoder->waiting);
    pool_free(&decoder->counts);
    cache_free(&decoder->quantities);
    perf_values_free(&decoder->values);
}
