/* Perfetto's protobuf: tracks, and the events and samples on them. */
#include "exporters/formats.h"
#include "exporters/perfetto_packet.h"
#include "exporters/perfetto_stacks.h"
#include "exporters/timeline.h"
#include "model/label.h"

enum {
    TRACK_UUID = 1,
    TRACK_NAME,
    TRACK_PROCESS,
    TRACK_THREAD,
    TRACK_COUNTER = 8,
    COUNTER_UNIT = 6
};
enum { OWNER_PID = 1, THREAD_TID, THREAD_NAME = 5, PROCESS_NAME };
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30
};
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_MODE, MODE_USER = 2 };

struct perfetto {
    struct timeline timeline;
    struct perfetto_stacks stacks;
    struct pool counters;
    bool has_global_track;
    struct buffer scratch;
};

static const uint64_t global_track = 1;

static uint64_t track_uuid(const struct track *track) {
    return track ? 2 * (uint64_t)pool_id(track) : global_track;
}

static void add_descriptor(struct buffer *out, const struct track *track, bool of_process,
                           const char *name) {
    size_t packet = begin_packet(out, 0);
    size_t descriptor = protobuf_begin(out, PACKET_TRACK);
    protobuf_number(out, TRACK_UUID, of_process ? 2 * (uint64_t)track->pid + 3 : track_uuid(track));
    if (track) {
        size_t owner = protobuf_begin(out, of_process ? TRACK_PROCESS : TRACK_THREAD);
        protobuf_number(out, OWNER_PID, track->pid);
        if (!of_process)
            protobuf_number(out, THREAD_TID, track->tid);
        if (name)
            protobuf_bytes(out, of_process ? PROCESS_NAME : THREAD_NAME, span_of(name));
        protobuf_end(out, owner);
    } else {
        protobuf_bytes(out, TRACK_NAME, span_of(name));
    }
    protobuf_end(out, descriptor);
    protobuf_end(out, packet);
}

static void describe(struct sink *sink, const struct track *track) {
    const struct thread *thread = track->key.thread;
    add_descriptor(&sink->output->pending, track, true,
                   thread && thread->process ? thread->process : sink->title);
    add_descriptor(&sink->output->pending, track, false, thread ? thread->name : NULL);
}

static void add_event(struct sink *sink, const struct track *track, unsigned type, uint64_t time_ns,
                      struct span name, const char *key, struct span text) {
    struct buffer *out = &sink->output->pending;
    size_t packet = begin_packet(out, 0);
    protobuf_number(out, PACKET_TIME, time_ns);
    size_t event = protobuf_begin(out, PACKET_EVENT);
    protobuf_number(out, EVENT_TYPE, type);
    protobuf_number(out, EVENT_TRACK, track_uuid(track));
    if (type != TYPE_END)
        protobuf_bytes(out, EVENT_NAME, name);
    if (text.size) {
        size_t annotation = protobuf_begin(out, EVENT_ANNOTATION);
        protobuf_bytes(out, ANNOTATION_NAME, span_of(key));
        protobuf_bytes(out, ANNOTATION_TEXT, text);
        protobuf_end(out, annotation);
    }
    protobuf_end(out, event);
    protobuf_end(out, packet);
}

static void add_slice(struct sink *sink, const struct track *track, bool begins, uint64_t time_ns,
                      struct span name, const struct detail *detail) {
    struct buffer *text = &((struct perfetto *)sink->state)->scratch;
    buffer_set(text, pool_span(detail ? detail->call.result : NULL));
    if (detail)
        detail_add_list(text, detail);
    add_event(sink, track, begins ? TYPE_BEGIN : TYPE_END, time_ns, name,
              begins ? "args" : "retval", buffer_span(text));
}

static void add_instant(struct sink *sink, const struct track *track, uint64_t time_ns,
                        struct span name, struct span text) {
    struct perfetto *trace = sink->state;
    if (!track && !trace->has_global_track)
        add_descriptor(&sink->output->pending, NULL, false, "Loads, gaps and notes");
    trace->has_global_track |= !track;
    add_event(sink, track, TYPE_INSTANT, time_ns, name, "detail", text);
}

