#include "live/gdb/registers.h"

#include <endian.h>
#include <inttypes.h>

enum { LANE_BYTES = sizeof(uint64_t) };

/* The member under which GDB shows a vector as 64-bit integers. */
static const char *lanes_of(const char *name) {
    static const char *const views[][2] = {
        {"xmm", "v2_int64"}, {"ymm", "v4_int64"}, {"zmm", "v8_int64"}, {"q", "u64"}, {"v", "d.u"}};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (span_starts(span_of(name), views[i][0]))
            return views[i][1];
    return NULL;
}

static void set_lane(struct register_value *value, size_t lane, uint64_t number) {
    number = htole64(number);
    memcpy(value->bytes + lane * LANE_BYTES, &number, LANE_BYTES);
}

static uint64_t get_lane(const struct register_value *value, size_t lane) {
    uint64_t number = 0;
    memcpy(&number, value->bytes + lane * LANE_BYTES, LANE_BYTES);
    return le64toh(number);
}

static bool read_scalar(struct target *target, uint64_t thread, const char *name, uint64_t *number,
                        bool *is_float) {
    struct span text = target_console(target, thread, "info registers %s", name);
    span_take_word(&text);
    *is_float = span_split(text, "(raw ", NULL, &text);
    return span_take_address(&text, number);
}

static bool read_lane(struct target *target, uint64_t thread, const char *name, size_t lane,
                      uint64_t *number) {
    return lanes_of(name) &&
           span_to_decimal(target_evaluate(target, thread, 0, "(unsigned long long)$%s.%s[%zu]",
                                           name, lanes_of(name), lane),
                           number);
}

struct register_value register_read(struct target *target, uint64_t thread, const char *name) {
    struct register_value value = {0};
    uint64_t size = 0;
    if (!is_plain(span_of(name), "_") ||
        !span_to_decimal(target_evaluate(target, thread, 0, "sizeof($%s)", name), &size) ||
        size > WIDEST_REGISTER)
        return value;
    for (size_t lane = 0; lane * LANE_BYTES < size; lane++) {
        uint64_t number = 0;
        bool is_float = false;
        if (size > LANE_BYTES ? !read_lane(target, thread, name, lane, &number)
                              : !read_scalar(target, thread, name, &number, &is_float))
            return value;
        set_lane(&value, lane, number);
    }
    value.size = (size_t)size;
    return value;
}

/* An assignment would convert the number, so a float is written by its place in GDB's list. */
static void write_float(struct target *target, uint64_t thread, const char *name, uint64_t bits) {
    gdb_send(&target->gdb, "-data-list-register-names --thread %" PRIu64, thread);
    const struct mi_value *names =
        mi_find(target_answer(target, target->gdb.sent), "register-names");
    const struct mi_value *each = mi_next(names, NULL);
    size_t place = 0;
    for (; each && !span_is(each->text, name); each = mi_next(names, each))
        place++;
    if (!each)
        return;
    gdb_send(&target->gdb, "-data-write-register-values --thread %" PRIu64 " x %zu 0x%" PRIx64,
             thread, place, bits);
    target_console(target, thread, "flushregs");
}

void register_write(struct target *target, uint64_t thread, const char *name,
                    const struct register_value *value) {
    uint64_t old = 0;
    bool is_float = false;
    if (value->size > LANE_BYTES) {
        for (size_t lane = 0; lane * LANE_BYTES < value->size; lane++)
            target_evaluate(target, thread, 0, "$%s.%s[%zu] = 0x%" PRIx64, name, lanes_of(name),
                            lane, get_lane(value, lane));
    } else if (read_scalar(target, thread, name, &old, &is_float) && is_float) {
        write_float(target, thread, name, get_lane(value, 0));
    } else {
        target_evaluate(target, thread, 0, "$%s = 0x%" PRIx64, name, get_lane(value, 0));
    }
}
