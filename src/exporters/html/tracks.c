#include "exporters/html/tracks.h"

#include "analysis/readings.h"
#include "exporters/html/packed_table.h"
#include "model/label.h"

enum {
    MOST_FINDINGS = 500,
    MOST_REMARKS = 20,
    MOST_GAPS = 8192,
    MOST_MARKS_OF_A_TYPE = 400,
    MOST_COUNTERS = 32,
    MOST_POINTS = 1024,
    LONGEST_LABEL = 80,
    LONGEST_MESSAGE = 300,
};

/* Some readings of a counter in a row, at the time of the last if they look back. */
struct point {
    uint64_t time_ns;
    int64_t least, greatest;
};

struct counter {
    struct counter_key {
        const char *name, *unit;
        uintptr_t input;
    } key;
    VECTOR(struct point) points;
    uint64_t readings;
    unsigned halvings; /* each point stands for 2 to this power of them */
    bool looks_back;
};

static void add_gap(struct tracks *tracks, struct track_gap gap) {
    struct track_gap *last = VECTOR_LAST(&tracks->gaps);
    if (last && last->input == gap.input && last->tid == gap.tid &&
        gap.time.from >= last->time.from &&
        gap.time.from <= saturating_add(last->time.to, tracks->gap_slack))
        last->time.to = MAX(last->time.to, gap.time.to);
    else if (tracks->gaps.count < MOST_GAPS)
        VECTOR_PUSH(&tracks->gaps, gap);
}

static int compare_gaps(const void *left, const void *right) {
    const struct track_gap *a = left;
    const struct track_gap *b = right;
    if (a->input != b->input)
        return COMPARE(a->input, b->input);
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->time.from, b->time.from);
}

static void take_finding(struct tracks *tracks, uint32_t input, const struct finding *finding) {
    if (tracks->findings.count < MOST_FINDINGS)
        VECTOR_PUSH(&tracks->findings,
                    (struct noted_finding){input, finding_keep(finding, &tracks->arena)});
    if (!finding_lost_samples(finding) || !finding_has_extent(finding))
        return;
    while (tracks->gaps.count == MOST_GAPS && tracks->gap_slack != UNKNOWN) {
        tracks->gap_slack = saturating_add(saturating_multiply(tracks->gap_slack, 2), NS_PER_MS);
        VECTOR_SORT(&tracks->gaps, compare_gaps);
        tracks->gaps.count = 0;
        for (size_t i = 0; i < MOST_GAPS; i++)
            add_gap(tracks, tracks->gaps.items[i]);
    }
    add_gap(tracks, (struct track_gap){input,
                                       finding->has_thread ? finding->tid : UNKNOWN,
                                       {finding->time_ns,
                                        saturating_add(finding->time_ns, finding->duration_ns)}});
}

static void take_mark(struct tracks *tracks, uint32_t input, const struct event *event) {
    const struct detail *detail = event->detail;
    if (tracks->marks_met[detail->type]++ >= MOST_MARKS_OF_A_TYPE)
        return;
    struct span name = detail->type == TRACEMILL_MARK
                           ? frame_label(innermost(detail->stack), &tracks->scratch)
                           : span_base_name(pool_span(detail_text(detail)));
    VECTOR_PUSH(&tracks->marks,
                (struct track_mark){input, detail->type, event->time_ns,
                                    arena_keep(&tracks->arena, span_first(name, LONGEST_LABEL))});
}

static struct point joined(const struct counter *counter, struct point first, struct point second) {
    return (struct point){counter->looks_back ? second.time_ns : first.time_ns,
                          MIN(first.least, second.least), MAX(first.greatest, second.greatest)};
}

static void add_reading(struct counter *counter, struct point reading) {
    struct point *last = VECTOR_LAST(&counter->points);
    if (counter->readings++ % (UINT64_C(1) << counter->halvings) && last) {
        *last = joined(counter, *last, reading);
        return;
    }
    if (counter->points.count == MOST_POINTS) {
        for (size_t i = 0; i < MOST_POINTS; i += 2)
            counter->points.items[i / 2] =
                joined(counter, counter->points.items[i], counter->points.items[i + 1]);
        counter->points.count /= 2;
        counter->halvings++;
    }
    VECTOR_PUSH(&counter->points, reading);
}

static void take_counter(struct tracks *tracks, const struct batch *batch,
                         const struct event *event) {
    const struct detail *detail = event->detail;
    struct buffer owner = {0};
    struct span subject = reading_owner(detail->subject, detail->thread, &owner);
    tracks->scratch.size = 0;
    buffer_printf(&tracks->scratch, "%s%s%.*s", value_name(detail, 0), subject.size ? ": " : "",
                  SPAN_FORMAT(subject));
    buffer_free(&owner);
    struct counter_key key = {
        .name = pool_add_text(&tracks->counter_names, buffer_span(&tracks->scratch)),
        .input = batch->input};
    key.unit = pool_add_text(&tracks->counter_names, span_of(value_unit(detail, 0)));
    struct counter *counter = POOL_ENTRY(&tracks->counters, struct counter, key);
    int64_t value = batch_value(batch, event, 0);
    if (!counter || pool_id(counter) > MOST_COUNTERS)
        return;
    counter->looks_back = reading_looks_back(detail);
    add_reading(counter, (struct point){event->time_ns, value, value});
}

