/* Records instructions one at a time, with the commands that a stepping log is made of. */
#include <inttypes.h>

#include "readers/gdb/steps.h"
#include "record/gdb/modes.h"

/* GDB shows a vector register as every type that it could hold. The last is the widest. */
static struct span widest_view(struct span value) {
    struct span last;
    return span_starts(value, "{") && span_split_last(value, " = ", NULL, &last) &&
                   span_take_suffix(&last, "}")
               ? last
               : value;
}

static void list_registers(struct target *target, struct step_tracker *steps, uint64_t thread) {
    struct span text = target_console(target, thread, "info all-registers");
    const struct thread *owner = target_intern_thread(target, thread);
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct span name;
        struct span value;
        if (step_parse_register(line, &name, &value))
            steps_register(steps, &target->writer->batch, owner, name, widest_view(value));
    }
}

static bool show_instruction(struct target *target, struct step_tracker *steps, uint64_t thread) {
    struct span line = target_console(target, thread, "x/i $pc");
    struct frame_text place;
    struct span instruction;
    if (!span_split(line, "\n", &line, NULL) || !step_parse(line, &place, &instruction))
        return false;
    steps_instruction(steps, &target->writer->batch, target_intern_thread(target, thread), &place,
                      instruction, recording_time(target->recording, clock_now()));
    return true;
}

static bool await_first_call(struct target *target, struct breakpoints *breakpoints) {
    for (; breakpoints_await(breakpoints); target_resume(target))
        if (target->stop.cause == STOPPED_AT_BREAKPOINT &&
            breakpoints_site(breakpoints, target->stop.address).roles & SITE_ENTRY)
            return true;
    return false;
}

void record_steps(struct target *target, struct breakpoints *breakpoints) {
    target_begin(target);
    if (!await_first_call(target, breakpoints))
        return;
    target->recording->is_provisional = false;
    uint64_t thread = target->stop.thread;
    uint64_t start_ns = clock_now();
    struct step_tracker steps = {0};
    gdb_send(&target->gdb, "-break-delete");
    target_describe(target);
    bool stopped = true;
    while (stopped && target->result->steps < target->plan->steps &&
           show_instruction(target, &steps, thread)) {
        list_registers(target, &steps, thread);
        target->result->steps++;
        stopped = target_step(target, thread);
    }
    if (stopped)
        list_registers(target, &steps, thread);
    steps_finish(&steps, &target->writer->batch, target_intern_thread(target, thread));
    steps_free(&steps);
    target->result->paused_ns = clock_now() - start_ns;
    if (target->plan->command) /* on to its end, which `diff` compares too */
        target_run_until(target, UNKNOWN, false);
}
