/* The features of a recording, and perf's own records, which say the same in the piped form. */
#include <stdio.h>
#include <sys/utsname.h>

#include "readers/perf_data/header.h"

static struct span take_string(struct fields *fields) {
    struct fields string = fields_part(fields, fields_u32(fields), 1);
    return fields_text(&string);
}

/* Before perf 5.11 a shorter one is padded with zeros, and its size is not stated. */
static void take_build_id(struct perf_decoder *decoder, const struct perf_record *record) {
    enum { MISC_HAS_SIZE = 1 << 15, ROOM = 20, SHORTEST = 8 };
    struct fields body = record->body;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    fields_id(&body);
    struct span id = cursor_bytes(&body.cursor, ROOM);
    size_t size = cursor_byte(&body.cursor);
    cursor_bytes(&body.cursor, 3);
    if (record->misc & MISC_HAS_SIZE)
        id = span_first(id, size);
    while (!(record->misc & MISC_HAS_SIZE) && id.size > SHORTEST &&
           !load_le32(id.data + id.size - 4))
        id.size -= 4;
    struct span path = fields_text(&body);
    if (mode == PERF_RECORD_MISC_KERNEL && span_starts(span_base_name(path), "vmlinux"))
        path = span_of(KERNEL_MODULE);
    if (!body.cursor.failed && mode < PERF_RECORD_MISC_GUEST_KERNEL)
        perf_decoder_add_build(decoder, path, id);
}

static void take_build_ids(struct perf_decoder *decoder, struct fields body) {
    struct perf_record record = {0};
    for (size_t size; (size = record_read_header(&record, body.cursor.rest, body.is_big_endian)) >=
                      RECORD_HEADER_BYTES;
         fields_part(&body, size, 1))
        take_build_id(decoder, &record);
}

/* A lone event may have no ids, and then its place in the list tells it. */
static void take_event_names(struct perf_events *events, struct fields body) {
    uint32_t count = fields_u32(&body);
    uint32_t attribute_bytes = fields_u32(&body);
    for (size_t i = 0; i < count && !body.cursor.failed; i++) {
        fields_part(&body, attribute_bytes, 1);
        uint32_t id_count = fields_u32(&body);
        struct span name = take_string(&body);
        struct fields ids = fields_part(&body, id_count, sizeof(uint64_t));
        struct perf_event *event = id_count ? perf_event_by_id(events, fields_u64(&ids)) : NULL;
        if (!event && count == events->all.count)
            event = &events->all.items[i];
        perf_event_set_name(events, event, name);
    }
}

void perf_take_feature(struct perf_description *description, uint64_t feature, struct fields body) {
    struct perf_decoder *decoder = description->decoder;
    struct recording_origin *origin = &decoder->code.files.origin;
    struct reader *reader = description->reader;
    struct fields text = body;
    struct span string = take_string(&text);
    struct utsname ours = {0};
    uname(&ours);
    if (feature == FEATURE_BUILD_IDS)
        take_build_ids(decoder, body);
    else if (feature == FEATURE_HOST)
        origin->host = span_is(string, ours.nodename) ? HOST_THIS : HOST_OTHER;
    else if (feature == FEATURE_RELEASE)
        origin->has_this_release = span_is(string, ours.release);
    else if (feature == FEATURE_VERSION)
        snprintf(reader->version, sizeof reader->version, "%.*s", SPAN_FORMAT(string));
    else if (feature == FEATURE_MACHINE)
        snprintf(decoder->machine, sizeof decoder->machine, "%.*s", SPAN_FORMAT(string));
    else if (feature == FEATURE_CPUS)
        description->facts.cpus = fields_u32(&body);
    else if (feature == FEATURE_EVENTS)
        take_event_names(&decoder->events, body);
}

/* It does not say the event's type. Only a tracepoint's name cannot be told without it. */
void perf_take_event_type(struct perf_events *events, struct fields type) {
    enum { MOST_SEARCHED = 4096 };
    uint64_t config = fields_u64(&type);
    for (size_t i = 0; i < MIN(events->all.count, MOST_SEARCHED); i++) {
        struct perf_event *event = &events->all.items[i];
        if (event->config == config && event->type == PERF_TYPE_TRACEPOINT && !event->name)
            perf_event_set_name(events, event, fields_text(&type));
    }
}

void perf_describe(struct perf_description *description, const struct perf_record *record) {
    enum { UPDATE_OF_NAME = 2 };
    struct perf_decoder *decoder = description->decoder;
    struct fields body = record->body;
    if (record->type == RECORD_ATTRIBUTE) {
        struct fields attribute = fields_part(&body, perf_attribute_size(body), 1);
        if (!perf_events_add(&decoder->events, attribute, body))
            perf_report(decoder, perf_finding(FINDING_CORRUPT, record),
                        "this description of an event is too short");
    } else if (record->type == RECORD_EVENT_TYPE) {
        perf_take_event_type(&decoder->events, body);
    } else if (record->type == RECORD_BUILD_ID) {
        take_build_id(decoder, record);
    } else if (record->type == RECORD_EVENT_UPDATE && fields_u64(&body) == UPDATE_OF_NAME) {
        struct perf_event *event = perf_event_by_id(&decoder->events, fields_u64(&body));
        perf_event_set_name(&decoder->events, event, fields_text(&body));
    } else if (record->type == RECORD_FEATURE) {
        uint64_t feature = fields_u64(&body);
        perf_take_feature(description, feature, body);
    } else if (record->type == RECORD_HARDWARE_TRACE) {
        reader_remark(description->reader, "hardware_trace",
                      "it holds a hardware trace, such as Intel PT, which is not decoded; "
                      "`perf inject --itrace` turns that into samples");
    }
}
