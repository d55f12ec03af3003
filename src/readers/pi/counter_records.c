/* BUP and PWR: records of one size, which end in the kernel's clock. */
#include <stdio.h>

#include "base/cursor.h"
#include "readers/pi/counters.h"

enum {
    KEY_BYTES = 8,
    POWER_BYTES = 12,
    LIT_POWER_BYTES = 13,
    CLOCK_BYTES = 4,
    RECORDS_TO_SEE = 16
};
enum { LAST_KEY = 65535, TOUCH_DOWN = 69999, TOUCH_UP = 70000, LAST_BACKLIGHT = 3 };

/* How many records in a row have times that rise gently, and a current whose top is only its sign.
 */
static size_t count_plausible(struct span bytes, size_t record_bytes) {
    enum { CURRENT_TOP = 7, LONGEST_PAUSE_MS = 60000 };
    size_t count = 0;
    for (uint32_t last = 0; bytes.size >= record_bytes;
         bytes = span_after(bytes, record_bytes), count++) {
        uint32_t tick = load_le32(bytes.data + record_bytes - CLOCK_BYTES);
        uint8_t top = (uint8_t)bytes.data[CURRENT_TOP];
        if ((count && tick - last > LONGEST_PAUSE_MS) || (top && top != UINT8_MAX))
            break;
        last = tick;
    }
    return count;
}

/* A writer of 1.57 could be built to write the longer record. */
void counters_start_records(struct counter_streams *counters, struct stream *stream,
                            bool has_backlight) {
    struct span head = input_peek(stream->input, RECORDS_TO_SEE * LIT_POWER_BYTES);
    size_t plain = count_plausible(head, POWER_BYTES);
    size_t lit = count_plausible(head, LIT_POWER_BYTES);
    has_backlight |= lit > plain || (lit == plain && lit * LIT_POWER_BYTES == head.size);
    counters->record_bytes = counters->kind == COUNTERS_KEYS ? KEY_BYTES
                             : has_backlight                 ? LIT_POWER_BYTES
                                                             : POWER_BYTES;
}

static bool take_key(struct counter_streams *counters, struct stream *stream,
                     struct cursor record) {
    struct tables *tables = stream->reader->tables;
    uint64_t code = cursor_little_endian(&record, sizeof(uint32_t));
    bool is_touch = code == TOUCH_DOWN || code == TOUCH_UP;
    uint64_t key = code > TOUCH_UP ? code - TOUCH_UP : code;
    if (!is_touch && key > LAST_KEY)
        return false;
    const char *name = is_touch ? (code == TOUCH_DOWN ? "touch down" : "touch up")
                                : (key == code ? "key down" : "key up");
    char digits[8];
    snprintf(digits, sizeof digits, "%u", (unsigned)(uint16_t)key);
    const char *argument = tables_value(tables, span_of(digits));
    struct detail mark = {.type = TRACEMILL_MARK,
                          .call.arguments =
                              is_touch || !argument ? NULL : tables_list(tables, &argument, 1)};
    mark.stack = tables_push(
        tables, &(struct frame){.function = tables_string(tables, span_of(name))}, NULL);
    batch_add(stream->reader->batch, &mark, counters->tick * NS_PER_MS);
    return true;
}

/* The device keeps the current in 16 bits, and the analyzer reads 32. */
static bool take_power(struct counter_streams *counters, struct stream *stream,
                       struct cursor record) {
    cursor_bytes(&record, sizeof(uint16_t)); /* the battery's nominal capacity */
    uint64_t voltage = cursor_little_endian(&record, sizeof(uint16_t));
    uint64_t bits = cursor_little_endian(&record, sizeof(uint32_t));
    int64_t current = bits <= UINT16_MAX ? (int16_t)bits : (int32_t)bits;
    uint8_t backlight = counters->record_bytes == LIT_POWER_BYTES ? cursor_byte(&record) : 0;
    if (current < -UINT16_MAX || current > UINT16_MAX || backlight > LAST_BACKLIGHT)
        return false;
    counters_add(counters, stream, (struct detail){0}, "voltage", "mV", (int64_t)voltage);
    counters_add(counters, stream, (struct detail){0}, "current", "mA", current);
    if (counters->record_bytes == LIT_POWER_BYTES)
        counters_add(counters, stream, (struct detail){0}, "backlight", "", backlight);
    return true;
}

void counters_take_record(struct counter_streams *counters, struct stream *stream) {
    struct span record = input_peek(stream->input, counters->record_bytes);
    if (record.size < counters->record_bytes) {
        counters_report(counters, stream, FINDING_TRUNCATED, true, "it ends inside a record");
        return;
    }
    uint64_t last_tick = counters->tick;
    counters->tick = load_le32(record.data + record.size - CLOCK_BYTES);
    if (!(counters->kind == COUNTERS_KEYS ? take_key : take_power)(counters, stream,
                                                                   cursor_over(record))) {
        counters->tick = last_tick;
        counters_report(counters, stream, FINDING_CORRUPT, false,
                        "a record holds no possible value");
    } else if (counters->tick < last_tick) {
        counters_report(counters, stream, FINDING_BACKWARDS, false,
                        "a record is earlier than the one before");
    }
    input_consume(stream->input, record.size);
}
