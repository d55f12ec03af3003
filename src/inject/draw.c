#include "inject/draw.h"

#include "base/units.h"

/* A remote run goes by the wall clock, on which a busy machine makes a brief one seem long. */
#define SURELY_LONG_REMOTE_NS NS_PER_SECOND
#define SURELY_LONG_NS (5 * NS_PER_MS)

enum {
    COARSE_SAMPLES = 100,
    FINE_SAMPLES = 2000,
    ENOUGH_SAMPLES = 8,
    FEWEST_CLOCK_STEPS = 10, /* of the finest, in a run whose moments the clock can tell apart */
    /*
     * A clock stops a processor after an instruction that stalls, and QEMU at the start of a block
     * of up to this many. A random number of steps from there makes all instructions as likely.
     */
    SPREAD_STEPS = 512,
    LEAD_STEPS = 16, /* in which the walk can find an instruction for its moment */
};

static uint64_t between_samples(const struct debuggee *debuggee, uint64_t spent_ns,
                                uint64_t count) {
    return MAX(spent_ns / count, debuggee->ops->finest_ns);
}

static struct draw by_time(const struct debuggee *debuggee, uint64_t spent_ns) {
    return (struct draw){DRAW_BY_TIME, .span_ns = spent_ns, .is_settled = true,
                         .is_partial = spent_ns < FEWEST_CLOCK_STEPS * debuggee->ops->finest_ns};
}

struct draw draw_propose(const struct debuggee *debuggee, uint64_t spent_ns) {
    if (debuggee->plan->function)
        return (struct draw){DRAW_BY_SAMPLES,
                             .span_ns = between_samples(debuggee, spent_ns, COARSE_SAMPLES)};
    if (spent_ns < (debuggee->plan->program.remote ? SURELY_LONG_REMOTE_NS : SURELY_LONG_NS))
        return (struct draw){.method = DRAW_BY_STEPS};
    return by_time(debuggee, spent_ns);
}

/* The intervals are random, or a loop of the same period would always be met at one place. */
static bool run_to_sample(struct debuggee *debuggee, uint64_t span_ns,
                          struct random_stream *random) {
    while (debuggee->ops->run_for(debuggee, random_below(random, 2 * span_ns)))
        if (debuggee->ops->is_within(debuggee, debuggee->plan->function))
            return true;
    return false;
}

static void measure_samples(struct debuggee *debuggee, struct draw *draw, uint64_t spent_ns) {
    struct random_stream random = random_for(debuggee->plan->seed, 0, FOR_MOMENT);
    struct place entry = place_of_function(debuggee->plan->function);
    for (draw->samples = 0; run_to_sample(debuggee, draw->span_ns, &random); draw->samples++)
        if (!debuggee->knows_place)
            debuggee->ops->is_at(debuggee, &entry);
    draw->has_entry |= debuggee->knows_place;
    draw->knows_function |= draw->samples > 0;
    draw->is_settled = draw->samples >= ENOUGH_SAMPLES;
    uint64_t fine_ns = between_samples(debuggee, spent_ns, FINE_SAMPLES);
    if (!draw->is_settled && draw->span_ns > fine_ns)
        draw->span_ns = fine_ns;
    else if (!draw->is_settled)
        draw->method = DRAW_BY_CALLS;
}

/* The dynamic loader alone has more instructions than can be counted. */
static bool starts_in_loader(struct debuggee *debuggee) {
    const module_list *modules = debuggee->ops->modules(debuggee);
    VECTOR_EACH (module, modules) {
        if (module_is_loader(module) && module_has(module, debuggee->ops->address(debuggee)))
            return true;
    }
    return false;
}

/* The count may go a little past the end, which costs a fresh start now and then. */
static void measure_steps(struct debuggee *debuggee, struct draw *draw, uint64_t spent_ns) {
    enum { PRECISION = 16, EXTRA_WHERE_CLOCK_FAILS = 10 };
    struct draw timed = by_time(debuggee, spent_ns);
    uint64_t most = starts_in_loader(debuggee) ? 0 : debuggee->ops->most_stops;
    most *= timed.is_partial && debuggee->plan->program.remote ? EXTRA_WHERE_CLOCK_FAILS : 1;
    for (uint64_t taken = 1; taken && draw->steps < most;) {
        uint64_t wanted = 1 + draw->steps / PRECISION;
        taken = debuggee->ops->step(debuggee, wanted);
        draw->steps += taken ? taken : wanted;
    }
    draw->is_counted = draw->is_settled = true;
    if (!debuggee->ending[0])
        *draw = timed;
}

/* A call from within the function is a part of the outer one, but has a number too. */
static void measure_call(struct debuggee *debuggee, struct draw *draw, const struct place *entry) {
    const struct debuggee_ops *ops = debuggee->ops;
    struct measured_call *call = &draw->measured[draw->measured_count++];
    *call = (struct measured_call){(uint32_t)++draw->calls, 1};
    while (++draw->steps < ops->most_stops && ops->step(debuggee, 1) &&
           ops->is_within(debuggee, entry->text)) {
        call->steps++;
        draw->calls += ops->is_at(debuggee, entry);
    }
}

