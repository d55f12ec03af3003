/* Chrome's trace event JSON: calls as slices, and runs of samples drawn as slices. */
#include <inttypes.h>
#include <stdio.h>

#include "exporters/formats.h"
#include "exporters/timeline.h"
#include "model/json.h"
#include "model/label.h"

/* The slices that a track's latest sample holds open. */
struct sampled_track {
    uint32_t stack;
    uint64_t start_ns, end_ns; /* of that sample */
    uint64_t samples;
    VECTOR(uint64_t) samples_at_opening;
};

struct chrome {
    struct timeline timeline;
    struct memo tracks;
    VECTOR(struct frame) opening;
    struct buffer scratch;
    struct json json;
};

/* Leaves the event open at its "args", for end_event(). */
static struct json *start_event(struct sink *sink, const char *phase, const struct track *track,
                                uint64_t time_ns, struct span name) {
    struct json *json = &((struct chrome *)sink->state)->json;
    json_break_line(json);
    json_open_object(json, NULL);
    json_text(json, "ph", phase);
    buffer_printf(json_raw(json, "ts"), "%" PRIu64 ".%03" PRIu64, time_ns / 1000, time_ns % 1000);
    json_number(json, "pid", track ? track->pid : 0);
    json_number(json, "tid", track ? track->tid : 0);
    json_span(json, "name", name);
    if (*phase == 'i')
        json_text(json, "s", track ? "t" : "g");
    json_text(json, "cat", "tracemill");
    json_open_object(json, "args");
    return json;
}

static void end_event(struct json *json) {
    json_close_object(json);
    json_close_object(json);
}

static void add_metadata(struct sink *sink, const struct track *track, const char *key,
                         const char *name) {
    struct json *args = start_event(sink, "M", track, 0, span_of(key));
    json_text(args, "name", name);
    end_event(args);
}

static void describe(struct sink *sink, const struct track *track) {
    struct buffer *name = &((struct chrome *)sink->state)->scratch;
    const struct thread *thread = track->key.thread;
    add_metadata(sink, track, "process_name",
                 thread && thread->process ? thread->process : sink->title);
    if (thread && thread->name)
        buffer_set(name, pool_span(thread->name));
    else
        thread_label(thread, name);
    if (track->key.lane > 1)
        buffer_printf(name, " on CPU %" PRIu32, track->key.lane - 1);
    add_metadata(sink, track, "thread_name", buffer_text(name));
}

static void add_slice(struct sink *sink, const struct track *track, bool begins, uint64_t time_ns,
                      struct span name, const struct detail *detail) {
    struct json *args = start_event(sink, begins ? "B" : "E", track, time_ns, name);
    for (size_t i = 0; detail && i < list_count(detail->call.arguments); i++) {
        char key[32];
        snprintf(key, sizeof key, "arg%zu", i);
        json_text(args, key, detail->call.arguments[i]);
    }
    json_text(args, "retval", detail ? detail->call.result : NULL);
    end_event(args);
}

static void add_instant(struct sink *sink, const struct track *track, uint64_t time_ns,
                        struct span name, struct span text) {
    struct json *args = start_event(sink, "i", track, time_ns, name);
    if (text.size)
        json_span(args, "detail", text);
    end_event(args);
}

static void add_counter(struct sink *sink, uint64_t time_ns, struct span name, const char *unit,
                        int64_t value) {
    struct json *args = start_event(sink, "C", NULL, time_ns, name);
    json_signed(args, unit ? unit : "value", value);
    end_event(args);
}

static void close_slice(struct sink *sink, const struct track *track, struct sampled_track *sampled,
                        uint64_t time_ns) {
    struct chrome *chrome = sink->state;
    struct frame frame = stack_frame(&chrome->timeline.stacks, sampled->stack);
    struct json *args =
        start_event(sink, "E", track, time_ns, frame_label(&frame, &chrome->scratch));
    if (sampled->samples_at_opening.count)
        json_number(args, "samples",
                    sampled->samples -
                        sampled->samples_at_opening.items[--sampled->samples_at_opening.count]);
    end_event(args);
    sampled->stack = tree_parent(&chrome->timeline.stacks.tree, sampled->stack);
}

