#include "inject/injection.h"

#include <stdio.h>

enum { LONGEST_SEARCH = 256 }; /* of instructions, for one that has such a site */

static void write_back(struct debuggee *debuggee, const char *name, struct injection *injection) {
    snprintf(injection->register_name, sizeof injection->register_name, "%s", name);
    debuggee->ops->write(debuggee, name, &injection->after);
    injection->after = debuggee->ops->read(debuggee, name);
}

bool inject_exactly(struct debuggee *debuggee, struct injection *injection) {
    const struct exact_fault *fault = &debuggee->plan->program.fault;
    if (debuggee->ops->run_to_call(debuggee, fault->function, fault->call) < fault->call) {
        if (!debuggee->knows_function)
            fail_for_function(debuggee->error, fault->function);
        return false;
    }
    debuggee->ops->locate(debuggee, &injection->spot);
    injection->after = injection->before = debuggee->ops->read(debuggee, fault->register_name);
    if (!value_take_fault(&injection->after, fault, debuggee->error))
        return false;
    write_back(debuggee, fault->register_name, injection);
    return true;
}

static bool find_site(struct debuggee *debuggee, struct spot *spot, struct candidates *candidates) {
    const struct debuggee_ops *ops = debuggee->ops;
    const struct inject_plan *plan = debuggee->plan;
    for (size_t steps = 0; steps < LONGEST_SEARCH && !candidates->count; steps++) {
        if (steps && plan->site != SITE_RESULT && !ops->step(debuggee))
            return false;
        if (plan->function && !ops->is_within(debuggee, plan->function))
            return false;
        ops->locate(debuggee, spot);
        if (plan->site == SITE_REGISTER)
            ops->list_general(debuggee, candidates);
        else if (plan->site == SITE_ADDRESS)
            ops->list_addressing(debuggee, candidates);
        else if (!ops->step_for_results(debuggee, candidates))
            return false;
    }
    return candidates->count;
}

bool inject_at_random(struct debuggee *debuggee, const struct moments *moments, uint64_t run,
                      struct dice *when, struct injection *injection) {
    struct candidates candidates = {.count = 0};
    if (!moments_reach(debuggee, moments, when) ||
        !find_site(debuggee, &injection->spot, &candidates))
        return false;
    struct dice dice = dice_for(debuggee->plan->seed, run, FOR_FAULT);
    const char *name = candidates.names[dice_below(&dice, candidates.count)];
    injection->after = injection->before = debuggee->ops->read(debuggee, name);
    if (!injection->before.size)
        return false;
    fault_apply(debuggee->plan->model, &dice, &injection->after);
    write_back(debuggee, name, injection);
    return true;
}