void tracks_add(struct tracks *tracks, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        const struct detail *detail = event->detail;
        if (detail->type == TRACEMILL_SAMPLE || event->time_ns == UNKNOWN)
            continue;
        if (detail->type == TRACEMILL_COUNTER && value_count(detail))
            take_counter(tracks, batch, event);
        else if (is_process_change(detail) || detail->type == TRACEMILL_SIGNAL ||
                 detail->type == TRACEMILL_MARK)
            take_mark(tracks, batch->input, event);
    }
    VECTOR_EACH (finding, &batch->findings)
        take_finding(tracks, batch->input, finding);
    VECTOR_EACH (note, &batch->notes) {
        if (span_starts(note->name, NOTE_REMARK) && tracks->remarks.count < MOST_REMARKS)
            VECTOR_PUSH(&tracks->remarks,
                        arena_keep(&tracks->arena, span_first(note->bytes, LONGEST_MESSAGE)));
    }
}

/* A gap that has a time is not at any place in a file that a reader would want to look at. */
static void add_finding(struct json *json, const struct noted_finding *noted, struct axis *axis,
                        struct buffer *scratch) {
    struct finding finding = noted->finding;
    bool is_on_axis = finding.has_time && axis->kind == AXIS_TIME;
    json_open_object(json, NULL);
    json_span(json, "file", span_first(span_base_name(finding.input), LONGEST_LABEL));
    json_number(json, "input", noted->input);
    json_number(json, "tid", finding.has_thread ? finding.tid : UNKNOWN);
    if (is_on_axis) {
        json_number(json, "time", axis_time(axis, noted->input, finding.time_ns));
        json_number(json, "length", finding_has_extent(&finding) ? finding.duration_ns : 0);
        finding.unit = finding.kind == FINDING_GAP ? PLACE_NONE : finding.unit;
        finding.has_time = false;
    }
    finding.input = (struct span){0};
    scratch->size = 0;
    finding_describe(scratch, &finding);
    json_span(json, "text", span_first(buffer_span(scratch), LONGEST_MESSAGE));
    json_close_object(json);
}

static void add_findings(struct json *json, struct tracks *tracks, struct axis *axis) {
    json_open_list(json, "findings");
    VECTOR_EACH (noted, &tracks->findings)
        add_finding(json, noted, axis, &tracks->scratch);
    json_close_list(json);
    json_open_list(json, "remarks");
    VECTOR_EACH (remark, &tracks->remarks)
        json_span(json, NULL, *remark);
    json_close_list(json);
    struct packed_table gaps = {0};
    for (size_t i = 0; axis->kind == AXIS_TIME && i < tracks->gaps.count; i++) {
        const struct track_gap *gap = &tracks->gaps.items[i];
        PACKED_ADD(&gaps, gap->input, gap->tid, axis_time(axis, gap->input, gap->time.from),
                   gap->time.to - gap->time.from);
    }
    json_packed(json, "gaps", "input tid time length", &gaps);
}

static void add_marks(struct json *json, const struct tracks *tracks, struct axis *axis) {
    uint64_t met = 0;
    json_open_list(json, "marks");
    VECTOR_EACH (mark, &tracks->marks) {
        json_open_object(json, NULL);
        json_text(json, "type", event_type_name(mark->type));
        json_span(json, "name", mark->name);
        json_number(json, "time", axis_time(axis, mark->input, mark->time_ns));
        json_close_object(json);
    }
    json_close_list(json);
    for (size_t type = 0; type < EVENT_TYPES; type++)
        met += tracks->marks_met[type];
    json_number(json, "otherMarks", met - tracks->marks.count);
}

static void add_counters(struct json *json, const struct tracks *tracks, struct axis *axis) {
    size_t kept = MIN(pool_count(&tracks->counters), MOST_COUNTERS);
    json_open_list(json, "counters");
    for (size_t id = 1; id <= kept; id++) {
        const struct counter *counter = pool_at(&tracks->counters, id);
        struct packed_table points = {0};
        VECTOR_EACH (point, &counter->points)
            PACKED_ADD(&points, axis_time(axis, (uint32_t)counter->key.input, point->time_ns),
                       (uint64_t)point->least, (uint64_t)point->greatest);
        json_open_object(json, NULL);
        json_span(json, "name", span_first(pool_span(counter->key.name), LONGEST_LABEL));
        json_span(json, "unit", span_first(pool_span(counter->key.unit), LONGEST_LABEL));
        json_flag(json, "looksBack", counter->looks_back);
        json_packed(json, "points", "time least greatest", &points);
        json_close_object(json);
    }
    json_close_list(json);
    json_number(json, "otherCounters", pool_count(&tracks->counters) - kept);
}

void json_tracks(struct json *json, struct tracks *tracks, struct axis *axis) {
    add_findings(json, tracks, axis);
    add_marks(json, tracks, axis);
    add_counters(json, tracks, axis);
}

void tracks_free(struct tracks *tracks) {
    for (size_t id = 1; id <= pool_count(&tracks->counters); id++)
        VECTOR_FREE(&((struct counter *)pool_at(&tracks->counters, id))->points);
    VECTOR_FREE(&tracks->findings);
    VECTOR_FREE(&tracks->remarks);
    VECTOR_FREE(&tracks->gaps);
    VECTOR_FREE(&tracks->marks);
    pool_free(&tracks->counter_names);
    pool_free(&tracks->counters);
    arena_free(&tracks->arena);
    buffer_free(&tracks->scratch);
}
