#include "readers/perf_data/header.h"

#include <inttypes.h>
#include <unistd.h>

enum { HEADER_BYTES = 104, SECTION_BYTES = 16, EVENT_TYPE_BYTES = 72, LARGEST_SECTION = 64 * MIB };

struct file {
    struct perf_description *description;
    int fd;
    uint64_t size;
};

struct section_place {
    uint64_t offset, size;
};

static struct section_place take_place(struct fields *fields) {
    uint64_t offset = fields_u64(fields);
    return (struct section_place){offset, fields_u64(fields)};
}

static bool holds(const struct file *file, struct section_place place) {
    return place.offset <= file->size && place.size <= file->size - place.offset;
}

/* The cursor has failed if the file lacks any of it. */
static struct fields load(const struct file *file, struct section_place place,
                          struct buffer *into) {
    into->size = 0;
    bool is_read =
        holds(file, place) && place.size <= LARGEST_SECTION &&
        buffer_reserve(into, (size_t)place.size + 1) &&
        pread(file->fd, into->data, (size_t)place.size, (off_t)place.offset) == (ssize_t)place.size;
    into->size = is_read ? (size_t)place.size : 0;
    struct fields fields = fields_over(buffer_span(into), file->description->facts.is_big_endian);
    fields.cursor.failed = !is_read;
    return fields;
}

static bool read_events(const struct file *file, struct section_place place, uint64_t entry_bytes) {
    struct perf_decoder *decoder = file->description->decoder;
    struct buffer entries = {0};
    struct buffer ids = {0};
    struct fields rest = load(file, place, &entries);
    uint64_t room = MIN(file->size, MAX_TASKS_AND_FILES * sizeof(uint64_t)); /* for all ids */
    bool is_sound = fields_left(&rest) && entry_bytes > SECTION_BYTES;
    while (is_sound && fields_left(&rest)) {
        struct fields attribute = fields_part(&rest, entry_bytes - SECTION_BYTES, 1);
        struct section_place of_ids = take_place(&rest);
        is_sound = !rest.cursor.failed && of_ids.size <= room &&
                   perf_events_add(&decoder->events, attribute, load(file, of_ids, &ids));
        room -= of_ids.size;
    }
    buffer_free(&entries);
    buffer_free(&ids);
    return is_sound;
}

static void read_event_types(const struct file *file, struct section_place place) {
    struct buffer types = {0};
    for (struct fields rest = load(file, place, &types); fields_left(&rest);)
        perf_take_event_type(&file->description->decoder->events,
                             fields_part(&rest, 1, EVENT_TYPE_BYTES));
    buffer_free(&types);
}

static bool has_feature(const uint64_t bits[FEATURES / 64], unsigned feature) {
    return bits[feature / 64] >> feature % 64 & 1;
}

/* They are in longs, whose size nothing states. But the features that all files have come first. */
static void take_feature_bits(struct fields *header, uint64_t bits[FEATURES / 64]) {
    for (size_t i = 0; i < FEATURES / 64; i++)
        bits[i] = fields_u64(header);
    bool has_short_longs = header->is_big_endian && !(uint32_t)bits[0];
    for (size_t i = 0; has_short_longs && i < FEATURES / 64; i++)
        bits[i] = bits[i] << 32 | bits[i] >> 32;
}

/* A table of their places follows the data. */
static void read_features(const struct file *file, const uint64_t bits[FEATURES / 64]) {
    struct perf_header_facts *facts = &file->description->facts;
    struct section_place entry = {facts->data.to, SECTION_BYTES};
    struct buffer bytes = {0};
    for (unsigned feature = 0; feature < FEATURES; feature++) {
        if (!has_feature(bits, feature))
            continue;
        struct fields fields = load(file, entry, &bytes);
        struct section_place place = take_place(&fields);
        if (fields.cursor.failed || !holds(file, place))
            facts->cut_feature = facts->cut_feature ? facts->cut_feature : file->size;
        else if (feature >= FEATURE_BUILD_IDS && feature <= FEATURE_EVENTS)
            perf_take_feature(file->description, feature, load(file, place, &bytes));
        entry.offset += SECTION_BYTES;
    }
    buffer_free(&bytes);
}

bool perf_read_header(struct perf_description *description, int fd, uint64_t file_size) {
    struct file file = {description, fd, file_size};
    struct perf_header_facts *facts = &description->facts;
    struct reader *reader = description->reader;
    struct buffer bytes = {0};
    uint64_t bits[FEATURES / 64];
    struct fields header = load(&file, (struct section_place){0, HEADER_BYTES}, &bytes);
    fields_part(&header, 2, sizeof(uint64_t));
    uint64_t entry_bytes = fields_u64(&header);
    struct section_place events = take_place(&header);
    struct section_place data = take_place(&header);
    struct section_place event_types = take_place(&header);
    take_feature_bits(&header, bits);
    buffer_free(&bytes);
    if (header.cursor.failed || !read_events(&file, events, entry_bytes))
        return memory_check(reader->error) &&
               fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: offset %" PRIu64 ": %s, and no record can be read without that",
                    reader->input->name, header.cursor.failed ? file_size : events.offset,
                    header.cursor.failed   ? "the file ends inside its header"
                    : holds(&file, events) ? "the list of its events is damaged"
                                           : "the file ends before the list of its events does");
    facts->data = (struct interval){
        data.offset, data.size ? MIN(saturating_add(data.offset, data.size), INT64_MAX) : UNKNOWN};
    facts->is_in_folder = has_feature(bits, FEATURE_FOLDER);
    if (data.size)
        read_features(&file, bits);
    read_event_types(&file, event_types);
    return true;
}
