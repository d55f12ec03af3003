/* MEM and PRI: items with a length byte, under the latest stamp and mode. */
#include "base/cursor.h"
#include "base/text.h"
#include "readers/pi/counters.h"

enum { MODE_BYTES = 1, ID_BYTES = 4, STAMP_BYTES = 4, MEMORY_BYTES = 20, PRIORITY_BYTES = 6 };

enum {
    MEMORY_NAMES = 0xaa,
    MEMORY_CREATED = 0xda,
    MEMORY_CHANGED = 0xdb,
    MEMORY_DESTROYED = 0xdc,
    MEMORY_SNAPSHOT = 0xdd,
    PRIORITY_NAMES = 0xbb,
    PRIORITY_DATA = 0xee,
};

#define SYSTEM_ID 0xbabbeaaaU

/* Addresses are reused, so an id means its latest name. */
struct named_id {
    uint64_t id;
    const char *name;
};

static bool is_mode(const struct counter_streams *counters, uint8_t mode) {
    if (counters->kind == COUNTERS_PRIORITIES)
        return mode == PRIORITY_NAMES || mode == PRIORITY_DATA;
    return mode == MEMORY_NAMES || (mode >= MEMORY_CREATED && mode <= MEMORY_SNAPSHOT);
}

static bool take_name(struct counter_streams *counters, struct span item) {
    struct span text = span_first(item, item.size - ID_BYTES);
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] < ' ')
            return false;
    uint64_t id = load_le32(item.data + text.size);
    struct named_id *named = POOL_ENTRY(&counters->by_id, struct named_id, id);
    struct buffer name = {0};
    text_add_latin1(&name, text);
    if (named)
        named->name = pool_add_text(&counters->names, buffer_span(&name));
    buffer_free(&name);
    return true;
}

/* Threads and libraries give no counter: a stack's size is only what is reserved for it. */
static void take_memory(struct counter_streams *counters, struct stream *stream,
                        struct cursor data) {
    uint64_t id = cursor_little_endian(&data, ID_BYTES);
    int64_t words[3];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = (int64_t)cursor_little_endian(&data, sizeof(uint32_t));
    struct named_id *named = pool_find(&counters->by_id, &id, sizeof id);
    struct span name = pool_span(named ? named->name : NULL);
    bool is_destroyed = counters->mode == MEMORY_DESTROYED;
    if (id == SYSTEM_ID)
        counters_add(counters, stream, (struct detail){0}, "used memory", "bytes",
                     words[0] - words[2]);
    else if (span_take(&name, "C_"))
        counters_add(counters, stream,
                     (struct detail){.subject = tables_string(stream->reader->tables, name)},
                     "chunk", "bytes", is_destroyed ? 0 : words[2]);
    else if (!name.size)
        reader_remark(
            stream->reader, "nameless_memory",
            "the MEM stream has sizes of objects whose names it lacks; they are left out");
    if (named && is_destroyed)
        named->name = NULL;
}

static void take_priority(struct counter_streams *counters, struct stream *stream,
                          struct cursor data) {
    struct tables *tables = stream->reader->tables;
    struct thread thread = {.pid = UNKNOWN, .tid = cursor_little_endian(&data, ID_BYTES)};
    const struct named_id *named = pool_find(&counters->by_id, &thread.tid, sizeof thread.tid);
    struct span name = pool_span(named ? named->name : NULL);
    struct span process = span_of("");
    span_split(name, "::", &process, NULL);
    span_split(process, "[", &process, NULL);
    span_split_last(name, "::", NULL, &name);
    thread.process = tables_string(tables, process);
    thread.name = tables_string(tables, name);
    counters_add(counters, stream, (struct detail){.thread = tables_thread(tables, &thread)},
                 "priority", "", cursor_byte(&data));
}

/* False if it does not fit the mode, as when a mode was lost. */
static bool take_name_or_data(struct counter_streams *counters, struct stream *stream,
                              struct span item) {
    if (counters->mode == MEMORY_NAMES || counters->mode == PRIORITY_NAMES)
        return take_name(counters, item);
    bool is_memory = counters->kind == COUNTERS_MEMORY;
    if (!counters->mode || item.size != (is_memory ? MEMORY_BYTES : PRIORITY_BYTES))
        return false;
    (is_memory ? take_memory : take_priority)(counters, stream, cursor_over(item));
    return true;
}

void counters_take_item(struct counter_streams *counters, struct stream *stream) {
    struct span item;
    if (!stream_string(input_peek(stream->input, UINT8_MAX + 1), &item)) {
        counters_report(counters, stream, FINDING_TRUNCATED, true, "it ends inside an item");
        return;
    }
    if (item.size == MODE_BYTES && is_mode(counters, (uint8_t)item.data[0]))
        counters->mode = (uint8_t)item.data[0];
    else if (item.size == STAMP_BYTES && load_le32(item.data) >= counters->tick)
        counters->tick = load_le32(item.data);
    else if (item.size && item.size <= STAMP_BYTES)
        counters_report(counters, stream, FINDING_CORRUPT, true,
                        "expected a mode, or a stamp no earlier than the last");
    else if (item.size && !take_name_or_data(counters, stream, item))
        counters_report(counters, stream, FINDING_CORRUPT, false, "an item does not fit its mode");
    input_consume(stream->input, item.size + 1);
}
