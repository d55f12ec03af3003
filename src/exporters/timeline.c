#include "exporters/timeline.h"

#include <inttypes.h>

#include "analysis/readings.h"
#include "exporters/formats.h"
#include "model/label.h"

/* Above any id that Linux hands out, and within the 31 bits that viewers take. */
enum { MADE_UP_IDS = 1000000000 };

static void assign_ids(struct timeline *timeline, struct track *track) {
    struct thread_ids key = thread_ids_of(track->key.thread);
    uint32_t ids[] = {key.pid < MADE_UP_IDS ? (uint32_t)key.pid : MADE_UP_IDS, (uint32_t)key.tid};
    if (key.tid >= MADE_UP_IDS || pool_find(&timeline->taken_ids, ids, sizeof ids))
        ids[1] = MADE_UP_IDS + pool_id(track);
    pool_add(&timeline->taken_ids, ids, sizeof ids, 0);
    track->pid = ids[0];
    track->tid = ids[1];
}

/* The thread is one of the roster's. */
static struct track *track_for(struct timeline *timeline, const struct thread *thread,
                               uint32_t lane) {
    struct track_key key = {thread, timeline->epoch, lane};
    size_t before = pool_count(&timeline->tracks);
    struct track *track = POOL_ENTRY(&timeline->tracks, struct track, key);
    bool is_new = pool_count(&timeline->tracks) > before;
    if (is_new)
        assign_ids(timeline, track);
    if (is_new ||
        (track && thread && (track->name != thread->name || track->process != thread->process))) {
        track->name = thread ? thread->name : NULL;
        track->process = thread ? thread->process : NULL;
        timeline->style->describe(timeline->sink, track);
    }
    return track;
}

static void draw_call(struct timeline *timeline, const struct call_lane *lane,
                      const struct call *call, bool begins, const struct detail *detail) {
    const struct track *track = track_for(timeline, lane->thread, 0);
    struct frame frame = stack_frame(&timeline->stacks, call->stack);
    if (track)
        timeline->style->slice(timeline->sink, track, begins, lane->now_ns,
                               frame_label(&frame, &timeline->name), detail);
}

static void on_enter(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *entry) {
    draw_call(context, lane, call, true, entry);
}

static void on_leave(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *exit) {
    draw_call(context, lane, call, false, exit);
}

void timeline_begin(struct sink *sink, const struct timeline_style *style) {
    static const struct call_handlers handlers = {.enter = on_enter, .leave = on_leave};
    struct timeline *timeline = sink->state;
    timeline->style = style;
    timeline->sink = sink;
    timeline->calls = (struct call_tracker){.handlers = &handlers,
                                            .context = timeline,
                                            .stacks = &timeline->stacks,
                                            .roster = &timeline->roster};
    timeline->stacks.precision = style->precision;
}

/* Gives an event with no time its place in the order of its track. */
static void place_in_order(struct timeline *timeline, struct track *track, struct event *event) {
    if (!timeline->in_sample_order)
        timeline->style->instant(timeline->sink, NULL, 0, span_of(ORDER_NOTICE), span_of(""));
    timeline->in_sample_order = true;
    event->time_ns = track->order_ns;
    track->order_ns =
        saturating_add(track->order_ns, saturating_multiply(event->count, ORDER_STEP_NS));
}

static void draw_instant(struct timeline *timeline, const struct track *track,
                         const struct event *event) {
    const struct detail *detail = event->detail;
    struct buffer *name = &timeline->name;
    struct buffer *text = &timeline->text;
    name->size = 0;
    text->size = 0;
    struct span own = pool_span(detail_text(detail));
    if (is_process_change(detail))
        buffer_printf(name, "%s%s%.*s", event_type_name(detail->type), own.size ? " " : "",
                      SPAN_FORMAT(span_base_name(own)));
    else
        buffer_add_span(name, own.size ? own : frame_label(innermost(detail->stack), text));
    text->size = 0;
    if (is_load_or_unload(detail) && detail->mapping)
        buffer_printf(text, "%.*s at 0x%" PRIx64, SPAN_FORMAT(own), detail->mapping->address);
    else if (is_process_change(detail))
        process_label(detail->thread, text);
    detail_add_list(text, detail);
    timeline->style->instant(timeline->sink, track, event->time_ns, buffer_span(name),
                             buffer_span(text));
}

static void draw_counter(struct timeline *timeline, const struct event *event) {
    const struct detail *detail = event->detail;
    struct buffer *name = &timeline->name;
    buffer_set(name, pool_span(value_name(detail, 0)));
    struct span subject = reading_owner(detail->subject, detail->thread, &timeline->text);
    if (subject.size)
        buffer_printf(name, " of %.*s", SPAN_FORMAT(subject));
    if (timeline->epoch)
        buffer_printf(name, " (input %" PRIu32 ")", timeline->batch->input + 1);
    timeline->style->counter(timeline->sink, event->time_ns, buffer_span(name),
                             value_unit(detail, 0), batch_value(timeline->batch, event, 0));
}

