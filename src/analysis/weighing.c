/* Decides what a profile's shares are shares of. docs/analyzing.md has the rule. */
#include "analysis/profile.h"

static const char *const measure_names[MEASURES] = {"samples", "calls", "steps"};
const char *const measure_nouns[MEASURES] = {"sample", "call", "step"};

/* A backtrace or two in a log of steps or calls do not make it a profile. */
static enum measure usual_measure(const struct profile *profile) {
    enum measure traced = profile->has[MEASURE_CALL_TIME] ? MEASURE_CALL_TIME : MEASURE_STEPS;
    bool is_sampled = profile->period_ns || profile->periods_differ || profile->counted;
    if (!profile->has[traced] || (profile->has[MEASURE_SAMPLES] && is_sampled))
        return MEASURE_SAMPLES;
    return profile->events[MEASURE_SAMPLES] > profile->events[traced] ? MEASURE_SAMPLES : traced;
}

static void choose_usual(struct profile *profile, struct warnings *warnings) {
    profile->measure = usual_measure(profile);
    for (size_t other = 0; other < MEASURES; other++)
        if (other != profile->measure && profile->has[other])
            warn(warnings, "shares are of %s, and leave out %s; the value '%s' shows them",
                 measure_names[profile->measure],
                 say_count(profile->events[other], measure_nouns[other]).text,
                 measure_names[other]);
    if (profile->measure != MEASURE_SAMPLES)
        return;
    if (profile->counted && !profile->lacks_values)
        profile->weighing = BY_VALUE;
    else if (profile->periods_differ && !profile->lacks_period)
        profile->weighing = BY_TIME;
    else if (profile->counted || profile->periods_differ)
        warn(warnings, "only some samples have a %s, so each counts as one, whatever it stands for",
             profile->counted ? "value" : "known period");
}

static void list_choices(const struct profile *profile, struct buffer *out) {
    buffer_add_text(out, measure_names[MEASURE_SAMPLES]);
    if (profile->has[MEASURE_SAMPLES] && !profile->lacks_period)
        buffer_add_text(out, ", time");
    for (size_t measure = MEASURE_SAMPLES + 1; measure < MEASURES; measure++)
        if (profile->has[measure])
            buffer_printf(out, ", %s", measure_names[measure]);
    for (size_t id = 1; id <= pool_count(&profile->quantities); id++)
        buffer_printf(out, ", %s",
                      ((struct quantity *)pool_at(&profile->quantities, id))->key.name);
}

static bool choose_asked(struct profile *profile, tracemill_error *error) {
    struct span asked = span_of(profile->asked_value);
    if (profile->counted) {
        profile->weighing = BY_VALUE;
        return true;
    }
    if (span_is(asked, "time") && profile->has[MEASURE_SAMPLES] && !profile->lacks_period) {
        profile->weighing = BY_TIME;
        return true;
    }
    if (span_is(asked, "time"))
        asked = span_of(measure_names[MEASURE_CALL_TIME]);
    for (profile->measure = 0; profile->measure < MEASURES; profile->measure++)
        if (span_is(asked, measure_names[profile->measure]) &&
            (profile->has[profile->measure] || profile->measure == MEASURE_SAMPLES))
            return true;
    profile->measure = MEASURE_SAMPLES;
    struct buffer choices = {0};
    list_choices(profile, &choices);
    error_set(error, TRACEMILL_USAGE, "the trace has no value called '%s'; choose from %s",
              profile->asked_value, buffer_text(&choices));
    buffer_free(&choices);
    return false;
}

uint64_t profile_sum_weight(const struct profile *profile, const struct sample_sum *sum) {
    return profile->weighing == BY_VALUE  ? (uint64_t)MAX(sum->value, 0)
           : profile->weighing == BY_TIME ? sum->sampled_ns
                                          : sum->count;
}

void profile_warn_of_negatives(const struct profile *profile, uint64_t stacks,
                               struct warnings *warnings) {
    if (stacks)
        warn(warnings, "shares leave out %s whose %s is below 0", say_count(stacks, "stack").text,
             profile->counted->key.name);
}

static void weigh_rows(struct profile *profile, struct warnings *warnings) {
    uint64_t negative_rows = 0;
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        struct profile_row *row = profile_row_at(profile, i);
        struct sample_sum sum = {row->amounts[profile->measure], row->sampled_ns,
                                 profile->weighing == BY_VALUE ? profile_sum(profile->counted, row)
                                                               : 0};
        negative_rows += sum.value < 0 && row != profile->summed_row;
        row->weight = MIN(profile_sum_weight(profile, &sum), UNKNOWN - 1 - profile->total);
        profile->total += row->weight;
    }
    profile_warn_of_negatives(profile, negative_rows, warnings);
}

bool profile_weigh(struct profile *profile, struct warnings *warnings, tracemill_error *error) {
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        profile->events[MEASURE_SAMPLES] += row->amounts[MEASURE_SAMPLES];
        profile->events[MEASURE_CALL_TIME] += row->calls;
        profile->events[MEASURE_STEPS] += row->amounts[MEASURE_STEPS];
    }
    if (!profile->asked_value)
        choose_usual(profile, warnings);
    else if (!choose_asked(profile, error))
        return false;
    if (!profile->asked_value && profile->weighing == BY_VALUE &&
        pool_count(&profile->quantities) > 1) {
        struct buffer choices = {0};
        list_choices(profile, &choices);
        warn(warnings, "shares are by %s; the trace's values are %s", profile->counted->key.name,
             buffer_text(&choices));
        buffer_free(&choices);
    }
    weigh_rows(profile, warnings);
    return true;
}

void profile_weigh_samples(struct profile *profile) {
    profile->measure = MEASURE_SAMPLES;
    profile->total = 0;
    weigh_rows(profile, NULL);
}

const char *profile_unit(const struct profile *profile) {
    if (profile->weighing == BY_VALUE)
        return profile->counted->key.unit ? profile->counted->key.unit : profile->counted->key.name;
    return profile_weighs_time(profile) ? "nanoseconds" : measure_names[profile->measure];
}

void json_weights(struct json *json, const struct profile *profile, uint64_t total) {
    json_text(json, "unit", profile_unit(profile));
    json_text(json, "value", profile->weighing == BY_VALUE ? profile->counted->key.name : NULL);
    json_number(json, "total", total);
}

/* A source that has added its samples up, as pprof has, may say how many they were. */
static double stated_samples(const struct profile *profile) {
    double samples = 0;
    for (size_t id = 1; id <= pool_count(&profile->quantities); id++) {
        const struct quantity *quantity = pool_at(&profile->quantities, id);
        for (size_t i = 0; !strcmp(quantity->key.name, "samples") && i < profile_row_count(profile);
             i++)
            samples += (double)profile_sum(quantity, profile_row_at(profile, i));
    }
    return samples;
}

/* Otherwise, Kish's effective sample size. */
double profile_effective_samples(const struct profile *profile) {
    double stated = stated_samples(profile);
    if (stated > 0)
        return stated;
    double total = (double)profile->total;
    double squares =
        profile->weighing == BY_VALUE ? profile->squared_values : profile->squared_periods;
    return profile->weighing == BY_COUNT || squares <= 0 ? total : total * total / squares;
}
