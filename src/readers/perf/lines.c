#include "readers/perf/lines.h"

#include <endian.h>

enum { KERNEL_NAME_BYTES = 15, LONGEST_NAME = 128, PERIOD_COLUMNS = 11, MOST_DIGITS = 16 };

static bool take_id(struct span *text, uint64_t *id) {
    *id = UNKNOWN;
    return span_take(text, "-1") || span_take_decimal(text, id);
}

bool perf_take_ids(struct span *text, const char *separator, uint64_t *pid, uint64_t *tid) {
    return take_id(text, pid) && span_take(text, separator) && take_id(text, tid);
}

/* Each of these takes one whole word and the blanks after it, or nothing. */
static bool end_word(struct span *text, struct span rest) {
    if (rest.size && !span_take_blanks(&rest))
        return false;
    *text = rest;
    return true;
}

static bool take_thread(struct span *text, struct perf_header *header) {
    struct span rest = *text;
    uint64_t pid = UNKNOWN;
    uint64_t tid = UNKNOWN;
    if (!perf_take_ids(&rest, "/", &pid, &tid)) {
        rest = *text;
        pid = UNKNOWN;
        if (!take_id(&rest, &tid))
            return false;
    }
    if (!end_word(text, rest))
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

static bool take_cpu(struct span *text, uint64_t *cpu) {
    struct span rest = *text;
    uint64_t number = 0;
    bool is_cpu =
        span_take(&rest, "[") &&
        (span_take(&rest, "-01") ? (number = UNKNOWN) : span_take_decimal(&rest, &number)) &&
        span_take(&rest, "]") && end_word(text, rest);
    *cpu = is_cpu ? number : UNKNOWN;
    return is_cpu;
}

/* `-F +misc` puts a few letters before it. */
static bool take_time(struct span *text, uint64_t *time_ns) {
    struct span rest = *text;
    uint64_t value = 0;
    while (rest.size && !is_digit(rest.data[0]) && strchr("KUHGgMESp", rest.data[0]))
        rest = span_after(rest, 1);
    if (rest.size < text->size && !span_take_blanks(&rest))
        return false;
    struct span start = rest;
    bool is_time = span_take_billionths(&rest, &value) &&
                   span_contains(span_first(start, start.size - rest.size), ".") &&
                   span_take(&rest, ":") && end_word(text, rest);
    *time_ns = is_time ? value : UNKNOWN;
    return is_time;
}

static void take_period_and_event(struct span *text, struct perf_header *header) {
    struct span rest = *text;
    uint64_t period = 0;
    bool has_period =
        span_take_decimal(&rest, &period) && period <= INT64_MAX && end_word(&rest, rest);
    rest = has_period ? rest : *text;
    struct span after_period = rest;
    struct span event = span_take_word(&rest);
    struct perf_frame frame;
    if (!span_starts(event, "PERF_RECORD_") && !span_ends(event, "::") &&
        span_take_suffix(&event, ":") && event.size) {
        header->event = event;
        *text = rest;
    } else if (has_period && (!after_period.size || perf_parse_frame(after_period, &frame))) {
        *text = after_period;
    } else {
        return; /* the number is a frame's address */
    }
    header->period = has_period ? period : UNKNOWN;
}

/* From the word after the thread's name. Returns how sure it is: 2 with a CPU or a time, or 0. */
static unsigned parse_fields(struct span line, size_t start, struct perf_header *header) {
    header->name = span_trim(span_first(line, start));
    header->pid = header->tid = header->period = UNKNOWN;
    header->event = span_of("");
    struct span text = span_after(line, start);
    bool has_thread = take_thread(&text, header);
    const char *after_thread = text.data;
    bool has_cpu = take_cpu(&text, &header->cpu);
    bool has_time = take_time(&text, &header->time_ns);
    if (!has_thread && !has_time)
        return 0;
    take_period_and_event(&text, header);
    header->rest = text;
    if (has_time || has_cpu)
        return 2;
    /* A period is padded, so a number that is not must be the thread's, after one in its name. */
    while (after_thread > line.data && is_blank(after_thread[-1]))
        after_thread--;
    bool is_padded =
        header->period == UNKNOWN || header->event.data - after_thread > PERIOD_COLUMNS;
    return (header->event.size && is_padded) || span_starts(text, "PERF_RECORD_");
}

/* As "web_1  | nginx" is. A thread's own name may have a bar too, as "io | net" has. */
static bool is_behind_prefix(struct span name) {
    return span_contains(name, "| ") &&
           (name.size > KERNEL_NAME_BYTES || span_contains(name, "  ") || span_starts(name, "|"));
}

/* A name may have blanks and numbers in it, so each word is tried as the first field. */
bool perf_parse_header(struct span line, struct perf_header *header) {
    unsigned best = 0;
    span_take_blanks(&line);
    if (span_starts(line, ">") || span_starts(line, "#"))
        return false;
    for (size_t start = 0; start < MIN(line.size, LONGEST_NAME) && best < 2; start++) {
        struct perf_header candidate;
        char first = line.data[start];
        if ((start && !is_blank(line.data[start - 1])) ||
            !(is_digit(first) || first == '-' || first == '['))
            continue;
        unsigned sureness = parse_fields(line, start, best ? &candidate : header);
        if (best && sureness > best)
            *header = candidate;
        best = MAX(best, sureness);
    }
    return best && !is_behind_prefix(header->name);
}

bool perf_header_is_telling(const struct perf_header *header) {
    static const char *const events[] = {"cycles",       "cpu-cycles",  "cpu-clock", "task-clock",
                                         "instructions", "page-faults", "cache-",    "branch-",
                                         "cpu/",         "cpu_core/",   "cpu_atom/", NULL};
    struct span name = header->name;
    if (name.size > KERNEL_NAME_BYTES || span_contains(name, ": ") || span_starts(name, "["))
        return false;
    bool has_fields = header->tid != UNKNOWN && header->time_ns != UNKNOWN;
    return span_starts(header->rest, "PERF_RECORD_") || span_starts_any(header->event, events) ||
           (has_fields && (header->period != UNKNOWN || header->cpu != UNKNOWN) &&
            header->event.size) ||
           (has_fields && header->cpu != UNKNOWN && !header->rest.size);
}

static struct span without_offset(struct span name) {
    struct span before;
    struct span offset;
    uint64_t unused = 0;
    return span_split_last(name, "+", &before, &offset) && span_to_address(offset, &unused) ? before
                                                                                            : name;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The high bit of each byte that lies between two ASCII characters. */
static inline uint64_t bytes_between(uint64_t word, unsigned first, unsigned last) {
    uint64_t low = word & EACH_BYTE(0x7f);
    return (low + EACH_BYTE(0x80 - first)) & ~(low + EACH_BYTE(0x7f - last)) & ~word &
           EACH_BYTE(0x80);
}

/* Eight columns at once: blanks, and then hex digits. `digits` has the high bit of each digit. */
static inline bool read_columns(const char *text, uint64_t *number, uint64_t *digits) {
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    word = be64toh(word);
    *digits = bytes_between(word, '0', '9') | bytes_between(word, 'a', 'f');
    uint64_t in_digits = (*digits >> 7) * 0xff;
    uint64_t nibbles = (word & EACH_BYTE(0x0f)) + 9 * (word >> 6 & EACH_BYTE(1));
    nibbles = (nibbles | nibbles >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    nibbles = (nibbles | nibbles >> 8) & UINT64_C(0x0000ffff0000ffff);
    *number = *number << 32 | (uint32_t)(nibbles | nibbles >> 16);
    return !(((word ^ EACH_BYTE(' ')) & ~in_digits) | (in_digits & (in_digits + 1)));
}

/* perf's own layout: a tab, 16 columns and a blank. No branches: its digits cannot be predicted. */
static bool take_padded_place(struct span *line, uint64_t *place) {
    if (line->size < MOST_DIGITS + 3 || line->data[0] != '\t' ||
        line->data[MOST_DIGITS + 1] != ' ' || is_blank(line->data[MOST_DIGITS + 2]))
        return false;
    uint64_t number = 0;
    uint64_t high = 0;
    uint64_t low = 0;
    if (!read_columns(line->data + 1, &number, &high) ||
        !read_columns(line->data + 1 + sizeof high, &number, &low) || !low ||
        (high && low != EACH_BYTE(0x80)))
        return false;
    *place = number;
    *line = span_after(*line, MOST_DIGITS + 2);
    return true;
}

static bool take_place(struct span *line, uint64_t *place) {
    if (take_padded_place(line, place))
        return true;
    struct span rest = *line;
    span_take_blanks(&rest);
    size_t size = rest.size;
    return span_take_hex(&rest, place) && size - rest.size <= MOST_DIGITS && end_word(line, rest);
}

bool perf_parse_frame(struct span line, struct perf_frame *frame) {
    *frame = (struct perf_frame){0};
    if (!take_place(&line, &frame->place))
        return false;
    perf_parse_symbol(line, frame);
    return true;
}

bool perf_split_frame(struct span line, struct perf_frame_line *frame) {
    if (!take_place(&line, &frame->place))
        return false;
    struct span name;
    struct span module;
    uint64_t offset = 0;
    bool has_offset = span_split_last(line, "+0x", &name, &module) && name.size &&
                      span_take_hex(&module, &offset) &&
                      (span_starts(module, " (/") || span_starts(module, " (["));
    frame->symbol = line;
    frame->key = has_offset ? line_key_of(name, module) : line_key_of(span_of(""), line);
    return true;
}

void perf_parse_symbol(struct span line, struct perf_frame *frame) {
    frame->has_module = span_take_last_group(&line, &frame->module);
    frame->is_inlined = span_is(frame->module, "inlined");
    frame->module = without_offset(frame->module); /* from `-F +dsoff` */
    span_take_suffix(&frame->module, " (deleted)");
    if (frame->is_inlined || span_is(frame->module, "[unknown]") ||
        span_is(frame->module, "unknown"))
        frame->module.size = 0;
    line = without_offset(line);
    frame->function = span_is(line, "[unknown]") ? span_of("") : line;
}

static bool take_number(struct span *text, uint64_t *number) {
    return span_take_address(text, number) || span_take_decimal(text, number);
}

bool perf_parse_mapping(struct span text, struct perf_mapping *mapping) {
    *mapping = (struct perf_mapping){0};
    uint64_t tid = 0;
    struct span identity;
    span_take_blanks(&text);
    if (!perf_take_ids(&text, "/", &mapping->pid, &tid) || !span_take(&text, ": [") ||
        !take_number(&text, &mapping->address) || !span_take(&text, "(") ||
        !take_number(&text, &mapping->size) || !span_take(&text, ") @ ") ||
        !take_number(&text, &mapping->offset) || !span_split(text, "]: ", &identity, &text))
        return false;
    if (span_take(&identity, " <") && span_take_suffix(&identity, ">"))
        mapping->build_id = identity;
    bool is_executable = span_contains(span_take_word(&text), "x");
    mapping->path = text;
    span_take_suffix(&mapping->path, " (deleted)");
    if (span_starts(text, "[") &&
        span_split(text, "]", &identity, NULL)) /* "[kernel.kallsyms]_text" */
        mapping->path.size = identity.size + 1;
    mapping->is_code = (is_executable || mapping->pid == UNKNOWN) && !span_starts(text, "//anon");
    return text.size && mapping->address <= UINT64_MAX - mapping->size;
}