static void follow_clock(struct timeline *timeline, const struct event *event) {
    if (event->time_ns == UNKNOWN || is_process_change(event->detail))
        return;
    if (timeline->timed_input != timeline->batch->input) {
        calls_finish(&timeline->calls);
        timeline->epoch += event->time_ns < timeline->furthest_ns;
        timeline->timed_input = timeline->batch->input;
    }
    timeline->furthest_ns = MAX(timeline->furthest_ns, event_time_at(event, event->count));
}

struct running_sum {
    struct sum_key {
        const struct track *track;
        const char *name;
    } key;
    uint64_t sum; /* it may wrap, as a negative one does */
};

/* Neither viewer weighs its samples, so each value is a counter that adds them up. */
static void draw_values(struct timeline *timeline, const struct track *track,
                        const struct event *event) {
    for (size_t i = 0; i < value_count(event->detail); i++) {
        struct sum_key key = {
            track, pool_add_text(&timeline->sum_names, pool_span(value_name(event->detail, i)))};
        struct running_sum *sum =
            key.name ? POOL_ENTRY(&timeline->sums, struct running_sum, key) : NULL;
        if (!sum)
            return;
        sum->sum += (uint64_t)batch_value(timeline->batch, event, i) * event->count;
        timeline->name.size = 0;
        buffer_printf(&timeline->name, "%s so far in %s (%" PRIu32 ")", key.name,
                      track->name ? track->name : "thread", track->tid);
        timeline->style->counter(timeline->sink, event_time_at(event, event->count - 1),
                                 buffer_span(&timeline->name), value_unit(event->detail, i),
                                 (int64_t)sum->sum);
    }
}

static bool take_event(struct timeline *timeline, struct event event) {
    const struct detail *detail = event.detail;
    bool is_sample = detail->type == TRACEMILL_SAMPLE;
    const struct batch *batch = timeline->batch;
    follow_clock(timeline, &event);
    struct track **known = CACHED(&timeline->known, batch->tables, struct track *, detail);
    if (!known)
        return true;
    bool is_of_thread =
        detail->thread && !is_process_change(detail) && detail->type != TRACEMILL_COUNTER;
    if (!*known && (is_of_thread || is_sample || detail->type == TRACEMILL_STEP))
        *known = track_for(timeline, roster_thread(&timeline->roster, batch, detail->thread),
                           is_sample && timeline->style->samples_need_lanes ? 1 + detail->cpu : 0);
    struct track *track = *known;
    struct detail in_order;
    if (event.time_ns == UNKNOWN && track && (is_sample || detail->type == TRACEMILL_STEP)) {
        place_in_order(timeline, track, &event);
        in_order = *detail;
        in_order.period_ns = ORDER_STEP_NS;
        event.detail = &in_order;
    } else if (event.time_ns == UNKNOWN) {
        event.time_ns = timeline->latest_ns;
    }
    timeline->latest_ns = event.time_ns;
    if (is_sample && track)
        draw_values(timeline, track, &event);
    if (is_sample)
        return !track || timeline->style->sample(timeline->sink, track, &event);
    if (is_entry_or_exit(detail))
        calls_take(&timeline->calls, batch, &event);
    else if (detail->type == TRACEMILL_COUNTER)
        draw_counter(timeline, &event);
    else
        draw_instant(timeline, track, &event);
    return true;
}

bool timeline_write(struct sink *sink, const struct batch *batch) {
    struct timeline *timeline = sink->state;
    timeline->batch = batch;
    VECTOR_EACH (event, &batch->events) {
        if (!take_event(timeline, *event) || !output_drain(sink->output, &sink->failure))
            return false;
    }
    VECTOR_EACH (finding, &batch->findings) {
        timeline->text.size = 0;
        finding_describe(&timeline->text, finding);
        timeline->style->instant(
            sink, NULL, finding->has_time ? finding->time_ns : timeline->latest_ns,
            span_of(finding_kind_name(finding->kind)), buffer_span(&timeline->text));
    }
    return output_drain(sink->output, &sink->failure);
}

void timeline_finish(struct sink *sink) {
    calls_finish(&((struct timeline *)sink->state)->calls);
}

void timeline_release(struct timeline *timeline) {
    stack_table_free(&timeline->stacks);
    roster_free(&timeline->roster);
    calls_free(&timeline->calls);
    pool_free(&timeline->tracks);
    pool_free(&timeline->taken_ids);
    pool_free(&timeline->sum_names);
    pool_free(&timeline->sums);
    cache_free(&timeline->known);
    buffer_free(&timeline->name);
    buffer_free(&timeline->text);
}
