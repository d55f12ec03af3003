/* Decides what shares are shares of. docs/analyzing.md has the rule. */
#include "analysis/call_table.h"

static const char *const measure_names[MEASURES] = {"samples", "calls", "steps"};
const char *const measure_nouns[MEASURES] = {"sample", "call", "step"};

/* A backtrace or two in a log of steps or calls do not make it a profile. */
static enum measure usual_measure(const struct table_part *part) {
    enum measure traced = part->has[MEASURE_CALL_TIME] ? MEASURE_CALL_TIME : MEASURE_STEPS;
    bool is_sampled = part->period_ns || part->periods_differ || part->counted;
    if (!part->has[traced] || (part->has[MEASURE_SAMPLES] && is_sampled))
        return MEASURE_SAMPLES;
    return part->events[MEASURE_SAMPLES] > part->events[traced] ? MEASURE_SAMPLES : traced;
}

static void choose_usual(struct table_part *part, struct warnings *warnings) {
    part->measure = usual_measure(part);
    for (size_t other = 0; other < MEASURES; other++)
        if (other != part->measure && part->has[other])
            warn(warnings, "shares are of %s, and leave out %s; the value '%s' shows them",
                 measure_names[part->measure],
                 say_count(part->events[other], measure_nouns[other]).text, measure_names[other]);
    if (part->measure != MEASURE_SAMPLES)
        return;
    if (part->counted && !part->lacks_values)
        part->weighing = BY_VALUE;
    else if (part->periods_differ && !part->lacks_period)
        part->weighing = BY_TIME;
    else if (part->counted || part->periods_differ)
        warn(warnings, "only some samples have a %s, so each counts as one, whatever it stands for",
             part->counted ? "value" : "known period");
}

bool is_cpu_quantity(const char *name, const char *unit) {
    static const char *const clocks[] = {"cpu-clock", "task-clock", NULL};
    struct span event = span_of(name);
    span_split(event, ":", &event, NULL);
    return !strcmp(name, "cpu") || (unit && span_is_any(event, clocks));
}

static bool states_tell_cpu_time(const struct table_part *part) {
    return (part->has[MEASURE_SAMPLES] || part->omits_off_cpu) && !part->lacks_period &&
           !part->lacks_state;
}

static bool has_quantity(const struct table_part *part, const struct quantity *quantity) {
    return MEMO_COUNT(&quantity->sums, int64_t) > part->first_row;
}

/* Returns how many of them are the samples' own values. */
static size_t list_choices(const struct call_table *table, struct buffer *out) {
    const struct table_part *part = &table->part;
    struct pool names = {0};
    size_t values = 0;
    pool_add_text(&names, span_of(measure_names[MEASURE_SAMPLES]));
    if (part->has[MEASURE_SAMPLES] && !part->lacks_period)
        pool_add_text(&names, span_of("time"));
    if (states_tell_cpu_time(part))
        pool_add_text(&names, span_of("cpu"));
    for (size_t measure = 0; measure < MEASURES; measure++)
        if (part->has[measure])
            pool_add_text(&names, span_of(measure_names[measure]));
    for (size_t id = 1; id <= pool_count(&table->quantities); id++) {
        const struct quantity *quantity = pool_at(&table->quantities, id);
        if (has_quantity(part, quantity))
            values += pool_add_text(&names, pool_span(quantity->key.name)) != NULL;
    }
    for (size_t id = 1; id <= pool_count(&names); id++)
        buffer_printf(out, "%s%s", id > 1 ? ", " : "", (const char *)pool_at(&names, id));
    pool_free(&names);
    return values;
}

static bool choose_asked(struct table_part *part, struct span asked) {
    if (part->counted) {
        part->weighing = BY_VALUE;
        return true;
    }
    if (span_is(asked, "time") && part->has[MEASURE_SAMPLES] && !part->lacks_period) {
        part->weighing = BY_TIME;
        return true;
    }
    if (span_is(asked, "time"))
        asked = span_of(measure_names[MEASURE_CALL_TIME]);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        part->measure = measure;
        if (span_is(asked, measure_names[measure]) &&
            (part->has[measure] || measure == MEASURE_SAMPLES))
            return true;
    }
    return false;
}

static bool choose_cpu(struct table_part *part, const char *choices, tracemill_error *error) {
    part->is_cpu_time = true;
    part->weighing = part->counted ? BY_VALUE : BY_TIME;
    if (part->counted ? !part->lacks_values : states_tell_cpu_time(part))
        return true;
    const char *cause = part->counted ? "only some samples measure it"
                        : !part->has[MEASURE_SAMPLES] && !part->omits_off_cpu
                            ? "the trace has no samples"
                        : part->lacks_state ? "not all samples say whether their thread ran"
                                            : "not all samples say how long they stand for";
    return fail(error, TRACEMILL_USAGE,
                "time on a processor cannot be added up, since %s; choose from %s", cause, choices);
}

/* What the rows whose stacks read alike have below 0, and have yet to take off those above 0. */
struct debts {
    struct folded_labels labels;
    struct buffer text;
    struct pool stacks;
    struct memo by_stack;
};

static uint64_t *debt_of(struct debts *debts, const struct call_table *table, uint32_t row) {
    debts->text.size = 0;
    stack_table_add_folded(&table->stacks, row_stack(table, row), &debts->labels, &debts->text);
    return MEMO(&debts->by_stack, uint64_t,
                pool_add_text(&debts->stacks, buffer_span(&debts->text)));
}

