#include "inject/moments.h"

#include "base/units.h"

/* A remote run goes by the wall clock, on which a busy machine makes a brief one seem long. */
#define SURELY_LONG_NS NS_PER_SECOND

enum { COARSE_SAMPLES = 100, FINE_SAMPLES = 2000, ENOUGH_SAMPLES = 8 };

static uint64_t between_samples(const struct subject *subject, uint64_t spent_ns, uint64_t count) {
    return MAX(spent_ns / count, subject->kind->finest_ns);
}

struct moments moments_propose(const struct subject *subject, uint64_t spent_ns) {
    if (subject->plan->function)
        return (struct moments){MOMENTS_BY_SAMPLES,
                                .span_ns = between_samples(subject, spent_ns, COARSE_SAMPLES)};
    if (subject->plan->program.remote && spent_ns < SURELY_LONG_NS)
        return (struct moments){.method = MOMENTS_BY_STEPS};
    return (struct moments){MOMENTS_BY_TIME, .span_ns = spent_ns, .is_settled = true};
}

/* The intervals are random, or a loop of the same period would always be met at one place. */
static uint64_t count_samples(struct subject *subject, uint64_t span_ns, struct dice *dice,
                              uint64_t most) {
    uint64_t samples = 0;
    while (samples < most && subject->kind->run_for(subject, dice_below(dice, 2 * span_ns)))
        samples += subject->kind->is_within(subject, subject->plan->function);
    return samples;
}

static void measure_steps(struct subject *subject, struct moments *moments) {
    const struct subject_kind *kind = subject->kind;
    const char *function = subject->plan->function;
    moments->calls = function ? kind->run_to_call(subject, function, 1) : 0;
    moments->knows_function |= subject->knows_function;
    if (function && !moments->calls)
        return;
    for (moments->steps = 1; moments->steps < kind->most_stops && kind->step(subject) &&
                             (!function || kind->is_within(subject, function));)
        moments->steps++;
    if (function)
        moments->calls += kind->run_to_call(subject, function, kind->most_stops);
}

void moments_measure(struct subject *subject, struct moments *moments, uint64_t spent_ns) {
    if (moments->method == MOMENTS_BY_STEPS) {
        measure_steps(subject, moments);
        bool is_too_long = moments->steps == subject->kind->most_stops;
        if (!subject->plan->function && !subject->ending[0])
            *moments = (struct moments){MOMENTS_BY_TIME, .span_ns = spent_ns};
        else if (moments->samples && (is_too_long || !moments->calls)) /* or it is inlined */
            moments->method = MOMENTS_BY_SAMPLES;
        moments->is_settled = true;
        return;
    }
    struct dice dice = dice_for(subject->plan->seed, 0, FOR_MOMENT);
    uint64_t fine_ns = between_samples(subject, spent_ns, FINE_SAMPLES);
    moments->samples = count_samples(subject, moments->span_ns, &dice, UNKNOWN);
    moments->knows_function |= moments->samples > 0;
    moments->is_settled = moments->samples >= ENOUGH_SAMPLES;
    if (!moments->is_settled && moments->span_ns > fine_ns)
        moments->span_ns = fine_ns;
    else if (!moments->is_settled)
        moments->method = MOMENTS_BY_STEPS;
}

bool moments_reach(struct subject *subject, const struct moments *moments, struct dice *dice) {
    const char *function = subject->plan->function;
    if (moments->method == MOMENTS_BY_TIME)
        return subject->kind->run_for(subject, dice_below(dice, moments->span_ns));
    if (moments->method == MOMENTS_BY_SAMPLES) {
        uint64_t sample = 1 + dice_below(dice, moments->samples);
        return count_samples(subject, moments->span_ns, dice, sample) == sample;
    }
    uint64_t call = 1 + dice_below(dice, moments->calls);
    if (function && subject->kind->run_to_call(subject, function, call) < call)
        return false;
    for (uint64_t steps = dice_below(dice, moments->steps); steps; steps--)
        if (!subject->kind->step(subject))
            return false;
    return true;
}
