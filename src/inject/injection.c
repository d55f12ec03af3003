#include "inject/injection.h"

#include <stdio.h>

enum {
    LONGEST_GAP = 256, /* of instructions, between two that have such a site */
    MOST_SKIPPED = 32, /* of those that have one */
};

static struct register_value read_site(struct debuggee *debuggee, const struct injection *site) {
    return site->word.size ? word_read(debuggee, &site->word)
                           : debuggee->ops->read(debuggee, site->register_name);
}

/* The target may not keep every bit, so what it has is read back. */
static bool write_site(struct debuggee *debuggee, struct injection *injection) {
    if (injection->word.size)
        word_write(debuggee, &injection->word, &injection->after);
    else
        debuggee->ops->write(debuggee, injection->register_name, &injection->after);
    injection->after = read_site(debuggee, injection);
    return injection->is_in = true;
}

bool inject_exactly(struct debuggee *debuggee, struct injection *injection) {
    struct exact_fault fault = debuggee->plan->program.fault;
    struct place place = place_of_text(fault.function);
    struct walk walk = {debuggee, .moment = &injection->moment};
    if (!walk_run_to(&walk, &place, fault.call)) {
        if (!debuggee->knows_place && !debuggee->was_disturbed && !debuggee->error->status)
            fail_for_place(debuggee->error, &place);
        return false;
    }
    walk_settle(&walk);
    debuggee->ops->locate(debuggee, &injection->position);
    if (fault.register_name) {
        snprintf(injection->register_name, REGISTER_NAME_BYTES, "%s", fault.register_name);
    } else if (word_of_bit(debuggee, fault.bit, &injection->word)) {
        fault.register_name = debuggee->plan->variable;
        fault.bit %= debuggee->word_bytes * CHAR_BIT;
    } else {
        return false;
    }
    injection->after = injection->before = read_site(debuggee, injection);
    return value_take_fault(&injection->after, &fault, debuggee->error) &&
           write_site(debuggee, injection);
}

/* Lists the instruction's registers of the plan's site. For a result, it steps over it. */
static bool list_registers(struct walk *walk, struct position *position,
                           struct candidates *candidates) {
    struct debuggee *debuggee = walk->debuggee;
    struct general_registers general;
    candidates->count = 0;
    debuggee->ops->locate(debuggee, position);
    if (debuggee->plan->site == SITE_RESULT)
        return walk_step_for_results(walk, candidates);
    if (debuggee->plan->site == SITE_ADDRESS) {
        debuggee->ops->list_addressing(debuggee, candidates);
        return true;
    }
    debuggee->ops->read_general(debuggee, &general);
    *candidates = general.names;
    return true;
}

/*
 * To go on to the next instruction that has the site would favour those after a long stretch
 * without one. So where sites are too rare to meet by chance, this skips some.
 */
static bool skip_to_site(struct walk *walk, const struct draw *draw, uint64_t skipped,
                         struct position *position, struct candidates *candidates) {
    bool has_stepped = walk->debuggee->plan->site == SITE_RESULT;
    for (uint64_t gap = 0; gap < LONGEST_GAP; gap = candidates->count ? 0 : gap + 1) {
        if (has_stepped && candidates->count)
            walk_count_steps(walk, 1);
        if ((!has_stepped && !walk_step(walk, 1)) || !draw_enter_function(walk, draw) ||
            !list_registers(walk, position, candidates))
            return false;
        if (candidates->count && !skipped--)
            return true;
    }
    return false;
}

bool inject_at_random(struct walk *walk, const struct draw *draw, uint64_t run,
                      struct random_stream *when, unsigned lateness, struct injection *injection) {
    struct debuggee *debuggee = walk->debuggee;
    const struct inject_plan *plan = debuggee->plan;
    struct candidates candidates = {.count = 0};
    struct random_stream random = random_for(plan->seed, run, FOR_FAULT);
    struct random_stream words = random_for(plan->seed, run, FOR_WORD);
    if (!draw_reach(walk, draw, when, lateness) ||
        !list_registers(walk, &injection->position, &candidates))
        return false;
    if (!candidates.count &&
        (!lateness || !skip_to_site(walk, draw, random_below(when, MOST_SKIPPED >> (lateness - 1)),
                                    &injection->position, &candidates)))
        return false;
    if (plan->site != SITE_MEMORY)
        memcpy(injection->register_name, candidates.names[random_below(&random, candidates.count)],
               REGISTER_NAME_BYTES);
    else if (!word_draw(debuggee, &words, &injection->word))
        return false;
    walk_settle(walk);
    injection->after = injection->before = read_site(debuggee, injection);
    if (!injection->before.size)
        return false;
    fault_apply(plan->model, &random, &injection->after);
    return write_site(debuggee, injection);
}

/* A value may differ from the row's, as a pointer into the stack does. The same bits then flip. */
bool inject_again(struct debuggee *debuggee, struct injection *injection) {
    const struct inject_plan *plan = debuggee->plan;
    const struct injection *row = plan->replayed;
    bool flips = plan->model != MODEL_RANDOM && plan->model != MODEL_ZERO;
    injection->moment = row->moment;
    injection->word = row->word;
    memcpy(injection->register_name, row->register_name, REGISTER_NAME_BYTES);
    if (row->word.size)
        moment_translate(&row->moment, stack_start_of(debuggee), &injection->word.address);
    injection->after = injection->before = read_site(debuggee, injection);
    for (size_t i = 0; i < injection->after.size; i++)
        injection->after.bytes[i] =
            row->after.bytes[i] ^ (flips ? row->before.bytes[i] ^ injection->before.bytes[i] : 0);
    return injection->before.size && write_site(debuggee, injection);
}