/* They are netted by the coarsest grouping, so that all groupings have the same total. */
static void net_negatives(struct call_table *table, const struct table_part *part,
                          uint64_t *weights, struct warnings *warnings) {
    struct debts debts = {0};
    EACH_ROW (row, part) {
        uint64_t *debt = row_value(part->counted, row) < 0 ? debt_of(&debts, table, row) : NULL;
        if (debt)
            *debt = saturating_add(*debt, 0 - (uint64_t)row_value(part->counted, row));
    }
    for (uint32_t row = part->first_row; pool_count(&debts.stacks) && row < part->end_row; row++) {
        uint64_t *debt = weights[row] && !memory_has_failed() ? debt_of(&debts, table, row) : NULL;
        if (!debt)
            continue;
        uint64_t paid = MIN(*debt, weights[row]);
        weights[row] -= paid;
        *debt -= paid;
    }
    uint64_t unpaid = 0;
    for (size_t id = 1; id <= pool_count(&debts.stacks); id++)
        unpaid += MEMO_GET(&debts.by_stack, uint64_t, id) > 0;
    if (unpaid)
        warn(warnings, "shares leave out %s whose %s is below 0", say_count(unpaid, "stack").text,
             part->counted->key.name);
    folded_labels_free(&debts.labels);
    buffer_free(&debts.text);
    pool_free(&debts.stacks);
    memo_free(&debts.by_stack);
}

static void weigh_rows(struct call_table *table, struct table_part *part,
                       struct warnings *warnings) {
    if (!MEMO_AT(&table->amounts[AMOUNT_WEIGHT], uint64_t, part->end_row - 1))
        return;
    uint64_t *weights = (uint64_t *)(void *)table->amounts[AMOUNT_WEIGHT].values;
    EACH_ROW (row, part)
        weights[row] =
            part->weighing == BY_VALUE
                ? (uint64_t)MAX(row_value(part->counted, row), 0)
                : row_amount(table, row,
                             part->weighing == BY_TIME ? AMOUNT_SAMPLED_NS : part->measure);
    if (part->weighing == BY_VALUE)
        net_negatives(table, part, weights, warnings);
    part->total = 0;
    EACH_ROW (row, part) {
        weights[row] = MIN(weights[row], UNKNOWN - 1 - part->total);
        part->total += weights[row];
    }
}

bool part_weigh(struct call_table *table, struct warnings *warnings, tracemill_error *error) {
    struct table_part *part = &table->part;
    EACH_ROW (row, part) {
        part->events[MEASURE_SAMPLES] += row_amount(table, row, MEASURE_SAMPLES);
        part->events[MEASURE_CALL_TIME] += row_amount(table, row, AMOUNT_CALLS);
        part->events[MEASURE_STEPS] += row_amount(table, row, MEASURE_STEPS);
    }
    struct buffer choices = {0};
    size_t values = list_choices(table, &choices);
    if (!table->asked_value)
        choose_usual(part, warnings);
    bool is_chosen =
        table->asks_cpu
            ? choose_cpu(part, buffer_text(&choices), error)
            : !table->asked_value || choose_asked(part, span_of(table->asked_value)) ||
                  fail(error, TRACEMILL_USAGE, "the trace has no value called '%s'; choose from %s",
                       table->asked_value, buffer_text(&choices));
    if (!table->asked_value && part->weighing == BY_VALUE && values > 1)
        warn(warnings, "shares are by %s; the trace's values are %s", part->counted->key.name,
             buffer_text(&choices));
    buffer_free(&choices);
    if (is_chosen)
        weigh_rows(table, part, warnings);
    return is_chosen;
}

void part_weigh_samples(struct call_table *table, struct table_part *part) {
    part->measure = MEASURE_SAMPLES;
    weigh_rows(table, part, NULL);
}

const char *part_unit(const struct table_part *part) {
    if (part->weighing == BY_VALUE)
        return part->counted->key.unit ? part->counted->key.unit : part->counted->key.name;
    return part_weighs_time(part) ? "nanoseconds" : measure_names[part->measure];
}

const char *part_value(const struct table_part *part) {
    return part->weighing == BY_VALUE ? part->counted->key.name : part->is_cpu_time ? "cpu" : NULL;
}

void json_weights(struct json *json, const struct table_part *part, uint64_t total) {
    json_text(json, "unit", part_unit(part));
    json_text(json, "value", part_value(part));
    json_number(json, "total", total);
}

/* A source that has added its samples up, as pprof has, may say how many they were. */
static double stated_samples(const struct call_table *table, const struct table_part *part) {
    double samples = 0;
    for (size_t id = 1; id <= pool_count(&table->quantities); id++) {
        const struct quantity *quantity = pool_at(&table->quantities, id);
        if (strcmp(quantity->key.name, "samples") != 0)
            continue;
        EACH_ROW (row, part)
            samples += (double)row_value(quantity, row);
    }
    return samples;
}

/* Otherwise, Kish's effective sample size. */
double part_effective_samples(const struct call_table *table, const struct table_part *part) {
    double stated = stated_samples(table, part);
    if (stated > 0)
        return stated;
    double total = (double)part->total;
    double squares = part->weighing == BY_VALUE ? part->squared_values : part->squared_periods;
    return part->weighing == BY_COUNT || squares <= 0 ? total : total * total / squares;
}
