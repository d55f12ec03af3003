#include "inject/strike.h"

#include <stdio.h>

enum { LONGEST_SEARCH = 256 }; /* of instructions, for one that has such a site */

static void write_back(struct subject *subject, const char *name, struct strike *strike) {
    snprintf(strike->register_name, sizeof strike->register_name, "%s", name);
    subject->kind->write(subject, name, &strike->after);
    strike->after = subject->kind->read(subject, name);
}

bool strike_exactly(struct subject *subject, struct strike *strike) {
    const struct exact_fault *fault = &subject->plan->program.fault;
    if (subject->kind->run_to_call(subject, fault->function, fault->call) < fault->call) {
        if (!subject->knows_function)
            fail_for_function(subject->error, fault->function);
        return false;
    }
    subject->kind->locate(subject, &strike->spot);
    strike->after = strike->before = subject->kind->read(subject, fault->register_name);
    if (!value_take_fault(&strike->after, fault, subject->error))
        return false;
    write_back(subject, fault->register_name, strike);
    return true;
}

static bool find_site(struct subject *subject, struct spot *spot, struct candidates *candidates) {
    const struct subject_kind *kind = subject->kind;
    const struct inject_plan *plan = subject->plan;
    for (size_t steps = 0; steps < LONGEST_SEARCH && !candidates->count; steps++) {
        if (steps && plan->site != SITE_RESULT && !kind->step(subject))
            return false;
        if (plan->function && !kind->is_within(subject, plan->function))
            return false;
        kind->locate(subject, spot);
        if (plan->site == SITE_REGISTER)
            kind->list_general(subject, candidates);
        else if (plan->site == SITE_ADDRESS)
            kind->list_addressing(subject, candidates);
        else if (!kind->step_for_results(subject, candidates))
            return false;
    }
    return candidates->count;
}

bool strike_at_random(struct subject *subject, const struct moments *moments, uint64_t run,
                      struct dice *when, struct strike *strike) {
    struct candidates candidates = {.count = 0};
    if (!moments_reach(subject, moments, when) || !find_site(subject, &strike->spot, &candidates))
        return false;
    struct dice dice = dice_for(subject->plan->seed, run, FOR_FAULT);
    const char *name = candidates.names[dice_below(&dice, candidates.count)];
    strike->after = strike->before = subject->kind->read(subject, name);
    if (!strike->before.size)
        return false;
    fault_apply(subject->plan->model, &dice, &strike->after);
    write_back(subject, name, strike);
    return true;
}
