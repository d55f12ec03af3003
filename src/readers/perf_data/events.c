#include "readers/perf_data/events.h"

#include <inttypes.h>

#include "base/buffer.h"

enum attribute_flag {
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_SAMPLE_ID_ALL = 18,
};

struct event_id {
    uint64_t id;
    size_t index;
};

/* They are bit fields, which a big-endian compiler lays out from the top. */
static bool has_flag(const struct fields *attribute, uint64_t flags, enum attribute_flag flag) {
    return flags >> (attribute->is_big_endian ? 63 - flag : flag) & 1;
}

size_t perf_attribute_size(struct fields attribute) {
    fields_u32(&attribute);
    uint32_t size = fields_u32(&attribute);
    return size ? size : PERF_ATTR_SIZE_VER0;
}

/* Fields that an older attribute lacks read as 0, which is what they meant. */
static struct perf_event read_attribute(struct fields attribute) {
    struct perf_event event = {.type = fields_u32(&attribute)};
    event.attribute_bytes = fields_u32(&attribute);
    event.config = fields_u64(&attribute);
    event.period = fields_u64(&attribute);
    event.sample_type = fields_u64(&attribute);
    event.read_format = fields_u64(&attribute);
    uint64_t flags = fields_u64(&attribute);
    fields_part(&attribute, 3, sizeof(uint64_t)); /* waking, and two more words of configuration */
    event.branch_type = fields_u64(&attribute);
    event.register_mask = fields_u64(&attribute);
    fields_part(&attribute, 5, sizeof(uint32_t)); /* stack size, clock, more registers, watermark */
    event.deepest_chain = fields_u16(&attribute);
    event.period = has_flag(&attribute, flags, FLAG_FREQUENCY) ? 0 : event.period;
    event.has_sample_ids = has_flag(&attribute, flags, FLAG_SAMPLE_ID_ALL);
    event.is_inherited = has_flag(&attribute, flags, FLAG_INHERIT);
    if (has_flag(&attribute, flags, FLAG_EXCLUDE_KERNEL))
        memcpy(event.modifiers, ":u", sizeof ":u");
    else if (has_flag(&attribute, flags, FLAG_EXCLUDE_USER))
        memcpy(event.modifiers, ":k", sizeof ":k");
    return event;
}

bool perf_events_add(struct perf_events *events, struct fields attribute, struct fields ids) {
    size_t size = perf_attribute_size(attribute);
    if (size < PERF_ATTR_SIZE_VER0 || fields_left(&attribute) < PERF_ATTR_SIZE_VER0)
        return false;
    attribute.cursor.rest = span_first(attribute.cursor.rest, size);
    size_t index = events->all.count;
    VECTOR_PUSH(&events->all, read_attribute(attribute));
    while (index < events->all.count && fields_left(&ids) >= sizeof(uint64_t)) {
        uint64_t id = fields_u64(&ids);
        struct event_id *entry = POOL_ENTRY(&events->by_id, struct event_id, id);
        if (entry)
            entry->index = index;
    }
    return true;
}

struct perf_event *perf_event_by_id(const struct perf_events *events, uint64_t id) {
    const struct event_id *entry = pool_find(&events->by_id, &id, sizeof id);
    return entry ? &events->all.items[entry->index] : NULL;
}

/* Events may differ in their fields, but perf sees to it that all have the id in one place. */
static uint64_t id_in(const struct perf_event *first, const struct perf_record *record) {
    enum {
        BEFORE = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
        AFTER = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    };
    uint64_t type = first->sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
        !(is_sample || first->has_sample_ids))
        return 0;
    struct fields body = record->body;
    size_t others = type & PERF_SAMPLE_IDENTIFIER
                        ? 0
                        : (size_t)__builtin_popcountll(type & (is_sample ? BEFORE : AFTER));
    fields_part(&body, is_sample ? others : fields_left(&body) / sizeof(uint64_t) - others - 1,
                sizeof(uint64_t));
    return fields_u64(&body);
}

/* The records that perf makes up, of what ran before it, have the id 0. */
const struct perf_event *perf_event_of(const struct perf_events *events,
                                       const struct perf_record *record) {
    if (!events->all.count)
        return NULL;
    uint64_t id = events->all.count > 1 ? id_in(events->all.items, record) : 0;
    return id ? perf_event_by_id(events, id) : events->all.items;
}

void perf_event_set_name(struct perf_events *events, struct perf_event *event, struct span name) {
    if (event && name.size)
        event->name = pool_add_text(&events->names, name);
}

struct span perf_event_name(struct perf_events *events, struct perf_event *event) {
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    if (event->name)
        return pool_span(event->name);
    struct buffer name = {0};
    uint32_t generic = (uint32_t)event->config; /* the high half is the type of core */
    if (event->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware))
        buffer_printf(&name, "%s%s", hardware[generic], event->modifiers);
    else if (event->type == PERF_TYPE_SOFTWARE && event->config < COUNT_OF(software))
        buffer_printf(&name, "%s%s", software[generic], event->modifiers);
    else
        buffer_printf(&name, "event-%" PRIu32 "-%#" PRIx64 "%s", event->type, event->config,
                      event->modifiers);
    perf_event_set_name(events, event, buffer_span(&name));
    buffer_free(&name);
    return pool_span(event->name);
}

bool perf_event_is_dummy(const struct perf_event *event) {
    return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;
}

void perf_events_free(struct perf_events *events) {
    VECTOR_FREE(&events->all);
    pool_free(&events->by_id);
    pool_free(&events->names);
}
