/* Perfetto's protobuf. The field numbers are those of perfetto_trace.proto. */
#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/protobuf.h"
#include "exporters/timeline.h"
#include "model/label.h"

enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT,
    PACKET_INTERNED,
    PACKET_FLAGS,
    PACKET_TRACK = 60,
    PACKET_SYMBOLS,
    PACKET_SAMPLE = 66
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE };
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
enum {
    INTERNED_FUNCTION = 5,
    INTERNED_FRAME,
    INTERNED_STACK,
    INTERNED_BUILD_ID = 16,
    INTERNED_PATH,
    INTERNED_MAPPING = 19
};
enum { ITEM_ID = 1, STRING_TEXT = 2, STACK_FRAME = 2 };
enum { MAPPING_BUILD_ID = 2, MAPPING_START = 4, MAPPING_END, MAPPING_PATH = 7, MAPPING_OFFSET };
enum { FRAME_FUNCTION = 2, FRAME_MAPPING, FRAME_PC };
enum { SYMBOLS_PATH = 1, SYMBOLS_BUILD_ID, SYMBOLS_ADDRESS, ADDRESS_VALUE = 1, ADDRESS_LINE };
enum { LINE_FUNCTION = 1, LINE_FILE, LINE_NUMBER };

/* Perfetto looks up source lines by module and address, so those must tell one frame. */
struct site {
    struct site_key {
        uint64_t module_id, pc;
    } key;
    const struct frame *frame; /* NULL if there are several */
};

struct perfetto {
    struct timeline timeline;
    struct pool functions, path_parts, build_ids, sites, counters;
    size_t frames_sent;
    struct memo mappings_sent;
    struct memo stacks_sent;
    bool has_global_track;
    VECTOR(uint32_t) path;
    struct buffer scratch;
};

static const uint64_t global_track = 1;

static uint64_t track_uuid(const struct track *track) {
    return track ? 2 * (uint64_t)pool_id(track) : global_track;
}