static void measure_calls(struct debuggee *debuggee, struct draw *draw) {
    const struct debuggee_ops *ops = debuggee->ops;
    struct place entry = place_of_function(debuggee->plan->function);
    while (draw->measured_count < MOST_MEASURED_CALLS && draw->steps < ops->most_stops &&
           ops->run_to(debuggee, &entry, 1))
        measure_call(debuggee, draw, &entry);
    draw->is_counted = debuggee->ending[0];
    draw->calls += draw->is_counted ? 0 : ops->run_to(debuggee, &entry, ops->most_stops);
    draw->has_entry = debuggee->knows_place;
    draw->knows_function |= debuggee->knows_place;
    draw->is_partial = !debuggee->ending[0] || draw->measured[0].steps >= ops->most_stops;
    if (draw->samples && (draw->is_partial || !draw->calls)) { /* or it is inlined */
        draw->method = DRAW_BY_SAMPLES;
        draw->is_counted = draw->is_partial = false;
    }
    draw->is_settled = true;
}

void draw_measure(struct debuggee *debuggee, struct draw *draw, uint64_t spent_ns) {
    if (draw->method == DRAW_BY_SAMPLES)
        measure_samples(debuggee, draw, spent_ns);
    else if (draw->method == DRAW_BY_STEPS)
        measure_steps(debuggee, draw, spent_ns);
    else
        measure_calls(debuggee, draw);
}

void draw_shorten(struct draw *draw, uint64_t spent_ns) {
    if (draw->method == DRAW_BY_TIME)
        draw->span_ns = MIN(draw->span_ns, spent_ns);
    draw->samples -= draw->samples / 2;
}

bool draw_enter_function(struct walk *walk, const struct draw *draw) {
    struct debuggee *debuggee = walk->debuggee;
    const char *function = debuggee->plan->function;
    for (uint64_t steps = 0; function && !debuggee->ops->is_within(debuggee, function); steps++) {
        struct place entry = place_of_function(function);
        if (draw->has_entry && steps >= LEAD_STEPS)
            return walk_run_to(walk, &entry, 1);
        if (steps >= SPREAD_STEPS || !walk_step(walk, 1))
            return false;
    }
    return true;
}

/* Only the function's own instructions count, and those of what it calls. */
static bool skip_within(struct walk *walk, const struct draw *draw, uint64_t count) {
    for (; count; count--)
        if (!walk_step(walk, 1) || !draw_enter_function(walk, draw))
            return false;
    return true;
}

static bool reach_counted_call(struct walk *walk, const struct draw *draw,
                               struct random_stream *random) {
    struct place entry = place_of_function(walk->debuggee->plan->function);
    uint64_t steps = random_below(random, draw->steps);
    const struct measured_call *call = draw->measured;
    for (; steps >= call->steps && call + 1 < draw->measured + draw->measured_count; call++)
        steps -= call->steps;
    return walk_run_to(walk, &entry, call->number) && walk_step(walk, steps) &&
           walk->debuggee->ops->is_within(walk->debuggee, entry.text);
}

/* A call that is shorter than the draw loses it, so that a long one gets its larger share. */
static bool reach_any_call(struct walk *walk, const struct draw *draw, struct random_stream *random,
                           unsigned lateness) {
    struct debuggee *debuggee = walk->debuggee;
    struct place entry = place_of_function(debuggee->plan->function);
    uint64_t longest = 0;
    for (size_t i = 0; i < draw->measured_count; i++)
        longest = MAX(longest, draw->measured[i].steps);
    if (!walk_run_to(walk, &entry, 1 + random_below(random, draw->calls)))
        return false;
    if (lateness)
        return skip_within(walk, draw, random_below(random, SPREAD_STEPS >> lateness));
    for (uint64_t steps = random_below(random, longest); steps; steps--)
        if (!walk_step(walk, 1) || !debuggee->ops->is_within(debuggee, entry.text))
            return false;
    return true;
}

bool draw_reach(struct walk *walk, const struct draw *draw, struct random_stream *random,
                unsigned lateness) {
    struct debuggee *debuggee = walk->debuggee;
    if (draw->method == DRAW_BY_STEPS)
        return walk_step(walk, random_below(random, draw->steps));
    if (draw->method == DRAW_BY_CALLS)
        return draw->is_counted ? reach_counted_call(walk, draw, random)
                                : reach_any_call(walk, draw, random, lateness);
    uint64_t steps = (LEAD_STEPS + random_below(random, SPREAD_STEPS)) >> lateness;
    if (draw->method == DRAW_BY_TIME)
        return debuggee->ops->run_for(debuggee, random_below(random, draw->span_ns)) &&
               walk_step(walk, steps);
    for (uint64_t samples = 1 + random_below(random, draw->samples); samples; samples--)
        if (!run_to_sample(debuggee, draw->span_ns, random))
            return false;
    return skip_within(walk, draw, steps);
}
