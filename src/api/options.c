/* The public API for saying what a trace is made of, and which part of it is wanted. */
#include <stddef.h>
#include <strings.h>

#include "api/handles.h"

enum option_kind { OPTION_SWITCH, OPTION_TEXT, OPTION_LIST, OPTION_TIME, OPTION_CPU, OPTION_RATE };

#define OPTION(name, kind, member)                                                                 \
    { name, kind, offsetof(tracemill_trace, member) }

static const struct option {
    const char *name;
    enum option_kind kind;
    size_t member;
} options[] = {
    OPTION("from", OPTION_TEXT, options.format),
    OPTION("guess-callers", OPTION_SWITCH, options.guess_callers),
    OPTION("clock", OPTION_RATE, options.clock_hz),
    OPTION("thread", OPTION_LIST, options.filter.threads),
    OPTION("cpu", OPTION_CPU, options.filter),
    OPTION("since", OPTION_TIME, options.filter.since),
    OPTION("until", OPTION_TIME, options.filter.until),
    OPTION("function", OPTION_TEXT, options.filter.function),
    OPTION("exclude", OPTION_LIST, options.filter.excluded),
    OPTION("crashed", OPTION_SWITCH, options.filter.crashed),
    OPTION("no-idle", OPTION_SWITCH, options.filter.no_idle),
    OPTION("idle", OPTION_LIST, options.filter.idle_rules.idle),
    OPTION("busy", OPTION_LIST, options.filter.idle_rules.busy),
    OPTION("threads", OPTION_SWITCH, options.filter.thread_roots),
    OPTION("value", OPTION_TEXT, value),
    OPTION("findings", OPTION_SWITCH, with_findings),
    OPTION("offsets", OPTION_SWITCH, by_offsets),
};

static bool set_cpu(struct filter_options *filter, struct span value) {
    uint64_t cpu = 0;
    if (!span_to_decimal(value, &cpu) || cpu > INT32_MAX)
        return false;
    filter->has_cpu = true;
    filter->cpu = cpu;
    return true;
}

static bool set_time(struct time_bound *bound, struct span value) {
    struct time_bound read = {.given = true, .relative = span_take(&value, "+")};
    if (!time_from_text(value, &read.ns))
        return false;
    *bound = read;
    return true;
}

/* Takes a unit from the end, in any case, and returns its power of ten. */
static int take_hertz(struct span *value) {
    static const char *const units[] = {"Hz", "kHz", "MHz", "GHz"};
    for (size_t i = COUNT_OF(units); i--;) {
        size_t size = strlen(units[i]);
        if (value->size > size && !strncasecmp(value->data + value->size - size, units[i], size)) {
            *value = span_trim(span_first(*value, value->size - size));
            return 3 * (int)i;
        }
    }
    return 0;
}

/* "72000000", "72e6" or "32.768kHz". strtod() would go by the caller's locale. */
static bool set_rate(double *hz, struct span value) {
    enum { LARGEST_EXPONENT = 12, PARTS_OF_A_HERTZ = 1000000 };
    int unit = take_hertz(&value);
    uint64_t exponent = 0;
    uint64_t parts = 0;
    struct span digits;
    if (span_split(value, "e", &value, &digits) || span_split(value, "E", &value, &digits)) {
        span_take(&digits, "+");
        if (!span_to_decimal(digits, &exponent) || exponent > LARGEST_EXPONENT)
            return false;
    }
    if (!time_from_digits(value, PARTS_OF_A_HERTZ, unit + (int)exponent, &parts) || !parts)
        return false;
    *hz = (double)parts / PARTS_OF_A_HERTZ;
    return true;
}

/* A value that is refused changes nothing. */
static bool set_member(tracemill_trace *trace, const struct option *option, struct span value) {
    void *member = (char *)trace + option->member;
    if ((option->kind == OPTION_SWITCH) != !value.size)
        return false;
    switch (option->kind) {
    case OPTION_SWITCH:
        *(bool *)member = true;
        return true;
    case OPTION_TEXT:
        *(const char **)member = arena_copy(&trace->texts, value);
        return true;
    case OPTION_LIST:
        VECTOR_PUSH((word_list *)member, arena_copy(&trace->texts, value));
        return true;
    case OPTION_CPU:
        return set_cpu(member, value);
    case OPTION_RATE:
        return set_rate(member, value);
    default:
        return set_time(member, value);
    }
}

static bool is_unopened(const tracemill_trace *trace, tracemill_error *error) {
    return !trace->trace ||
           fail(error, TRACEMILL_USAGE, "the trace is open; inputs and options come before that");
}

static bool set(tracemill_trace *trace, const char *name, const char *value,
                tracemill_error *error) {
    static const char *const expected[] = {
        [OPTION_SWITCH] = "no value",    [OPTION_TEXT] = "a value",
        [OPTION_LIST] = "a value",       [OPTION_TIME] = "a time, such as 2.5, 200ms or +1s",
        [OPTION_CPU] = "a whole number", [OPTION_RATE] = "a rate, such as 72MHz or 32768"};
    for (const struct option *option = options; option < options + COUNT_OF(options); option++)
        if (!strcmp(option->name, name))
            return set_member(trace, option, span_of(value)) ||
                   fail(error, TRACEMILL_USAGE, "%s needs %s, not '%s'", name,
                        expected[option->kind], value ? value : "");
    return fail(error, TRACEMILL_USAGE, "no option is called '%s'", name);
}

bool tracemill_set(tracemill_trace *trace, const char *option, const char *value,
                   tracemill_error *error) {
    struct memory_account *outer = memory_charge(&trace->account);
    bool is_set =
        is_unopened(trace, error) && set(trace, option, value, error) && memory_check(error);
    memory_charge(outer);
    return is_set;
}

bool tracemill_add_input(tracemill_trace *trace, const char *path, tracemill_error *error) {
    struct memory_account *outer = memory_charge(&trace->account);
    bool is_added = is_unopened(trace, error) && file_list_add(&trace->files, path, NULL, error);
    memory_charge(outer);
    return is_added;
}