/* `stack` has only names, so that a run survives a change of line; `full` has the rest. */
static void switch_stack(struct sink *sink, const struct track *track,
                         struct sampled_track *sampled, uint32_t stack, const struct stack *full,
                         uint64_t time_ns) {
    struct chrome *chrome = sink->state;
    for (uint32_t shared = stack; shared != sampled->stack;) {
        if (sampled->stack > shared) { /* so it is no caller of that */
            close_slice(sink, track, sampled, time_ns);
        } else {
            VECTOR_PUSH(&chrome->opening, full ? *full->frame : (struct frame){0});
            shared = tree_parent(&chrome->timeline.stacks.tree, shared);
            full = full ? full->caller : NULL;
        }
    }
    while (chrome->opening.count) {
        const struct frame *frame = &chrome->opening.items[--chrome->opening.count];
        struct json *args =
            start_event(sink, "B", track, time_ns, frame_label(frame, &chrome->scratch));
        json_frame(args, &(struct frame){
                             .mapping = frame->mapping, .file = frame->file, .line = frame->line});
        end_event(args);
        VECTOR_PUSH(&sampled->samples_at_opening, sampled->samples);
    }
    sampled->stack = stack;
}

static bool add_sample(struct sink *sink, struct track *track, const struct event *event) {
    struct chrome *chrome = sink->state;
    struct sampled_track *sampled = MEMO(&chrome->tracks, struct sampled_track, track);
    if (!sampled)
        return true;
    uint64_t period = event->detail->period_ns;
    uint64_t time_ns = event->time_ns;
    if (sampled->samples && time_ns <= sampled->start_ns) /* slices cannot run backwards */
        time_ns = sampled->end_ns;
    if (period && time_ns > saturating_add(sampled->end_ns, period / 2))
        switch_stack(sink, track, sampled, 0, NULL, sampled->end_ns);
    if (!period) /* it lasts until the next sample; the last one as long as the one before */
        period = sampled->samples ? time_ns - sampled->start_ns : ORDER_STEP_NS;

    const struct stack *full = event->detail->stack;
    switch_stack(sink, track, sampled,
                 stack_table_add(&chrome->timeline.stacks, chrome->timeline.batch->tables, full),
                 full, time_ns);
    sampled->samples += event->count;
    sampled->end_ns = saturating_add(time_ns, saturating_multiply(event->count, period));
    sampled->start_ns = sampled->end_ns - period;
    return true;
}

static bool begin(struct sink *sink) {
    static const struct timeline_style style = {
        true, PRECISION_FUNCTION, describe, add_sample, add_slice, add_instant, add_counter};
    timeline_begin(sink, &style);
    struct json *json = &((struct chrome *)sink->state)->json;
    *json = json_start(&sink->output->pending);
    json_open_object(json, NULL);
    json_text(json, "displayTimeUnit", "ms");
    json_open_list(json, "traceEvents");
    return true;
}

static bool finish(struct sink *sink) {
    struct chrome *chrome = sink->state;
    timeline_finish(sink);
    for (size_t id = 1; id <= pool_count(&chrome->timeline.tracks); id++) {
        struct sampled_track *sampled = MEMO_AT(&chrome->tracks, struct sampled_track, id);
        if (sampled)
            switch_stack(sink, pool_at(&chrome->timeline.tracks, id), sampled, 0, NULL,
                         sampled->end_ns);
        if (!output_drain(sink->output, &sink->failure))
            return false;
    }
    json_close_list(&chrome->json);
    json_end(&chrome->json);
    return true;
}

static void release(void *state) {
    struct chrome *chrome = state;
    for (size_t id = 0; id < MEMO_COUNT(&chrome->tracks, struct sampled_track); id++) {
        struct sampled_track *sampled = MEMO_AT(&chrome->tracks, struct sampled_track, id);
        VECTOR_FREE(&sampled->samples_at_opening);
    }
    memo_free(&chrome->tracks);
    timeline_release(&chrome->timeline);
    VECTOR_FREE(&chrome->opening);
    buffer_free(&chrome->scratch);
}

const struct sink_format chrome_sink = {
    .name = "chrome",
    .description = "trace event JSON, for Perfetto and DevTools",
    .extensions = {".json"},
    .state_size = sizeof(struct chrome),
    .begin = begin,
    .write = timeline_write,
    .finish = finish,
    .release = release,
};
