#include "inject/moments.h"

#include "base/units.h"

/* A remote run goes by the wall clock, on which a busy machine makes a brief one seem long. */
#define SURELY_LONG_NS NS_PER_SECOND

enum { COARSE_SAMPLES = 100, FINE_SAMPLES = 2000, ENOUGH_SAMPLES = 8 };

static uint64_t between_samples(const struct debuggee *debuggee, uint64_t spent_ns,
                                uint64_t count) {
    return MAX(spent_ns / count, debuggee->ops->finest_ns);
}

struct moments moments_propose(const struct debuggee *debuggee, uint64_t spent_ns) {
    if (debuggee->plan->function)
        return (struct moments){MOMENTS_BY_SAMPLES,
                                .span_ns = between_samples(debuggee, spent_ns, COARSE_SAMPLES)};
    if (debuggee->plan->program.remote && spent_ns < SURELY_LONG_NS)
        return (struct moments){.method = MOMENTS_BY_STEPS};
    return (struct moments){MOMENTS_BY_TIME, .span_ns = spent_ns, .is_settled = true};
}

/* The intervals are random, or a loop of the same period would always be met at one place. */
static uint64_t count_samples(struct debuggee *debuggee, uint64_t span_ns, struct dice *dice,
                              uint64_t most) {
    uint64_t samples = 0;
    while (samples < most && debuggee->ops->run_for(debuggee, dice_below(dice, 2 * span_ns)))
        samples += debuggee->ops->is_within(debuggee, debuggee->plan->function);
    return samples;
}

static void measure_steps(struct debuggee *debuggee, struct moments *moments) {
    const struct debuggee_ops *ops = debuggee->ops;
    const char *function = debuggee->plan->function;
    moments->calls = function ? ops->run_to_call(debuggee, function, 1) : 0;
    moments->knows_function |= debuggee->knows_function;
    if (function && !moments->calls)
        return;
    for (moments->steps = 1; moments->steps < ops->most_stops && ops->step(debuggee) &&
                             (!function || ops->is_within(debuggee, function));)
        moments->steps++;
    if (function)
        moments->calls += ops->run_to_call(debuggee, function, ops->most_stops);
}

void moments_measure(struct debuggee *debuggee, struct moments *moments, uint64_t spent_ns) {
    if (moments->method == MOMENTS_BY_STEPS) {
        measure_steps(debuggee, moments);
        bool is_too_long = moments->steps == debuggee->ops->most_stops;
        if (!debuggee->plan->function && !debuggee->ending[0])
            *moments = (struct moments){MOMENTS_BY_TIME, .span_ns = spent_ns};
        else if (moments->samples && (is_too_long || !moments->calls)) /* or it is inlined */
            moments->method = MOMENTS_BY_SAMPLES;
        moments->is_settled = true;
        return;
    }
    struct dice dice = dice_for(debuggee->plan->seed, 0, FOR_MOMENT);
    uint64_t fine_ns = between_samples(debuggee, spent_ns, FINE_SAMPLES);
    moments->samples = count_samples(debuggee, moments->span_ns, &dice, UNKNOWN);
    moments->knows_function |= moments->samples > 0;
    moments->is_settled = moments->samples >= ENOUGH_SAMPLES;
    if (!moments->is_settled && moments->span_ns > fine_ns)
        moments->span_ns = fine_ns;
    else if (!moments->is_settled)
        moments->method = MOMENTS_BY_STEPS;
}

bool moments_reach(struct debuggee *debuggee, const struct moments *moments, struct dice *dice) {
    const char *function = debuggee->plan->function;
    if (moments->method == MOMENTS_BY_TIME)
        return debuggee->ops->run_for(debuggee, dice_below(dice, moments->span_ns));
    if (moments->method == MOMENTS_BY_SAMPLES) {
        uint64_t sample = 1 + dice_below(dice, moments->samples);
        return count_samples(debuggee, moments->span_ns, dice, sample) == sample;
    }
    uint64_t call = 1 + dice_below(dice, moments->calls);
    if (function && debuggee->ops->run_to_call(debuggee, function, call) < call)
        return false;
    for (uint64_t steps = dice_below(dice, moments->steps); steps; steps--)
        if (!debuggee->ops->step(debuggee))
            return false;
    return true;
}