static void add_counter(struct sink *sink, uint64_t time_ns, struct span name, const char *unit,
                        int64_t value) {
    struct perfetto *trace = sink->state;
    struct buffer *out = &sink->output->pending;
    size_t before = pool_count(&trace->counters);
    uint64_t uuid = (UINT64_C(1) << 40) + pool_id(pool_add_text(&trace->counters, name));
    if (pool_count(&trace->counters) > before) {
        size_t packet = begin_packet(out, 0);
        size_t descriptor = protobuf_begin(out, PACKET_TRACK);
        protobuf_number(out, TRACK_UUID, uuid);
        protobuf_bytes(out, TRACK_NAME, name);
        size_t counter = protobuf_begin(out, TRACK_COUNTER);
        if (unit)
            protobuf_bytes(out, COUNTER_UNIT, span_of(unit));
        protobuf_end(out, counter);
        protobuf_end(out, descriptor);
        protobuf_end(out, packet);
    }
    size_t packet = begin_packet(out, 0);
    protobuf_number(out, PACKET_TIME, time_ns);
    size_t event = protobuf_begin(out, PACKET_EVENT);
    protobuf_number(out, EVENT_TYPE, TYPE_COUNTER);
    protobuf_number(out, EVENT_TRACK, uuid);
    protobuf_number(out, EVENT_COUNTER_VALUE, (uint64_t)value);
    protobuf_end(out, event);
    protobuf_end(out, packet);
}

static bool add_sample(struct sink *sink, struct track *track, const struct event *event) {
    struct perfetto *trace = sink->state;
    struct buffer *out = &sink->output->pending;
    uint32_t stack = stack_table_add(&trace->timeline.stacks, trace->timeline.batch->tables,
                                     event->detail->stack);
    perfetto_send_stack(&trace->stacks, out, &trace->timeline.stacks, stack);
    for (uint64_t i = 0; i < event->count; i++) {
        size_t packet = begin_packet(out, FLAG_NEEDS_STATE);
        protobuf_number(out, PACKET_TIME, event_time_at(event, i));
        size_t sample = protobuf_begin(out, PACKET_SAMPLE);
        protobuf_number(out, SAMPLE_CPU, event->detail->cpu);
        protobuf_number(out, SAMPLE_PID, track->pid);
        protobuf_number(out, SAMPLE_TID, track->tid);
        protobuf_number(out, SAMPLE_STACK, stack);
        protobuf_number(out, SAMPLE_MODE, MODE_USER);
        protobuf_end(out, sample);
        protobuf_end(out, packet);
        if (!output_drain(sink->output, &sink->failure))
            return false;
    }
    return true;
}

static bool begin(struct sink *sink) {
    static const struct timeline_style style = {
        false, PRECISION_ADDRESS, describe, add_sample, add_slice, add_instant, add_counter};
    timeline_begin(sink, &style);
    protobuf_end(&sink->output->pending, begin_packet(&sink->output->pending, FLAG_STATE_CLEARED));
    return true;
}

static bool finish(struct sink *sink) {
    struct perfetto *trace = sink->state;
    timeline_finish(sink);
    return perfetto_send_lines(&trace->stacks, sink);
}

static void release(void *state) {
    struct perfetto *trace = state;
    timeline_release(&trace->timeline);
    perfetto_stacks_free(&trace->stacks);
    pool_free(&trace->counters);
    buffer_free(&trace->scratch);
}

const struct sink_format perfetto_sink = {
    .name = "perfetto",
    .description = "for the Perfetto UI and trace processor",
    .extensions = {".pftrace", ".perfetto-trace"},
    .binary = true,
    .state_size = sizeof(struct perfetto),
    .begin = begin,
    .write = timeline_write,
    .finish = finish,
    .release = release,
};
