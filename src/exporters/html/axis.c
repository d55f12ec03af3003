#include "exporters/html/axis.h"

#include <inttypes.h>

struct last_round {
    const struct thread *thread;
    uint64_t next;
};

struct survey {
    struct axis *axis;
    const struct call_table *table;
    bool lacks_clock, has_threads;
    uint64_t earliest;
};

uint64_t axis_time(struct axis *axis, uint32_t input, uint64_t time_ns) {
    const uint64_t *origin = MEMO_AT(&axis->origins, uint64_t, input);
    time_ns = saturating_add(time_ns, axis->lead);
    return origin && time_ns > *origin ? time_ns - *origin : 0;
}

void axis_add(struct axis *axis, const struct batch *batch) {
    uint64_t *first = MEMO_AT(&axis->first_events, uint64_t, batch->input);
    for (size_t i = 0; first && !*first && i < batch->events.count; i++) {
        const struct event *event = &batch->events.items[i];
        if (event->time_ns != UNKNOWN && !is_process_change(event->detail))
            *first = event->time_ns + 1;
    }
}

void axis_rewind(struct axis *axis) {
    axis->round = 0;
    pool_free(&axis->last_rounds);
}

struct placing axis_place(struct axis *axis, const struct call_table *table,
                          const struct slice *slice) {
    const struct row_context *context = row_context(table, slice->row);
    if (axis->kind == AXIS_TIME)
        return (struct placing){axis_time(axis, context->input, slice->start_ns),
                                slice->duration_ns / slice->amount};
    struct last_round *last =
        axis->kind ? POOL_ENTRY(&axis->last_rounds, struct last_round, context->thread) : NULL;
    if (!last)
        return (struct placing){0};
    uint64_t start = MAX(axis->round, last->next);
    last->next = start + slice->amount;
    axis->round = last->next - 1;
    return (struct placing){start, 1};
}

static void survey_slice(void *context, const struct slice *slice) {
    struct survey *survey = context;
    struct axis *axis = survey->axis;
    struct placing placing = axis_place(axis, survey->table, slice);
    survey->lacks_clock |= slice->start_ns == UNKNOWN;
    survey->has_threads |= row_context(survey->table, slice->row)->thread != NULL;
    survey->earliest = MIN(survey->earliest, placing.start);
    axis->end = MAX(axis->end, saturating_add(placing.start, MAX(placing.step * slice->amount, 1)));
    axis->period = MAX(axis->period, placing.step);
}

/*
 * Inputs may have different clocks, so if any starts late, each is shown from its own start. They
 * are lined up as a filter would, by the event that comes first, which need not be the earliest.
 */
static void find_origins(struct axis *axis, const struct summary *summary) {
    for (size_t id = 1; id <= pool_count(&summary->inputs); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        axis->is_relative |= input->counts.first_ns > counts_duration(&input->counts) / 10;
    }
    axis->has_several_origins = axis->is_relative && pool_count(&summary->inputs) > 1;
    for (size_t id = 1; axis->is_relative && id <= pool_count(&summary->inputs); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        uint64_t first = MEMO_GET(&axis->first_events, uint64_t, (size_t)input->number);
        uint64_t *origin = MEMO_AT(&axis->origins, uint64_t, (size_t)input->number);
        if (!origin)
            return;
        *origin = axis->has_several_origins && first ? first - 1 : input->counts.first_ns;
        axis->lead = MAX(axis->lead, *origin - MIN(*origin, input->counts.first_ns));
    }
}

bool axis_find(struct axis *axis, struct call_table *table, const struct summary *summary,
               tracemill_error *error) {
    struct survey survey = {.lacks_clock = true};
    find_origins(axis, summary);
    for (enum axis_kind kind = AXIS_TIME; kind && survey.lacks_clock; kind--) {
        survey = (struct survey){axis, table, .earliest = UNKNOWN};
        axis->kind = kind;
        axis->end = axis->period = 0;
        if (!call_table_replay(table, &table->part, table->part.measure, survey_slice, &survey,
                               error))
            return false;
    }
    if (!axis->end && summary->all.has_clock) { /* for counters and marks alone */
        survey.earliest = 0;
        axis->end = axis->is_relative ? counts_duration(&summary->all) : summary->all.last_ns;
    }
    bool is_folded =
        survey.lacks_clock && !survey.has_threads && table->part.measure == MEASURE_SAMPLES;
    if (is_folded || axis->end <= saturating_add(survey.earliest, 1)) {
        axis->kind = AXIS_NONE;
        axis->end = 1;
    }
    return true;
}

void json_axis(struct json *json, struct axis *axis, const struct table_part *part) {
    static const char *const kinds[] = {"none", "order", "time"};
    json_open_object(json, "axis");
    json_text(json, "kind", kinds[axis->kind]);
    json_number(json, "end", axis->end);
    json_number(json, "period", axis->period);
    /* How much of the axis a unit of weight fills, if that is known. */
    json_number(json, "weightSpan",
                part_weighs_time(part)       ? axis->kind == AXIS_TIME
                : part->weighing == BY_COUNT ? axis->period
                                             : 0);
    uint64_t origin = 0;
    for (size_t input = 0; input < MEMO_COUNT(&axis->origins, uint64_t); input++)
        origin = MAX(origin, MEMO_GET(&axis->origins, uint64_t, input));
    if (axis->has_several_origins)
        json_number(json, "lead", axis->lead);
    else /* as text, since it may not fit in a double */
        buffer_printf(json_raw(json, "origin"), "\"%" PRIu64 "\"", origin);
    json_close_object(json);
}

void axis_free(struct axis *axis) {
    memo_free(&axis->first_events);
    memo_free(&axis->origins);
    pool_free(&axis->last_rounds);
}
