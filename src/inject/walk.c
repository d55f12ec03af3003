#include "inject/walk.h"

#include "inject/trampoline.h"

enum { MOST_PASSED_OVER = 64 };

void walk_settle(struct walk *walk) {
    struct debuggee *debuggee = walk->debuggee;
    uint32_t code = 0;
    if (walk->has_moment)
        return;
    moment_read_registers(debuggee, walk->moment);
    moment_read_hashes(debuggee, walk->moment);
    debuggee->ops->read_memory(debuggee, walk->moment->address, &code, sizeof code);
    walk->moment->code = code;
    walk->has_moment = true;
}

void walk_count_steps(struct walk *walk, uint64_t steps) {
    walk->moment->steps += steps;
    if (walk->debuggee->has_jumped)
        *walk = (struct walk){walk->debuggee, .moment = walk->moment};
}

bool walk_step(struct walk *walk, uint64_t count) {
    struct debuggee *debuggee = walk->debuggee;
    for (uint64_t taken = 0; count; count -= taken) {
        if (!walk->has_moment &&
            (debuggee->instructions == OTHER_INSTRUCTIONS ||
             ++walk->passed_over > MOST_PASSED_OVER || trampoline_fits(debuggee)))
            walk_settle(walk);
        taken = debuggee->ops->step(debuggee, walk->has_moment ? count : 1);
        if (!taken)
            return false;
        walk_count_steps(walk, taken);
    }
    return true;
}

bool walk_step_for_results(struct walk *walk, struct candidates *written) {
    walk_settle(walk);
    if (!walk->debuggee->ops->step_for_results(walk->debuggee, written))
        return false;
    if (!written->count)
        walk_count_steps(walk, 1);
    return true;
}

bool walk_run_to(struct walk *walk, const struct place *place, uint64_t times) {
    *walk = (struct walk){walk->debuggee, .moment = walk->moment};
    return walk->debuggee->ops->run_to(walk->debuggee, place, times) == times;
}
