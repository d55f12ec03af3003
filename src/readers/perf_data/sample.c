#include "readers/perf_data/sample.h"

enum { WORD = sizeof(uint64_t), BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

/* perf stamps its totals of time off the CPU so, to have them sorted last. */
#define OFF_CPU_TIME (UINT64_MAX << 32)

static size_t words_for(uint64_t bits) {
    return (size_t)__builtin_popcountll(bits);
}

static uint64_t known_time(uint64_t time_ns) {
    return time_ns && time_ns < OFF_CPU_TIME ? time_ns : UNKNOWN;
}

/* A lone counter has its times between its value and its id, so only a group's are of use. */
static void read_counts(struct perf_sample *sample, struct fields *body) {
    enum { TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };
    uint64_t format = sample->event->read_format;
    uint64_t count = format & PERF_FORMAT_GROUP ? fields_u64(body) : 1;
    fields_part(body, words_for(format & TIMES), WORD);
    struct fields counts =
        fields_part(body, count, WORD * (1 + words_for(format & (PERF_FORMAT_ID | FORMAT_LOST))));
    if (format & PERF_FORMAT_GROUP && format & PERF_FORMAT_ID)
        sample->counts = counts;
}

static void read_branches(struct perf_sample *sample, struct fields *body) {
    uint64_t type = sample->event->branch_type;
    uint64_t count = fields_u64(body);
    fields_part(body, words_for(type & BRANCH_HARDWARE_INDEX), WORD);
    sample->branches = fields_part(body, count, BRANCH_BYTES);
    fields_part(body, type & BRANCH_COUNTERS ? count : 0, WORD);
}

/* The BPF program of `perf record --off-cpu` writes the sample that it means as raw data. */
static bool read_off_cpu(struct perf_sample *sample, struct fields raw) {
    sample->pid = fields_id(&raw);
    sample->tid = fields_id(&raw);
    sample->period = fields_u64(&raw);
    sample->chain = fields_part(&raw, fields_u64(&raw), WORD);
    sample->ip = UNKNOWN;
    return !raw.cursor.failed;
}

static void read_fixed_fields(struct perf_sample *sample, struct fields *body) {
    uint64_t type = sample->event->sample_type;
    fields_part(body, words_for(type & PERF_SAMPLE_IDENTIFIER), WORD);
    sample->ip = type & PERF_SAMPLE_IP ? fields_u64(body) : UNKNOWN;
    sample->pid = type & PERF_SAMPLE_TID ? fields_id(body) : UNKNOWN;
    sample->tid = type & PERF_SAMPLE_TID ? fields_id(body) : UNKNOWN;
    sample->time_ns = type & PERF_SAMPLE_TIME ? known_time(fields_u64(body)) : UNKNOWN;
    fields_part(body, words_for(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)),
                WORD);
    sample->cpu = type & PERF_SAMPLE_CPU ? fields_id(body) : UNKNOWN;
    fields_part(body, words_for(type & PERF_SAMPLE_CPU), sizeof(uint32_t));
    sample->period = type & PERF_SAMPLE_PERIOD ? fields_u64(body) : MAX(sample->event->period, 1);
}

bool perf_sample_read(struct perf_sample *sample, const struct perf_event *event,
                      const struct perf_record *record) {
    struct fields body = record->body;
    struct fields none = fields_over(span_of(""), body.is_big_endian);
    uint64_t type = event->sample_type;
    *sample = (struct perf_sample){.event = event,
                                   .mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                                   .counts = none,
                                   .chain = none,
                                   .branches = none};
    read_fixed_fields(sample, &body);
    if (type & PERF_SAMPLE_READ)
        read_counts(sample, &body);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = fields_part(&body, fields_u64(&body), WORD);
    struct fields raw = type & PERF_SAMPLE_RAW ? fields_part(&body, fields_u32(&body), 1) : none;
    if (type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(sample, &body);
    if (type & PERF_SAMPLE_REGS_USER && (sample->register_abi = fields_u64(&body)))
        sample->registers = cursor_bytes(&body.cursor, words_for(event->register_mask) * WORD);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack = cursor_bytes(&body.cursor, fields_u64(&body));
    if (sample->stack.size) { /* not all of that room may be filled */
        uint64_t filled = fields_u64(&body);
        sample->stack.size = (size_t)MIN(sample->stack.size, filled);
    }
    bool is_off_cpu = fields_left(&raw) && span_is(pool_span(event->name), "offcpu-time");
    return !body.cursor.failed && (!is_off_cpu || read_off_cpu(sample, raw));
}

/* From one field of the sample_id that ends a record. */
static struct fields trailer_from(const struct perf_event *event, const struct perf_record *record,
                                  uint64_t field) {
    enum {
        AFTER_TIME =
            PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    };
    struct fields body = record->body;
    size_t size = WORD * words_for(event->sample_type & (field | PERF_SAMPLE_TIME | AFTER_TIME));
    bool has_it = event->has_sample_ids && event->sample_type & field && size <= fields_left(&body);
    fields_part(&body, fields_left(&body) - (has_it ? size : 0), 1);
    return body;
}

uint64_t perf_record_time(const struct perf_event *event, const struct perf_record *record) {
    enum { BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID };
    if (!event || !(event->sample_type & PERF_SAMPLE_TIME))
        return UNKNOWN;
    struct fields rest = record->body;
    if (record->type == PERF_RECORD_SAMPLE)
        fields_part(&rest, words_for(event->sample_type & BEFORE_TIME), WORD);
    else
        rest = trailer_from(event, record, PERF_SAMPLE_TIME);
    return known_time(fields_u64(&rest));
}

uint64_t perf_record_tid(const struct perf_event *event, const struct perf_record *record) {
    struct fields rest = trailer_from(event, record, PERF_SAMPLE_TID);
    fields_id(&rest);
    return fields_left(&rest) ? fields_id(&rest) : UNKNOWN;
}
