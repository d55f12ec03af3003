#include "readers/pprof/text_values.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"

struct heap_amount {
    int64_t objects, bytes;
};

static bool take_mark(struct span *line, const char *mark) {
    span_take_blanks(line);
    return span_take(line, mark);
}

static bool take_count(struct span *line, int64_t *value) {
    uint64_t number = 0;
    span_take_blanks(line);
    if (!span_take_decimal(line, &number) || number > INT64_MAX)
        return false;
    *value = (int64_t)number;
    return true;
}

/* A difference of two profiles has numbers below 0. */
static bool take_signed(struct span *line, int64_t *value) {
    bool is_negative = take_mark(line, "-");
    if (!take_count(line, value))
        return false;
    *value = is_negative ? -*value : *value;
    return true;
}

static bool take_amount(struct span *line, struct heap_amount *amount) {
    return take_signed(line, &amount->objects) && take_mark(line, ":") &&
           take_signed(line, &amount->bytes);
}

/* "16: 1792 [44: 4928] @" */
static bool take_amounts(struct span *line, struct heap_amount *in_use,
                         struct heap_amount *allocated) {
    return take_amount(line, in_use) && take_mark(line, "[") && take_amount(line, allocated) &&
           take_mark(line, "]") && take_mark(line, "@");
}

static bool parse_heap_header(struct span line, struct text_header *header) {
    static const char *const of_growth[] = {"growth", "growthz", "fragmentation", "fragmentationz",
                                            NULL};
    static const char *const sampled[] = {"heap", "heap_v2", "heapz_v2", NULL};
    struct heap_amount in_use;
    struct heap_amount allocated;
    if (!take_amounts(&line, &in_use, &allocated))
        return false;
    struct span variant = span_trim(line);
    struct span period;
    if (span_split(variant, "/", &variant, &period) && !span_to_decimal(period, &header->period))
        return false;
    header->kind = PROFILE_OF_HEAP;
    header->total = (uint64_t)MAX(in_use.objects, 0);
    header->has_allocations = !span_is_any(variant, of_growth) &&
                              ((allocated.objects && allocated.objects != in_use.objects) ||
                               (allocated.bytes && allocated.bytes != in_use.bytes));
    if (span_is(variant, "heap")) /* Go states twice its period */
        header->period /= 2;
    if (span_is_any(variant, sampled))
        return true;
    header->period = 0;
    return span_is(variant, "heapprofile") || span_is_any(variant, of_growth);
}

bool text_header_parse(struct span line, struct text_header *header) {
    *header = (struct text_header){.kind = PROFILE_OF_CONTENTION};
    if (span_is(line, "--- mutex:") || span_is(line, "--- contention:") ||
        span_starts(line, "--- contentionz "))
        return true;
    struct span name = span_take_word(&line);
    if (!span_take(&line, "profile:") || name.size > LONGEST_PROFILE_NAME)
        return false;
    if (!take_mark(&line, "total "))
        return span_is(name, "heap") && parse_heap_header(line, header);
    header->kind = PROFILE_OF_COUNTS;
    memcpy(header->name, name.data, name.size);
    return header->name[0] && span_to_decimal(line, &header->total);
}

bool text_header_take_setting(struct text_header *header, struct span line) {
    struct span key;
    uint64_t value = 0;
    if (header->kind != PROFILE_OF_CONTENTION || !span_split(line, "=", &key, &line) ||
        !span_to_decimal(span_trim(line), &value))
        return false;
    key = span_trim(key);
    if (span_is(key, "cycles/second"))
        header->cycles_per_second = value;
    else if (span_is(key, "sampling period"))
        header->period = value;
    else
        return span_is(key, "ms since reset") || span_is(key, "discarded samples");
    return true;
}

void text_header_name_values(const struct text_header *header,
                             const char *words[2 * MOST_TEXT_VALUES + 1]) {
    typedef const char *word_row[2 * MOST_TEXT_VALUES + 1];
    static const word_row in_use = {"objects", "", "space", "bytes"};
    static const word_row with_allocations = {"alloc_objects", "", "alloc_space", "bytes",
                                              "inuse_objects", "", "inuse_space", "bytes"};
    const word_row counts = {header->name, ""};
    const word_row contention = {"contentions", "", "delay",
                                 header->cycles_per_second ? "nanoseconds" : "cycles"};
    const char *const *chosen = header->kind == PROFILE_OF_COUNTS       ? counts
                                : header->kind == PROFILE_OF_CONTENTION ? contention
                                : header->has_allocations               ? with_allocations
                                                                        : in_use;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        words[i] = chosen[i];
}

const char *text_header_record_form(const struct text_header *header) {
    static const char *const forms[] = {[PROFILE_OF_HEAP] = "OBJECTS: BYTES [OBJECTS: BYTES]",
                                        [PROFILE_OF_COUNTS] = "COUNT",
                                        [PROFILE_OF_CONTENTION] = "CYCLES COUNT"};
    return forms[header->kind];
}

static int64_t to_whole(double number) {
    const double limit = 0x1p63;
    return number >= limit ? INT64_MAX : number > -limit ? (int64_t)number : INT64_MIN;
}

/* Sampling is a Poisson process over bytes, so an object is seen with a chance by its size. */
static void unsample(struct heap_amount amount, uint64_t period, int64_t values[2]) {
    values[0] = amount.objects;
    values[1] = amount.bytes;
    if (period <= 1 || !amount.objects)
        return;
    double size = fabs((double)amount.bytes / (double)amount.objects);
    double chance = 1 - exp(-size / (double)period);
    double scale = chance > 0 ? 1 / chance : 0;
    values[0] = to_whole((double)amount.objects * scale);
    values[1] = to_whole((double)amount.bytes * scale);
}

static bool take_heap_values(struct span *line, const struct text_header *header,
                             struct text_values *values) {
    struct heap_amount in_use;
    struct heap_amount allocated;
    if (!take_amounts(line, &in_use, &allocated) || (in_use.bytes && !in_use.objects))
        return false;
    if (header->has_allocations)
        unsample(allocated, header->period, values->of);
    unsample(in_use, header->period, &values->of[header->has_allocations ? 2 : 0]);
    struct heap_amount sized = in_use.objects || !header->has_allocations ? in_use : allocated;
    values->object_bytes = sized.objects ? sized.bytes / sized.objects : 0;
    values->first_number = in_use.objects;
    return true;
}

static bool take_contention_values(struct span *line, const struct text_header *header,
                                   struct text_values *values) {
    int64_t cycles = 0;
    int64_t count = 0;
    if (!take_count(line, &cycles) || !take_count(line, &count) || !take_mark(line, "@"))
        return false;
    double period = (double)MAX(header->period, 1);
    double cycles_per_ns =
        header->cycles_per_second ? (double)header->cycles_per_second / NS_PER_SECOND : 1;
    values->of[0] = to_whole((double)count * period);
    values->of[1] = to_whole((double)cycles * period / cycles_per_ns);
    return true;
}

bool text_values_take(struct span *line, const struct text_header *header,
                      struct text_values *values) {
    *values = (struct text_values){0};
    if (header->kind == PROFILE_OF_HEAP)
        return take_heap_values(line, header, values);
    if (header->kind == PROFILE_OF_CONTENTION)
        return take_contention_values(line, header, values);
    bool is_whole = take_count(line, &values->first_number) && take_mark(line, "@");
    values->of[0] = values->first_number;
    return is_whole;
}