static size_t begin_packet(struct buffer *out, unsigned flags) {
    size_t packet = protobuf_begin(out, TRACE_PACKET);
    protobuf_number(out, PACKET_SEQUENCE, 1);
    if (flags)
        protobuf_number(out, PACKET_FLAGS, flags);
    return packet;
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

/* Sends the text the first time, and returns its id. */
static uint64_t intern_text(struct buffer *out, struct pool *sent, unsigned field,
                            struct span text) {
    size_t before = pool_count(sent);
    uint64_t id = pool_id(pool_add_text(sent, text));
    if (id > before) {
        size_t item = protobuf_begin(out, field);
        protobuf_number(out, ITEM_ID, id);
        protobuf_bytes(out, STRING_TEXT, text);
        protobuf_end(out, item);
    }
    return id;
}

/* Perfetto puts a slash in front of it. */
static struct span path_of(const struct module *module) {
    struct span path = span_of(module ? module->path : UNKNOWN_LABEL);
    span_take(&path, "/");
    return path;
}

static struct span raw_build_id(const struct module *module, struct buffer *scratch) {
    scratch->size = 0;
    text_add_unhexed(scratch, pool_span(module ? module->build_id : NULL));
    if (!scratch->size) /* Perfetto ties no source lines to a mapping that has none */
        buffer_add_byte(scratch, 0);
    return buffer_span(scratch);
}

static uint64_t intern_mapping(struct perfetto *trace, struct buffer *out,
                               const struct mapping *known) {
    uint64_t id = pool_id(known) + 1;
    bool *sent = MEMO(&trace->mappings_sent, bool, known);
    if (!sent || *sent)
        return id;
    *sent = true;
    struct mapping mapping = known ? *known : (struct mapping){0};
    uint64_t path = intern_text(out, &trace->path_parts, INTERNED_PATH, path_of(mapping.module));
    uint64_t build_id = intern_text(out, &trace->build_ids, INTERNED_BUILD_ID,
                                    raw_build_id(mapping.module, &trace->scratch));
    size_t item = protobuf_begin(out, INTERNED_MAPPING);
    protobuf_number(out, ITEM_ID, id);
    protobuf_number(out, MAPPING_BUILD_ID, build_id);
    protobuf_number(out, MAPPING_START, mapping.address);
    protobuf_number(out, MAPPING_END, mapping.address + mapping.size);
    protobuf_number(out, MAPPING_PATH, path);
    protobuf_number(out, MAPPING_OFFSET, mapping.offset);
    protobuf_end(out, item);
    return id;
}

/* Where in its file, if that is known; or else its address. */
static uint64_t relative_pc(const struct frame *frame) {
    const struct mapping *mapping = frame->mapping;
    bool is_known =
        mapping && mapping->flags & MAPPING_HAS_OFFSET && frame->flags & FRAME_HAS_ADDRESS;
    return is_known ? frame->address - mapping->address + mapping->offset : frame->address;
}

static void intern_frame(struct perfetto *trace, struct buffer *out, const struct frame *frame) {
    uint64_t name =
        intern_text(out, &trace->functions, INTERNED_FUNCTION, frame_label(frame, &trace->scratch));
    uint64_t mapping = intern_mapping(trace, out, frame->mapping);
    struct site_key key = {pool_id(frame_module(frame)), relative_pc(frame)};
    size_t item = protobuf_begin(out, INTERNED_FRAME);
    protobuf_number(out, ITEM_ID, pool_id(frame));
    protobuf_number(out, FRAME_FUNCTION, name);
    protobuf_number(out, FRAME_MAPPING, mapping);
    protobuf_number(out, FRAME_PC, key.pc);
    protobuf_end(out, item);

    size_t before = pool_count(&trace->sites);
    struct site *site = POOL_ENTRY(&trace->sites, struct site, key);
    if (site && pool_id(site) > before)
        site->frame = frame;
    else if (site && site->frame &&
             (site->frame->function != frame->function || site->frame->line != frame->line))
        site->frame = NULL;
}

static void intern_stack(struct perfetto *trace, struct buffer *out, const struct stack *stack) {
    const struct pool *frames = &trace->timeline.copier.tables.frames;
    size_t packet = begin_packet(out, FLAG_NEEDS_STATE);
    size_t interned = protobuf_begin(out, PACKET_INTERNED);
    while (trace->frames_sent < pool_count(frames))
        intern_frame(trace, out, pool_at(frames, ++trace->frames_sent));
    size_t item = protobuf_begin(out, INTERNED_STACK);
    protobuf_number(out, ITEM_ID, pool_id(stack));
    for (; stack; stack = stack->caller)
        VECTOR_PUSH(&trace->path, pool_id(stack->frame));
    while (trace->path.count)
        protobuf_number(out, STACK_FRAME, trace->path.items[--trace->path.count]);
    protobuf_end(out, item);
    protobuf_end(out, interned);
    protobuf_end(out, packet);
}

static bool add_sample(struct sink *sink, struct track *track, const struct event *event) {
    struct perfetto *trace = sink->state;
    struct copier *copier = &trace->timeline.copier;
    struct buffer *out = &sink->output->pending;
    const struct stack *stack =
        event->detail->stack ? copy_stack(copier, trace->timeline.batch, event->detail->stack)
                             : tables_push(&copier->tables, &(struct frame){0}, NULL);
    bool *sent = MEMO(&trace->stacks_sent, bool, stack);
    if (sent && !*sent)
        intern_stack(trace, out, stack);
    if (sent)
        *sent = true;
    for (uint64_t i = 0; i < event->count; i++) {
        size_t packet = begin_packet(out, FLAG_NEEDS_STATE);
        protobuf_number(out, PACKET_TIME, event_time_at(event, i));
        size_t sample = protobuf_begin(out, PACKET_SAMPLE);
        protobuf_number(out, SAMPLE_CPU, event->detail->cpu);
        protobuf_number(out, SAMPLE_PID, track->pid);
        protobuf_number(out, SAMPLE_TID, track->tid);
        protobuf_number(out, SAMPLE_STACK, pool_id(stack));
        protobuf_number(out, SAMPLE_MODE, MODE_USER);
        protobuf_end(out, sample);
        protobuf_end(out, packet);
        if (!output_drain(sink->output, sink->error))
            return false;
    }
    return true;
}

static void add_source_line(struct perfetto *trace, struct buffer *out, const struct site *site) {
    const struct module *module = frame_module(site->frame);
    size_t packet = begin_packet(out, 0);
    size_t symbols = protobuf_begin(out, PACKET_SYMBOLS);
    trace->scratch.size = 0;
    buffer_printf(&trace->scratch, "/%.*s", SPAN_FORMAT(path_of(module)));
    protobuf_bytes(out, SYMBOLS_PATH, buffer_span(&trace->scratch));
    protobuf_bytes(out, SYMBOLS_BUILD_ID, raw_build_id(module, &trace->scratch));
    size_t address = protobuf_begin(out, SYMBOLS_ADDRESS);
    protobuf_number(out, ADDRESS_VALUE, site->key.pc);
    size_t line = protobuf_begin(out, ADDRESS_LINE);
    protobuf_bytes(out, LINE_FUNCTION, frame_label(site->frame, &trace->scratch));
    protobuf_bytes(out, LINE_FILE, pool_span(site->frame->file));
    protobuf_number(out, LINE_NUMBER, site->frame->line);
    protobuf_end(out, line);
    protobuf_end(out, address);
    protobuf_end(out, symbols);
    protobuf_end(out, packet);
}

static bool begin(struct sink *sink) {
    static const struct timeline_style style = {false,     describe,    add_sample,
                                                add_slice, add_instant, add_counter};
    timeline_begin(sink, &style);
    protobuf_end(&sink->output->pending, begin_packet(&sink->output->pending, FLAG_STATE_CLEARED));
    return true;
}

static bool finish(struct sink *sink) {
    struct perfetto *trace = sink->state;
    timeline_finish(sink);
    for (size_t id = 1; id <= pool_count(&trace->sites); id++) {
        const struct site *site = pool_at(&trace->sites, id);
        if (site->frame && site->frame->file)
            add_source_line(trace, &sink->output->pending, site);
        if (!output_drain(sink->output, sink->error))
            return false;
    }
    return true;
}

static void release(void *state) {
    struct perfetto *trace = state;
    timeline_release(&trace->timeline);
    pool_free(&trace->functions);
    pool_free(&trace->path_parts);
    pool_free(&trace->build_ids);
    pool_free(&trace->counters);
    memo_free(&trace->mappings_sent);
    pool_free(&trace->sites);
    memo_free(&trace->stacks_sent);
    VECTOR_FREE(&trace->path);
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
